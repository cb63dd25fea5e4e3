"""The manners of the command: one-line errors, and results that are whole or absent."""

import gzip
import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from nanet_tools.signals import on_request_to_end
from support import ROOT, nanet, read_stats, run, udp_frame, write_capture


@pytest.fixture
def burst(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert nanet("generate", "burst.pcap", "--events", 20, "--truth", "truth.jsonl") == 0
    capsys.readouterr()
    return Path("burst.pcap")


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run absent.pcap --out new/deep", "absent.pcap: No such file"),
        ("run truth.jsonl --out new", "truth.jsonl: not a pcap"),
        ("run . --out new", "Is a directory"),
        ("run a b c d e --out new", "5 captures need as many links"),
        ("run burst.pcap absent.pcap --out new", "absent.pcap: No such file"),
        ("run burst.pcap --out new --ip 10.0.0.1,10.0.0.2", "--ip has 2 addresses for 1 link"),
        ("run burst.pcap burst.pcap --out new --mac 02:00:00:00:00:ff", "no room for 2 links"),
        ("tap a/b --out new", "cannot name an interface"),
        ("tap a/b --out new --host 192.0.2.1", "the card's own address"),
        ("generate a b c d e", "5 captures need as many links"),
        ("generate a a", "a would be overwritten"),
        ("run burst.pcap --out truth.jsonl", "cannot write in truth.jsonl: it is not a folder"),
        ("run burst.pcap --out new --geometry truth.jsonl", "truth.jsonl: no header"),
        ("run burst.pcap --out new --truth burst.pcap", "burst.pcap: not a text file"),
        ("run burst.pcap --out new --truth truth.jsonl --mode raw", "needs --mode rings"),
        ("run burst.pcap --out new/deep --vcd waves/a.vcd", "add --engine verilator"),
        ("run burst.pcap --out new --vcd burst.pcap", "burst.pcap would be overwritten"),
        ("generate truth.jsonl --from truth.jsonl", "truth.jsonl would be overwritten"),
        ("generate a --truth a", "a would be overwritten"),
        ("generate burst.pcap --truth truth.jsonl --from absent.jsonl", "absent.jsonl: No such file"),
        ("generate burst.pcap --from /dev/null", "holds no events"),
        ("generate .", "is a folder"),
        ("generate a --rate-mhz 0", "--rate-mhz must be from"),
        ("generate a --rate-mhz nan", "--rate-mhz must be from"),
        ("generate a --rate-mhz 68", "to 67"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(burst, capsys, command, cause):
    before = snapshot()
    assert nanet(*command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert snapshot() == before


@pytest.mark.parametrize(
    "command",
    [
        "generate a --events -1",
        "run a",
        "run a --out b --mode all",
        "run a --out b --ip 10.1.1",
        "run a --out b --ip 10.1.1.1/33",
        "run a --out b --mac 02:4e",
        "run a --out b --port 65533",
        "tap a/b --out b --seconds nan",
        "tap a/b --out b --send-to 192.0.2.9",
        "tap a/b --out b --size 8973",
    ],
)
def test_a_bad_option_is_one_line(capsys, command):
    with pytest.raises(SystemExit, match="2"):
        nanet(*command.split())
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_run_that_fails_half_way_keeps_the_earlier_result(burst):
    run(burst, Path("out"))
    Path("damaged.pcap").write_bytes(burst.read_bytes() + b"\xff" * 50)
    before = snapshot()
    assert nanet("run", "damaged.pcap", "--out", "out") == 1
    assert snapshot() == before


@contextmanager
def run_under_way(on_hangup=signal.SIG_DFL):
    command = [sys.executable, "-c", "import nanet_tools.cli; exit(nanet_tools.cli.main())"]
    with subprocess.Popen(
        [*command, "run", "/dev/stdin", "--out", "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, on_hangup),
    ) as process:
        # More than a pipe holds, so the run is under way when the write returns.
        process.stdin.write(write_capture(Path("fill"), [udp_frame(bytes(8000))] * 40).read_bytes())
        process.stdin.flush()
        Path("fill").unlink()
        yield process


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_run_that_is_ended_leaves_nothing(burst, number):
    before = snapshot()
    with run_under_way() as process:
        process.send_signal(number)
        assert process.communicate()[1].endswith(b"nanet: interrupted\n")
    assert process.returncode == 130
    assert snapshot() == before


def test_a_run_under_nohup_outlives_its_terminal(burst):
    with run_under_way(on_hangup=signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 0 and read_stats(Path("out"))["frames_in"] == 40


def test_a_second_hangup_does_not_cut_the_tidying_short():
    heard, original = [], signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with on_request_to_end(lambda _: heard.append("outer"), outermost=True):
        with on_request_to_end(lambda _: heard.append("inner")):
            signal.raise_signal(signal.SIGHUP)
        signal.raise_signal(signal.SIGHUP)
        signal.raise_signal(signal.SIGTERM)
    assert signal.signal(signal.SIGHUP, original) is signal.SIG_DFL
    assert heard == ["inner", "outer"]


def test_a_new_result_replaces_all_of_the_old_one_and_nothing_else(burst):
    out = Path("odd $(name) 'é'")
    run(burst, out)
    always = {"tx.pcap", "stats.json", "settings.toml", "geometry.csv"}
    assert {path.name for path in out.iterdir()} == always | {"rings.csv", "events.jsonl", "primitives.csv"}
    (out / "notes.txt").write_text("mine")
    run(burst, out, "--mode", "raw")
    assert {path.name for path in out.iterdir()} == always | {"datagrams.jsonl", "notes.txt"}
    assert nanet("run", out / "tx.pcap", "--out", out) == 1
    assert run(out / "tx.pcap", Path("empty"))["frames_in"] == 0


def test_the_summary_has_the_efficiency(burst, capsys):
    Path("burst.gz").write_bytes(gzip.compress(burst.read_bytes()))
    stats = run("burst.gz", Path("out"), "--truth", "truth.jsonl")
    out, err = capsys.readouterr()
    assert f"efficiency      {stats['scores']['efficiency']}\n" in out
    assert "hint" not in err
    assert "warning" not in err


def test_truth_of_another_length_gives_a_warning(burst, capsys):
    assert nanet("generate", "short.pcap", "--from", "truth.jsonl", "--events", 5) == 0
    run("short.pcap", Path("out"), "--truth", "truth.jsonl")
    assert "has 20 events and the run 5" in capsys.readouterr().err


def test_synth_writes_verilog_and_refuses_in_one_line(tmp_path, capsys):
    source = tmp_path / "copy.cpp"
    source.write_text(
        "#include <hls_stream.h>\n"
        "void pass_on(hls::stream<int>& in, hls::stream<int>& out) {\n"
        "  int word;\n"
        "  if (in.read_nb(word)) out.write(word);\n"
        "}\n"
    )
    assert nanet("synth", source, "--top", "pass_on", "--out", tmp_path) == 0
    assert "out_valid" in (tmp_path / "pass_on.v").read_text()
    capsys.readouterr()
    assert nanet("synth", source, "--top", "pass_on", "--out", tmp_path, "--json") == 0
    (kernel,) = json.loads(capsys.readouterr().out)["kernels"]
    assert (kernel["name"], kernel["cached"]) == ("pass_on", True)
    depfile = ["--depfile", tmp_path / "sources.d"]
    for _ in range(2):
        assert nanet("synth", source, "--top", "pass_on", "--out", tmp_path, *depfile) == 0
    capsys.readouterr()
    assert nanet("synth", tmp_path / "absent.cpp", "--top", "pass_on", "--out", tmp_path) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "absent.cpp" in line


def test_synth_finds_the_structs_of_a_block_with_only_the_hls_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    block = ["hls/multistream/multistream.hpp", "--top", "nanet::Multistream", "-I", "hls"]
    assert nanet("synth", *block, "--out", tmp_path) == 0
    assert "module Multistream" in (tmp_path / "Multistream.v").read_text()
