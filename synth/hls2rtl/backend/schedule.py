"""Has XLS pipeline a kernel, or takes the result from the cache."""

import hashlib
import importlib.metadata
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from hls2rtl import tools
from hls2rtl.backend.verilog_text import with_short_chains
from hls2rtl.backend.xls_ir import PROC, Proc
from hls2rtl.errors import SynthesisError
from hls2rtl.netlist.design import Kernel

_MADE_UP = re.compile(r"|state\d+|relay.*|.*\.present")  # names that are not the source's
_WORKER = Path(__file__).with_name("xls_worker.py")


class TooSlow(SynthesisError):
    """Feedback does not fit in the longest stage."""


@dataclass(frozen=True)
class Timing:
    """Logic a stage, in picoseconds of XLS's sky130 model. Up to about 2500 suits an FPGA at 156.25 MHz."""

    period_ps: int = 1600
    longest_period_ps: int = 6000


@dataclass(frozen=True)
class Pipeline:
    verilog: str
    period_ps: int
    stages: int
    cached: bool


def schedule(kernel: Kernel, proc: Proc, timing: Timing, cache: Path, stages: int = 0) -> Pipeline:
    """`stages`, if given, stands in for the kernel's own limits on its latency."""
    if not any(channel.is_output for channel in proc.channels):
        return Pipeline("", timing.period_ps, 0, cached=False)
    job = json.dumps(
        {
            "ir": proc.text,
            "top": PROC,
            "constraints": proc.constraints,
            "least_clocks": 0 if stages else kernel.least_clocks,
            "most_clocks": stages - 1 if stages else kernel.most_clocks,
            "period_ps": timing.period_ps,
            "longest_period_ps": max(timing.period_ps, timing.longest_period_ps),
        }
    )
    entry = (
        cache
        / f"{hashlib.sha256((_xls_version() + _WORKER.read_text() + job).encode()).hexdigest()[:32]}.json"
    )
    try:
        return _pipeline(**json.loads(entry.read_text()), cached=True)
    except (OSError, ValueError, TypeError):
        pass  # absent or damaged: build it
    try:
        answer = tools.run([sys.executable, "-P", str(_WORKER)], job)
    except SynthesisError as error:
        raise SynthesisError(
            f"XLS failed on it: {error.reason[-2000:]}", kernel.location, kernel.name
        ) from None
    result = json.loads(answer)
    if "complaint" in result:
        raise _explain(kernel, result["complaint"], timing)
    tools.write_whole(entry, answer)
    return _pipeline(**result, cached=False)


def _pipeline(verilog: str, period_ps: int, stages: int, cached: bool) -> Pipeline:
    return Pipeline(with_short_chains(verilog), period_ps, stages, cached)


def _xls_version() -> str:
    try:
        return importlib.metadata.version("xls-python")
    except importlib.metadata.PackageNotFoundError:
        raise SynthesisError(
            "xls-python is not installed; run `make setup`, or install the rtl extra"
        ) from None


def _explain(kernel: Kernel, complaint: str, timing: Timing) -> SynthesisError:
    limit = f"even at {timing.longest_period_ps} ps a stage"
    if complaint == "latency":
        return SynthesisError(
            f"a latency of {kernel.most_clocks} is missed, {limit}", kernel.location, kernel.name
        )
    if not kernel.loops:
        return SynthesisError(
            f"II = 1 is missed, {limit}; XLS says: {complaint}", kernel.location, kernel.name
        )
    weights = {"umul": 16, "smul": 16, "add": 4, "sub": 4, "ult": 3, "slt": 3, "source": 0}
    loop = sorted(
        max(kernel.loops, key=lambda nodes: sum(weights.get(n.op, 1) for n in nodes)), key=lambda n: n.bits
    )
    state = [node.name for node in loop if node.op == "source" and not _MADE_UP.fullmatch(node.name)]
    slowest = max(loop, key=lambda node: (bool(kernel.lines[node]), weights.get(node.op, 1)))
    names = ", ".join(state[:4]) + (", ..." if len(state) > 4 else "")
    reason = f"the feedback through {names or 'its control'} does not fit in one clock, {limit}"
    reason = "II = 1 is missed: " * kernel.one_clock + f"{reason}; shorten it, or raise --max-stage-ps"
    return TooSlow(reason, kernel.lines[slowest] or kernel.location, kernel.name)
