"""Primitives that the host sends, when the transmit ring has no room for them."""

import numpy as np
import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from nanet.binding import library
from nanet.binding.buffers import OwnBuffer
from nanet.device import Reason, Stream
from nanet.mtp import MTP
from nanet_sim.card import Card

PORT = 58914
RING_PACKETS = 1024


def rings_in(frames, reason=Reason.FULL):
    events = np.zeros(len(frames), library.RING_EVENT)
    events["timestamp"] = np.array(frames) * 256
    return OwnBuffer.of(
        Stream.RINGS, events.tobytes(), np.arange(len(frames)) * events.itemsize, reason=reason
    )


def after_a_full_ring(reason, later_frames):
    """No time passes in the first call, so the card takes nothing from the ring."""
    with Card("csim") as card:
        card.registers["link_0.stack.destination"] = 2**32 - 1
        assert not card.device.send_primitives(rings_in(range(1500), reason), PORT, 0)
        assert card.device.send_primitives(rings_in(later_frames, Reason.BURST), PORT)
        card.flush()
        datagrams = [Ether(frame.data)[UDP] for frame in card.take().sent]
        packets = [MTP(bytes(udp.payload)[: udp.len - 8]) for udp in datagrams]
        return [(packet.frame, packet.count) for packet in packets], card.device.primitive_totals()


def test_a_frame_that_found_no_room_is_sent_later_as_a_bare_header():
    packets, totals = after_a_full_ring(Reason.FULL, [1500])
    assert packets == [(frame, int(not RING_PACKETS <= frame < 1499)) for frame in range(1501)]
    assert (totals.frames, totals.blocked_frames) == (1501, 0)
    assert (totals.primitives, totals.blocked_primitives) == (RING_PACKETS + 2, 1499 - RING_PACKETS)


@pytest.mark.parametrize("count", [7, 8, 127])
def test_the_id_counts_up_to_seven_rings(count):
    event = np.zeros(1, library.RING_EVENT)
    event["count_and_cut"], event["rings"]["r"] = count, [400, 760, 400, 760, 760, 760, 760]
    event["scores"] = 760  # where an eighth ring would be
    with Card("csim") as card:
        card.registers["link_0.stack.destination"] = 2**32 - 1
        card.device.send_primitives(
            OwnBuffer.of(Stream.RINGS, event.tobytes(), [0], reason=Reason.BURST), PORT
        )
        card.flush()
        (frame,) = card.take().sent
    (primitive,) = MTP(bytes(Ether(frame.data)[UDP].payload)[:16]).primitives
    assert (primitive.rings, primitive.electrons) == (7, 5)


def test_it_is_not_sent_in_the_next_burst():
    packets, totals = after_a_full_ring(Reason.BURST, [0])
    assert packets == [(frame, 1) for frame in (*range(RING_PACKETS), 0)]
    assert totals.blocked_frames == totals.blocked_primitives == 1500 - RING_PACKETS
