"""Each packet as a dictionary: what `nanet dump --json` prints, and what its text is made from."""

import io
import struct
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from nanet import m2egp, mtp
from nanet.formats.ports import Ports
from nanet.packets import mgp, primitive_id
from nanet.packets.fault import Fault
from nanet.packets.primitive_id import PrimitiveId
from nanet.shape import NA62, Shape
from nanet.units import TIMESTAMPS
from nanet_tools.dissect.frames import look_into
from nanet_tools.dissect.srs_records import SrsDissector

Record = dict[str, Any]


class Dissector:
    """Takes a capture's frames in order. Only a `deep` one lists fragments, primitives and payloads.

    `lines` has the names of the menu's, by number.
    """

    def __init__(
        self, ports: Ports, checksums: bool = True, deep: bool = False, lines: Mapping[int, str] | None = None
    ) -> None:
        self._ports, self._checksums, self._deep = ports, checksums, deep
        self._lines = lines or {}
        self._enabled = sum(1 << line for line in self._lines)
        self._next_sequence: dict[int, int] = {}
        self._srs = SrsDissector(deep, ports.shape)

    def record(self, number: int, time_ns: int, frame: bytes) -> Record:
        protocol, source, destination, fault, ports, payload = look_into(frame, self._checksums)
        record: Record = {
            "number": number,
            "time_ns": time_ns,
            "source": source,
            "destination": destination,
            "format": "other",
            "protocol": protocol,
            "bytes": len(payload if ports else frame),
        }
        if ports:
            record["source_port"], record["port"] = ports
            kind = self._ports.format_of(*ports, payload, source)
            board = self._ports.board_of(ports[1], source)
            record["format"] = kind or "other"
            inner = None
            if kind == "mgp" and board is not None:
                inner = self._add_mgp(record, payload, board)
            elif kind == "mtp":
                inner = self._add_mtp(record, payload)
            elif kind == "m2egp":
                inner = _add_events(record, payload, self._ports.shape)
            elif kind == "srs":
                inner = self._srs.add(record, payload, board if self._ports.shape.srs else None)
            if self._deep and (inner or not kind):
                record["payload"] = payload.hex()
            fault = fault or inner
        return _with_fault(record, fault)

    def _add_mgp(self, record: Record, payload: bytes, board: int) -> Fault | None:
        record["board"], shape = board, self._ports.shape
        fault, hits = mgp.check(payload, board, shape)
        if fault:
            return fault
        *_, count, sequence, base, horizon = mgp.HEADER.unpack_from(payload)
        record.update(sequence=sequence, base=base, horizon=horizon, count=count, hit_count=hits)
        if (expected := self._next_sequence.get(board, sequence)) != sequence:
            record["expected_sequence"] = expected
        self._next_sequence[board] = (sequence + 1) % mgp.SEQUENCES
        if self._deep:
            first = shape.channels_per_board * board
            fragments, _ = mgp.read_fragments(payload[mgp.HEADER_BYTES :], count, shape.mgp_version)
            record["fragments"] = [
                {"timestamp": (base + offset) % TIMESTAMPS, "fine": fine, "hits": [first + c for c in own]}
                | ({"values": values[0]} if values else {})
                for offset, fine, own, *values in fragments
            ]
        return None

    def _add_mtp(self, record: Record, payload: bytes) -> Fault | None:
        if fault := mtp.check(payload):
            return fault
        frame_bytes, _, _, count, sub_id = mtp.HEADER.unpack_from(payload)
        frame = int.from_bytes(frame_bytes, "little")
        record.update(frame=frame, sub_id=sub_id, count=count)
        if self._deep:
            record["primitives"] = [
                {"timestamp": frame * mtp.FRAME_CLOCKS + clock, "fine": fine, "id": bits} | self._of_id(bits)
                for fine, clock, bits in mtp.PRIMITIVE.iter_unpack(payload[mtp.FIRST_PRIMITIVE_BYTE :])
            ]
        return None

    def _of_id(self, bits: int) -> Record:
        fields: Record = PrimitiveId.unpack(bits, self._enabled)._asdict()
        if fired := primitive_id.numbers(fields.pop("lines")):
            fields["lines"] = fired
            fields["line_names"] = [self._lines.get(line, str(line)) for line in fired]
        return fields


def file_records(stream: BinaryIO, shape: Shape = NA62) -> Iterator[Record]:
    """The events of a raw M2EGP file. They count from 0, as a run's do."""
    number = offset = 0
    for piece in m2egp.split(stream, shape):
        record: Record = {"number": number, "offset": offset, "format": "m2egp", "bytes": len(piece)}
        fault = m2egp.check(piece, shape)
        record |= {"payload": piece.hex()} if fault else _event(piece)
        yield _with_fault(record, fault)
        number += m2egp.is_header(piece)
        offset += len(piece)


def parts(record: Record) -> list[Record]:
    """Whatever has a time of its own: a deep record's fragments, primitives, events or SRS records."""
    if "timestamp" in record:
        return [record]
    return next(
        (record[key] for key in ("fragments", "primitives", "events", "records") if key in record), []
    )


def _add_events(record: Record, payload: bytes, shape: Shape) -> Fault | None:
    pieces = list(m2egp.split(io.BytesIO(payload), shape))
    if fault := next(filter(None, (m2egp.check(piece, shape) for piece in pieces)), None):
        return fault
    events = [_event(piece) for piece in pieces]
    record.update(count=len(events), hit_count=sum(event["hit_count"] for event in events), events=events)
    return None


def _event(piece: bytes) -> Record:
    fine, timestamp, count, marker, board_hits, flags = m2egp.HEADER.unpack_from(piece)
    event = {
        "timestamp": timestamp,
        "fine": fine,
        "hit_count": count,
        "board_hits": list(board_hits),
        "flags": [_flag_name(bit) for bit in range(flags.bit_length()) if flags >> bit & 1],
        "hits": struct.unpack_from(f"<{count}H", piece, m2egp.WORD_BYTES),
    }
    if marker == m2egp.MARKER_WITH_VALUES:
        event["values"] = struct.unpack_from(f"<{count}H", piece, m2egp.event_bytes(count))
    return event


def _flag_name(bit: int) -> str:
    return (m2egp.Flags(1 << bit).name or f"bit_{bit}").lower()


def _with_fault(record: Record, fault: Fault | None) -> Record:
    if fault:
        record["malformed"], record["detail"] = fault
    return record
