"""Lists of events, with their true rings where known: JSON lines or M2EGP."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nanet import m2egp
from nanet.errors import NanetError
from nanet.files import numbered_lines
from nanet.units import CHANNELS

MAX_HITS = 4 * CHANNELS


class Event(NamedTuple):
    number: int
    hits: list[int]
    rings: list[dict[str, Any]] | None = None  # each has x, y, r and hits, and may have more


def read_events(path: Path) -> Iterator[Event]:
    """Reads M2EGP if the name says so, and otherwise one JSON object a line."""
    if path.suffix.lower() == ".m2egp":
        return _read_m2egp(path)
    return (event for _, event in _read_jsonl(path))


def read_truth(path: Path) -> Iterator[Event]:
    """Events that all have their rings, in rising order, so that they can be scored in one pass."""
    previous = -1
    for line, event in _read_jsonl(path):
        if event.rings is None:
            raise NanetError(f'{path}:{line}: no "rings"; a truth file lists the rings of each event')
        if event.number <= previous:
            raise NanetError(f"{path}:{line}: event {event.number} follows {previous}; sort them by number")
        previous = event.number
        yield event


def _read_m2egp(path: Path) -> Iterator[Event]:
    with path.open("rb") as stream:
        for number, event in enumerate(m2egp.read(stream, str(path))):
            try:
                yield Event(number, _channels(list(event.hits)))
            except ValueError as error:
                raise NanetError(f"{path}: event {number}: {error}") from error


def _read_jsonl(path: Path) -> Iterator[tuple[int, Event]]:
    for index, (line, text) in enumerate(numbered_lines(path)):
        try:
            yield line, _event(json.loads(text), index)
        except json.JSONDecodeError as error:
            raise NanetError(
                f"{path}:{line}: expected one JSON object a line ({error.msg}, column {error.colno})"
            ) from error
        except (ValueError, RecursionError) as error:
            raise NanetError(f"{path}:{line}: {error}") from error


def _event(record: object, index: int) -> Event:
    if not isinstance(record, dict) or "hits" not in record:
        raise ValueError('expected an object with "hits", such as {"hits": [3, 515]}')
    number = _whole(record.get("event", index))
    if number is None or number < 0:
        raise ValueError(f'"event" must be a whole number from 0 up, not {_shown(record["event"])}')
    rings = record.get("rings")
    if rings is not None and not (isinstance(rings, list) and all(map(_is_ring, rings))):
        raise ValueError('"rings" must be a list of objects with the numbers x, y and r and a list of hits')
    return Event(number, _channels(record["hits"]), rings)


def _channels(hits: object) -> list[int]:
    if not isinstance(hits, list):
        raise ValueError(f'"hits" must be a list of channels, not {_shown(hits)}')
    if len(hits) > MAX_HITS:
        raise ValueError(f"{len(hits)} hits; an event has at most {MAX_HITS}")
    channels = []
    for hit in hits:
        channel = _whole(hit)
        if channel is None or not 0 <= channel < CHANNELS:
            raise ValueError(f"{_shown(hit)} is not a channel from 0 to {CHANNELS - 1}")
        channels.append(channel)
    return channels


def _whole(value: object) -> int | None:
    if type(value) is int:
        return value
    return int(value) if isinstance(value, float) and value.is_integer() else None


def _is_ring(ring: object) -> bool:
    return (
        isinstance(ring, dict)
        and isinstance(ring.get("hits"), list)
        and all(type(ring.get(key)) in (int, float) and abs(ring[key]) < sys.float_info.max for key in "xyr")
    )


def _shown(value: object) -> str:
    return json.dumps(value)[:40]
