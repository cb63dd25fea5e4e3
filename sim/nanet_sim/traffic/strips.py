"""A toy strip detector: straight tracks through planes of strips, each plane on one FEC."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nanet.packets import srs

BEAM_STRIPS = (512.0, 120.0)  # the mean and the spread of where a track crosses the first plane
SLOPE_STRIPS = 4.0  # the spread of its step from one plane to the next
MEDIAN_CHARGE, CHARGE_SPREAD = 900.0, 0.5  # of a cluster, in ADC counts; log-normal
CLUSTER_STRIPS = 1.0  # the sigma of the charge's spread
REACH = 4  # strips on either side of a track that may fire
THRESHOLD = 40
MAX_DRIFT_CLOCKS = 4
# Three merge windows of 8 clocks, so that no two events can be taken for one.
MIN_GAP_CLOCKS = 24
# Events are drawn in batches of a fixed size, so that a longer burst begins with the events of a shorter one.
BATCH = 1024


class StripHit(NamedTuple):
    channel: int  # 1024 × board + the FEC's own
    time: int  # in clocks; it does not wrap
    adc: int


def events(planes: int, mean_gap: float, start: int, rng: np.random.Generator) -> Iterator[list[StripHit]]:
    """An endless series after the clock `start`, each event's hits by channel. None is empty."""
    while True:
        tracks = rng.normal(*BEAM_STRIPS, (BATCH, 1, 1))
        centres = tracks + rng.normal(0, SLOPE_STRIPS, (BATCH, 1, 1)) * np.arange(planes)[:, None]
        strips = np.rint(centres).astype(int) + np.arange(-REACH, REACH + 1)
        shares = np.exp(-0.5 * ((strips - centres) / CLUSTER_STRIPS) ** 2)
        charges = MEDIAN_CHARGE * rng.lognormal(0, CHARGE_SPREAD, centres.shape)
        adcs = np.minimum(charges * shares / shares.sum(axis=2, keepdims=True), srs.MAX_ADC).astype(int)
        fired = (adcs >= THRESHOLD) & (strips >= 0) & (strips < srs.CHANNELS)
        channels = strips + srs.CHANNELS * np.arange(planes)[:, None]
        drifts = rng.integers(MAX_DRIFT_CLOCKS + 1, size=strips.shape)
        gaps = MIN_GAP_CLOCKS + np.rint(rng.exponential(mean_gap - MIN_GAP_CLOCKS, BATCH)).astype(int)
        for event in np.flatnonzero(fired.any(axis=(1, 2))):
            start, own = start + int(gaps[event]), fired[event]
            times = start + drifts[event][own] - drifts[event][own].min()
            yield list(
                map(StripHit, channels[event][own].tolist(), times.tolist(), adcs[event][own].tolist())
            )
