"""What a result records, its further formats, and what becomes of it when a run goes wrong."""

import csv
import errno
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
import uproot

from nanet import capture, geometry
from nanet.device import Stream
from nanet.result_folder import ResultFolder
from nanet_sim.card import Card
from support import each_engine, nanet, read_jsonl, run, udp_frame, write_capture

OUT = Path("out")
MAIN = [sys.executable, "-c", "import nanet_tools.cli; exit(nanet_tools.cli.main())"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def frames_of(path):
    with capture.Capture(Path(path), bytes(6)) as frames:
        return list(frames)


def test_a_result_s_own_settings_repeat_it(burst):
    tubes = [f"{channel},{x + 30},{y}" for channel, (x, y) in geometry.built_in().items()]
    Path("map.csv").write_text("\n".join(["channel,x_mm,y_mm", *tubes]))
    usual = run(burst, Path("usual"))
    stats = run(burst, OUT, "--min-hits", 11, "--mask", "0-40", "--geometry", "map.csv")
    Path("map.csv").unlink()
    again = run(burst, Path("again"), "--settings", OUT / "settings.toml")
    assert 0 < stats["rings"] < usual["rings"]
    assert stats["settings"]["min_hits"] == 11 and again["settings"] == stats["settings"]
    assert Path("again/rings.csv").read_text() == (OUT / "rings.csv").read_text()
    assert stats["inputs"]["captures"] == [{"path": str(burst.absolute()), "bytes": burst.stat().st_size}]
    assert sorted(stats["files"]) == sorted(contents(OUT))


@each_engine
def test_counters_are_recorded_burst_by_burst(burst, engine):
    assert nanet("generate", "second.pcap", "--events", 45, "--seed", 1) == 0
    first, second = frames_of(burst), frames_of("second.pcap")
    damaged = capture.Frame(second[5].time_ns, udp_frame(b"not MGP"))
    later = [capture.Frame(time + 5_000_000, data) for time, data in [*second[:6], damaged, *second[6:]]]
    capture.write(Path("both.pcap"), first + later)
    alone = [run(name, Path("alone"))["rings"] for name in (burst, "second.pcap")]

    bursts = run("both.pcap", OUT, "--engine", engine, "--also", "root")["bursts"]
    assert [(each["first_event"], each["events"], each["rings"]) for each in bursts] == [
        (0, 60, alone[0]),
        (60, 45, alone[1]),
    ]
    assert [each["dropped"] for each in bursts] == [{}, {"bad_length": 1}]
    assert [each["counters"]["link_0.mac.receiver.starts"] for each in bursts] == [len(first), len(later)]
    with uproot.open(OUT / "result.root") as file:
        assert file["events"]["burst"].array().tolist() == [0] * 60 + [1] * 45


def test_the_root_trees_hold_what_the_text_files_do(burst):
    out = Path("a:b")  # which uproot would take for a file and an object
    stats = run(burst, out, "--also", "root")
    with (out / "result.root").open("rb") as stream, uproot.open(stream) as file:
        events, rings = (file[name].arrays().tolist() for name in ("events", "rings"))
        assert file["events"].classname == "TTree"
        assert json.loads(str(file["stats"]))["settings"] == stats["settings"]
    listed = read_jsonl(out / "events.jsonl")
    assert [{key: event[key] for key in listed[0]} for event in events] == listed
    rows = list(csv.DictReader((out / "rings.csv").read_text().splitlines()))
    assert len(rows) == sum(event["nrings"] for event in events) > 50
    assert [{key: ring[key] for key in rows[0]} for ring in rings] == [
        {key: float(value) for key, value in row.items()} for row in rows
    ]


def test_raw_datagrams_are_a_tree_too(burst):
    run(write_capture(burst, [udp_frame(b"\0\xff"), udp_frame(b"")]), OUT, "--mode", "raw", "--also", "root")
    with uproot.open(OUT / "result.root") as file:
        assert file["datagrams"]["payload"].array().tolist() == [[0, 255], []]


def test_the_m2egp_file_is_what_the_card_wrote_to_memory(burst):
    frames = [frame.data for frame in frames_of(burst)]
    del frames[9]  # so that some events have a flag
    assert run(write_capture(burst, frames), OUT, "--mode", "events", "--also", "m2egp")["flagged"]
    with Card() as card:
        card.device.register(Stream.EVENTS)
        for frame in frames:
            card.send(frame)
        card.flush()
        written = b"".join(b.data.tobytes() for b in card.device.buffers(Stream.EVENTS, timeout_ns=0))
    assert (OUT / "events.m2egp").read_bytes() == written


def test_a_user_s_file_of_a_common_name_is_never_replaced(burst, capsys):
    run(burst, OUT, "--truth", "truth.jsonl", "--also", "root")
    (OUT / "settings.toml").write_text("# mine\n")
    (OUT / "events.m2egp").write_text("mine too")
    assert run(burst, OUT)["left_out"] == ["settings.toml"]
    assert "settings.toml is not a run's own file" in capsys.readouterr().err
    before = contents(OUT)
    assert before["settings.toml"] == b"# mine\n" and before["events.m2egp"] == b"mine too"
    assert not {"truth.jsonl", "result.root"} & before.keys()  # the earlier run's own
    assert nanet("run", burst, "--out", OUT, "--also", "m2egp") == 1
    assert contents(OUT) == before


def test_a_run_into_the_folder_of_its_inputs_leaves_them_alone(burst, capsys):
    truth = Path("truth.jsonl").read_bytes()
    for _ in range(2):
        assert run(burst, Path(), "--truth", "truth.jsonl")["inputs_in_place"] == ["truth.jsonl"]
    assert "warning" not in capsys.readouterr().err
    run(burst, Path())
    assert Path("truth.jsonl").read_bytes() == truth


@pytest.mark.parametrize("options", [[], ["--mode", "raw"], ["--also", "root"]])
def test_a_full_disk_keeps_the_earlier_result(burst, options):
    """Files may grow only to a size that all but the largest stay under."""
    assert nanet("generate", "long.pcap", "--events", 1000) == 0
    run("long.pcap", OUT, *options)
    before = contents(OUT)
    limit = max(map(len, before.values())) - 100
    done = subprocess.run(
        [*MAIN, "run", "long.pcap", "--out", OUT, *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and line.startswith("nanet: cannot write")
    assert contents(OUT) == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("moves", [1, 6, 8, 11])
def test_a_failure_while_the_files_change_places_puts_them_back(burst, monkeypatch, failure, moves):
    run(burst, OUT)
    before, replace, done = contents(OUT), Path.replace, []

    def failing(source, target):
        done.append(source)
        if len(done) == moves + 1:
            raise failure
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    assert nanet("run", burst, "--out", OUT, "--min-hits", 12) in (1, 130)
    assert contents(OUT) == before


def test_a_result_without_the_newer_keys_and_files_still_opens(burst):
    stats = run(burst, OUT)
    newer = {"version", "inputs", "settings", "files", "inputs_in_place", "left_out", "sha256", "bursts"}
    newer.add("trigger")
    (OUT / "stats.json").write_text(json.dumps({key: stats[key] for key in stats.keys() - newer}))
    for name in ("settings.toml", "geometry.csv", "primitives.csv"):
        (OUT / name).unlink()
    assert sum(len(event.rings) for event in ResultFolder(OUT).events_with_rings()) == stats["rings"]
    assert nanet("score", OUT, "truth.jsonl") == nanet("plot", OUT, "--only", "funnel") == 0
    assert run(burst, OUT)["left_out"] == []


@pytest.mark.parametrize(
    "counts",
    [
        pytest.param((50_000, 200_000), marks=pytest.mark.slow),
        pytest.param((100_000, 1_000_000), marks=pytest.mark.soak),
    ],
)
def test_memory_does_not_grow_with_the_burst(burst, counts):
    peaks = []
    for count in counts:
        assert nanet("generate", burst, "--events", count, "--rate-mhz", 10) == 0
        command = [*MAIN, "run", burst, "--out", OUT, "--mode", "events", "--also", "root,m2egp"]
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        assert status == 0 and ResultFolder(OUT).stats["events"] == count
        peaks.append(usage.ru_maxrss)
    assert peaks[1] < 1.2 * peaks[0], peaks
