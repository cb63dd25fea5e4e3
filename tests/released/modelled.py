"""What the model makes of the release's events. A later ring finder may find other rings."""

import dataclasses
import tomllib
from pathlib import Path

from nanet.result_folder import ResultFolder
from nanet.settings.quantities import QUANTITIES
from nanet_sim import ring_model
from released.stored import RELEASED_COLUMNS
from support import read_jsonl


def rings(folder, columns=RELEASED_COLUMNS):
    """As `stored.rings` gives them, but from a released result's events, map and settings."""
    positions, settings = ring_model.to_units(ResultFolder(folder).geometry()), _settings(folder)
    rows = [
        event | dict(zip(("ring", "x_mm", "y_mm", "r_mm", "hits"), (place, *ring.mm, ring.hits), strict=True))
        for event in read_jsonl(Path(folder, "events.jsonl"))
        for place, ring in enumerate(ring_model.find_rings(event["hits"], positions, settings))
    ]
    assert len(rows) > 60
    return [[row[name] for name in columns] for row in rows]


def _settings(folder):
    stored = tomllib.loads(Path(folder, "settings.toml").read_text())
    names = {f"ring_reco.{field.name}": field.name for field in dataclasses.fields(ring_model.Settings)}
    return ring_model.Settings(
        **{
            names[quantity.register]: quantity.to_register(stored[key])
            for key, quantity in QUANTITIES.items()
            if key in stored and quantity.register in names
        }
    )
