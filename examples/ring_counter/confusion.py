"""Prints how the network, the ring finder and a cut on hits counted the rings of a run."""

import argparse
import json
from pathlib import Path

import numpy as np
from counting import CLASSES, true_count

from nanet.result_folder import ResultFolder

METHODS = ("network", "ring finder", "cut on hits")
LABELS = ("0", "1", "2", "3+")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=ResultFolder, help="of a run with the classifier and --truth")
    parser.add_argument("thresholds", type=Path, help="hit_thresholds.json, from the training")
    args = parser.parse_args()
    thresholds = json.loads(args.thresholds.read_text())

    tables = np.zeros((len(METHODS), CLASSES, CLASSES), int)
    for true, event in zip(args.result.truth(), args.result.events_with_rings(), strict=True):
        guesses = (
            np.argmax(event.scores),
            min(len(event.rings), CLASSES - 1),
            np.searchsorted(thresholds, len(event.hits), side="right"),
        )
        tables[range(len(METHODS)), true_count(true), guesses] += 1

    def row(label: str, cells: list[str]) -> None:
        print(f"{label:5}", *(f"{cell:>26}" for cell in cells), sep="")

    row("", list(METHODS))
    row("true", ["".join(f"{label:>6}" for label in LABELS)] * len(METHODS))
    for count, label in enumerate(LABELS):
        row(label, ["".join(f"{events:6}" for events in table[count]) for table in tables])
    row("right", [f"{table.trace() / table.sum():.1%}" for table in tables])


if __name__ == "__main__":
    main()
