"""Two network namespaces of our own, and a virtual wire between them. Linux removes them when we end."""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from nanet.errors import NanetError

CLONE_NEWNET = 0x40000000
OWN_NAMESPACE = "/proc/thread-self/ns/net"
_libc = ctypes.CDLL(None, use_errno=True)


class Unavailable(NanetError):
    pass


def _checked(result: int) -> None:
    if result:
        raise Unavailable(f"network namespaces need root: {os.strerror(ctypes.get_errno())}")


@contextmanager
def _descriptor() -> Iterator[int]:
    descriptor = os.open(OWN_NAMESPACE, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


class End(NamedTuple):
    """A namespace, and its interface."""

    namespace: int
    interface: str
    mac: str
    ip: str

    @contextmanager
    def entered(self) -> Iterator[None]:
        """For this thread, and so for the sockets, threads and programs that it makes."""
        with _descriptor() as home:
            _checked(_libc.setns(self.namespace, CLONE_NEWNET))
            try:
                yield
            finally:
                _checked(_libc.setns(home, CLONE_NEWNET))

    def configure(self, *arguments: object) -> str:
        """Runs `ip`."""
        program = shutil.which("ip", path=os.pathsep.join((*os.get_exec_path(), "/usr/sbin", "/sbin")))
        if not program:
            raise Unavailable("a virtual wire needs the program ip, from Debian's iproute2")
        with self.entered():
            done = subprocess.run(
                [program, *map(str, arguments)], capture_output=True, text=True, check=False
            )
        if done.returncode:
            raise Unavailable(f"ip {' '.join(map(str, arguments))}: {done.stderr.strip()}")
        return done.stdout


def _new_namespace(stack: ExitStack) -> int:
    if not os.path.exists(OWN_NAMESPACE):  # noqa: PTH110
        raise Unavailable("network namespaces need Linux")
    with _descriptor() as home:
        _checked(_libc.unshare(CLONE_NEWNET))
        try:
            return stack.enter_context(_descriptor())
        finally:
            _checked(_libc.setns(home, CLONE_NEWNET))


@contextmanager
def wire(mtu: int = 9000, queues: int = 1) -> Iterator[tuple[End, End]]:
    """The sender's end, and the receiver's, which has the addresses of a card after a reset."""
    with ExitStack() as stack:
        sender = End(_new_namespace(stack), "boards0", "02:00:00:00:00:09", "192.0.2.9")
        receiver = End(_new_namespace(stack), "daq0", "02:4e:41:00:00:01", "192.0.2.1")

        def described(end: End) -> tuple[object, ...]:
            return (
                "name",
                end.interface,
                "address",
                end.mac,
                "mtu",
                mtu,
                "numrxqueues",
                queues,
                "numtxqueues",
                queues,
            )

        there = f"/proc/{os.getpid()}/fd/{receiver.namespace}"
        sender.configure(
            "link", "add", *described(sender), "type", "veth", "peer", *described(receiver), "netns", there
        )
        for end in (sender, receiver):
            end.configure("address", "add", f"{end.ip}/24", "dev", end.interface)
            for interface in ("lo", end.interface):
                end.configure("link", "set", "dev", interface, "up")
        yield sender, receiver
