"""What is counted, and the plainest way to guess it."""

import numpy as np
from numpy.typing import NDArray

from nanet.formats.events import Event

CLASSES = 4  # 0, 1, 2, and 3 or more
VISIBLE_HITS = 4

Counts = NDArray[np.int64]


def true_count(event: Event) -> int:
    """Any three tubes lie on a circle, so a ring that fired fewer than four does not count."""
    return min(CLASSES - 1, sum(len(ring["hits"]) >= VISIBLE_HITS for ring in event.rings or ()))


def best_thresholds(hits: Counts, counts: Counts) -> list[int]:
    """The fewest hits that are taken for 1, 2 and 3 rings, chosen so that most events are counted right."""
    below = [
        np.bincount(hits[counts == count] + 1, minlength=hits.max() + 2).cumsum() for count in range(CLASSES)
    ]
    return [int(np.argmax(below[count - 1] - below[count])) for count in range(1, CLASSES)]
