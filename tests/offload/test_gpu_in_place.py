"""CLOPs in the GPU's memory. On the stand-in, the CPU faults on them, and writes show only after a flush."""

import ctypes
import mmap
import os
from pathlib import Path

import pytest

from nanet.binding.buffers import Buffer, DevicePages, new_struct
from nanet.binding.headers import ffi
from nanet.binding.library import DeviceError
from nanet.gpu import Gpu
from nanet.offload import Offload
from nanet.settings import addresses
from nanet_sim.card import Card
from nanet_sim.ring_model import Settings, to_units
from nanet_sim.traffic import packer
from nanet_tools.bench.recorded_burst import play, ring_records
from offload import bursts
from offload.bursts import datagrams_of, event_buffer, listed, offload_for, random_trial, raw_buffers
from support import toy_burst

BUFFER_BYTES = 1 << 16

pytestmark = pytest.mark.usefixtures("gpu_library")


def stand_in():
    library = ctypes.CDLL(os.environ["NANET_GPU_LIBRARY"])
    if not hasattr(library, "nanet_stand_in_bytes_copied"):
        pytest.skip("this asks the stand-in for CUDA")
    return library


def register(gpu, card, stream, **options):
    try:
        gpu.register(card, stream, buffer_bytes=BUFFER_BYTES, **options)
    except (DeviceError, OSError) as error:
        if gpu.name.startswith("a stand-in"):
            raise
        pytest.skip(f"only a real card can write this GPU's memory: {error}")


class Peer:
    """In the card's place, so that it can write buffers that a card would not. It has three, used in turn."""

    def __init__(self, gpu, stream):
        self._written = 0
        register(gpu, self, stream)

    def register_dma_buf(self, _stream, fd, offset, address, **_options):
        self._memory, self._address = mmap.mmap(fd, 6 * BUFFER_BYTES, offset=offset), address

    def write(self, buffer):
        start = self._written % 3 * 2 * BUFFER_BYTES
        self._written += 1
        filled = new_struct(buffer.as_struct()[0])
        for place, part in ((start, buffer.data), (start + BUFFER_BYTES, buffer.index)):
            self._memory[place : place + BUFFER_BYTES] = part.tobytes().ljust(BUFFER_BYTES, b"\xee")
        filled.data = ffi.cast("void*", self._address + start)
        filled.index = ffi.cast("uint32_t*", self._address + start + BUFFER_BYTES)
        return Buffer(filled, DevicePages(), lambda _: None)


def rings_through_the_card(stream, events):
    """Found in place, and by the CPU in a second card's host memory; and how much the first card wrote."""
    frames = list(packer.frames(toy_burst(events, 2), addresses.default()))
    cpu = bursts.ring_finder_for(Settings(), to_units(bursts.TUBES))

    def delivered(card):
        card.registers["multistream.to_boards"] = stream == "events"
        play(card, frames)
        return list(iter(lambda: card.device.wait(stream, 0), None))

    with Gpu(cpu, BUFFER_BYTES) as gpu, Card("csim", rings=False) as card:
        register(gpu, card.device, stream, gather_ns=50_000)
        buffers = delivered(card)
        assert len(buffers) > 2
        with pytest.raises(DeviceError, match="in another device's memory"):
            buffers[0].data  # noqa: B018
        found = ring_records(result.rings for result in gpu.process([*buffers, None]))
    with Card("csim", rings=False) as card:
        card.device.register(stream, buffer_bytes=BUFFER_BYTES, gather_ns=50_000)
        merged = delivered(card) if stream == "events" else [*map(cpu.merge, delivered(card)), cpu.flush()]
        return found, ring_records(map(cpu.find_rings, merged)), sum(buffer.bytes for buffer in buffers)


@pytest.mark.parametrize("stream", ["events", "raw"])
def test_the_card_writes_the_gpus_memory_and_the_rings_are_the_cpus(stream):
    found, expected, _ = rings_through_the_card(stream, 400)
    assert len(found) == 400
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("stream", ["events", "raw"])
def test_a_sound_burst_is_not_copied(stream):
    copied = stand_in().nanet_stand_in_bytes_copied
    before = copied()
    written = rings_through_the_card(stream, 400)[2]
    assert written > 10_000
    assert copied() - before == 0


