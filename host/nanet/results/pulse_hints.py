"""What to tell a user of the trigger pulse and of BUSY."""

from collections.abc import Iterator, Mapping

BUSY_CAUSES = {"rings": "the ring finder", "merger": "the merger's queues", "buffers": "the host's buffers"}


def pulse_hints(counters: Mapping[str, int]) -> Iterator[str]:
    def count(name: str) -> int:
        return counters.get(f"trigger_output.{name}", 0)

    if late := count("pulse.late"):
        yield f"{late} event(s) were accepted too late for their pulse; raise --pulse-delay-ns"
    if stray := count("pulse.stray"):
        yield f"{stray} event(s) could not be timed for their pulse; the boards' time must be the TTC's"
    if lost := count("pulse.dropped.no_room_pulse"):
        yield f"{lost} pulse(s) were not sent, because too many were waiting; lower --pulse-delay-ns"
    if merged := count("pulse.merged"):
        yield f"{merged} accepted event(s) fell within another's pulse or its holdoff, and got none"
    if dead := count("busy.dead_cycles"):
        causes = " and ".join(text for name, text in BUSY_CAUSES.items() if count(f"busy.raised.{name}"))
        share = dead / (dead + count("busy.live_cycles"))
        yield f"BUSY was high for {100 * share:.3g}% of the run" + f", because of {causes}" * bool(causes)
