"""The Python binding, on the C-simulation engine."""

import gc
import mmap
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nanet import registers
from nanet.binding import headers, library
from nanet.binding.buffers import OwnBuffer
from nanet.binding.building import load_library
from nanet.device import Device, DeviceError, Reason, Status, Stream, clop_bytes
from nanet.errors import NanetError
from nanet.units import SCORE_STEPS
from support import ABOVE_THE_HOST, FIRST_PORT, ROOT

LONG_ENOUGH_NS = 1_000_000


def one_buffer(card, payloads, **options):
    card.register("raw", max_records=len(payloads), **options)
    assert card.send(payloads, FIRST_PORT) == len(payloads)
    assert card.flush(LONG_ENOUGH_NS)
    return card.wait("raw", LONG_ENOUGH_NS)


def is_mapped(address):
    spans = (line.split()[0].split(b"-") for line in Path("/proc/self/maps").read_bytes().splitlines())
    return any(int(start, 16) <= address < int(end, 16) for start, end in spans)


@pytest.mark.parametrize("kind", [Status, Stream, Reason, library.Fault])
def test_an_enum_has_every_name_of_the_header(kind):
    declared = headers.ffi.typeof(f"enum nanet_{kind.__name__.lower()}").relements
    if kind is Stream:
        declared = declared | headers.ffi.typeof("enum nanet_km3_stream").relements
    assert {f"NANET_{member.name}": member.value for member in kind} == declared


