"""`--process host`, `split` and `card` give the same results, and the benchmark says what each costs."""

import json

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from nanet import capture
from nanet.mtp import MTP
from nanet.settings import addresses
from nanet_sim.traffic import packer
from support import FIRST_PORT, nanet, read_jsonl, run, toy_burst

SPLITS = ("card", "split", "host")


def run_each(tmp_path, *options):
    return [run(tmp_path / "in.pcap", tmp_path / name, "--process", name, *options) for name in SPLITS]


def each(tmp_path, name):
    return [(tmp_path / split / name).read_text() for split in SPLITS]


def write_burst(tmp_path, events, rate_mhz, copies=lambda number, frame: [frame]):
    frames = packer.frames(toy_burst(events, rate_mhz), addresses.default())
    capture.write(tmp_path / "in.pcap", sorted(copy for each in enumerate(frames) for copy in copies(*each)))


@pytest.mark.parametrize(
    ("rate_mhz", "copies", "options"),
    [
        (10, [1], ()),
        (10, [1], ("--engine", "verilator")),
        (0.5, [1], ("--threads", 3, "--window-ns", 2, "--min-hits", 7, "--mask", "1-200")),
        (1, [1] * 20 + [0] + [1] * 13 + [2], ()),
    ],
    ids=["sound", "on RTL", "other settings", "lost and repeated"],
)
def test_the_three_splits_give_identical_events_rings_and_drops(tmp_path, rate_mhz, copies, options):
    write_burst(tmp_path, 600, rate_mhz, lambda number, frame: [frame] * copies[number % len(copies)])
    card, *others = run_each(tmp_path, *options)
    assert card["rings"] > 300
    for name in ("rings.csv", "events.jsonl"):
        assert len(set(each(tmp_path, name))) == 1, name
    for stats in others:
        assert [stats[key] for key in ("events", "rings", "dropped", "flagged")] == [
            card[key] for key in ("events", "rings", "dropped", "flagged")
        ]


def test_the_host_takes_its_time_outs_from_the_captures_times(tmp_path):
    def with_board_3_late(_, frame):
        return [frame._replace(time_ns=frame.time_ns + 60_000 * (Ether(frame.data).dport == FIRST_PORT + 3))]

    write_burst(tmp_path, 400, 1, with_board_3_late)
    patient = run_each(tmp_path, "--timeout-us", 100)
    assert [stats["dropped"] for stats in patient] == [{}] * 3
    hasty = run_each(tmp_path, "--timeout-us", 20)
    assert hasty[0]["dropped"]["late_fragment"] > 100
    assert hasty[2]["dropped"] == hasty[0]["dropped"]
    assert len(set(each(tmp_path, "rings.csv"))) == 1


@pytest.mark.parametrize(
    "settings", [(), ("--min-rings", 2, "--set", "primitives.offset=-700", "--set", "primitives.sub_id=9")]
)
def test_the_hosts_primitives_leave_the_card_as_the_cards_own_do(tmp_path, settings):
    assert nanet("generate", tmp_path / "in.pcap", "--events", 300, "--rate-mhz", 0.3) == 0
    card, *others = run_each(tmp_path, "--primitives", "192.0.2.50:58914", *settings)
    sent = [
        [
            bytes(frame[UDP].payload)[: frame[UDP].len - 8]
            for frame in rdpcap(str(tmp_path / name / "tx.pcap"))
        ]
        for name in SPLITS
    ]
    assert len(sent[0]) > 100
    # Only the card sees the boards' horizons, and so sends empty frames after the last event.
    assert sent[1] == sent[2] == sent[0][: len(sent[1])]
    assert {MTP(packet).count for packet in sent[0][len(sent[1]) :]} == {0}
    assert [(stats["primitives"], stats["unsent"]) for stats in others] == [(card["primitives"], {})] * 2


def test_the_host_stops_at_events_if_asked(tmp_path):
    assert nanet("generate", tmp_path / "in.pcap", "--events", 50) == 0
    run_each(tmp_path, "--mode", "events")
    assert len(read_jsonl(tmp_path / "host/events.jsonl")) == 50
    assert len(set(each(tmp_path, "events.jsonl"))) == 1
    assert not (tmp_path / "host/rings.csv").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--engine", "csim"), "need --engine verilator"),
        (("--gather-us", 0), "--gather-us must be above 0"),
        (("--rate-mhz", "nan"), "--rate-mhz must be from"),
        (("--mode", "events"), "takes neither --mode"),
    ],
)
def test_the_benchmark_refuses_what_it_cannot_measure(capsys, options, cause):
    assert nanet("bench", "offload", *options) != 0
    assert cause in capsys.readouterr().err


def test_the_benchmark_reports_each_split(capsys, monkeypatch):
    monkeypatch.setattr("nanet_tools.bench.trials.MIN_LAP_EVENTS", 600)
    assert nanet("bench", "offload", "--events", 300, "--json") == 0
    report = json.loads(capsys.readouterr().out)
    host, split, card = (report["splits"][name] for name in ("host", "split", "card"))
    assert report["rings"] > 250
    assert card["rate_mhz"] == card["card_rate_mhz"] > 10
    assert host["card_rate_mhz"] > 25 and split["card_rate_mhz"] > 25
    assert 80 + 4 < card["pcie_bytes_per_event"] < 80 + 5  # a record, its index, and a share of a completion
    assert card["latency_ns"]["max"] < 20_000 + 12_000
    assert [each["cpu_ns_per_event"] > 0 for each in (host, split, card)] == [True, True, False]
    assert [each["merge_rate_mhz"] is None for each in (host, split, card)] == [False, True, True]
