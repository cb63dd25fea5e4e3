"""A result's records once more: as ROOT trees, and as raw M2EGP."""

import bisect
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nanet import m2egp
from nanet.files.inputs import numbered_lines
from nanet.formats import result_names as names
from nanet.formats.result_flags import OF_THE_MERGER
from nanet.packets.primitive_id import lines_in
from nanet.progress import progress
from nanet.result_folder import ResultFolder

# Of a basket, which is all that is held in memory.
EVENTS_A_BASKET, DATAGRAMS_A_BASKET = 20_000, 1000
# Branches are signed and no narrower than 16 bits, because ROOT shows a byte as a character.
IDENTITY = {"event": "int64", "burst": "int32", "timestamp": "int64", "fine": "int16"}
EVENT_BRANCHES = IDENTITY | {"flags": "int32", "nrings": "int16", "hits": "var * int16"}
RING_BRANCHES = IDENTITY | {
    "ring": "int16",
    "x_mm": "float32",
    "y_mm": "float32",
    "r_mm": "float32",
    "hits": "int16",
    "flags": "int32",
    "quality_mm": "float32",
}
PRIMITIVE_BRANCHES = IDENTITY | {"id": "int32", "lines": "int16"}
SCORE_BRANCHES = IDENTITY | dict.fromkeys(names.SCORE_COLUMNS[3:], "float32")  # which holds each exactly
DATAGRAM_BRANCHES = {"port": "int32", "payload": "var * uint8"}

T = TypeVar("T")


def write_m2egp(result: ResultFolder, path: Path) -> None:
    """Byte for byte what the card delivered."""
    shape = result.shape
    with path.open("wb") as file, progress(path.name, result.stats["events"], " events") as advance:
        for event in result.events():
            flags = m2egp.Flags(event.flags & OF_THE_MERGER)
            values = None if event.values is None else tuple(event.values)
            merged = m2egp.MergedEvent(event.timestamp, event.fine, tuple(event.hits or ()), flags, values)
            file.write(m2egp.pack(merged, shape))
            advance(1)


def write_root(result: ResultFolder, path: Path) -> None:
    import uproot  # slow, so only for those who ask

    # Given a name, uproot would take a colon in it for a protocol's or an object's.
    with path.open("w+b") as stream, uproot.recreate(stream) as file:
        file["stats"] = json.dumps(result.stats)
        if result.mode == "raw":
            _write_datagrams(result, file)
        else:
            _write_events(result, file)
            _write_trigger(result, file)


def _burst_of(result: ResultFolder) -> Callable[[int], int]:
    return partial(bisect.bisect_right, [burst["first_event"] for burst in result.stats["bursts"][1:]])


def _write_events(result: ResultFolder, file: Any) -> None:
    burst_of = _burst_of(result)
    shape, branches = result.shape, dict(EVENT_BRANCHES)
    if shape.channels > 1 << 15:
        branches["hits"] = "var * int32"
    if shape.values:
        branches["values"] = "var * int32"
    events = file.mktree("events", branches)
    rings = file.mktree("rings", RING_BRANCHES) if result.mode == "rings" else None
    with progress(names.ROOT, result.stats["events"], " events") as advance:
        for batch in _batches(result.events_with_rings(), EVENTS_A_BASKET):
            event_rows, ring_rows = [], []
            for event in batch:
                which = (event.number, burst_of(event.number), event.timestamp, event.fine)
                if event.hits is not None:
                    event_rows.append(
                        (*which, event.flags, len(event.rings), event.hits, *[event.values] * shape.values)
                    )
                ring_rows += [
                    (*which, index, *ring[:4], event.flags, ring.quality_mm)
                    for index, ring in enumerate(event.rings)
                ]
            _extend(events, branches, event_rows)
            _extend(rings, RING_BRANCHES, ring_rows)
            advance(len(event_rows))


def _write_trigger(result: ResultFolder, file: Any) -> None:
    burst_of = _burst_of(result)
    if result.has_primitives and (trigger := result.trigger):
        primitives = (
            (event, burst_of(event), timestamp, fine, bits, lines_in(bits, trigger.enabled))
            for event, timestamp, fine, bits in result.primitives()
        )
        _write_tree(file, "primitives", PRIMITIVE_BRANCHES, primitives)
    if result.has_scores:
        scores = ((event, burst_of(event), *time, *four) for event, *time, four in result.scores())
        _write_tree(file, "scores", SCORE_BRANCHES, scores)


def _write_tree(file: Any, name: str, branches: dict[str, str], rows: Iterable[Sequence[Any]]) -> None:
    tree = file.mktree(name, branches)
    for batch in _batches(rows, EVENTS_A_BASKET):
        _extend(tree, branches, batch)


def _write_datagrams(result: ResultFolder, file: Any) -> None:
    tree = file.mktree("datagrams", DATAGRAM_BRANCHES)
    records = (json.loads(text) for _, text in numbered_lines(result.path / names.DATAGRAMS))
    for batch in _batches(records, DATAGRAMS_A_BASKET):
        _extend(tree, DATAGRAM_BRANCHES, [(each["port"], bytes.fromhex(each["payload"])) for each in batch])


def _extend(tree: Any, branches: dict[str, str], rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        columns = zip(branches.items(), zip(*rows, strict=True), strict=True)
        tree.extend({name: _array(values, kind) for (name, kind), values in columns})


def _array(values: Sequence[Any], kind: str) -> Any:
    import awkward

    element = kind.removeprefix("var * ")
    if element == kind:
        return np.array(values, kind)
    flat = np.fromiter(itertools.chain.from_iterable(values), element)
    return awkward.unflatten(flat, np.array([len(each) for each in values]))


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    return iter(lambda: list(itertools.islice(items, size)), [])


WRITERS = {"root": write_root, "m2egp": write_m2egp}
