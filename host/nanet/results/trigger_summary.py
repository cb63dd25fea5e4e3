"""The trigger's rows of a run's table, and its hints."""

from collections.abc import Iterator, Mapping
from typing import Any

from nanet.formats.trigger_counts import LINE_COUNTS, TriggerCounts, trigger_of

RATE_UNITS = ((1e6, "MHz"), (1e3, "kHz"), (0, "Hz"))


def spell_rate(hertz: float) -> str:
    rounded = float(f"{hertz:.3g}")
    size, unit = next(each for each in RATE_UNITS if rounded >= each[0])
    return f"{rounded / (size or 1):g} {unit}"


def trigger_rows(stats: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """None for a trigger that only passes everything on."""
    if not ((trigger := trigger_of(stats)) and trigger.in_use):
        return

    def at_rate(count: int) -> str:
        hertz = trigger.rate_hz(count)
        return f"{count}, at {spell_rate(hertz)}" if hertz else str(count)

    yield "merged", at_rate(trigger.merged)
    if trigger.filter:
        yield "filter", f"rejected {trigger.rejected}, kept {at_rate(trigger.seen)}"
    if trigger.min_rings:
        yield "min_rings", f"{trigger.too_few_rings} had fewer than {trigger.min_rings}"
    if trigger.min_electrons:
        yield "min_electrons", f"{trigger.too_few_electrons} had fewer than {trigger.min_electrons}"
    if trigger.lines:
        for index, row in enumerate(_line_table(trigger)):
            yield "" if index else "menu", row
    if trigger.decides:
        yield "accepted", at_rate(trigger.accepted)
    if trigger.select:
        sample = f"; {trigger.sampled} of them a sample of 1 in {trigger.sample} of the rest"
        yield "selected", at_rate(trigger.selected) + sample * bool(trigger.sample)


def _line_table(trigger: TriggerCounts) -> Iterator[str]:
    rows = [["line", *LINE_COUNTS[:2], "prescale", LINE_COUNTS[2], "rate"]]
    for name, line in trigger.lines.items():
        hertz = trigger.rate_hz(line.fired)
        counts = (line.matched, line.vetoed, line.prescale, line.fired)
        rows.append([name, *map(str, counts), "-" if hertz is None else spell_rate(hertz)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


def trigger_hints(stats: Mapping[str, Any]) -> Iterator[str]:
    """For a result that is empty on purpose, which could pass for a fault."""
    if not (trigger := trigger_of(stats)):
        return
    if trigger.rejected and not trigger.seen:
        yield f"the filter rejected all {trigger.rejected} event(s); --set changes its registers"
    # A settings file's min_rings is not meant for events mode.
    elif trigger.seen and not trigger.accepted and (trigger.lines or stats["mode"] == "rings"):
        cause = "; in events mode it sees no rings" if stats["mode"] == "events" else ""
        yield f"the trigger accepted none of {trigger.seen} event(s){cause}; see the funnel of `nanet plot`"
