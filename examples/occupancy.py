"""Takes merged events and rings together, and prints the busiest tube and the mean radius.

nanet simulate burst.pcap -- python occupancy.py
"""

import numpy as np

from nanet.device import Buffer, Device, Stream

QUIET_NS = 10**9  # a second with no buffer ends the run
hits = np.zeros(2048, int)
radii_mm: list[float] = []


def take(buffer: Buffer) -> None:
    """The arrays are views of the memory that the card wrote, so keep copies, and not them."""
    if buffer.stream == Stream.EVENTS:
        for event in buffer.events():
            np.add.at(hits, event.hits, 1)
    else:
        rings = buffer.rings["rings"]
        found = rings["hits"] > 0
        radii_mm.extend(rings["r"][found] * buffer.unit_mm)


with Device() as card:  # $NANET_DEVICE
    card.load_geometry()  # $NANET_GEOMETRY
    card["event_merger.window"] = 51
    card.register("events", gather_ns=50_000)
    card.register("rings", gather_ns=50_000)
    for buffer in card.buffers(timeout_ns=QUIET_NS):
        take(buffer)

    card.stop("events")
    card.stop("rings")
    for buffer in card.buffers():  # any that were still open
        take(buffer)
    totals = card.totals("events")

print(f"{totals.records} events, {totals.dropped} dropped, {hits.sum()} hits")
print(f"busiest tube: {hits.argmax()}, with {hits.max()} hits")
print(f"{len(radii_mm)} rings, of mean radius {sum(radii_mm) / max(len(radii_mm), 1):.2f} mm")
