"""Captures are built here byte by byte, from the formats' specifications."""

import gzip
import random
import struct
import zlib

import pytest

from nanet import capture
from nanet.capture import Capture, Frame
from nanet.errors import NanetError
from support import mutations, udp_frame

MAC = bytes.fromhex("024e41000001")
RNG = random.Random(1)
FRAMES = [Frame(1_700_000_000 * 10**9 + 7000 * n, RNG.randbytes(size)) for n, size in enumerate((60, 61, 99))]


def pcap(frames, order="<", nano=False, link_type=1, missing=0):
    data = struct.pack(order + "IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type)
    for time, frame in frames:
        seconds, rest = divmod(time, 10**9)
        fraction = rest if nano else rest // 1000
        data += struct.pack(order + "4I", seconds, fraction, len(frame), len(frame) + missing) + frame
    return data


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def pcapng(frames, order="<", nano=False, link_type=1):
    data = block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)
    resolution = struct.pack(order + "HHB3xI", 9, 1, 9, 0) if nano else b""
    data += block(1, struct.pack(order + "HxxI", link_type, 0) + resolution, order)
    for time, frame in frames:
        high, low = divmod(time if nano else time // 1000, 2**32)
        data += block(6, struct.pack(order + "5I", 0, high, low, len(frame), len(frame)) + frame, order)
    return data


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "in").write_bytes(data)
        with Capture(tmp_path / "in", MAC) as frames:
            return list(frames), frames.warnings()

    return read


@pytest.mark.parametrize("layout", [pcap, pcapng])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nano", [False, True])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_layout_gives_the_same_frames(read, layout, order, nano, pack):
    assert read(pack(layout(FRAMES, order, nano))) == (FRAMES, [])
    assert read(pack(layout([], order, nano))) == ([], [])


def test_what_is_written_is_read_back_to_the_nanosecond(read, tmp_path):
    frames = [Frame(time + 1, data) for time, data in FRAMES]
    assert capture.write(tmp_path / "out", frames) == 3
    assert (tmp_path / "out").read_bytes() == pcap(frames, nano=True)


def test_each_pcapng_section_has_its_own_interfaces(read):
    frames, warnings = read(pcapng(FRAMES[:1], link_type=101) + pcapng(FRAMES, ">", nano=True))
    assert frames == FRAMES
    assert "1 frame(s) that are neither Ethernet" in warnings[0]


def test_a_simple_packet_block_takes_the_time_before_it(read):
    data = pcapng(FRAMES[:1]) + block(3, struct.pack("<I", 61) + FRAMES[1].data) + block(5, bytes(12))
    assert read(data) == ([FRAMES[0], Frame(FRAMES[0].time_ns, FRAMES[1].data)], [])


def test_short_frames_are_padded(read):
    assert read(pcap([Frame(0, b"\x01" * 42)]))[0] == [Frame(0, b"\x01" * 42 + bytes(18))]


@pytest.mark.parametrize(("packet_type", "destination"), [(0, MAC), (1, b"\xff" * 6)])
def test_cooked_frames_get_an_ethernet_header(read, packet_type, destination):
    sender, body = b"sender", bytes(range(50))
    expected = [Frame(0, destination + sender + b"\x08\x00" + body)]
    v1 = struct.pack(">HHH8sH", packet_type, 1, 6, sender, 0x0800)
    v2 = struct.pack(">HHIHBB8s", 0x0800, 0, 3, 1, packet_type, 6, sender)
    assert read(pcap([Frame(0, v1 + body)], link_type=113))[0] == expected
    assert read(pcap([Frame(0, v2 + body)], link_type=276))[0] == expected


def test_frames_cut_by_the_snap_length_are_skipped(read):
    frames, warnings = read(pcap(FRAMES, missing=1))
    assert frames == []
    assert "skipped 3 frame(s) that the capture cut short" in warnings[0]


@pytest.mark.parametrize("layout", [pcap, pcapng])
def test_a_file_cut_anywhere_gives_its_whole_packets(read, layout):
    ends = [len(layout(FRAMES[:count])) for count in range(4)]
    for size in range(ends[0], ends[-1]):
        frames, warnings = read(layout(FRAMES)[:size])
        assert frames == FRAMES[: sum(end <= size for end in ends) - 1]
        assert len(warnings) == (size not in ends)


def test_a_cut_gzip_file_is_noticed(read):
    many = [Frame(0, random.Random(n).randbytes(1000)) for n in range(50)]
    frames, warnings = read(gzip.compress(pcap(many))[:-5000])
    assert len(frames) > 30
    assert frames == many[: len(frames)]
    assert "ends in mid-packet" in warnings[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"channel,x_mm,y_mm\n" * 3, "not a pcap"),
        (b"\x1f\x8b nonsense", "not a pcap"),
        (gzip.compress(gzip.compress(pcap(FRAMES))), "not a pcap"),
        (gzip.compress(pcap(FRAMES))[:-8] + bytes(8), "cannot be read"),
        (pcap([]) + b"\xff" * 100, "damaged after byte 24"),
        (pcapng(FRAMES)[:-4] + bytes(4) + pcapng(FRAMES), "damaged"),
        (pcapng([]) + block(6, struct.pack("<5I", 1, 0, 0, 4, 4) + bytes(4)), "damaged"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_refused(read, data, cause):
    with pytest.raises(NanetError, match=cause):
        read(data)


@pytest.mark.parametrize(
    "data", [pcap(FRAMES), pcapng(FRAMES, nano=True), gzip.compress(pcap(FRAMES), mtime=0)], ids=range(3)
)
def test_damage_gives_frames_or_a_refusal(read, data):
    outcomes = set()
    for damaged in mutations(data, seed=2, count=1000):
        try:
            frames, _ = read(damaged)
        except NanetError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert all(len(frame.data) >= 60 and frame.time_ns >= 0 for frame in frames)
    assert outcomes == {"read", "refused"}


def test_an_fcs_that_is_not_declared_is_taken_off(tmp_path):
    with_fcs = [Frame(time, data + struct.pack("<I", zlib.crc32(data))) for time, data in FRAMES]
    (tmp_path / "in.pcap").write_bytes(pcap([*with_fcs, FRAMES[-1]]))
    with Capture(tmp_path / "in.pcap", MAC) as frames:
        assert list(frames) == [*FRAMES, FRAMES[-1]]
        assert "3 frame(s) were captured with their FCS" in frames.warnings()[0]


def test_a_payload_that_happens_to_end_like_an_fcs_is_kept(tmp_path):
    start = udp_frame(bytes(30), chksum=0)[:-4]
    frame = Frame(0, start + struct.pack("<I", zlib.crc32(start)))
    (tmp_path / "in.pcap").write_bytes(pcap([frame]))
    with Capture(tmp_path / "in.pcap", MAC) as frames:
        assert (list(frames), frames.warnings()) == ([frame], [])
