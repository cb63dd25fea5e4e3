"""A card with four KM3links, through the library, against the model of the floors."""

import json
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from nanet.binding.building import load_library
from nanet.device import DeviceError, Stream
from nanet.errors import NanetError
from nanet_sim.card import Card
from nanet_sim.engines.floors import INSTRUMENTS, SLOW_CONTROL, pattern
from support import ROOT, each_engine, nanet

LINKS = range(4)
STREAM_OF = 6 * [Stream.OPTICAL] + 2 * [Stream.HYDROPHONE] + [Stream.SLOW_CONTROL]
STREAMS = sorted(set(STREAM_OF))
FRAME_CYCLES = 1953.125
FRAMES_PER_SECOND = 80_000
PATIENCE_NS = 400_000

SILENT = 8 * [0]
EVEN = 6 * [48] + 2 * [6.144]
UNEVEN = [81.92, 0, 81.92, 0.3, 81.92, 33.5, 20.48, 0]
FULL = 6 * [81.92] + 2 * [20.48]


def run_frames(card, frames):
    card.run(round(frames * FRAME_CYCLES))


class Shore:
    """Has every link up with silent floors, and then keeps each source's slots."""

    def __init__(self, card, lengths=(4000,) * 4, **clop):
        self.card, self.device, self.slots = card, card.device, defaultdict(list)
        for floor, bits in zip(card.floors, lengths, strict=True):
            floor.lay_fibre(bits)
            floor.set_rates(SILENT)
        self.round_trips = [self.device.round_trip_ns(link, PATIENCE_NS) for link in LINKS]
        for stream in STREAMS:
            self.device.register(stream, **{"gather_ns": 30_000} | clop)
        run_frames(card, 1)

    def run(self, frames):
        for _ in range(frames):
            run_frames(self.card, 1)
            self.take()

    def take(self):
        for buffer in self.device.buffers(timeout_ns=0):
            assert not buffer.faults
            for slot in buffer.slots():
                assert STREAM_OF[slot.source] == buffer.stream
                self.slots[slot.link, slot.source].append(slot._replace(data=bytes(slot.data)))

    def finish(self):
        for floor in self.card.floors:
            floor.set_rates(SILENT)
        self.run(4)
        for stream in STREAMS:
            self.device.stop(stream)
        self.take()

    def received(self, link, source):
        """How many bytes came. Each is the right one, and comes once and in order."""
        end = 0
        for slot in self.slots[link, source]:
            assert slot.offset >= end
            assert slot.data == pattern(link, source, slot.offset, len(slot.data))
            end = slot.offset + len(slot.data)
        return sum(len(slot.data) for slot in self.slots[link, source])

    def faults(self):
        notable = re.compile(r"\.dropped\.|errors$|losses$|changes$|restarts$|refused$")
        return {
            name: count for name, count in self.device.counters().items() if count and notable.search(name)
        }


def floors_card(engine="csim"):
    return Card(engine, links=4, link="km3link")


def bytes_in(frames, mbit_per_s):
    return frames * mbit_per_s * 1e6 / 8 / FRAMES_PER_SECOND


@each_engine
@pytest.mark.parametrize("frames", [40, pytest.param(4000, marks=pytest.mark.soak)])
@pytest.mark.parametrize(
    "rates",
    [4 * [EVEN], [UNEVEN[turn:6] + UNEVEN[:turn] + UNEVEN[6:] for turn in LINKS], 4 * [FULL]],
    ids=["even", "uneven", "full"],
)
def test_four_links_at_once_lose_nothing(engine, frames, rates):
    assert all(sum(of_link) >= 300 for of_link in rates)
    with floors_card(engine) as card:
        shore = Shore(card, buffer_bytes=16384)
        for floor, of_link in zip(card.floors, rates, strict=True):
            floor.set_rates(of_link)
        shore.run(frames)
        shore.finish()
        assert shore.faults() == {}
        for link in LINKS:
            for source, rate in enumerate(rates[link]):
                assert shore.received(link, source) == pytest.approx(bytes_in(frames, rate), abs=1)


