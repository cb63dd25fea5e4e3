"""The options and the state of a network interface that stands in for a card."""

from typing import Any, NamedTuple, Self

from nanet.binding import conversions
from nanet.binding.headers import ffi
from nanet.binding.library import DeviceError, Status

PREFIX = "nic:"
BACKENDS = ("auto", "xdp", "socket")  # in the order of nanet_backend


class NicState(NamedTuple):
    """As `struct nanet_nic_state`."""

    interface: str
    mtu: int
    numa_node: int
    locked: bool
    backend: str
    workers: int
    in_driver: bool
    zero_copy: bool
    huge_pages: bool
    queue_bytes: int
    why: str
    advice: list[str]

    @classmethod
    def of(cls, filled: Any) -> Self:
        def text(characters: Any) -> str:
            return str(ffi.string(characters).decode(errors="replace"))

        return cls(
            text(filled.interface),
            filled.mtu,
            filled.numa_node,
            bool(filled.locked),
            BACKENDS[filled.backend],
            filled.workers,
            bool(filled.in_driver),
            bool(filled.zero_copy),
            bool(filled.huge_pages),
            filled.queue_bytes,
            text(filled.why),
            text(filled.advice).splitlines(),
        )


def backend_number(name: str) -> int:
    if name not in BACKENDS:
        raise DeviceError(Status.BAD_ARGUMENT, f"the back end is auto, xdp or socket, not {name!r}")
    return BACKENDS.index(name)


def queue_members(queues: range | None) -> dict[str, int]:
    if queues is None:
        return {}
    if not queues or queues.step != 1:
        raise DeviceError(Status.BAD_ARGUMENT, f"the queues must be consecutive, not {queues}")
    return {
        "first_queue": conversions.fit("a queue", queues[0], 16),
        "queues": conversions.fit("the queues", len(queues), 16),
    }
