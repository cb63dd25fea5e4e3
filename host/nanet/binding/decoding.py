"""From a buffer that the card filled to Python's own objects, which outlive it."""

import io
from collections.abc import Callable, Iterator

from nanet import m2egp
from nanet.binding.buffers import Buffer
from nanet.binding.library import Stream
from nanet.formats.deliveries import Datagram, Deliveries, Ring, RingEvent
from nanet.units import QUALITY_UNITS_PER_MM, UNITS_PER_MM


def decode(buffer: Buffer, into: Deliveries, cycle_of: Callable[[int], int] = int) -> None:
    """`cycle_of` turns the card's stamp on a ring event into its cycle."""
    if buffer.stream == Stream.RAW:
        into.datagrams.extend(Datagram(d.port, d.payload.tobytes(), d.link) for d in buffer.datagrams())
    elif buffer.stream == Stream.EVENTS:
        into.events.extend(m2egp.read(io.BytesIO(buffer.data.tobytes()), "the card"))
        into.event_numbers.extend((buffer.first + place) % 2**32 for place in range(buffer.records))
    else:
        into.rings.extend(_ring_events(buffer, cycle_of))


def _ring_events(buffer: Buffer, cycle_of: Callable[[int], int]) -> Iterator[RingEvent]:
    records = buffer.rings
    names = ("event", "timestamp", "fine", "flags", "lines", "stamp", "rings")
    columns = (records[name].tolist() for name in names)
    counts, mm = buffer.ring_counts, buffer.unit_mm
    quality_mm = mm * UNITS_PER_MM / QUALITY_UNITS_PER_MM
    cuts = (records["count_and_cut"] != counts).tolist()
    for event, timestamp, fine, flags, lines, stamp, slots, count, cut, scores in zip(
        *columns, counts.tolist(), cuts, buffer.scores.tolist(), strict=True
    ):
        rings = tuple(
            Ring(x * mm, y * mm, r * mm, hits, quality * quality_mm)
            for x, y, r, hits, quality in slots[:count]
        )
        yield RingEvent(timestamp, fine, rings, cycle_of(stamp), flags, cut, event, lines, tuple(scores))
