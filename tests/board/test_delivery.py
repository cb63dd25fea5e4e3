"""From XGMII to the root complex's memory, through libnanet."""

import pytest
from cocotbext.pcie.core.tlp import TlpType

from board.traffic import FOUR_LINKS, ONE_LINK, QUIET_NS, collect, losses, numbers_in, offer, start
from board_sim.launch import on_board
from board_sim.model import Event
from nanet import geometry
from nanet.device import Stream
from nanet.settings import addresses
from nanet.ttc import Phase, Source
from nanet.units import CYCLE_NS, FINE_NS
from nanet_sim.card import Card
from nanet_sim.traffic import packer
from support import toy_burst

EXPERIMENT_CLOCK_NS = 24.951059536


def start_rings(device):
    device.load_geometry(geometry.built_in())
    device.register(Stream.RINGS, gather_ns=10_000, page_bytes=4096)


def take_rings(device, timeout_ns):
    """Every field but the stamp, which is a time."""
    fields = ["event", "timestamp", "fine", "count_and_cut", "flags", "rings"]
    buffers = device.buffers(Stream.RINGS, timeout_ns)
    return [[record[name].tolist() for name in fields] for buffer in buffers for record in buffer.rings]


@on_board(ONE_LINK)
def test_from_enumeration_to_the_rings_of_c_simulation(bench):
    frames = list(packer.frames(toy_burst(300, rate_mhz=10), addresses.default()))
    with Card("csim") as card:
        start_rings(card.device)
        for frame in frames:
            card.send(frame.data, frame.time_ns)
        card.flush()
        expected = take_rings(card.device, 0)
    assert len(expected) == 300
    assert sum(count for _, _, _, count, *_ in expected) > 250

    bench.boot()
    with bench.open() as device:
        status = {"bus_master": 1, "msi_enabled": 1, "max_payload_bytes": 256, "lanes": 8, "generation": 2}
        assert {name: device[f"pcie.status.{name}"] for name in status} == status
        assert device["pcie.built.status.generation"] == 2
        assert (device["board.status.link_up"], bench.pins["bracket_leds"], bench.pins["leds"]) == (1, 1, 7)
        start_rings(device)
        origin = bench.now_ns
        for frame in frames:
            bench.send(frame.data, due_ns=origin + frame.time_ns)
        assert take_rings(device, QUIET_NS) == expected
        assert losses(device) == {}
    kinds = {tlp.fmt_type for _, tlp in bench.hard_ip.sent}
    assert kinds >= {TlpType.MEM_WRITE, TlpType.MEM_WRITE_64, TlpType.MEM_READ, TlpType.CPL_DATA}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("placement", "max_payload"), [("low", 128), ("high", 128), ("low", 256), ("high", 256)]
)
@on_board(FOUR_LINKS)
def test_every_size_arrives_through_a_hard_ip_that_pauses(bench, placement, max_payload):
    bench.pins["receive_pause_percent"] = bench.pins["transmit_pause_percent"] = 30
    bench.pins["clocks_a_configuration_word"] = 4 if placement == "low" else 8
    bench.boot()
    sizes = [*range(4, 300, 7), 1472, 4095, 4096, 8972]
    with start(bench, page_bytes=4096) as device:
        for number, size in enumerate(sizes):
            for link in range(4):
                offer(bench, link, [number], size)
        assert collect(device) == {link: list(range(len(sizes))) for link in range(4)}
        assert losses(device) == {}
    data = [tlp for _, tlp in bench.hard_ip.sent if tlp.is_posted() and tlp.length > 1]
    assert {tlp.address >= 2**32 for tlp in data} == {placement == "high"}
    assert max(len(tlp.data) for tlp in data) == max_payload


@pytest.mark.slow
@on_board(FOUR_LINKS)
def test_an_interrupt_comes_behind_its_data_and_only_when_asked_for(bench):
    bench.pins["transmit_pause_percent"] = 50
    bench.boot()
    with start(bench, max_records=1) as device:
        for number, size in enumerate([4, 100, 1024, 8972] * 3):
            offer(bench, 2, [number], size)
            assert bench.wait_for_interrupt(QUIET_NS)
            with device.wait(Stream.RAW, 0) as buffer:  # no time passes
                assert list(numbers_in(buffer)) == [(2, number)]
        assert device["pcie.interrupts"] == len(bench.host.interrupts) == 12
    before = len(bench.host.interrupts)
    with bench.open(poll=True) as device:
        device["multistream.to_boards"] = 0
        device.register(Stream.RAW, max_records=1)
        offer(bench, 0, range(3))
        assert collect(device) == {0: [0, 1, 2]}
    assert len(bench.host.interrupts) == before