@each_engine
def test_each_link_has_its_own_round_trip_and_all_have_one_time(engine):
    lengths, time = (0, 7, 4003, 20_001), 2**62 + 12345
    with floors_card(engine) as card:
        shore = Shore(card, lengths)
        assert shore.round_trips == [2 * bits * 1.25 for bits in lengths]
        card.device["km3link.next_time"] = time
        card.device["km3link.set_time"] = 1
        card.run(100)
        for floor in card.floors:
            floor.pulse()
        shore.run(4)
        for floor in card.floors:
            floor.set_rates(EVEN)
        shore.run(4)
        shore.finish()
        assert [card.device[f"km3link.link[{n}].transmitter.status.pulse_time"] for n in LINKS] == 4 * [time]
        times = [{slot.time for slot in shore.slots[link, 0]} for link in LINKS]
        assert set.intersection(*times)
        assert all(0 < each - time < 10_000 for each in set.union(*times))
        assert shore.faults() == {}


@each_engine
def test_slow_control_goes_to_its_floor_and_comes_back(engine):
    messages = {link: [bytes([link + 1]) * size for size in (1, 8, 33, 64)] for link in LINKS}
    with floors_card(engine) as card:
        shore = Shore(card)
        card.floors[1].give(SLOW_CONTROL, b"unasked")
        card.floors[3].give(7, bytes(range(100)))
        for link in LINKS:
            card.device.send(messages[link], 0, link)
        assert card.device.flush(PATIENCE_NS)
        shore.run(4)
        shore.finish()
        for link in LINKS:
            assert card.floors[link].heard() == messages[link]
            answers = [slot.data for slot in shore.slots[link, SLOW_CONTROL]]
            assert answers == [b"unasked"] * (link == 1) + messages[link]
        assert b"".join(slot.data for slot in shore.slots[3, 7]) == bytes(range(100))
        assert shore.faults() == {}


@each_engine
def test_errors_are_counted_to_the_byte_and_spoil_no_other_link(engine):
    frames = 30
    with floors_card(engine) as card:
        shore = Shore(card)
        for floor in card.floors:
            floor.set_rates(FULL)
        card.floors[1].flip(10 * (23 + 137 + 60) + 4)  # in the data of module 1
        card.floors[2].set_error_rates(2e-4, 2e-4)
        shore.run(frames)
        card.floors[2].set_error_rates(0)
        shore.finish()

        faults = shore.faults()
        assert {name[:15] for name in faults} == {"km3link.link[1]", "km3link.link[2]"}
        for link in LINKS:
            own = defaultdict(int, {name[16:]: n for name, n in faults.items() if f"[{link}]" in name})
            lost = [round(bytes_in(frames, FULL[n])) - shore.received(link, n) for n in range(INSTRUMENTS)]
            assert own["sources.dropped.optical_bytes"] == sum(lost[:6])
            assert own["sources.dropped.hydrophone_bytes"] == sum(lost[6:])
            assert bool(own["receiver.code_errors"] + own["receiver.disparity_errors"]) == (link in (1, 2))
            assert link != 1 or lost == [0, 128, 0, 0, 0, 0, 0, 0]


@each_engine
def test_a_cut_fibre_refuses_slow_control_and_comes_back_with_the_same_round_trip(engine):
    with floors_card(engine) as card:
        shore = Shore(card)
        card.floors[2].set_dark(True)
        shore.run(5)
        assert card.device.round_trip_ns(2, 1000) is None
        with pytest.raises(DeviceError, match="link 2, which is down"):
            card.device.send(b"x", 0, 2)
        card.floors[2].set_dark(False)
        assert card.device.round_trip_ns(2, PATIENCE_NS) == shore.round_trips[2]
        faults = shore.faults()
        assert faults["km3link.link[2].receiver.losses"] == 1
        assert all(name.startswith("km3link.link[2].receiver.") and "changes" not in name for name in faults)


