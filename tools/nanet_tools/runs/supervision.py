"""When a live run begins and ends: by the clock, at Ctrl-C, or as slow control says."""

import argparse
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from nanet.device import Device
from nanet.errors import tell
from nanet_tools.live.control import RunState, serving
from nanet_tools.options import device_options


class Supervisor:
    def __init__(self, args: argparse.Namespace, stack: ExitStack) -> None:
        self._args, self._stack, self.state = args, stack, RunState()
        self._interrupted = threading.Event()
        self._clock: device_options.Stopwatch | None = None
        self._started: float | None = None
        self._told: set[str] = set()

    def _note_ready(self, card: Device) -> None:
        self._interrupted = self._stack.enter_context(device_options.interruption())
        self._clock = device_options.Stopwatch(card, self._args.device)
        self.state.update("ready" if self._args.control else "running")
        if nic := card.nic():
            tell(f"ready on {nic.interface}, with {nic.workers} worker(s) on {nic.why}")
        elif self._args.control:
            tell("ready")

    def seconds(self) -> float:
        return self._clock.seconds() if self._clock else 0.0

    def ended(self) -> bool:
        """With slow control, `--seconds` count from its `start`."""
        if self._started is None and self.state.name == "running":
            self._started = self.seconds() if self._args.control else 0.0
        late = self._started is not None and self.seconds() - self._started >= (
            self._args.seconds or math.inf
        )
        if ended := late or self._interrupted.is_set() or self.state.stop_wanted:
            self.state.update("stopping")
        return ended

    def report(self, card: Device, **facts: Any) -> None:
        """Tells slow control the counts, and the user any new advice. The first call says "ready"."""
        self.state.update(**facts)
        if not self._clock:
            self._note_ready(card)
        for line in nic.advice if (nic := card.nic()) else ():
            if line not in self._told:
                self._told.add(line)
                tell(f"hint: {line}")


@contextmanager
def supervised(args: argparse.Namespace) -> Iterator[Supervisor]:
    """Slow control hears `done` when the block has ended, so let the files be complete by then."""
    with ExitStack() as stack:
        supervisor = Supervisor(args, stack)
        if args.control:
            port = stack.enter_context(serving(supervisor.state, args.control))
            tell(f"slow control is heard on {args.control[0]}:{port}")
        try:
            yield supervisor
        except BaseException as error:
            supervisor.state.update("failed", error=str(error) or "interrupted")
            raise
        supervisor.state.update("done")
