"""The manners of the command: one-line errors, and results that are whole or absent."""

import gzip
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import nanet, read_jsonl, run, udp_frame, write_capture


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
        ("run burst.pcap burst.pcap --out new", "2 captures need as many links"),
        ("run burst.pcap --out truth.jsonl", "cannot write in truth.jsonl: it is not a folder"),
        ("run burst.pcap --out new --geometry truth.jsonl", "truth.jsonl: no header"),
        ("run burst.pcap --out new --truth burst.pcap", "burst.pcap:1: expected one JSON object"),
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


@pytest.mark.parametrize("command", ["", "generate a --events -1", "run a", "run a --out b --mode all"])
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


def test_a_run_that_is_ended_leaves_nothing(burst):
    before = snapshot()
    command = [sys.executable, "-c", "import nanet.cli; exit(nanet.cli.main())"]
    with subprocess.Popen(
        [*command, "run", "/dev/stdin", "--out", "out"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        # More than a pipe holds, so the run is under way when the write returns.
        process.stdin.write(write_capture(Path("fill"), [udp_frame(bytes(8000))] * 40).read_bytes())
        process.stdin.flush()
        Path("fill").unlink()
        process.send_signal(signal.SIGTERM)
        assert process.communicate()[1].endswith(b"nanet: interrupted\n")
    assert process.returncode == 130
    assert snapshot() == before


def test_a_new_result_replaces_all_of_the_old_one_and_nothing_else(burst):
    out = Path("odd $(name) 'é'")
    run(burst, out)
    assert {path.name for path in out.iterdir()} == {"rings.csv", "events.jsonl", "tx.pcap", "stats.json"}
    (out / "notes.txt").write_text("mine")
    run(burst, out, "--mode", "raw")
    assert {path.name for path in out.iterdir()} == {"datagrams.jsonl", "tx.pcap", "stats.json", "notes.txt"}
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


@pytest.mark.parametrize(
    ("frame", "reason", "option"),
    [
        (udp_frame(b"hello", mac="02:00:00:00:00:07"), "other_mac", "--promiscuous"),
        (udp_frame(b"hello", ip="192.0.2.77"), "other_ip", "--promiscuous"),
        (udp_frame(b"hello", port=53), "unknown_port", "--promiscuous"),
        (udp_frame(b"hello", chksum=0x1234), "udp_checksum", "--ignore-checksums"),
    ],
    ids=range(4),
)
def test_when_nothing_arrives_a_hint_names_the_option_that_helps(tmp_path, capsys, frame, reason, option):
    pcap, out = write_capture(tmp_path / "in.pcap", [frame]), tmp_path / "out"
    stats = run(pcap, out, "--mode", "raw")
    assert (stats["frames_in"], stats["datagrams"], stats["dropped"]) == (1, 0, {reason: 1})
    assert option in capsys.readouterr().err
    assert run(pcap, out, "--mode", "raw", option)["dropped"] == {}
    assert [line["payload"] for line in read_jsonl(out / "datagrams.jsonl")] == [b"hello".hex()]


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
    assert nanet("synth", tmp_path / "absent.cpp", "--top", "pass_on", "--out", tmp_path) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "absent.cpp" in line
