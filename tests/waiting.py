"""Plays the same traffic to a card that skips waiting and to one that does not."""

from typing import NamedTuple

from nanet import geometry
from nanet.device import Stream
from nanet_sim.card import Card
from nanet_sim.engines.consumer import Buffers


class Seen(NamedTuple):
    buffers: list  # each with its stamps, the cycle in which it came, and its bytes
    sent: list
    counters: dict
    cycles: int
    clocks: int  # that the scenario and its flush cost


def watch(card, gather_ns=10_000, streams=(Stream.RAW, Stream.EVENTS)):
    """Returns the list that the buffers will go to."""
    buffers = []

    def receive(buffer):
        buffers.append((buffer.stream, buffer.reason, buffer.stamps, card.cycle, buffer.data.tobytes()))

    if Stream.RINGS in streams:
        card.device.load_geometry(geometry.built_in())
    for number, stream in enumerate(streams):
        card.consumer.start(stream, Buffers(4, 1 << 16, gather_ns=gather_ns * (number + 1)))
    card.consumer.receive = receive
    card.registers["multistream.to_boards"] = 1
    return buffers


def play(card, frames, start_ns=0):
    for time_ns, data in frames:
        card.send(data, start_ns + time_ns)


def observe(scenario, engine, **options):
    """A scenario drives a card, and returns what `watch` gave it."""
    with Card(engine, **options) as card:
        opening = card.clocks
        buffers = scenario(card)
        card.flush()
        cost = card.cycle, card.clocks - opening
        sent = card.take().sent
        counters = card.registers.counters() | {"time": card.registers["ttc.status.time"]}
        return Seen(buffers, sent, counters, *cost)


def same_either_way(scenario, engine, **options):
    skipped, whole = (observe(scenario, engine, skip_waiting=on, **options) for on in (True, False))
    assert skipped[:-1] == whole[:-1]
    assert whole.clocks >= whole.cycles
    assert skipped.clocks < whole.clocks - 10_000
    return skipped


def timeouts(seen):
    return [seen.counters[f"event_merger.sorter.timeouts[{board}]"] for board in range(4)]
