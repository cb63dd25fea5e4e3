"""Delivery into memory and sending from it, through libnanet. A write to no mapped page fails any test."""

import contextlib
import itertools
import mmap
import random
import subprocess
import sys

import numpy as np
import pytest

from nanet import geometry, registers
from nanet.binding.building import load_library
from nanet.device import DeviceError, Fault, Reason, Stream, clop_bytes
from nanet.packets import mgp
from nanet.settings import addresses
from nanet_sim.card import Card
from nanet_sim.engines.consumer import Buffers, raw_record_bytes
from nanet_sim.recording import configure
from nanet_sim.traffic import packer
from nanet_tools.bench import memory_bench
from support import ROOT, each_engine, nanet, run, toy_burst, udp_frame

TUBES = geometry.built_in()
PAGE = 4096


def play(card, burst):
    for time_ns, frame in packer.frames(burst, addresses.default()):
        card.send(frame, time_ns)


def numbered(count, size=1000):
    rng = random.Random(count)
    return [n.to_bytes(4) + rng.randbytes(size - 4) for n in range(count)]


def flood(card, payloads):
    for payload in payloads:
        card.send(udp_frame(payload))


def payloads_in(buffers):
    return [datagram.payload.tobytes() for buffer in buffers for datagram in buffer.datagrams()]


def balance(card, stream):
    """Every record is accounted for. Returns the losses."""
    prefix = f"tcl.clop[{stream:d}]."
    counts = {n.removeprefix(prefix): c for n, c in card.registers.counters().items() if n.startswith(prefix)}
    lost = {name.removeprefix("dropped."): c for name, c in counts.items() if "dropped" in name and c}
    assert counts["records"] == counts["delivered"] + counts["idle"] + counts["prescaled"] + sum(
        lost.values()
    )
    return lost


def test_four_links_of_1_kb_datagrams_reach_memory_at_line_rate():
    flow = memory_bench.receive(1024)
    assert flow.lost == {}
    assert flow.payload_gb_s >= memory_bench.line_rate_gb_s(1024, 4) > 4.697
    assert flow.payload_gb_s == pytest.approx(memory_bench.line_rate_gb_s(1024, 4), rel=0.005)


def test_transmit_reads_3_gb_a_second():
    flow = memory_bench.send(1024, cycles=12_000)
    assert flow.lost == {}
    assert flow.payload_gb_s >= 3


