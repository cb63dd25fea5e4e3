"""`nanet bench tristan`: how fast one core fills the histograms, from memory."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from nanet.errors import NanetError
from nanet.tristan import Detector, Traffic, Tristan
from nanet.tristan.detector import DATAGRAM_BYTES, EVENT_BYTES, HISTOGRAMS

TILES = 9
DATAGRAMS = 100_000  # 339 MB, so that the events too come from memory, and not from a cache
PASSES = 5


def measure(tell: Callable[[str], None], tiles: int = TILES, datagrams: int = DATAGRAMS) -> dict[str, Any]:
    rows = []
    for histograms in (HISTOGRAMS[0], HISTOGRAMS[-1]):
        tell(f"{tiles} tiles, {histograms} histograms a channel")
        rows.append(_row(Detector("histogram", tiles, histograms), datagrams))
    return {"tiles": tiles, "rows": rows}


def _row(detector: Detector, datagrams: int) -> dict[str, Any]:
    """Each pass has events of its own."""
    tristan, events = Tristan(detector), datagrams * DATAGRAM_BYTES // EVENT_BYTES
    filled = []
    for turn in range(PASSES):
        payloads = Traffic(detector).payloads(datagrams, turn * datagrams)
        start = time.perf_counter()
        tristan.take(payloads)
        filled.append(events / (time.perf_counter() - start))
    bins = tristan.histograms()
    if (found := int(bins.sum(dtype="u8"))) != PASSES * events:
        raise NanetError(f"the histograms hold {found} events of {PASSES * events}")
    return {
        "histograms": detector.histograms,
        "bytes": bins.nbytes,
        "events_per_s": statistics.median(filled),
        "slowest_per_s": min(filled),
    }


def table(report: dict[str, Any]) -> str:
    row = "{:>10}{:>8}{:>10}{:>10}".format
    lines = [
        f"{report['tiles']} tiles, events in random order, one core; million events a second",
        row("histograms", "MiB", "median", "slowest"),
    ]
    for own in report["rows"]:
        rates = (f"{own[key] / 1e6:.0f}" for key in ("events_per_s", "slowest_per_s"))
        lines.append(row(own["histograms"], own["bytes"] >> 20, *rates))
    return "\n".join(lines)
