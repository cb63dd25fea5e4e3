"""The release's captures, settings, maps, truth and results open whole."""

import csv
import json
import shutil
import tomllib
from pathlib import Path

import pytest
import uproot
from scapy.utils import rdpcap

from nanet import settings
from nanet.layers import MGP, MTP, read_m2egp
from nanet.result_folder import ResultFolder
from nanet_sim.card import Card
from released import modelled, stored
from support import nanet, read_jsonl, read_stats, run

each_mode = pytest.mark.parametrize("mode", ["rings", "events", "raw"])
AGAIN = Path("again")


def printed(capsys, *command):
    capsys.readouterr()
    assert nanet(*command, "--json") == 0
    return json.loads(capsys.readouterr().out)


def read_toml(path):
    return tomllib.loads(Path(path).read_text())


def assert_same_records(old, new):
    """But for the rings, which are the model's. New keys, columns and branches may be added."""
    before, after = read_stats(old), read_stats(new)
    for key in ("mode", "datagrams", "events", "primitives", "dropped", "flagged"):
        assert after.get(key) == before.get(key), key
    rings = modelled.rings(old) if before["mode"] == "rings" else []
    assert after.get("rings") == (len(rings) if rings else before.get("rings"))
    assert before["settings"].items() <= after["settings"].items()
    assert read_toml(old / "settings.toml").items() <= read_toml(new / "settings.toml").items()
    assert before["counters"].keys() <= after["counters"].keys()
    for name in set(before["files"]) - {"stats.json", "settings.toml", "tx.pcap", "truth.jsonl"}:
        if name == "rings.csv":
            assert stored.rings(new / name) == rings
        elif name == "result.root":
            assert with_rings(branches(old / name), rings).items() <= branches(new / name).items()
        else:
            assert (new / name).read_bytes() == (old / name).read_bytes(), name


def branches(path):
    with uproot.open(path) as file:
        found = {
            (name, branch.name): branch.array().tolist()
            for name, tree in file.items(filter_classname="TTree", cycle=False)
            for branch in tree.branches
        }
    assert found
    return found


def with_rings(released, rings):
    """The release's branches, with other rings in them."""
    if not rings:
        return released
    columns = dict(zip(stored.RELEASED_COLUMNS, map(list, zip(*rings, strict=True)), strict=True))
    columns["burst"] = [0] * len(rings)
    counts = [columns["event"].count(event) for event in released["events", "event"]]
    changed = {(tree, name): columns[name] for tree, name in released if tree == "rings"}
    return released | changed | {("events", "nrings"): counts}


@each_mode
def test_a_result_folder_gives_all_that_it_holds(mode):
    folder = ResultFolder(mode)
    assert (folder.mode, folder.stats) == (mode, read_stats(Path(mode)))
    events = list(folder.events_with_rings())
    assert len(events) == (0 if mode == "raw" else 60)
    if mode != "raw":
        assert [
            {"event": e.number, "timestamp": e.timestamp, "fine": e.fine, "hits": e.hits} for e in events
        ] == read_jsonl(Path(mode, "events.jsonl"))
        assert not any(event.flags for event in events)
    rings = [
        [e.number, e.timestamp, e.fine, number, ring.x_mm, ring.y_mm, ring.r_mm, ring.hits]
        for e in events
        for number, ring in enumerate(e.rings)
    ]
    assert rings == (stored.rings("rings/rings.csv") if mode == "rings" else [])


def test_a_result_folder_gives_its_map_and_truth():
    folder = ResultFolder("rings")
    with Path("map.csv").open() as file:
        tubes = {
            int(row["channel"]): (float(row["x_mm"]), float(row["y_mm"])) for row in csv.DictReader(file)
        }
    assert folder.geometry() == tubes
    truth = read_jsonl(Path("truth.jsonl"))
    assert [(event.hits, event.rings) for event in folder.truth()] == [(e["hits"], e["rings"]) for e in truth]


@each_mode
def test_the_stored_settings_repeat_the_run(mode):
    run("detector.pcap", AGAIN, "--settings", f"{mode}/settings.toml")
    assert_same_records(Path(mode), AGAIN)


