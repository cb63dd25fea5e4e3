"""Frames in, raw datagrams out."""

import json
import random

import pytest

from nanet import registers
from nanet.errors import NanetError
from nanet_sim.card import Card
from nanet_sim.recording import configure
from support import FIRST_PORT, each_engine, read_jsonl, reference, run, udp_frame, write_capture


@pytest.mark.parametrize("engine", ["csim", pytest.param("verilator", marks=pytest.mark.slow)])
def test_real_captures_yield_the_datagrams_that_tshark_finds(tmp_path, engine):
    for name, expected in json.loads(reference("captures/expected.json").read_text()).items():
        stats = run(
            reference(f"captures/{name}"), tmp_path, "--engine", engine, "--mode", "raw", "--promiscuous"
        )
        by_port = sorted(expected["datagrams"], key=lambda datagram: datagram["port"])
        assert read_jsonl(tmp_path / "datagrams.jsonl") == by_port, name
        assert stats["frames_in"] + sum(stats["skipped"].values()) == expected["frames"], name


@each_engine
def test_every_size_passes_at_line_rate(tmp_path, engine):
    rng = random.Random(1)
    payloads = [rng.randbytes(size) for size in (*range(201), 1472, 8972, 9174, 0)]
    frames = [udp_frame(payload) for payload in payloads]
    pcap = write_capture(tmp_path / "in.pcap", frames, gap_ns=10**6)
    stats = run(pcap, tmp_path, "--engine", engine, "--mode", "raw", "--back-to-back")
    assert [line["payload"] for line in read_jsonl(tmp_path / "datagrams.jsonl")] == [
        p.hex() for p in payloads
    ]
    if engine == "verilator":
        last_start = sum(8 + max(len(frame), 60) + 4 + 12 for frame in frames[:-1]) // 4 * 4  # lane 0 or 4
        assert stats["cycles"] == -(-(last_start + 8 + 60 + 4) // 8)


@each_engine
def test_frames_keep_their_times_and_a_day_of_silence_is_skipped(engine):
    frame = udp_frame(bytes(18))
    with Card(engine, rings=False) as card:
        configure(card, "raw", {})
        ends = [card.send(frame, due_ns) for due_ns in (0, 0, 6400, 6400 * 10**10)]
        card.flush()
        assert ends == [9, 20, 1009, 10**13 + 9]
        assert len(card.take().datagrams) == 4


@each_engine
def test_the_card_starts_as_the_map_says(engine):
    with Card(engine) as card:
        # The library has set up the DMA, and the reset has started a burst. Only the library has `nic`.
        built = {
            name: 0
            if registers.link_of(name) or field.only_with
            else field.reset - (1 << field.width) * (field.reset not in field.values)
            for name, field in registers.fields().items()
            if not name.startswith(("nic.", "dma.", "transmit.", "build.source_hash", "ttc.status.time"))
        }
        ones = ("build.links", "build.features.merger", "build.features.ring_finder", "ttc.starts")
        shape = {"build.boards": 4, "build.channels_per_board": 512, "build.queue_words": 8192}
        assert {name: card.registers[name] for name in built} == built | dict.fromkeys(ones, 1) | shape
        with pytest.raises(NanetError, match="refused register address 240"):
            card.engine.read_word(0xF0)


@each_engine
def test_the_port_table_is_set_at_run_time(engine):
    with Card(engine, rings=False) as card:
        configure(card, "raw", {})
        card.registers["multistream.table_0.port"] = 4000
        card.send(udp_frame(b"old", port=FIRST_PORT))
        card.send(udp_frame(b"new", port=4000))
        card.flush()
        assert card.take().datagrams == [(4000, b"new", 0)]


@each_engine
def test_a_frame_that_the_mac_drops_is_counted_once(engine):
    with Card(engine, rings=False) as card:
        configure(card, "raw", {})
        card.send(udp_frame(b"damaged"), wrong_fcs=True)
        card.send(udp_frame(b"foreign", ip="192.0.2.77"), wrong_fcs=True)
        for size in (9175, 40_000):  # the second is larger than any buffer
            card.send(udp_frame(bytes(size)))
        card.send(b"")  # padded to 60 zeros
        card.send(udp_frame(b"good"))
        card.flush()
        assert [datagram.payload for datagram in card.take().datagrams] == [b"good"]
        counters = card.registers.counters()
    assert counters["link_0.mac.receiver.starts"] == 6
    assert registers.dropped(counters) == {"fcs": 2, "oversize": 2, "other_mac": 1}


@pytest.mark.slow  # it needs an engine of its own
def test_waveforms_show_the_link(tmp_path):
    pcap, vcd = write_capture(tmp_path / "in.pcap", [udp_frame(b"waveform")]), tmp_path / "a b.vcd"
    for _ in range(2):  # the second run knows the first's file
        run(pcap, tmp_path / "out", "--engine", "verilator", "--mode", "raw", "--vcd", vcd)
    text = vcd.read_text()
    assert "xgmii_in_0_data" in text
    assert f"{int.from_bytes(b'waveform', 'little'):064b}" in text