@each_engine
def test_a_host_that_holds_one_stream_loses_only_of_that_and_knows_how_much(engine):
    frames = 12
    with floors_card(engine) as card:
        shore = Shore(card, buffers=2, buffer_bytes=4096)
        for floor in card.floors:
            floor.set_rates(FULL)
        held = []
        while len(held) < 2:
            held.append(card.device.wait("optical"))
        hydrophones = 0
        for _ in range(frames):
            run_frames(card, 1)
            hydrophones += sum(buffer.records for buffer in card.device.buffers("hydrophone", 0))
        card.device.stop("optical")
        assert hydrophones >= 8 * (frames - 3)
        lost = card.device.totals("optical").dropped
        assert shore.faults() == {"tcl.clop[0].dropped.no_buffer": lost}
        for floor in card.floors:  # or `idle` moves on between the reads of two counters
            floor.set_rates(len(FULL) * [0])
        run_frames(card, 3)
        counts = card.device.counters()
        assert lost == counts["tcl.clop[0].records"] - counts["tcl.clop[0].idle"] - sum(
            b.records for b in held
        )


def test_the_library_refuses_what_the_card_lacks():
    with floors_card() as card:
        device = card.device
        device.round_trip_ns(0, PATIENCE_NS)
        device.register("optical", gather_ns=1000)
        buffer = device.wait("optical")
        refusals = {
            "its streams are optical, hydrophone and slow_control": [
                *(lambda name=name: device.register(name) for name in ("raw", "events", "rings")),
                lambda: device.wait("raw", 0),
                lambda: device.stop("raw"),
                lambda: device.release("raw"),
                lambda: device.totals("raw"),
            ],
            "the optical stream is registered already": [lambda: device.register("optical")],
            "the hydrophone stream is not registered": [lambda: device.wait("hydrophone", 0)],
            "only the raw stream has a prescale": [lambda: device.register("hydrophone", prescale=2)],
            "no geometry and no mask": [lambda: device.load_geometry({1: (0, 0)}), lambda: device.mask([1])],
            "no trigger primitives": [lambda: device.send_primitives(None, 5000)],
            "has no event_merger.window": [lambda: device.__setitem__("event_merger.window", 9)],
            "has no link_0.stack.ip": [lambda: device.__setitem__("link_0.stack.ip", 9)],
            "slow control takes 1 to 64": [
                lambda: device.send([b"a", b""], 0),
                lambda: device.send(bytes(65), 0),
            ],
            "KM3link has none; give 0": [lambda: device.send(b"a", 5000)],
            "no link 4": [lambda: device.round_trip_ns(4)],
            "of the optical stream, not of raw": [lambda: next(buffer.datagrams())],
            "no Ethernet frames": [lambda: card.send(bytes(60))],
            "no packet generator": [lambda: card.generate(1, 8, 1)],
            "no bursts": [card.start_burst, card.end_burst],
            "never falls silent": [card.flush, card.finish],
            "fibre_bits is from 0 to 5000000": [lambda: card.floors[0].lay_fibre(-1)],
            "errors_to_shore is from 0 to 1": [lambda: card.floors[0].set_error_rates(float("nan"))],
            "1 to 64 bytes": [lambda: card.floors[0].give(SLOW_CONTROL, bytes(65))],
            "sources are 0 to 8": [lambda: card.floors[0].give(9, b"a")],
        }
        for cause, calls in refusals.items():
            for call in calls:
                with pytest.raises(NanetError, match=cause):
                    call()
        assert device.wait("optical", PATIENCE_NS).records  # none of that did harm
        assert card.floors[0].heard() == []
        assert {name.partition(".")[0] for name in device.counters()}.isdisjoint(
            {"link_0", "multistream", "decompressor[0]", "event_merger", "ring_reco", "primitives", "ttc"}
        )
    with pytest.raises(NanetError, match="built with no decoder"):
        Card(link="km3link", decoder=ROOT / "examples/own_board/decoder.hpp")


def test_an_ethernet_card_refuses_what_is_of_km3link():
    with Card() as card:
        with pytest.raises(DeviceError, match="of KM3link, which the card lacks"):
            card.device.register("optical")
        with pytest.raises(DeviceError, match="only KM3link measures a round trip"):
            card.device.round_trip_ns()


def on_floors(*program, options=()):
    return nanet("simulate", "--floors", 4, *options, "--", *program)


