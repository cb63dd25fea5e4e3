"""A run's statistics, for people."""

from collections.abc import Mapping
from typing import Any

from nanet.registers import Addresses

SCORE_NAMES = {
    "efficiency": "efficiency",
    "efficiency_single": "  single rings",
    "efficiency_multi": "  several rings",
    "fake_rate": "fake rate",
    "count_accuracy": "count right",
    "radius_rms_mm": "radius rms, mm",
}
MALFORMED = ("bad_length", "wrong_source", "wrong_version", "bad_fragments")


def table(stats: Mapping[str, Any]) -> str:
    rows: list[tuple[str, object]] = [("frames in", stats["frames_in"]), ("datagrams", stats["datagrams"])]
    if stats["mode"] != "raw":
        rows.append(("events", stats["events"]))
    if stats["mode"] == "rings":
        rows.append(("rings", stats["rings"]))
    losses = ", ".join(f"{count} {reason}" for reason, count in stats["dropped"].items())
    rows.append(("dropped", losses or "nothing"))
    if "cycles" in stats:
        rows.append(("cycles", stats["cycles"]))
    if stats.get("latency_ns", {}).get("max") is not None:
        rows.append(
            ("latency, ns", ", ".join(f"{name} {ns:.0f}" for name, ns in stats["latency_ns"].items()))
        )
    for name, value in stats.get("scores", {}).items():
        rows.append((SCORE_NAMES[name], "-" if value is None else value))
    return "\n".join(f"{label:<16}{value}" for label, value in rows)


def hints(stats: Mapping[str, Any], card: Addresses) -> list[str]:
    """What the counters suggest to someone who expected more."""
    dropped, counters, raw = stats["dropped"], stats["counters"], stats["mode"] == "raw"

    def count(*reasons: str) -> int:
        return sum(dropped.get(reason, 0) for reason in reasons)

    def total(prefix: str) -> int:
        return sum(value for name, value in counters.items() if name.startswith(prefix))

    notes = []
    if stats["frames_in"] == 0:
        notes.append("the capture holds no frame that the card could be given")
    if lost := count("other_mac", "other_ip"):
        notes.append(
            f"{lost} frame(s) were for another address; the card is {card.mac.hex(':')}, {card.ip}. "
            "--promiscuous takes any"
        )
    if lost := count("ip_checksum", "udp_checksum"):
        notes.append(
            f"{lost} frame(s) had a wrong checksum, as when captured on a sender that offloads checksums. "
            "--ignore-checksums takes them"
        )
    if lost := count("unknown_port"):
        notes.append(
            f"{lost} datagram(s) were for other UDP ports than the boards' {min(card.ports)} to "
            f"{max(card.ports)}. {'' if raw else '--mode raw '}--promiscuous takes any"
        )
    if lost := count("fragment"):
        notes.append(
            f"{lost} frame(s) were IP fragments, which the card does not join; raise the sender's MTU"
        )
    if stats["frames_in"] and count("not_ipv4", "not_udp") == stats["frames_in"]:
        notes.append("no frame was UDP over IPv4")
    if lost := count(*MALFORMED):
        notes.append(f"{lost} datagram(s) were not MGP packets. --mode raw shows them")
    if lost := count("wrong_board"):
        notes.append(f"{lost} packet(s) came to another board's port; board b sends to {card.ports[0]} + b")
    if lost := count("overflow"):
        notes.append(f"{lost} datagram(s) were shed because they came faster than the card could work")
    if waits := total("event_merger.sorter.timeouts"):
        notes.append(f"the merger gave up waiting for a board {waits} time(s)")
    if hits := counters["ring_reco.table.unmapped_hits"]:
        notes.append(f"{hits} hit(s) were on channels that the geometry lacks; is --geometry the right map?")
    return notes
