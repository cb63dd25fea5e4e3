"""The card with four GbE links: its rates on the RTL, and its results beside the 10GbE card's."""

import itertools
import json
import os
import random
import subprocess

import numpy as np
import pytest

from nanet import geometry, registers
from nanet.capture import Frame
from nanet.formats.events import read_events
from nanet.settings import addresses
from nanet_sim.building.build import build_target
from nanet_sim.card import Card
from nanet_sim.recording import configure
from nanet_sim.replay import Replay, Schedule
from nanet_sim.traffic import packer, toy
from nanet_tools.bench import memory_bench
from nanet_tools.bench.trials import Rig
from support import (
    PEER_MAC,
    each_engine,
    link_address,
    nanet,
    read_jsonl,
    reference,
    run,
    udp_frame,
    write_capture,
)
from waiting import same_either_way, timeouts, watch

pytestmark = pytest.mark.slow  # each engine is another build

LINKS = range(4)
GBE = {"rings": False, "links": 4, "link": "gbe"}
CYCLES_PER_BYTE = 8 / 6.4
BROADCAST = 0xFFFFFFFF


def wire_bytes(payload):
    return 8 + max(42 + len(payload), 60) + 4 + 12


def check_line_is_full(sent, payloads):
    """Frames end as far apart as the later one is long, to within the cycle that they are stamped with."""
    assert [frame.data[42 : 42 + len(own)] for frame, own in zip(sent, payloads, strict=True)] == payloads
    for frame, due in zip(sent[1:], itertools.accumulate(map(wire_bytes, payloads[1:])), strict=True):
        assert abs(frame.cycle - sent[0].cycle - due * CYCLES_PER_BYTE) < 1


@each_engine
def test_all_links_receive_and_send_at_line_rate_at_once(engine):
    rng = random.Random(1)
    # The longest goes first, since it is stored before it is sent.
    sizes = [[8972, 1472, *range(link, 200, 4)] for link in LINKS]
    incoming, outgoing = ([[rng.randbytes(size) for size in own] for own in sizes] for _ in range(2))
    with Card(engine, **GBE) as card:
        configure(card, "raw", {})
        assert card.registers["build.features.gbe"]
        for link in LINKS:
            card.registers[f"link_{link}.stack.destination"] = BROADCAST
        for turn in zip(*outgoing, strict=True):
            for link, payload in enumerate(turn):
                card.transmit(payload, 9, link)
        frames = [[Frame(0, udp_frame(p, **link_address(link))) for p in incoming[link]] for link in LINKS]
        replay = Replay(card, Schedule(frames, back_to_back=True, link="gbe"))
        taken = list(replay)
        assert registers.dropped(card.registers.counters()) == {}
    for link in LINKS:
        assert [d.payload for each in taken for d in each.datagrams if d.link == link] == incoming[link]
        check_line_is_full(
            [frame for each in taken for frame in each.sent if frame.link == link], outgoing[link]
        )
    longest = max(sum(map(wire_bytes, own)) - 12 for own in incoming)
    assert replay.cycles == pytest.approx(longest * CYCLES_PER_BYTE, abs=1)


@each_engine
def test_the_generator_fills_the_line_and_loopback_returns_it_all(engine):
    with Card(engine, **GBE) as card:
        card.registers["link_2.mac.loopback"] = 1
        card.registers["link_2.stack.destination"] = card.registers["link_2.stack.ip"]
        configure(card, "raw", {})
        card.generate(100, 19, addresses.default().ports[0], link=2)
        card.flush()
        taken = card.take()
    assert [datagram.payload[0] for datagram in taken.datagrams] == list(range(100))
    check_line_is_full(taken.sent[-100:], [datagram.payload for datagram in taken.datagrams])


@each_engine
@pytest.mark.parametrize("seed", range(3))
def test_skipping_a_wait_moves_no_byte_of_either_direction(engine, seed):
    rng = random.Random(seed)
    events = [packer.TimedHits(n * 2_500_000 + rng.randrange(100_000), [7, 519, 1031]) for n in range(2)]
    frames = list(packer.frames_by_link(events, [addresses.default(link) for link in LINKS]))
    gap = rng.randrange(12_000, 15_000)

    def scenario(card):
        buffers = watch(card)
        card.registers["event_merger.timeout"] = 9000
        # First, or nothing is skipped for as long as ARP may take.
        card.registers["link_1.stack.destination_mac"] = 2
        card.registers["link_1.stack.destination"] = BROADCAST
        for link, (time_ns, data) in frames:
            if link != 3:
                card.send(data, time_ns, link)
        for _ in range(3):
            card.run(gap)
            card.transmit(b"data", 9, 1)
        return buffers

    seen = same_either_way(scenario, engine, **GBE)
    assert (len(seen.sent), timeouts(seen)[3] > 0) == (3, True)


def captures(folder, *options, count=4):
    pcaps = [folder / f"board{board}.pcap" for board in range(count)]
    assert nanet("generate", *pcaps, *options) == 0
    return pcaps


