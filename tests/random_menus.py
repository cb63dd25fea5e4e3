"""Seeded menus whose limits lie at the edges of some events' own values, and events that try them."""

import numpy as np

from nanet import settings
from nanet.formats.result_flags import THINNED
from nanet.settings import addresses
from nanet.settings.card_setup import Setup
from nanet_sim.traffic import packer
from nanet_sim.trigger_model import Events
from support import toy_burst

RULES = ("cut", "reject", "accept", "only")


def awkward_frames(count=120, rate_mhz=4):
    """Toy events, with crowded, thinned and truncated ones among them, and a packet lost."""
    toys = toy_burst(4 * count, rate_mhz)
    spare = iter(event.hits for event in toys[count:] * 4)
    burst = toys[:count]
    for place in range(0, count, 4):
        added = (hit for _ in range(1 + place // 4 % 5) for hit in next(spare))
        burst[place] = burst[place]._replace(hits=sorted({*burst[place].hits, *added}))
    burst[9] = burst[9]._replace(hits=range(0, 1800, 6))
    burst[10] = burst[10]._replace(hits=[5])
    frames = list(packer.frames(burst, addresses.default()))
    del frames[len(frames) // 2]
    return frames


def events_of(taken):
    """From what a card delivered, with nothing selected."""
    rings = [ring for record in taken.rings for ring in record.rings]
    return Events.from_results(
        [len(event.hits) for event in taken.events],
        [record.flags | THINNED * record.cut for record in taken.rings],
        [len(record.rings) for record in taken.rings],
        *([getattr(ring, name) for ring in rings] for name in ("x_mm", "y_mm", "r_mm", "quality_mm")),
    )


def random_content(rng, events, lines=None):
    """As a settings file has it."""
    names = [
        f"line {number}" for number in range(rng.choice((0, 1, 3, 5, 7, 8, 8)) if lines is None else lines)
    ]
    content = {
        "min_rings": rng.choice((0, 0, 0, 0, 1, 2)),
        "min_electrons": rng.choice((0, 0, 0, 0, 1)),
        "select": rng.random() < 0.5,
        "sample": rng.choice((0, 1, 3, 7)),
    }
    low, high = sorted(int(rng.choice(events.radius)) / 4 for _ in range(2))
    content["electron_min_mm"], content["electron_max_mm"] = rng.choice(((low, high), (90, 205), (185, 200)))
    menu = {name: _random_line(rng, events, [other for other in names if other != name]) for name in names}
    for name in names[1:]:
        if rng.random() < 0.1:
            menu[name]["enabled"] = False
        elif rng.random() < 0.05:
            menu[name] |= {"veto": True, "prescale": 0}
    return content | {"menu": menu}


def random_setup(rng, events, lines=None, **chosen):
    return Setup.from_values(settings.parse(random_content(rng, events, lines)), **chosen)


def _random_line(rng, events, others):
    line = {"flagged": rng.choice(("cut", "cut", *RULES)), "prescale": rng.choice((1, 1, 1, 0, 2, 3, 10))}
    line["veto"] = rng.sample(others, min(rng.choice((0, 0, 0, 1, 2)), len(others)))
    kinds = {
        "hits": (events.hits, 1),
        rng.choice(("rings", "electrons")): (np.minimum(events.rings, rng.choice((1, 2, 7))), 1),
        "radius_mm": (events.radius, 4),
        "x_mm": (events.x, 4),
        "y_mm": (events.y, 4),
        "quality_mm": (events.quality, 16),
    }
    if events.scores.any():
        line["score"] = rng.randrange(4)
        kinds |= {"score": (events.scores[:, line["score"]], 1024), "top_score": (range(4), 1)}
    for kind in rng.sample(sorted(kinds), rng.choice((0, 1, 1, 2, 2, 3))):
        values, steps = kinds[kind]
        low, high = sorted(int(rng.choice(values)) for _ in range(2))
        if high - low > 2:  # a value then lies just outside, as well as just inside
            low, high = low + rng.randrange(2), high - rng.randrange(2)
        limits = {f"min_{kind}": low / steps, f"max_{kind}": high / steps}
        line |= dict(rng.sample(sorted(limits.items()), rng.choice((1, 2))))
    return line
