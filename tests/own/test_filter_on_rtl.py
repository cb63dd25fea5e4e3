"""The example filter on the card's RTL, at 10 MHz with primitives on.

The card has no ring finder, which the filter does not touch and which would double the build.
"""

import statistics

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from nanet import registers
from nanet.mtp import MTP
from nanet.settings import addresses
from nanet.ttc import Source
from nanet.units import CYCLE_NS, CYCLES_PER_CLOCK
from nanet_sim.card import Card
from nanet_sim.recording import configure
from nanet_sim.traffic import packer
from support import ROOT, toy_burst

FILTER = ROOT / "examples/own_filter/filter.hpp"
FRAME_CYCLES = 256 * CYCLES_PER_CLOCK


def check_burst(card, burst, min_hits):
    """Returns how many events were kept, and the longest delay from a frame's end to the wire, in ns."""
    before = card.device.counters()
    card.device["filter.min_hits"] = min_hits
    card.start_burst()
    start = card.cycle
    for frame in packer.frames(burst, addresses.default()):
        card.send(frame.data, round(start * CYCLE_NS) + frame.time_ns)
    card.end_burst()

    kept = [event for event in burst if len(event.hits) >= min_hits]
    delivered = card.take()
    counters = {name: count - before[name] for name, count in card.device.counters().items()}
    assert [(each.timestamp * 256 + each.fine, list(each.hits)) for each in delivered.events] == kept
    first = before["filter.kept"]
    assert delivered.event_numbers == list(range(first, first + len(kept)))
    assert (registers.dropped(counters), registers.unsent(counters)) == ({}, {})

    datagrams = [Ether(frame.data)[UDP] for frame in delivered.sent]
    packets = [MTP(bytes(datagram.payload)[: datagram.len - 8]) for datagram in datagrams]
    times = [packet.timestamp(each) * 256 + each.fine for packet in packets for each in packet.primitives]
    assert times == [event.time for event in kept]
    assert [packet.frame for packet in packets] == list(range(len(packets)))
    with_data = burst[-1].time // 2**16 + 1
    assert len(packets) >= with_data

    def count(*names):
        return {counters[name] for name in names}

    assert count("event_merger.collector.events", "filter_guard.input.events") == {len(burst)}
    assert count("filter.rejected", "filter_guard.output.rejected") == {len(burst) - len(kept)}
    assert count(
        "filter.kept", "filter_guard.output.kept", "trigger.accepted", "primitives.sender.primitives"
    ) == {len(kept)}
    ends = [frame.cycle - start - (n + 1) * FRAME_CYCLES for n, frame in enumerate(delivered.sent)]
    return len(kept), max(ends[:with_data]) * CYCLE_NS


@pytest.mark.slow
def test_filters_that_drop_none_half_and_all_hold_10_mhz():
    burst = toy_burst(1000, rate_mhz=10)
    hits = [len(event.hits) for event in burst]
    with Card("verilator", rings=False, filter=FILTER) as card:
        configure(card, "events", {})
        card.registers["delivery.rings"] = 1  # primitives are of the events that go that way
        card.registers["ttc.drain"] = 2000
        card.registers["primitives.deadline"] = 2048
        card.end_burst()
        card.registers["ttc.source"] = Source.PINS
        card.registers["link_0.stack.destination"] = 0xFFFFFFFF
        card.registers["primitives.port"] = 58914
        for min_hits, expected in (
            (0, len(burst)),
            (max(hits) + 1, 0),
            (statistics.median_high(hits), pytest.approx(len(burst) / 2, rel=0.1)),
        ):
            kept, delay_ns = check_burst(card, burst, min_hits)
            print(f"{kept} events kept: a frame is on the wire within {delay_ns:.0f} ns of its end")
            assert kept == expected
            # As on the card without a filter. A frame that waited for a dropped event would take 51 µs.
            assert delay_ns < 16_000


@pytest.mark.soak
def test_the_filter_works_in_ghdl():
    burst = toy_burst(4, rate_mhz=10)
    min_hits = statistics.median_high(len(event.hits) for event in burst)
    with Card("ghdl", rings=False, filter=FILTER) as card:
        configure(card, "events", {})
        card.device["filter.min_hits"] = min_hits
        for frame in packer.frames(burst, addresses.default()):
            card.send(frame.data, frame.time_ns)
        card.flush()
        assert [list(event.hits) for event in card.take().events] == [
            event.hits for event in burst if len(event.hits) >= min_hits
        ]
        assert card.device["filter.rejected"] == 2
