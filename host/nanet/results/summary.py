"""A run's statistics, from the card's counters, and as a table for people."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nanet import registers
from nanet.results.trigger_summary import trigger_rows
from nanet.settings.addresses import Addresses

SCORE_NAMES = {
    "efficiency": "efficiency",
    "efficiency_single": "  single rings",
    "efficiency_multi": "  several rings",
    "fake_rate": "fake rate",
    "count_accuracy": "count right",
    "radius_rms_mm": "radius rms, mm",
}
SHOWN_BURSTS = 6
TOTALS = ("frames_in", "datagrams", "answered", "frames_out")


def traffic(counters: Mapping[str, int], links: Sequence[Addresses]) -> dict[str, Any]:
    """The network's figures, in all and for each link."""
    each = [_of_link(counters, link, addresses) for link, addresses in enumerate(links)]
    totals = {name: sum(link[name] for link in each) for name in TOTALS}
    return totals | {
        "dropped": registers.dropped(counters),
        "unsent": registers.unsent(counters),
        "links": each,
    }


def _of_link(counters: Mapping[str, int], link: int, addresses: Addresses) -> dict[str, Any]:
    own = {name: count for name, count in counters.items() if registers.link_of(name) == link}
    return {
        "mac": addresses.mac.hex(":"),
        "ip": str(addresses.ip),
        "frames_in": own[f"link_{link}.mac.receiver.starts"],
        "bytes_in": own[f"link_{link}.stack.receive.bytes"],
        "datagrams": own[f"multistream.link[{link}].datagrams"],
        "answered": sum(count for name, count in own.items() if ".answered." in name),
        "dropped": registers.dropped(own),
        "frames_out": own[f"link_{link}.mac.transmitter.frames"],
        "bytes_out": own[f"link_{link}.mac.transmitter.bytes"],
        "unsent": registers.unsent(own),
    }


def spell_losses(losses: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in losses.items())


def spell_linux_losses(losses: Mapping[str, int]) -> str:
    return f"{spell_losses(losses)}, of all the interface's traffic" if losses else ""


def _troubles(stats: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Every sign that the results are not all that the boards saw."""
    lost, hits = stats["lost_upstream"], stats.get("lost_hits")
    rows = {
        "flagged events": spell_losses(stats["flagged"]),
        "skipped frames": spell_losses(stats.get("skipped", {})),
        "lost upstream": f"{lost} packet{'s' * (lost > 1)}" if lost else "",
        "restarts": ", ".join(f"{count} of {which}" for which, count in stats["restarts"].items()),
        "dropped": spell_losses(stats["dropped"]),
        "Linux dropped": spell_linux_losses(registers.dropped_by_linux(stats.get("counters", {}))),
        "lost hits": f"{hits}, in what was dropped or cut after the time sorters" if hits else "",
    }
    return [(label, text) for label, text in rows.items() if text]


def table(stats: Mapping[str, Any]) -> str:
    def by_link(name: str) -> str:
        parts = " + ".join(str(link[name]) for link in stats["links"])
        return f"{stats[name]} = {parts}" if len(stats["links"]) > 1 else parts

    rows: list[tuple[str, object]] = [
        ("frames in", by_link("frames_in")),
        ("datagrams", by_link("datagrams")),
    ]
    if stats["answered"]:
        rows.append(("answered", by_link("answered")))
    rows += trigger_rows(stats)
    if stats["mode"] != "raw":
        rows.append(("events", stats["events"]))
    if stats["mode"] == "rings":
        rows.append(("rings", stats["rings"]))
    if len(bursts := stats.get("bursts", ())) > 1:
        sizes = ", ".join(str(burst["events"]) for burst in bursts[:SHOWN_BURSTS])
        rows.append(("bursts", f"{len(bursts)}, of {sizes}{', ...' * (len(bursts) > SHOWN_BURSTS)} events"))
    if stats["primitives"]:
        rows.append(("primitives", stats["primitives"]))
    rows += _troubles(stats) or [("dropped", "nothing")]
    if stats["frames_out"]:
        rows.append(("frames out", by_link("frames_out")))
    if stats["unsent"]:
        rows.append(("not sent", spell_losses(stats["unsent"])))
    if "cycles" in stats:
        rows.append(("cycles", stats["cycles"]))
    if stats.get("latency_ns", {}).get("max") is not None:
        rows.append(
            ("latency, ns", ", ".join(f"{name} {ns:.0f}" for name, ns in stats["latency_ns"].items()))
        )
    return aligned(rows + score_rows(stats))


def score_rows(stats: Mapping[str, Any]) -> list[tuple[str, object]]:
    rows: list[tuple[str, object]] = []
    if pairing := stats.get("pairing"):
        rows.append(("true events", f"{pairing['paired']} paired by {pairing['by']}"))
        if removed := pairing.get("removed"):
            rows.append(("", f"the ring scores are of these alone, not of the {removed} that were cut"))
    scores = stats.get("scores", {})
    return rows + [(SCORE_NAMES[name], "-" if value is None else value) for name, value in scores.items()]


def aligned(rows: Iterable[tuple[str, object]]) -> str:
    return "\n".join(f"{label:<16}{value}" for label, value in rows)
