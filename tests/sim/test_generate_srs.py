"""`nanet generate --format srs`, and the examples of docs/how-to/srs-captures.md."""

import itertools
import json
import random
import re
import shlex
from ipaddress import IPv4Address
from pathlib import Path

import numpy as np
import pytest
from scapy.layers.inet import IP, UDP
from scapy.utils import rdpcap

from nanet.layers import SRS, Hit, Marker, read_srs
from nanet.packets.srs_reader import Reader
from nanet.settings import addresses
from nanet_sim.traffic import fecs
from nanet_sim.traffic.strips import StripHit
from pages import blocks
from support import CARD_IP, nanet, read_jsonl

SOURCES = ["10.0.0.5", "10.0.0.1", "10.0.0.16"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def generate(*options):
    return nanet("generate", *options, "--format", "srs")


@pytest.mark.parametrize("rate_mhz", [0.001, 1.85])
def test_a_window_of_8_clocks_makes_the_truth_of_the_capture_s_hits(rate_mhz, capsys):
    options = ("--events", 1100, "--rate-mhz", rate_mhz, "--truth", "truth.jsonl", "--json")
    assert generate("a.pcap", "b.pcap.gz", "--sources", ",".join(SOURCES), *options) == 0
    report = json.loads(capsys.readouterr().out)
    links = [read_srs(name, SOURCES) for name in ("a.pcap", "b.pcap.gz")]
    assert [list(link.counts) for link in links] == [[0, 2], [1]]
    for link in links:
        for board, counts in link.counts.items():
            assert set(counts) == {"datagrams", "markers", "hits"} and not link.skipped
            times = link.hits["time"][link.hits["board"] == board]
            assert 0 < (np.maximum.accumulate(times) - times).max() < 128

    events = []
    for board, channel, time, adc in np.sort(
        np.concatenate([link.hits for link in links]), order="time"
    ).tolist():
        if not events or time - events[-1][0] > 8:
            events.append((time, []))
        events[-1][1].append((1024 * board + channel, adc))
    truth = read_jsonl(Path("truth.jsonl"))
    assert [(time, sorted(hits)) for time, hits in events] == [
        (event["timestamp"], list(zip(event["hits"], event["values"], strict=True))) for event in truth
    ]
    assert (report["events"], report["hits"]) == (len(truth), sum(len(link.hits) for link in links))
    assert 1000 * len(truth) / report["span_ns"] == pytest.approx(rate_mhz, rel=0.1)


@pytest.mark.usefixtures("bound")
def test_datagrams_are_as_a_real_fec_s():
    assert (
        generate("out.pcap", "--port", 7000, "--clock-mhz", 40, "--rate-mhz", 0.5, "--sources", "10.0.0.4")
        == 0
    )
    frames = rdpcap("out.pcap")
    marked = 0
    for number, frame in enumerate(frames):
        packet = frame[SRS]
        assert (frame[IP].src, frame[IP].dst, frame[UDP].dport, frame[UDP].len) == (
            "10.0.0.4",
            CARD_IP,
            7000,
            8976,
        )
        assert (packet.fec, packet.sequence, packet.marked_chips) == (4, number, marked)
        assert frame.time * 10**9 == 25 * packet.sent_at
        marked = sum({1 << record.chip for record in packet.records if isinstance(record, Marker)})
    records = [record for frame in frames for record in frame[SRS].records]
    markers = [record for record in records if isinstance(record, Marker)]
    assert markers == [Marker(n % 16, 4096 + 65536 * (n // 16)) for n in range(len(markers))]
    assert {record.chip for record in records[-16:] if isinstance(record, Marker)} == set(range(16))


def test_hits_round_a_marker_keep_their_times():
    marker = 4096 + 65536
    events = [[StripHit(channel, marker + step, 9) for channel in range(60, 128)] for step in (-200, -1, 0)]
    sent = fecs.frames_by_link(events, [IPv4Address("10.0.0.1")], [addresses.default()], 40, random.Random(0))
    frames, reader = [frame.data for _, frame in sent], Reader()
    found = [StripHit(*hit[1:]) for frame in frames for hit in reader.hits(frame).tolist()]
    assert sorted(found) == sorted(itertools.chain(*events))
    assert {record.offset for record in SRS(frames[0][42:]).records if isinstance(record, Hit)} == {15, 31, 0}


def test_a_seed_gives_the_same_files_which_are_replaced():
    def files(*options):
        assert generate("out.pcap", "--truth", "truth.jsonl", "--events", 20, *options) == 0
        return Path("out.pcap").read_bytes(), Path("truth.jsonl").read_text()

    first = files()
    assert files("--seed", 1) != first == files()
    assert files("--events", 30)[1].startswith(first[1])
    assert files("--events", 0)[1] == ""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--format srs --from hits.csv", "--format srs does not take --from"),
        ("--format srs --pile-up --boards 0-3 --photons 3", "does not take --boards, --photons, --pile-up"),
        ("--format srs --window-ns 9", "does not take --window-ns"),
        ("--format srs --port 1,2,3,4", "one port"),
        ("--format srs --rate-mhz 2", "from 0.000001 to 1.851"),
        ("--format srs --rate-mhz nan", "--rate-mhz must be"),
        ("--format srs --ip 10.0.0.2", "both the card's address and a FEC's"),
        ("b.pcap c.pcap --format srs", "3 captures need as many FECs"),
        ("--clock-mhz 40", "--clock-mhz describes an SRS, so it needs --format srs"),
    ],
)
def test_an_option_that_makes_no_sense_is_refused(options, cause, capsys):
    assert nanet("generate", "out.pcap", *options.split()) == 1
    assert cause in capsys.readouterr().err and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("sources", "cause"), [("1,2", "IPv4 addresses"), ("10.0.0.1,10.0.0.17", "the same")]
)
def test_bad_sources_are_refused(sources, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        generate("out.pcap", "--sources", sources)
    assert cause in capsys.readouterr().err


def test_a_settings_file_gives_the_addresses_and_is_not_refused_for_the_rest():
    Path("d.toml").write_text('ip = "10.0.0.3"\nport = 7000\nwindow_ns = 9\nboards = [0, 1]\n')
    assert generate("out.pcap", "--events", 1, "--settings", "d.toml") == 0
    assert {(frame[IP].dst, frame[UDP].dport) for frame in rdpcap("out.pcap")} == {("10.0.0.3", 7000)}


@pytest.mark.usefixtures("bound")
def test_the_manual_s_examples_print_what_it_says(capsys):
    for example in "".join(blocks("srs-captures", "console")).split("$ nanet ")[1:]:
        command, printed = example.split("\n", 1)
        command, _, lines = command.partition(" | head -")
        assert nanet(*shlex.split(command)) == 0
        out, err = capsys.readouterr()
        assert (out + err).splitlines()[: int(lines) if lines else None] == printed.splitlines()
    (script,) = blocks("srs-captures", "python")
    exec(script, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*  # (.*)", script)
