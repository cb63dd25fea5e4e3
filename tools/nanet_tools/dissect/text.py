"""Records as lines for people, and their totals."""

from collections import Counter
from collections.abc import Iterator

from nanet_tools.dissect import srs_records
from nanet_tools.dissect.records import Record, parts

INDENT = " " * 8
HEX_DIGITS_PER_LINE = 64
KIND_WIDTH = 14
COUNTED = {"mgp": "fragments", "mtp": "primitives", "m2egp": "events"}


def line(record: Record, origin_ns: int) -> str:
    """Times are in seconds from `origin_ns`."""
    if "offset" in record:
        words = [f"{record['number']:>6} byte {record['offset']:<8}"]
    else:
        source, destination = record["source"], record["destination"]
        if "port" in record:
            source, destination = f"{source}:{record['source_port']}", f"{destination}:{record['port']}"
        words = [f"{record['number']:>6} {_seconds(record['time_ns'] - origin_ns)} {source} > {destination}"]
    words.append(_kind(record))
    words.append(_contents(record))
    if "expected_sequence" in record:
        words.append(f"[expected seq {record['expected_sequence']}]")
    if "malformed" in record:
        words.append(f"[{record['malformed']}: {record['detail']}]")
    return " ".join(words)


def details(record: Record) -> Iterator[str]:
    for part in parts(record):
        if record["format"] == "srs":
            yield INDENT + srs_records.detail(part)
        elif "id" in part:
            marks = "".join(f" {name}" for name in ("cut", "flagged") if part[name])
            marks += f" lines {','.join(part['line_names'])}" if "lines" in part else ""
            yield f"{INDENT}{_time(part)} rings {part['rings']} electrons {part['electrons']}{marks}"
        else:
            lead = "" if part is record else f"{_time(part)}{_flags(part)} "
            values = f" values {' '.join(map(str, part['values']))}" if part.get("values") else ""
            yield f"{INDENT}{lead}channels {' '.join(map(str, part['hits'])) or 'none'}{values}"
    digits = record.get("payload", "")
    for start in range(0, len(digits), HEX_DIGITS_PER_LINE):
        row = bytes.fromhex(digits[start : start + HEX_DIGITS_PER_LINE])
        yield f"{INDENT}{start // 2:04x}  {row.hex(' ', -4)}"


def _kind(record: Record) -> str:
    return str(record["protocol"] if record["format"] == "other" else record["format"].upper())


def _contents(r: Record) -> str:
    if "marker_count" in r:
        return srs_records.summary(r)
    if "sequence" in r:
        return (
            f"board {r['board']} seq {r['sequence']} base {r['base']} horizon {r['horizon']} "
            f"fragments {r['count']} hits {r['hit_count']}"
        )
    if "frame" in r:
        return f"frame {r['frame']} sub-id {r['sub_id']} primitives {r['count']}"
    if "events" in r:
        return f"events {r['count']} hits {r['hit_count']}"
    if "timestamp" in r:
        return f"{_time(r)} hits {r['hit_count']} ({'+'.join(map(str, r['board_hits']))}){_flags(r)}"
    return f"{r['bytes']} bytes"


def _time(part: Record) -> str:
    return f"timestamp {part['timestamp']} fine {part['fine']}"


def _flags(part: Record) -> str:
    return f" flags {','.join(part['flags'])}" if part.get("flags") else ""


def _seconds(ns: int) -> str:
    seconds, rest = divmod(abs(ns), 10**9)
    return f"{'-' * (ns < 0)}{seconds}.{rest:09}"


class Totals:
    """Sums records by kind: each board, each FEC, MTP, M2EGP, and each other protocol."""

    def __init__(self) -> None:
        self._kinds: dict[str, Counter[str]] = {}
        self.malformed: Counter[str] = Counter()

    def add(self, record: Record) -> None:
        kind = _kind(record)
        if "board" in record:
            kind = f"{kind} board {record['board']}"
        if "fec" in record:
            kind = f"{kind} FEC {record['fec']}"
        if (sums := self._kinds.get(kind)) is None:
            sums = self._kinds[kind] = Counter()
        sums["events" if "offset" in record else "packets"] += 1
        sums["bytes"] += record["bytes"]
        if "count" in record:
            sums[COUNTED[record["format"]]] += record["count"]
        if "marker_count" in record:
            sums["markers"] += record["marker_count"]
        if "hit_count" in record:
            sums["hits"] += record["hit_count"]
        for name in filter(record.__contains__, srs_records.UNUSUAL):
            sums[name] += record[name]
        if "expected_sequence" in record:
            sums["out_of_sequence"] += 1
        if "malformed" in record:
            sums["malformed"] += 1
            self.malformed[record["malformed"]] += 1

    def as_dict(self) -> Record:
        return {"kinds": dict(sorted(self._kinds.items())), "malformed": dict(self.malformed.most_common())}

    def table(self) -> str:
        rows = [*sorted(self._kinds.items()), *[("malformed", self.malformed)] * bool(self.malformed)]
        width = max([KIND_WIDTH, *(len(kind) + 1 for kind, _ in rows)])
        return "\n".join(f"{kind:<{width}}{listed(sums)}" for kind, sums in rows) or "no packets"


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())
