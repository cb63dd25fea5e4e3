"""Reads a result's files with none of the project's code."""

import csv
from pathlib import Path

RELEASED_COLUMNS = ("event", "timestamp", "fine", "ring", "x_mm", "y_mm", "r_mm", "hits")


def rings(path, columns=RELEASED_COLUMNS, least=61):
    with Path(path).open() as file:
        rows = [[float(row[name]) for name in columns] for row in csv.DictReader(file)]
    assert len(rows) >= least
    return rows
