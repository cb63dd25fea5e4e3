"""What `nanet dump` says of SRS datagrams."""

from collections import defaultdict
from typing import Any

from nanet.packets import srs
from nanet.packets.fault import Fault
from nanet.packets.srs_reader import Decoder, Kind, Table, counted

# Counts that a record has only if they are not zero.
UNUSUAL = ("no_time", "invalid_offset", "trigger_markers")


class SrsDissector:
    """Follows each FEC of each sender."""

    def __init__(self, deep: bool) -> None:
        self._deep = deep
        self._decoders: defaultdict[tuple[str, int | None], Decoder] = defaultdict(Decoder)

    def add(self, record: dict[str, Any], payload: bytes) -> Fault | None:
        if (fec := srs.fec_of(payload)) is not None:
            record["fec"] = fec
        if fault := srs.check(payload):
            return fault
        sequence, _, _, sent_at, marked_chips = srs.HEADER.unpack_from(payload)
        record.update(sequence=sequence, sent_at=sent_at, marked_chips=marked_chips)
        decoder = self._decoders[record["source"], fec]
        if decoder.next_sequence not in (None, sequence):
            record["expected_sequence"] = decoder.next_sequence
        found = decoder.records(payload)
        counts = counted(found)
        markers = counts.get("markers", 0) + counts.get("trigger_markers", 0)
        record.update(marker_count=markers, hit_count=len(found) - markers)
        record.update({name: counts[name] for name in UNUSUAL if name in counts})
        if self._deep:
            record["records"] = _listed(found)
        return None


def _listed(found: Table) -> list[dict[str, Any]]:
    return [
        {"chip": chip, "marker": time}
        if kind in (Kind.MARKERS, Kind.TRIGGER_MARKERS)
        else {
            "timestamp": time if kind == Kind.HITS else None,
            "channel": channel,
            "offset": offset,
            "adc": adc,
            "tdc": tdc,
            "over_threshold": over_threshold,
            **({} if kind == Kind.HITS else {"fault": Kind(kind).name.lower()}),
        }
        for kind, chip, time, channel, offset, adc, tdc, over_threshold in found.tolist()
    ]


def summary(record: dict[str, Any]) -> str:
    unusual = "".join(f" {name} {record[name]}" for name in UNUSUAL if name in record)
    return "FEC {fec} seq {sequence} markers {marker_count} hits {hit_count}".format_map(record) + unusual


def detail(part: dict[str, Any]) -> str:
    if "marker" in part:
        return f"marker {part['marker']} chip {part['chip']}"
    time = (
        f"[{part['fault']}] offset {part['offset']}" if "fault" in part else f"timestamp {part['timestamp']}"
    )
    threshold = "" if part["over_threshold"] else " under threshold"
    return f"{time} channel {part['channel']} adc {part['adc']} tdc {part['tdc']}{threshold}"
