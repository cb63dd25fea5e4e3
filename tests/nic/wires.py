"""Traffic over a virtual wire between two network namespaces of the test's own."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from nanet import registers
from nanet.capture import Capture
from nanet.device import Device, DeviceError
from nanet_tools.bench import veth
from support import FIRST_PORT

NANET = (sys.executable, "-c", "import nanet_tools.cli; exit(nanet_tools.cli.main())")
PATIENCE = 60  # seconds; a bound, not a measurement
each_backend = pytest.mark.parametrize("backend", ["xdp", "socket"])


class Wire:
    """The test itself runs at the receiver's end."""

    def __init__(self, far, near, stack):
        self.far, self.near, self._stack = far, near, stack
        with far.entered():
            self._frames = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
            self._frames.bind((far.interface, 0))

    def far_socket(self, port=0, kind=socket.SOCK_DGRAM):
        with self.far.entered():
            made = self._stack.enter_context(socket.socket(socket.AF_INET, kind))
        made.settimeout(PATIENCE)
        made.bind(("", port))
        return made

    def send(self, frames):
        for frame in frames:
            self._frames.send(frame)

    def replay(self, path):
        with Capture(path, bytes(6)) as frames:
            self.send(frame.data for frame in frames)

    def require(self, backend):
        """Skips if this machine has no AF_XDP."""
        if backend == "xdp":
            with Device.on_interface(self.near.interface, "auto", merges=False) as probe:
                probe.register("raw")
                if any(lack in probe.nic().why for lack in ("built without", "needs root", "has no AF_XDP")):
                    pytest.skip(probe.nic().why)

    def open(self, backend, ports=(FIRST_PORT,), **options):
        self.require(backend)
        options = {"merges": False} | options
        card = Device.on_interface(self.near.interface, backend, **options)
        self._stack.callback(_close, card)
        for entry, port in enumerate([*ports, 0, 0, 0][:4] if ports else ()):
            card[f"multistream.table_{entry}.port"] = port
        return card

    def has_xdp_program(self):
        return "xdp" in self.near.configure("link", "show", self.near.interface)

    @contextmanager
    def command(self, *arguments, backend="auto"):
        """A `nanet` command that is ready, and its slow control. It is stopped at the end."""
        self.require(backend)
        words = [*arguments, "--interface", self.near.interface, "--backend", backend, "--control", 0]
        with subprocess.Popen(
            [*NANET, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                yield from _controlled(process)
            finally:
                process.kill()


class Control:
    def __init__(self, process, port):
        self.process, self.port = process, port

    def ask(self, request):
        with socket.create_connection(("127.0.0.1", self.port), 10 * PATIENCE) as connection:
            connection.sendall(f"{request}\n".encode())
            state, _, facts = connection.makefile().readline().partition(" ")
        return state, json.loads(facts)


def _controlled(process):
    first = process.stderr.readline()
    assert "slow control is heard on 127.0.0.1:" in first, first + process.stderr.read()
    control = Control(process, int(first.rpartition(":")[2]))
    state, facts = control.ask("start")
    assert state == "running", facts
    yield control
    if process.poll() is None:
        control.last = control.ask("stop")
    control.output, control.messages = process.communicate(timeout=PATIENCE)


def _close(card):
    try:
        card.close()
    except DeviceError as error:
        assert "has gone" in str(error)


def make(stack, **options):
    try:
        far, near = stack.enter_context(veth.wire(**options))
    except veth.Unavailable as error:
        pytest.skip(str(error))
    stack.enter_context(near.entered())
    for end in (far, near):
        until(lambda end=end: "state UP" in end.configure("link", "show", end.interface))
    return Wire(far, near, stack)


def until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.002)


def rest_of(card, stream="raw"):
    """Stops the stream, and gives the payloads that were left."""
    card.stop(stream)
    return [bytes(record.payload) for buffer in card.buffers(stream) for record in buffer.datagrams()]


def losses(card):
    return registers.dropped(card.counters())


def threads_named(prefix):
    """Of this process."""
    names = {
        path.read_text().strip(): int(path.parent.name) for path in Path("/proc/self/task").glob("*/comm")
    }
    return {name: task for name, task in names.items() if name.startswith(prefix)}
