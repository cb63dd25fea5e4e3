"""What the triplet search gains in rings, and pays in rate, at each `effort`."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from nanet.settings.quantities import QUANTITIES
from nanet_tools.bench import benchmark
from nanet_tools.bench.benchmark import Figures
from nanet_tools.bench.trials import Rig


def measure(rig: Rig, progress: Callable[[str, str], None]) -> list[Figures]:
    """At each effort that the card takes. `progress` is told the effort's name, and the step."""
    setting = QUANTITIES["effort"]
    least, most = map(int, setting.limits)
    points = []
    for effort in range(least, most + 1):
        thresholds = {**rig.thresholds, setting.register: setting.to_register(effort)}
        figures = benchmark.measure(
            rig._replace(thresholds=thresholds),
            functools.partial(progress, f"effort {effort}"),
            latency=False,
        )
        points.append({"effort": effort, "default": effort == setting.default} | figures)
    return points


def table(report: Mapping[str, Any]) -> str:
    columns = {f"{point['effort']}{'*' * point['default']}": point for point in report["efforts"]}
    rows = benchmark.summary("effort (*: the default)", columns)
    return "\n".join([benchmark.heading(report), "", *rows])
