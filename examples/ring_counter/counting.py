"""What is counted, what the network sees, and the plainest way to guess the count."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from nanet import features, geometry
from nanet.formats.deliveries import Ring
from nanet.formats.events import Event

CLASSES = 4  # 0, 1, 2, and 3 or more
VISIBLE_HITS = 4
IMAGE, MAX_COUNT = (8, 8), 7
RINGS = 4

Array = NDArray[np.float32]
Counts = NDArray[np.int64]


def true_count(event: Event) -> int:
    """Any three tubes lie on a circle, so a ring that fired fewer than four does not count."""
    return min(CLASSES - 1, sum(len(ring["hits"]) >= VISIBLE_HITS for ring in event.rings or ()))


def samples_of(inputs: str, hits: Sequence[Sequence[int]], found: Iterable[Sequence[Ring]]) -> Array:
    """A row of features for each event."""
    if inputs == "rings":
        return features.rings(hits, found, RINGS)
    return features.image(hits, geometry.built_in(), IMAGE, MAX_COUNT).reshape(len(hits), -1)


def best_thresholds(hits: Counts, counts: Counts) -> list[int]:
    """The fewest hits that are taken for 1, 2 and 3 rings, chosen so that most events are counted right."""
    below = [
        np.bincount(hits[counts == count] + 1, minlength=hits.max() + 2).cumsum() for count in range(CLASSES)
    ]
    return [int(np.argmax(below[count - 1] - below[count])) for count in range(1, CLASSES)]