@pytest.mark.slow
@on_board(ONE_LINK)
def test_the_sma_pins_count_time_and_mark_bursts(bench):
    bench.pins["ttc_clock"] = 1
    bench.boot()
    with bench.open() as device:
        start_rings(device)
        device["ttc.drain"], device["ttc.burst"] = 2000, 0
        bench.sleep_until(lambda: device["ttc.status.phase"] == Phase.IDLE, 100_000)
        device["ttc.source"] = Source.PINS
        assert (device["ttc.status.phase"], bench.pins["leds"]) == (Phase.IDLE, 15)
        starts, ends = device["ttc.starts"], device["ttc.ends"]
        for bursts, count in enumerate((100, 60), 1):
            bench.pins["ttc_burst"], origin = 1, bench.now_ns
            burst = toy_burst(count, rate_mhz=5, seed=count)
            for frame in packer.frames(burst, addresses.default()):
                bench.send(frame.data, due_ns=origin + frame.time_ns)
            found = take_rings(device, QUIET_NS)
            assert [256 * timestamp + fine for _, timestamp, fine, *_ in found] == [e.time for e in burst]

            before, clocks, after = bench.now_ns, device["ttc.status.time"], bench.now_ns
            assert before - origin < clocks * EXPERIMENT_CLOCK_NS < after - origin
            bench.pins["ttc_burst"] = 0
            bench.sleep_until(lambda: device["ttc.status.phase"] == Phase.IDLE, 100_000)
            assert (device["ttc.starts"] - starts, device["ttc.ends"] - ends) == (bursts, bursts)
            assert (device["burst.present.events"], device["ttc.clock_losses"]) == (count, 0)

        bench.pins["ttc_clock"] = 0
        bench.sleep(25_000)
        assert (device["ttc.clock_losses"], bench.pins["leds"]) == (1, 7)


@on_board(FOUR_LINKS)  # which is built with SMA=pulse
def test_with_a_gated_clock_on_one_sma_the_other_gives_pulses_at_a_fixed_delay(bench):
    bench.boot()
    with bench.open() as device:
        device["ttc.drain"], device["ttc.burst"] = 2000, 0
        bench.sleep_until(lambda: device["ttc.status.phase"] == Phase.IDLE, 100_000)
        device["ttc.gated"], device["ttc.source"], device["multistream.to_boards"] = 1, Source.PINS, 1
        device["trigger_output.pulse.width"], device["trigger_output.pulse.delay"] = 8, 600
        assert (device["ttc.status.phase"], bench.take(Event.SMA_CHANGED)) == (Phase.IDLE, [])

        bench.pins["ttc_clock"], origin = 1, bench.now_ns
        burst = [packer.TimedHits(5000 + 7919 * n, [1, 600]) for n in range(20)]
        for frame in packer.frames(burst, addresses.default()):
            bench.send(frame.data, due_ns=origin + frame.time_ns)
        bench.sleep(32_000)
        levels, times_ns, _ = zip(*bench.take(Event.SMA_CHANGED), strict=True)
        assert levels == (1, 0) * len(burst)
        rises, falls = times_ns[::2], times_ns[1::2]
        assert falls == pytest.approx([rise + 8 * CYCLE_NS for rise in rises], abs=0.1)
        ((_, began, _),) = bench.take(Event.CLOCK_BEGAN)  # the board runs ahead of `origin`
        lags = [rise - began - (e.time + 256 * 600) * FINE_NS for rise, e in zip(rises, burst, strict=True)]
        assert max(lags) - min(lags) < 2 * CYCLE_NS and 0 < min(lags) < 150
        print(f"FIGURE pulses lag their events by the delay and {min(lags):.0f} to {max(lags):.0f} ns")
