"""Odd and perfect events, with their settings, on which every ring finder must agree with the model."""

import dataclasses
import math

import numpy as np

from nanet.settings.quantities import QUANTITIES
from nanet.settings.setting_keys import RINGS
from nanet_sim.ring_model import Settings

FIT_ERROR = 2  # of a perfect ring, whose positions are rounded: half a millimetre


def arc(rng, x, y, r, count, turns=1.0, blur=0.0):
    """Points in the card's units, spread evenly along an arc."""
    start = rng.uniform(0, math.tau)
    angles = [start + math.tau * turns * i / count for i in range(count)]
    radii = [r + rng.uniform(-blur, blur) for _ in angles]
    return [
        (round(x + d * math.cos(a)), round(y + d * math.sin(a))) for a, d in zip(angles, radii, strict=True)
    ]


def odd_trial(rng, lowest=-4096):
    """Any settings that the registers can hold, with arcs, crowds of rings and stray hits near the grid."""
    settings = Settings(
        min_hits=rng.choice([0, 3, 5, 9]),
        min_radius=rng.choice([0, rng.randrange(600)]),
        max_radius=rng.choice([1023, rng.randrange(500, 1024)]),
        seed_band=rng.choice([127, rng.randrange(128)]),
        band=rng.choice([127, rng.randrange(128)]),
        grid_x=rng.choice([-4096, 4095, rng.randrange(-4096, 4096)]),
        grid_y=rng.randrange(-4096, 4096),
        grid_pitch=rng.randrange(512),
        grid_band=rng.choice([127, rng.randrange(128)]),
        effort=rng.randrange(8),
        ring_cost=rng.choice([0, 26, 127, rng.randrange(40)]),
        likely_min_radius=rng.choice([0, 1023, rng.randrange(1024)]),
        likely_max_radius=rng.choice([0, 1, rng.randrange(1024)]),
        small_cost=rng.choice([1023, rng.randrange(40)]),
        large_cost=rng.choice([1023, rng.randrange(100)]),
    )
    positions = {}

    def channels_of(points):
        channels = range(len(positions), len(positions) + len(points))
        positions.update(zip(channels, np.clip(points, lowest, 4095).tolist(), strict=True))
        return channels

    shapes = [channels_of(_odd_arc(rng, settings)) for _ in range(16)]
    shapes.append(channels_of([np.negative(positions[hit]) for hit in shapes[0]]))  # across the detector
    crowd = [channels_of(_sparse_ring(rng, settings)) for _ in range(12)]
    chosen = [rng.choices(shapes, k=rng.randint(1, 7)) for _ in range(24)]
    chosen += [rng.sample(crowd, count) for count in (4, 5, 6, 7, 7, 8)]
    events = []
    for parts in chosen:
        hits = [hit for shape in parts for hit in shape]
        hits += rng.choices([*positions, 2047, 2048, 65535], k=rng.randrange(4))
        events.append(rng.sample(hits, min(len(hits), 255)))
    return settings, {channel: tuple(point) for channel, point in positions.items()}, events


def _odd_arc(rng, settings):
    x, y = (centre + rng.randint(-800, 800) for centre in (settings.grid_x, settings.grid_y))
    turns, blur = rng.choice([0.02, 0.2, 0.5, 1, 1]), rng.choice([0, 30, 127])
    return arc(rng, x, y, rng.randint(0, 1150), rng.choice([3, 6, 12, 20, 64]), turns, blur)


def _sparse_ring(rng, settings):
    """One that the settings accept, with so few hits that seven fit in an event."""
    reach = max(settings.grid_pitch * 7 // 2, 400)
    x, y = (centre + rng.randint(-reach, reach) for centre in (settings.grid_x, settings.grid_y))
    return arc(rng, x, y, rng.randint(*sorted((settings.min_radius, settings.max_radius))), 9)


def accepted(name):
    """The values of a setting that the commands accept, in its register's units."""
    low, high = map(QUANTITIES[name].to_register, QUANTITIES[name].limits)
    return range(low, high + 1)


def perfect_trials(rng, steps, rings=12):
    """Each setting over its range, ends included, with perfect rings of the radii that it lets in.

    A trial is the settings, the positions and the events, and then each event's true circle.
    """
    radii = accepted("max_radius_mm")
    for name in RINGS:
        if name == "scale":  # the host applies it, and the ring finder never sees it
            continue
        values, field = accepted(name), QUANTITIES[name].register.removeprefix("ring_reco.")
        for place in np.unique(np.linspace(0, len(values) - 1, steps).round().astype(int)):
            settings = Settings(min_radius=0, max_radius=radii[-1])
            settings = dataclasses.replace(settings, **{field: values[place]})
            yield _perfect_trial(rng, settings, rings)
    for radius in (
        np.linspace(radii[0] + FIT_ERROR, radii[-1] - FIT_ERROR, steps).astype(int).tolist()
    ):  # all at their narrowest
        window = {"min_radius": radius - FIT_ERROR, "max_radius": radius + FIT_ERROR}
        yield _perfect_trial(rng, Settings(**window, seed_band=0, band=0, grid_band=0), rings)


def _perfect_trial(rng, settings, rings):
    """Their centres are on the histogram's grid, and their hits within the range of a position."""
    reach = settings.grid_pitch * 7 // 2
    room = 4090 + reach - max(abs(settings.grid_x), abs(settings.grid_y))
    smallest = max(settings.min_radius, accepted("max_radius_mm")[0])
    largest = min(settings.max_radius, room)
    margin = min(FIT_ERROR, (largest - smallest) // 2)  # a ring on a limit may be fitted beyond it
    positions, events, circles = {}, [], []
    for r in np.geomspace(smallest + margin, largest - margin, rings).round().astype(int).tolist():
        edge = 4090 - r
        x, y = (
            max(-edge, min(middle + rng.randint(-reach, reach), edge))
            for middle in (settings.grid_x, settings.grid_y)
        )
        points = arc(rng, x, y, r, max(rng.choice([8, 12, 20, 64]), settings.min_hits))
        events.append(rng.sample(range(len(positions), len(positions) + len(points)), len(points)))
        positions.update(enumerate(points, len(positions)))
        circles.append((x, y, r))
    return settings, positions, events, circles
