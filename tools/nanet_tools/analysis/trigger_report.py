"""A trigger's rates, efficiencies and rejections, as JSON and as tables for people."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from nanet.results.trigger_summary import spell_rate
from nanet_tools.analysis.estimates import Rate, Share, rate_unit
from nanet_tools.analysis.trigger_tally import MOST_SPECIES, STAGES, WHOLE, Species, Tally

LONGEST_SPECIES = 24


def line_label(line: str) -> str:
    return line or "whole trigger"


def species_label(species: Species) -> str:
    if species is None:
        return "any ring"
    text = "".join(letter if letter.isprintable() else "?" for letter in species)
    return text if len(text) <= LONGEST_SPECIES else f"{text[: LONGEST_SPECIES - 1]}…"


def as_json(tally: Tally) -> dict[str, Any]:
    def at_stage(line: str, stage: Any) -> dict[str, Any]:
        return {
            **tally.rate(line, stage)._asdict(),
            "by_species": [
                {"species": species}
                | {
                    name: share._asdict() if share else None
                    for name, share in tally.figures(line, stage, species)._asdict().items()
                }
                for species in tally.listed_species()
            ],
        }

    lines = {
        line: {"prescale": prescale} | {f"{stage}_prescale": at_stage(line, stage) for stage in STAGES}
        for line, prescale in tally.prescales.items()
        if line != WHOLE
    }
    return {
        "events": tally.events,
        "seconds": tally.seconds,
        "whole": at_stage(WHOLE, "after"),
        "lines": lines,
    }


def as_text(tally: Tally) -> str:
    if tally.seconds:
        pace = f"in {tally.seconds:.4g} s of the data's time, at {spell_rate(tally.events / tally.seconds)}"
    else:
        pace = "too few to give a rate"
    parts = [f"{tally.events} events, {pace}", columns(list(_rate_rows(tally)))]
    if tally.true:
        parts.append(columns(list(_species_rows(tally))))
    if (more := len(tally.species()) - MOST_SPECIES) > 0:
        parts.append(f"The {more} rarest species are not listed.")
    return "\n\n".join(parts)


def _rate_rows(tally: Tally) -> Iterator[Sequence[str]]:
    yield "line", "before the prescale", "prescale", "after it"
    for line, prescale in tally.prescales.items():
        before, after = (spell_measured(tally.rate(line, stage)) for stage in STAGES)
        yield (line_label(line), "", "", after) if line == WHOLE else (line, before, str(prescale), after)


def _species_rows(tally: Tally) -> Iterator[Sequence[str]]:
    yield "line", "species", "efficiency, %", "rejection, %", "alone, %"
    for line in tally.prescales:
        stage = tally.stage_of(line)
        label = line_label(line) + ", after its prescale" * (stage == "after")
        for index, species in enumerate(tally.listed_species()):
            shares = map(spell_share, tally.figures(line, stage, species))
            yield "" if index else label, species_label(species), *shares


def spell_share(share: Share | None) -> str:
    """In percent, to the first digit of the larger error, or to a tenth."""
    if not share:
        return "-"
    value, up, down = (100 * x for x in (share.value, share.high - share.value, share.value - share.low))
    places = max(1, -math.floor(math.log10(max(up, down))))
    return f"{value:.{places}f} +{up:.{places}f} -{down:.{places}f}"


def spell_measured(rate: Rate) -> str:
    if not (rate.hz and rate.error_hz):
        return f"{rate.events} event{'s' * (rate.events != 1)}"
    unit, size = rate_unit(rate.hz)
    places = max(0, -math.floor(math.log10(rate.error_hz / size / 2)))
    return f"{rate.hz / size:.{places}f} +- {rate.error_hz / size:.{places}f} {unit}"


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