@pytest.mark.parametrize("fault", bursts.FAULTS)
def test_a_faulty_burst_is_merged_as_from_host_memory(fault):
    for seed in range(3):
        trial = random_trial(seed, [fault])
        buffers, merged = raw_buffers(datagrams_of(trial.packets), (1, 3, 7)[seed]), []
        for in_place in (False, True):
            with Gpu(offload_for(trial), BUFFER_BYTES, events=True, rings=False) as gpu:
                given = map(Peer(gpu, "raw").write, buffers) if in_place else buffers
                results = [*gpu.process(given), *gpu.process([None])]
                merged.append((listed(result.events for result in results), gpu.counters()))
        assert merged[0] == merged[1], seed
        assert merged[0][0]


@pytest.mark.parametrize("offset", [8, 16, 1 << 30, 2**32 - 16])
def test_damaged_events_are_refused_and_the_next_buffer_is_not(offset):
    events = [event.hits for event in toy_burst(5, 10)]
    damaged, cpu = event_buffer(events), bursts.ring_finder_for(Settings(), to_units(bursts.TUBES))
    damaged = damaged.of(damaged.stream, damaged.data.tobytes(), [*damaged.index[:4], offset])
    with Gpu(cpu, BUFFER_BYTES, events=True) as gpu:
        peer = Peer(gpu, "events")
        gpu.submit(peer.write(damaged))
        with pytest.raises(DeviceError, match="1 of the buffer's 5 events have no M2EGP header"):
            gpu.collect()
        (result,) = gpu.process([peer.write(event_buffer(events))])
        assert listed([result.events]) == listed([event_buffer(events)])
        assert (
            ring_records([result.rings]).tobytes() == ring_records([cpu.find_rings(result.events)]).tobytes()
        )
        assert gpu.counters() == cpu.counters()


@pytest.mark.parametrize(
    ("index", "cause"),
    [([0, 8], "does not lie in"), ([0, 2**32 - 32], "does not lie in"), ([0, 0], "does not follow")],
)
def test_damaged_datagrams_are_refused(index, cause):
    sound = raw_buffers(datagrams_of(random_trial(0).packets), 2)[0]
    with Gpu(Offload(), BUFFER_BYTES) as gpu:
        peer = Peer(gpu, "raw")
        with pytest.raises(DeviceError, match=cause):
            gpu.submit(peer.write(sound.of(sound.stream, sound.data.tobytes(), index)))
        astray = peer.write(sound)
        astray.as_device_struct().index = ffi.NULL
        with pytest.raises(DeviceError, match="does not lie in its CLOP"):
            gpu.submit(astray)
        assert gpu.collect() is None


def test_a_gpu_that_cannot_export_says_what_it_takes(monkeypatch):
    stand_in()
    monkeypatch.setenv("STAND_IN_WITHOUT_DMA_BUF", "1")
    with Gpu(Offload()) as gpu, pytest.raises(DeviceError, match="open kernel modules"):
        Peer(gpu, "events")


def test_registering_again_and_again_keeps_one_clop_and_no_descriptor():
    stand_in()
    with Gpu(Offload(), BUFFER_BYTES) as gpu, Card("csim", rings=False) as card:
        counts = []
        for _ in range(4):
            register(gpu, card.device, "events")
            with pytest.raises(DeviceError, match="registered already"):
                register(gpu, card.device, "events")
            card.device.release("events")
            counts.append(len(list(Path("/proc/self/fd").iterdir())))  # the stand-in has one for each CLOP
        assert len(set(counts)) == 1
        with pytest.raises(DeviceError, match="has 262144 bytes, and the GPU was opened for 65536"):
            gpu.register(card.device, "events")


def test_a_buffer_that_was_given_back_too_soon_gives_no_result():
    with Gpu(Offload(), BUFFER_BYTES) as gpu:
        peer = Peer(gpu, "events")
        with peer.write(event_buffer([[1]])) as buffer:
            gpu.submit(buffer)
        with pytest.raises(DeviceError, match="given back before it was collected"):
            gpu.collect()
        assert gpu.collect() is None
