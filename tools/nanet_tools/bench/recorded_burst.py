"""One burst, as a simulated card delivers it in each mode: the buffers, and when each was complete."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nanet import registers
from nanet.binding import library
from nanet.binding.buffers import Buffer, OwnBuffer
from nanet.capture import Frame
from nanet.device import Stream
from nanet.errors import NanetError
from nanet.offload import Offload
from nanet.results.summary import spell_losses
from nanet.settings import addresses
from nanet_sim.card import Card
from nanet_sim.engines.consumer import Buffers
from nanet_sim.traffic import packer
from nanet_tools.bench.trials import Rig


class Recorded(NamedTuple):
    buffers: list[Buffer]
    cycles: list[int]  # in which each buffer's completion was written
    frame_ends: list[int]
    bytes_written: int  # at the memory port: records, indexes and completions


def frames_of(rig: Rig, rate_mhz: float) -> list[Frame]:
    return list(packer.frames(rig.burst(rate_mhz, len(rig.sample)), addresses.default()))


def play(card: Card, frames: Iterable[Frame]) -> list[int]:
    """Returns the cycle in which each frame ended. The card must lose nothing."""
    ends = [card.send(data, time_ns) for time_ns, data in frames]
    card.flush()
    if lost := registers.dropped(card.registers.counters()):
        listed = spell_losses(lost)
        raise NanetError(f"the card lost {listed}, so the figures would mislead; lower --rate-mhz")
    return ends


def record(rig: Rig, frames: Sequence[Frame], stream: Stream, gather_ns: int) -> Recorded:
    """The card delivers this stream alone."""
    buffers: list[Buffer] = []
    cycles: list[int] = []
    with Card(rig.engine, stream == Stream.RINGS, search=rig.search) as card:

        def keep(buffer: Buffer) -> None:
            buffers.append(OwnBuffer(buffer.as_struct()))
            cycles.append(card.engine.status().cycle_of(buffer.stamps.written))

        for name, value in rig.thresholds.items():
            card.device[name] = value
        if stream == Stream.RINGS:
            card.device.load_geometry(rig.tubes)
        card.consumer.receive = keep
        card.consumer.start(stream, Buffers(gather_ns=gather_ns))
        card.registers["multistream.to_boards"] = stream != Stream.RAW
        ends = play(card, frames)
        return Recorded(buffers, cycles, ends, card.engine.status().bytes_written)


def offload_for(rig: Rig, threads: int = 1) -> Offload:
    offload = Offload(threads, rig.search or "triplets")
    for name, value in rig.thresholds.items():
        offload[name] = value
    offload.load_geometry(rig.tubes)
    return offload


def ring_records(buffers: Iterable[Buffer]) -> NDArray[np.void]:
    """Without their stamps, which say when each was made, and the trigger's decisions."""
    records = np.concatenate([np.empty(0, library.RING_EVENT), *(buffer.rings for buffer in buffers)])
    records["stamp"] = records["lines"] = 0
    return records
