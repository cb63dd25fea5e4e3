"""A CLOP over a dma-buf on the simulated card, where a memfd stands in. tests/driver has real ones."""

import os
from pathlib import Path

import numpy as np
import pytest

from nanet.binding.buffers import OwnBuffer
from nanet.binding.library import DeviceError
from nanet.settings import addresses
from nanet_sim.card import Card
from nanet_sim.traffic import packer
from support import toy_burst

pytestmark = pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs Linux")

PAGE, PAGES = 4096, 40
ADDRESS = 0x7F00_0000_0000
OPTIONS = {"buffers": 2, "buffer_bytes": 8 * PAGE, "max_records": 512}  # 17 pages with the indexes
FILL = b"\xee"


@pytest.fixture
def memfd():
    with os.fdopen(os.memfd_create("clop"), "r+b", buffering=0) as file:
        file.write(FILL * PAGES * PAGE)
        yield file.fileno()


def test_events_arrive_in_their_part_of_it_and_nowhere_else(memfd):
    burst, events = toy_burst(2000, 10), []

    def read(address, size):
        return os.pread(memfd, size, address - ADDRESS + 3 * PAGE)

    with Card("csim", rings=False) as card:

        def take_buffers():
            for buffer in card.device.buffers("events", timeout_ns=0):
                index = np.frombuffer(read(buffer.index_address, 4 * buffer.records), "<u4")
                events.extend(OwnBuffer.of(buffer.stream, read(buffer.address, buffer.bytes), index).events())

        given = os.dup(memfd)
        card.device.register_dma_buf("events", given, 3 * PAGE, ADDRESS, **OPTIONS)
        os.close(given)
        for time_ns, frame in packer.frames(burst, addresses.default()):
            card.send(frame, time_ns)
            take_buffers()
        card.flush()
        take_buffers()
    assert [sorted(event.hits) for event in events] == [sorted(event.hits) for event in burst]
    assert os.pread(memfd, 3 * PAGE, 0) + os.pread(memfd, PAGES * PAGE, 20 * PAGE) == FILL * 23 * PAGE


def test_a_bad_one_is_refused_and_left_alone(memfd, tmp_path):
    (tmp_path / "results").write_bytes(FILL * PAGES * PAGE)
    with (
        Card("csim", rings=False) as card,
        (tmp_path / "results").open("r+b") as named,
        Path(f"/proc/self/fd/{memfd}").open("rb") as read_only,
        Path(os.devnull).open("r+b") as device,
    ):
        for fd, offset, cause in [
            (10**6, 0, "is not open"),
            (named.fileno(), 0, "is not a dma-buf"),
            (device.fileno(), 0, "is not a dma-buf"),
            (read_only.fileno(), 0, "not exported for reading and writing"),
            (memfd, 64, "not a multiple of 4 KiB"),
            (memfd, 24 * PAGE, "needs 69632 bytes from offset 98304, and the dma-buf has 163840"),
            (memfd, 2**64 - PAGE, "and the dma-buf has"),
        ]:
            with pytest.raises(DeviceError, match=cause):
                card.device.register_dma_buf("events", fd, offset, **OPTIONS)
        card.device.register_dma_buf("events", memfd, 0, **OPTIONS)
        with pytest.raises(DeviceError, match="overlaps"):
            card.device.register_dma_buf("raw", memfd, 16 * PAGE, **OPTIONS)
        card.device.register_dma_buf("raw", memfd, 17 * PAGE, **OPTIONS)
    assert (tmp_path / "results").read_bytes() == FILL * PAGES * PAGE
