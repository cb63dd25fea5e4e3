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
    configure(card, "events", {})
    card.registers["ttc.drain"] = 2000
    card.registers["primitives.deadline"] = 2048
    card.end_burst()
    card.registers["ttc.source"] = Source.PINS
    card.registers["link_0.stack.destination"] = 0xFFFFFFFF
    card.registers["primitives.port"] = 58914
    card.device["filter.min_hits"] = min_hits
    card.start_burst()
    start = card.cycle
    for frame in packer.frames(burst, addresses.default()):
        card.send(frame.data, round(start * CYCLE_NS) + frame.time_ns)
    card.end_burst()
    card.flush()

    kept = [event for event in burst if len(event.hits) >= min_hits]
    delivered, counters = card.take(), card.device.counters()
    assert [(each.timestamp * 256 + each.fine, list(each.hits)) for each in delivered.events] == kept
    assert delivered.event_numbers == list(range(len(kept)))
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
    # The last frame with data is closed by its deadline, since no later packet shows that it is whole.
    ends = [frame.cycle - start - (n + 1) * FRAME_CYCLES for n, frame in enumerate(delivered.sent)]
    return len(kept), max(ends[: with_data - 1]) * CYCLE_NS


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_filters_that_drop_none_half_and_all_hold_10_mhz(share):
    burst = toy_burst(1500, rate_mhz=10)
    hits = [len(event.hits) for event in burst]
    min_hits = {0: 0, 0.5: statistics.median_high(hits), 1: max(hits) + 1}[share]
    with Card("verilator", rings=False, filter=FILTER) as card:
        kept, delay_ns = check_burst(card, burst, min_hits)
    assert kept == pytest.approx((1 - share) * len(burst), abs=0.05 * len(burst) * (share == 0.5))
    # Well inside the deadline of 51 µs: a frame does not wait for the events that were dropped.
    print(f"dropping {share:.0%}: a frame is on the wire within {delay_ns:.0f} ns of its end")
    assert delay_ns < 10_000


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