def test_the_binding_reads_the_headers_as_the_compiler_does():
    facts = {"NANET_FOREVER": f"{library.FOREVER}U", "NANET_ANY": headers.C.NANET_ANY}
    structs = [name for name in headers.ffi.list_types()[1] if headers.ffi.typeof(f"struct {name}").fields]
    for struct in structs:
        facts[f"sizeof(struct {struct})"] = headers.ffi.sizeof(f"struct {struct}")
        for name, member in headers.members(struct).items():
            if member.bitsize < 0:
                facts[f"offsetof(struct {struct}, {name})"] = member.offset
    for name in ("datagram", "ring_event"):
        dtype = getattr(library, name.upper())
        facts[f"sizeof(struct nanet_{name})"] = dtype.itemsize
        for member in set(dtype.names) - {"count_and_cut"}:
            facts[f"offsetof(struct nanet_{name}, {member})"] = dtype.fields[member][1]
    assert len(facts) > 90
    source = "".join(f'_Static_assert({fact} == {value}, "{fact}");\n' for fact, value in facts.items())
    includes = [f"-I{ROOT}/host/{name}/include" for name in ("libnanet", "offload", "tristan")]
    includes += [f"-I{ROOT}/hls/common", "-include", "nanet_gpu.h", "-include", "nanet_tristan.h"]
    command = ["cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", *includes, "-x", "c", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_the_records_have_the_fields_that_programs_use():
    ring = [("x", "<i2"), ("y", "<i2"), ("r", "<u2"), ("hits", "u1"), ("quality", "u1")]
    head = [("event", "<u4"), ("timestamp", "<u4"), ("fine", "u1"), ("count_and_cut", "u1")]
    rest = [("flags", "u1"), ("lines", "u1"), ("stamp", "<u4"), ("rings", ring, 7), ("scores", "<i2", 4)]
    assert np.dtype(head + rest) == library.RING_EVENT
    assert headers.C.NANET_SCORE_STEPS == SCORE_STEPS
    assert (library.DATAGRAM.names, library.RING_COUNT) == (
        ("bytes", "port", "link", "stamp", "sender"),
        0x7F,
    )


def test_the_host_loads_nothing_of_the_simulator_the_tools_or_the_synthesis():
    """tests/install shows the same of the processes that build the libraries."""
    program = """
import sys
import nanet.device, nanet.gpu, nanet.offload
with nanet.device.Device() as card, nanet.offload.Offload() as offload:
    offload.follow(card)
print(*{name.partition(".")[0] for name in sys.modules})
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_LIBRARY")}
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()
    assert "nanet" in loaded and not set(loaded) & set(ABOVE_THE_HOST)


def test_the_library_may_lie_in_any_folder(tmp_path):
    path = tmp_path / os.fsdecode(b"in Latin-1 \xe9") / "libnanet.so"
    path.parent.mkdir()
    path.write_bytes(load_library().read_bytes())
    with Device(library_path=path) as card:
        assert card["build.id"].to_bytes(4) == b"NaNe"


def test_every_register_has_the_name_and_reset_value_of_the_map():
    with Device() as card:
        for name, field in registers.fields().items():
            if field.writable and not name.startswith("dma.") and not registers.link_of(name):
                expected = field.reset if registers.is_fitted(field, card) else 0
                assert card[name] in field.values and card[name] % 2**field.width == expected, name
        assert card["build.id"].to_bytes(4) == b"NaNe"
        assert {
            name
            for name, field in registers.fields().items()
            if not (
                field.writable
                or name.startswith(("build.", *registers.OF_THE_TIME_SORTER))
                or ".status." in name
                or registers.link_of(name)
                or not registers.is_fitted(field, card)
            )
        } == set(card.counters())


def test_datagrams_are_views_of_the_callers_memory(card):
    memory = mmap.mmap(-1, clop_bytes("raw", buffers=2, buffer_bytes=4096, max_records=3))
    payloads = [b"first", b"", np.arange(300, dtype="<u2")]
    with one_buffer(card, payloads, buffers=2, buffer_bytes=4096, memory=memory) as buffer:
        assert (buffer.stream, buffer.reason, buffer.first, buffer.faults) == (Stream.RAW, Reason.FULL, 0, 0)
        assert buffer.index.tolist() == [0, 64, 96]
        assert list(buffer.stamps) == sorted(buffer.stamps)
        datagrams = list(buffer.datagrams())
        assert [(d.port, d.link, d.payload.tobytes()) for d in datagrams] == [
            (FIRST_PORT, 0, bytes(payload)) for payload in payloads
        ]
        memory[32:33] = b"F"
        assert datagrams[0].payload.tobytes() == b"First"
        assert not buffer.data.flags.writeable
        assert card.totals("raw")[-3:] == (2, 1, 1)
        with pytest.raises(DeviceError, match="of the raw stream, not of rings"):
            _ = buffer.rings
    assert card.totals("raw")[-3:] == (2, 2, 0)
    with pytest.raises(DeviceError, match="given back"):
        _ = buffer.data
    with pytest.raises(DeviceError, match="given back already"):
        buffer.give_back()


def test_the_callers_memory_cannot_be_closed_while_the_card_has_it(card):
    memory = mmap.mmap(-1, clop_bytes("events"))
    card.register("events", memory=memory)
    with pytest.raises(BufferError):
        memory.close()
    card.release("events")
    memory.close()


@pytest.mark.parametrize("end", ["release", "reset", "close"])
def test_a_view_outlives_its_stream_and_then_frees_it(card, end):
    with one_buffer(card, [b"kept"]) as buffer:
        payload = next(buffer.datagrams()).payload
        getattr(card, end)(*["raw"] * (end == "release"))
    del buffer
    gc.collect()
    assert payload.tobytes() == b"kept"
    address = payload.ctypes.data
    assert is_mapped(address)
    del payload
    assert not is_mapped(address)


@pytest.mark.parametrize(("offset", "junk"), [(0, b"\xff\xff"), (4096, b"\xff\xff\xff\xff")])
def test_a_size_or_an_index_that_points_outside_the_buffer_is_refused(card, offset, junk):
    memory = mmap.mmap(-1, 8192)
    buffer = one_buffer(card, [b"x"], buffers=1, buffer_bytes=4096, memory=memory)
    memory[offset : offset + len(junk)] = junk
    with pytest.raises(DeviceError, match="runs past its buffer's end"):
        list(buffer.datagrams())


@pytest.mark.parametrize("size", [48, 96])
def test_ring_records_of_another_size_are_refused(size):
    buffer = OwnBuffer.of(Stream.RINGS, bytes(5 * size), range(0, 5 * size, size))
    with pytest.raises(DeviceError, match=rf"{5 * size} bytes are not 5 ring record\(s\) of 80"):
        _ = buffer.rings


def test_more_can_be_sent_than_the_ring_holds(card):
    assert card.send([b"x"] * 1030, 9, timeout_ns=0) == 1024
    assert not card.flush(0)
    assert card.send([b"y"] * 6, 9) == 6
    assert card.flush()
    assert card.counters()["transmit.sent.datagrams"] == card.totals("sent").records == 1030


def test_a_wait_ends_with_its_time_or_its_stream(card):
    card.register("rings")
    assert card.wait(timeout_ns=2.5e6) is None
    card.stop("rings")
    assert list(card.buffers("rings")) == []


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda card: card.register("ring"), "not 'ring'"),
        (lambda card: card.register("raw", buffers=0), "buffers cannot be 0"),
        (lambda card: card.register("raw", buffers=2**32 + 1), "buffers cannot be"),
        (lambda card: card.register("raw", memory=bytes(4096)), "writable"),
        (lambda card: card.register("raw", memory=bytearray()), "needs"),
        (lambda card: card.wait(timeout_ns=-1), "time-out cannot be -1"),
        (lambda card: card.send([b""], 65536), "port cannot be 65536"),
        (lambda card: card.mask([2**32]), "channel cannot be"),
        (lambda card: card.load_geometry({3: (2000, 0)}), "outside the card's range"),
        (lambda card: card.load_geometry(), "NANET_GEOMETRY"),
        (lambda card: card.__setitem__("tcl.prescale", 2**64 + 1), "cannot be"),
        (lambda card: card.__setitem__("tcl.prescale", 1.5), "whole number"),
        (lambda card: card["tcl.prescale\0"], "null character"),
        (lambda card: (card.close(), card.close(), card.counters()), "not an open device"),
        (lambda card: Device(library_path="/absent/libnanet.so"), "cannot be loaded"),
        (lambda card: Device(f"sim:{load_library()}"), "is not an engine"),
    ],
)
def test_misuse_names_its_cause(card, call, words):
    with pytest.raises(NanetError, match=words):
        call(card)