@pytest.mark.parametrize("size", [1, 18, 33, 65, 200, 1472, 8972])
def test_one_link_reaches_memory_at_line_rate(size):
    """The queues could hide a short flood, so the rate at the memory port is what counts."""
    flow = memory_bench.receive(size, links=1, cycles=8000 if size < 1000 else 28 * size // 8)
    assert flow.lost == {}
    assert flow.payload_gb_s == pytest.approx(memory_bench.line_rate_gb_s(size, 1), rel=0.05)


@pytest.mark.parametrize(
    ("step", "repeats"),
    [pytest.param(37, 100, marks=pytest.mark.slow), pytest.param(1, 1000, marks=pytest.mark.soak)],
)
def test_one_link_loses_nothing_at_any_size(step, repeats):
    sender = packer.Sender(0, addresses.default())
    sizes = [*(size for size in range(101) for _ in range(1 + repeats)), *range(101, 8972, step), 8972]
    with Card("verilator", rings=False) as card:
        configure(card, "raw", {})
        for size in sizes:
            card.send(sender.frame(bytes(size)))
        card.flush()
        assert [len(datagram.payload) for datagram in card.take().datagrams] == sizes


def test_a_1_kb_datagram_is_complete_within_461_ns_and_so_is_the_first():
    assert max(memory_bench.latencies_ns(1024)) <= 461


@each_engine
def test_the_three_streams_run_together_and_agree(engine):
    burst = toy_burst(600, rate_mhz=5)
    with Card(engine) as card:
        configure(card, "rings", TUBES, Buffers(size=4096))
        card.device.register(Stream.RAW, prescale=4)
        play(card, burst)
        card.flush()
        taken = card.take()
        packets = [mgp.MGP(payload) for payload in payloads_in(card.device.buffers(Stream.RAW, 0))]
        assert [balance(card, stream) for stream in (Stream.RAW, Stream.EVENTS, Stream.RINGS)] == [{}] * 3
    assert taken.event_numbers == [result.event for result in taken.rings] == list(range(600))
    assert [result[:2] for result in taken.rings] == [event[:2] for event in taken.events]

    # The prescale keeps the same periods of every board, so their events can be merged again by hand.
    periods = {packet.base // 256 for packet in packets}
    assert len(packets) == 4 * len(periods) and set(np.diff(sorted(periods))) == {4}
    hits = [
        (p.base + offset, fine, 512 * p.board + channel)
        for p in packets
        for offset, fine, channels in p.fragments
        for channel in channels
    ]
    merged = [
        (e.timestamp, e.fine, hit) for e in taken.events if e.timestamp // 256 in periods for hit in e.hits
    ]
    assert sorted(hits) == sorted(merged)


@each_engine
def test_a_slow_consumer_keeps_its_buffers_and_holds_nothing_else_back(engine):
    burst = toy_burst(2400, rate_mhz=10)
    with Card(engine) as card:
        card.registers.load_geometry(TUBES)
        card.registers["link_0.stack.destination"] = 0xFFFFFFFF
        card.registers["primitives.port"] = 9
        card.consumer.start(Stream.RINGS)
        card.device.register(Stream.EVENTS, buffers=2, buffer_bytes=2048)
        frames = list(packer.frames(burst, addresses.default()))
        held, copies, later = [], [], []
        for number, (time_ns, frame) in enumerate(frames):
            card.send(frame, time_ns)
            if number == len(frames) * 3 // 4:
                assert [buffer.data.tobytes() for buffer in held] == copies
                for buffer in reversed(held):
                    buffer.give_back()
                card.device.check_guards(Stream.EVENTS)
            elif number < len(frames) * 3 // 4 and (buffer := card.device.wait(Stream.EVENTS, 0)):
                held.append(buffer)
                copies.append(buffer.data.tobytes())
        for buffer in card.device.buffers(Stream.EVENTS, 300_000):
            later.append((buffer.first, buffer.records, buffer.dropped))
            assert all(list(event.hits) == burst[event.number].hits for event in buffer.events())
        card.flush()
        card.device.stop(Stream.EVENTS)
        totals, lost = card.device.totals(Stream.EVENTS), balance(card, Stream.EVENTS)
        assert len(card.take().rings) == card.registers["primitives.sender.primitives"] == len(burst)
    assert len(held) == 2
    assert sum(dropped for *_, dropped in later) > 500
    assert totals.dropped == sum(lost.values()) == len(burst) - totals.records
    assert "no_buffer" in lost


def test_a_stalled_memory_bus_drops_whole_records_and_recovers():
    payloads = numbered(160)
    with Card("verilator", rings=False) as card:
        configure(card, "raw", {}, Buffers(size=16384))
        flood(card, payloads[:10])
        card.set_back_pressure(100)
        flood(card, payloads[10:130])
        card.run(200)  # the last of them is still on the wire
        card.set_back_pressure(50)
        card.run(8000)
        flood(card, payloads[130:])
        card.flush()
        delivered, lost = [d.payload for d in card.take().datagrams], balance(card, Stream.RAW)
        card.device.check_guards(Stream.RAW)
        assert card.device.totals(Stream.RAW).dropped == lost["stalled"]
        assert registers.dropped(card.registers.counters()) == lost
    assert lost == {"stalled": 160 - len(delivered)} and len(delivered) < 140
    assert delivered == payloads[: len(delivered) - 30] + payloads[130:]


@pytest.mark.parametrize(
    ("engine", "page_bytes"),
    [("csim", PAGE), ("verilator", PAGE), ("verilator", 1 << 16), ("verilator", 1 << 21)],
)
def test_only_records_and_their_offsets_are_written_in_the_callers_pages(engine, page_bytes):
    """With 4 KiB pages there are more than the TLB holds, and each is used twice."""
    options = {"buffers": 40, "buffer_bytes": 4 * PAGE + 96, "page_bytes": page_bytes}
    size = clop_bytes(Stream.RAW, library_path=load_library(), **options)
    region = np.frombuffer(mmap.mmap(-1, size + 3 * page_bytes), np.uint8)
    start = page_bytes + -region.ctypes.data % page_bytes
    region[:] = 0xA5
    expected, payloads, delivered = region.copy(), numbered(170, 8000), []

    def collect(timeout_ns):
        for buffer in card.device.buffers(Stream.RAW, timeout_ns):
            for view in (buffer.data, buffer.index.view(np.uint8)):
                offset = view.ctypes.data - region.ctypes.data
                expected[offset : offset + len(view)] = view
            assert buffer.index.tolist() == [n * raw_record_bytes(8000) for n in range(buffer.records)]
            delivered.extend(payloads_in([buffer]))

    with Card(engine, rings=False) as card:
        card.device.register(Stream.RAW, memory=region[start : start + size], **options)
        for payload in payloads:
            card.send(udp_frame(payload))
            collect(0)
        collect(250_000)
        refills = card.registers["dma.tlb.refills"]
        assert balance(card, Stream.RAW) == {}
    assert delivered == payloads
    assert (region == expected).all()
    assert (refills > 2 * 128 // 8) == (page_bytes == PAGE)


@each_engine
def test_an_unregistered_address_is_reported_and_never_written(engine):
    with Card(engine, rings=False) as card:
        card.device.register(Stream.RAW, buffers=2, buffer_bytes=PAGE, max_records=1, page_bytes=PAGE)
        card.registers["multistream.to_boards"] = 0
        card.registers["tcl.clop[0].run"] = 0  # behind the library's back, as a faulty driver would
        card.registers["tcl.clop[0].base"] = 0x7000_0000
        card.registers["tcl.clop[0].run"] = 1
        card.run(1000)
        before = card.engine.status().bytes_written
        card.send(udp_frame(bytes(100)))
        card.run(1000)
        index_and_completion = 4 + 64
        assert card.engine.status().bytes_written - before == index_and_completion
        assert registers.dropped(card.registers.counters()) == {"refused_writes": 1}
        with pytest.raises(DeviceError, match="completion of the raw stream after its last"):
            card.device.close()


@each_engine
def test_a_page_that_is_taken_away_shows_in_the_completion(engine):
    with Card(engine, rings=False) as card:
        card.device.register(Stream.RAW, max_records=1)
        card.registers["dma.pages"] = 0
        card.registers["dma.invalidate"] += 1
        card.send(udp_frame(bytes(100)))
        buffer = card.device.wait(Stream.RAW, 10_000)
        assert (buffer.faults, buffer.fault_address) == (Fault.UNMAPPED, card.registers["tcl.clop[0].base"])


@each_engine
@pytest.mark.parametrize("how", ["release", "reset", "crash"])
def test_the_stream_is_taken_away_and_started_again_under_traffic(engine, how):
    """The generator fills the line in loop-back. Memory is unmapped as soon as the library thinks it safe."""

    def start_traffic():
        card.registers["link_0.mac.loopback"] = 1
        card.registers["link_0.stack.destination"] = 0xFFFFFFFF
        if not card.registers["link_0.generator.run"]:
            card.generate(count=0, size=700, port=addresses.default().ports[0])

    with Card(engine, rings=False) as card:
        if card.on_rtl:
            card.set_back_pressure(40)
        device, crashed = card.device, []
        for delay in (0, 37, 411):
            device.register(Stream.RAW, buffers=4, buffer_bytes=2048, page_bytes=PAGE)
            start_traffic()
            buffers = itertools.islice(device.buffers(Stream.RAW, 100_000), 10)
            numbers = [int.from_bytes(payload[:4], "little") for payload in payloads_in(buffers)]
            assert len(numbers) == 20 and set(np.diff(numbers[4:])) == {1}
            card.run(delay)
            if how == "release":
                device.release(Stream.RAW)
            elif how == "reset":
                device.reset()
            else:
                crashed.append(device)
                device = card.device = card.open_device()
            card.run(300)
            written = card.engine.status().bytes_written
            card.run(2000)
            assert card.engine.status().bytes_written == written
        card.registers["link_0.generator.run"] = 0
        card.flush()
        balance(card, Stream.RAW)
        for old in crashed:  # only now may their memory go
            with contextlib.suppress(DeviceError):
                old.close()


@each_engine
def test_buffers_close_at_a_flush_and_carry_their_stamps(engine):
    with Card(engine, rings=False) as card:
        card.registers["ttc.drain"] = 100
        card.device.register(Stream.EVENTS, gather_ns=10**9)
        play(card, toy_burst(20, rate_mhz=2))
        card.end_burst()
        buffer = card.device.wait(Stream.EVENTS, 0)
        assert (buffer.records, buffer.reason) == (20, Reason.BURST)
        assert list(buffer.stamps) == sorted(set(buffer.stamps))


@each_engine
def test_a_run_gives_the_same_files_with_one_small_buffer(tmp_path, engine):
    pcap = tmp_path / "in.pcap"
    assert nanet("generate", pcap, "--events", 500, "--rate-mhz", 10) == 0
    run(pcap, tmp_path / "usual", "--engine", engine)
    stats = run(pcap, tmp_path / "small", "--engine", engine, "--buffers", 1, "--buffer-bytes", 1000)
    for name in ("events.jsonl", "rings.csv"):
        assert (tmp_path / "small" / name).read_bytes() == (tmp_path / "usual" / name).read_bytes()
    assert (stats["dropped"], stats["counters"]["tcl.clop[2].closed"]) == ({}, 42)  # of 12 records


def test_records_longer_than_a_buffer_are_counted_and_the_others_keep_their_numbers(tmp_path, capsys):
    pcap = tmp_path / "in.pcap"
    assert nanet("generate", pcap, "--events", 200) == 0
    run(pcap, tmp_path / "usual", "--mode", "events")
    stats = run(pcap, tmp_path / "small", "--mode", "events", "--buffer-bytes", 64)
    lines = (tmp_path / "usual/events.jsonl").read_text().splitlines()
    short = [line for line in lines if line.count(",") - 2 <= 24]
    assert (tmp_path / "small/events.jsonl").read_text().splitlines() == short
    assert stats["dropped"] == {"longer_than_buffer": 200 - len(short)}
    assert "raise --buffer-bytes" in capsys.readouterr().err


@each_engine
def test_the_card_shows_the_hash_of_this_checkout(engine):
    printed = subprocess.check_output([sys.executable, ROOT / "integration" / "source_hash.py"])
    with Card(engine, rings=False) as card:
        assert card.registers["build.source_hash"] == int(printed, 16)