def test_the_c_example(tmp_path, capfd):
    library, program = load_library(), tmp_path / "floors"
    flags = [
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{ROOT}/host/libnanet/include",
        f"-I{ROOT}/hls/common",
    ]
    linked = [library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["cc", *flags, ROOT / "examples/floors.c", *linked, "-o", program], check=True)
    assert on_floors(program, options=["--fibre-bits", 1001, "--optical-mbit", 64]) == 0
    printed = capfd.readouterr().out
    for link in LINKS:
        assert f"floor {link} has a round trip of 2502.50 ns" in printed
        assert f'floor {link} says "hello"' in printed
        sent = re.search(
            rf"floor {link} sent (\d+) optical and (\d+) hydrophone bytes; 0 are missing", printed
        )
        assert int(sent[1]) == pytest.approx(6 * bytes_in(84, 64), rel=0.08)
        assert int(sent[2]) == pytest.approx(2 * bytes_in(84, 6.144), rel=0.08)

    assert on_floors(program, options=["--bit-errors", 1e-5]) == 0
    assert sum(map(int, re.findall(r"(\d+) are missing", capfd.readouterr().out))) > 0


def test_the_how_to_prints_what_it_says(tmp_path, capfd):
    page = (ROOT / "docs/how-to/km3link.md").read_text()
    program, with_model = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    options, printed = re.search(r"\$ nanet simulate (.*) -- python greet.py\n([^`]*)", page).groups()
    assert nanet("simulate", *options.split(), "--", sys.executable, "-c", program) == 0
    assert capfd.readouterr().out == printed
    exec(with_model, {})


def test_the_commands_work_or_say_why_not(tmp_path, capfd):
    with floors_card() as card:
        device = ["--device", f"sim:{card.engine.path}"]
    for command, why in {
        ("capture", "--out", tmp_path / "out", "--seconds", 0.001): "read it through the library",
        ("up", "--seconds", 0.001): "comes up by itself",
        ("loopback",): "no packet generator",
        ("set", "ring_reco.grid_x=0"): "a card with KM3link has no ring_reco.grid_x",
    }.items():
        assert nanet(*command, *device) == 1
        assert why in capfd.readouterr().err
    assert not (tmp_path / "out").exists()
    assert nanet("set", "km3link.board_delay=200", *device) == 0
    assert nanet("get", "km3link.link[3].receiver.status", "--json", *device) == 0
    assert '"km3link.link[3].receiver.status.up": 0' in capfd.readouterr().out
    assert nanet("info", *device) == 0
    assert capfd.readouterr().out.count("up; round trip 10000.00 ns") == 4
    assert nanet("simulate", "--fibre-bits", 5, "--", "true") == 1
    assert "add --floors" in capfd.readouterr().err
    assert nanet("simulate", tmp_path / "burst.pcap", "--floors", 4, "--", "true") == 1
    assert "takes no capture" in capfd.readouterr().err


def test_info_and_monitor_show_the_links_and_the_streams(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("NANET_MONITOR_DIR", str(tmp_path))
    with floors_card() as card:
        card.floors[1].set_dark(True)
        run_frames(card, 15)
        transport = card.engine.transport
        monkeypatch.setattr("nanet_tools.options.device_options.inspect", lambda _: card.open_device())
        assert nanet("info", "--device", "sim:", "--json") == 0
        links = json.loads(capfd.readouterr().out)["links"]
        assert [(link["state"], link["round_trip_ns"]) for link in links[:2]] == [
            ("up", 10000),
            ("down", None),
        ]
        assert nanet("info", "--device", "sim:") == 0
        table = capfd.readouterr().out
        assert re.search(r"link 0 +up; round trip 10000.00 ns; \d+ frames in, 0 code errors", table)
        assert "4 link(s), km3link\n" in table and "detector" not in table

        with type(card.device).from_transport(transport()) as device:
            for stream in STREAMS:
                device.register(stream, gather_ns=1000)
            card.floors[0].flip(400)
            run_frames(card, 2)
            device.publish()
            assert nanet("monitor", "--once") == 0
        shown = capfd.readouterr().out
        assert re.search(r"optical +[1-9].*\n  hydrophone +[1-9].*\n  slow_control +0", shown)
        assert "km3link.link[0].receiver.dropped.damaged_slots" in shown