def test_the_users_own_files_repeat_the_run_and_replace_its_result(bound):
    shutil.copytree("rings", "old")
    options = ("--also", "root,m2egp", "--truth", "truth.jsonl", "--primitives", "10.0.0.50:58914")
    stats = run("detector.pcap", Path("rings"), "--settings", "detector.toml", *options)
    assert_same_records(Path("old"), Path("rings"))
    scores, released = stats["scores"], read_stats(Path("old"))["scores"]
    assert (scores.keys() >= released.keys(), stats["left_out"]) == (True, [])
    assert scores["efficiency"] >= released["efficiency"]
    assert scores["fake_rate"] < 0.07  # five of these few rings

    def primitives(folder):
        sent = (frame[MTP] for frame in rdpcap(f"{folder}/tx.pcap") if MTP in frame)
        return [(packet.timestamp(each), each) for packet in sent for each in packet.primitives]

    expected, rings = primitives("old"), modelled.rings("old", ("event", "r_mm"))
    assert len(expected) == 60
    for number, (_, primitive) in enumerate(expected):
        radii = [radius for event, radius in rings if event == number]
        primitive.rings, primitive.electrons = len(radii), sum(185 <= radius <= 200 for radius in radii)
    assert [(time, bytes(each)) for time, each in primitives("rings")] == [
        (time, bytes(each)) for time, each in expected
    ]


@pytest.mark.parametrize("file", ["detector.toml", "events/settings.toml"])
def test_a_program_loads_the_settings(file):
    wanted = {"event_merger.window": 82, "ring_reco.min_hits": 6, "primitives.sub_id": 3}
    with Card("csim") as card:
        settings.load(file).load(card.device, 1)
        assert {name: card.registers[name] for name in wanted} == wanted


@pytest.mark.parametrize("truth", [(), ("truth.jsonl",)])
def test_the_scores_are_the_same(capsys, truth):
    assert (
        json.loads(Path("score.json").read_text()).items()
        <= printed(capsys, "score", "rings", *truth).items()
    )


@pytest.mark.parametrize("options", [(), ("--min-hits", 12)])
def test_old_and_new_results_differ_in_rings_alone(capsys, options):
    def by_event(folder):
        rows = stored.rings(f"{folder}/rings.csv", ("event", "x_mm", "y_mm", "r_mm", "hits"), least=1)
        return [sorted(row for row in rows if row[0] == event) for event in range(60)]

    run("plain.pcap", AGAIN, *options)
    others = sum(old != new for old, new in zip(by_event("plain"), by_event(AGAIN), strict=True))
    assert others or not options
    capsys.readouterr()
    assert nanet("compare", "plain", AGAIN, "--json") == bool(others)
    report = json.loads(capsys.readouterr().out)
    assert (report["equal"], report["counts"]["rings"], sum(report["counts"].values())) == (
        60 - others,
        others,
        others,
    )


def test_old_and_new_events_are_the_same():
    run("plain.pcap", AGAIN)
    for other in ("plain/events.m2egp", "plain/events.jsonl", "plain.jsonl"):
        assert nanet("compare", other, AGAIN) == 0
    assert nanet("compare", "rings", "events") == 0


@each_mode
def test_a_result_is_drawn(mode):
    assert nanet("plot", mode) == 0
    assert Path(mode, "overview.png").read_bytes().startswith(b"\x89PNG")


def test_the_layers_read_the_capture_and_the_m2egp_file(bound):
    events = read_jsonl(Path("plain/events.jsonl"))
    packets = [frame[MGP] for frame in rdpcap("plain.pcap")]
    hits = [
        (packet.base + fragment.offset, fragment.fine, 512 * packet.board + channel)
        for packet in packets
        for fragment in packet.fragments
        for channel in fragment.channels
    ]
    assert sorted(hits) == sorted((e["timestamp"], e["fine"], hit) for e in events for hit in e["hits"])
    assert [(event.timestamp, sum(event.board_hits)) for event in read_m2egp("plain/events.m2egp")] == [
        (event["timestamp"], len(event["hits"])) for event in events
    ]


@pytest.mark.parametrize("source", ["plain/events.m2egp", "plain/events.jsonl", "plain.jsonl"])
def test_old_events_are_sent_again_and_replace_an_old_capture_and_truth(source):
    assert nanet("generate", "detector.pcap", "--from", source, "--truth", "truth.jsonl") == 0
    run("detector.pcap", AGAIN)
    but_times = ("event", "ring", "x_mm", "y_mm", "r_mm", "hits")
    assert stored.rings(AGAIN / "rings.csv", but_times) == modelled.rings("plain", but_times)