@pytest.mark.parametrize(
    ("engine", "mode"),
    [("csim", "rings"), ("verilator", "events"), pytest.param("verilator", "rings", marks=pytest.mark.soak)],
)
def test_gbe_gives_the_events_and_rings_of_10gbe(tmp_path, capsys, engine, mode):
    pcaps = captures(tmp_path, "--events", 1000, "--rate-mhz", 8, "--link", "gbe")
    for link, on in {"gbe": engine, "10gbe": "csim"}.items():
        stats = run(pcaps, tmp_path / link, "--link", link, "--engine", on, "--mode", mode)
        assert (stats["events"], stats["dropped"], stats["rings"] > 900) == (1000, {}, mode == "rings")
    for name in ["events.jsonl", *["rings.csv"] * (mode == "rings")]:
        assert (tmp_path / "gbe" / name).read_text() == (tmp_path / "10gbe" / name).read_text()
    assert "warning" not in capsys.readouterr().err
    assert 'link = "gbe"' in (tmp_path / "gbe/settings.toml").read_text()


def test_a_capture_that_is_faster_than_the_wire_is_held_back_and_told_of(tmp_path, capsys):
    pcaps = captures(tmp_path, "--events", 1000, "--rate-mhz", 10, "--link", "gbe", count=2)
    assert "Gbit/s, more than GbE carries; name more captures" in capsys.readouterr().err
    pcaps = captures(tmp_path, "--events", 2000, "--rate-mhz", 10, count=2)
    for link in ("gbe", "10gbe"):
        run(pcaps, tmp_path / link, "--link", link, "--mode", "events")
        assert ("link 0 is faster than GbE" in capsys.readouterr().err) == (link == "gbe")
    assert read_jsonl(tmp_path / "gbe/events.jsonl") == read_jsonl(tmp_path / "10gbe/events.jsonl")


def scoring_sample():
    return list(read_events(reference("rich/scoring_sample.jsonl")))


def toy_sample():
    """With as many hits as that."""
    light = toy.usual_light()._replace(full_ring_photons=11.0)
    return list(itertools.islice(toy.events(geometry.built_in(), np.random.default_rng(1), light), 4000))


@pytest.mark.parametrize("sample", [scoring_sample, toy_sample])
@pytest.mark.parametrize("mode", ["events", pytest.param("rings", marks=pytest.mark.soak)])
def test_four_links_one_a_board_carry_10_mhz_and_not_12(sample, mode):
    rig = Rig(sample(), geometry.built_in(), mode, link="gbe")
    assert rig.trial(10).sustained
    flood = rig.trial(12)
    assert (flood.sustained, flood.bottleneck) == (False, "link")


def test_the_bench_of_memory_finds_the_line_s_rate():
    (point,) = memory_bench.measure(lambda _: None, [1024], "gbe")["sizes"]
    assert point["line_rate_gb_s"] == round(4 * 0.125 * 1024 / 1090, 3)
    assert point["send"]["payload_gb_s"] == pytest.approx(point["line_rate_gb_s"], rel=0.01)
    assert point["receive"]["payload_gb_s"] == pytest.approx(point["line_rate_gb_s"], rel=0.01)
    assert point["receive"]["lost"] == point["send"]["lost"] == {}


def test_a_program_finds_a_gbe_card_behind_simulate(tmp_path, capfd):
    pcaps = captures(tmp_path, "--events", 10)
    assert nanet("simulate", *pcaps, "--link", "gbe", "--", "nanet", "info", "--json") == 0
    assert "gbe" in json.loads(capfd.readouterr().out)["build"]["features"]


def test_a_capture_from_a_gbe_card_notes_its_link(tmp_path):
    capture = ["nanet", "capture", "--out", tmp_path / "out", "--mode", "events", "--seconds", 0.001]
    assert nanet("simulate", *captures(tmp_path, "--events", 10), "--link", "gbe", "--", *capture) == 0
    assert 'link = "gbe"' in (tmp_path / "out/settings.toml").read_text()


def test_the_loopback_s_link_is_a_number_whatever_the_settings_say(tmp_path, capfd):
    (tmp_path / "card.toml").write_text('link = "gbe"')
    loopback = ("nanet", "loopback", "--link", 3, "--count", 20)
    pcaps = [write_capture(tmp_path / "quiet.pcap", [udp_frame(b"", mac=PEER_MAC)])] * 4
    assert nanet("simulate", *pcaps, "--settings", tmp_path / "card.toml", "--", *loopback) == 0
    assert capfd.readouterr().out.endswith("pass\n")


@pytest.mark.soak
def test_the_port_holds_line_rate_at_every_size_that_there_is():
    bench = build_target("gbe_port_cosim") / "hls/gbe/gbe_port_cosim"
    subprocess.run([bench, "--test-case=every size*"], env=os.environ | {"NANET_EVERY_SIZE": "1"}, check=True)
