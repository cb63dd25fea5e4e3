"""`nanet dump`."""

import gzip
import json
import random
from collections import Counter

import pytest
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.l2 import ARP, Dot1Q, Ether

from nanet.layers import M2EGP, MGP, MTP, Primitive
from support import (
    CARD_IP,
    CARD_MAC,
    FIRST_PORT,
    PEER_IP,
    PEER_MAC,
    mutations,
    nanet,
    read_jsonl,
    reference,
    run,
    udp_frame,
    write_capture,
)

ETHER, TO_CARD = Ether(src=PEER_MAC, dst=CARD_MAC), IP(src=PEER_IP, dst=CARD_IP)


@pytest.fixture
def dump(capsys):
    def dump(*arguments):
        capsys.readouterr()
        assert nanet("dump", *arguments) == 0
        out, dump.err = capsys.readouterr()
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out.splitlines()

    return dump


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    first = MGP(board=1, sequence=7, base=2**32 - 1, horizon=255, fragments=[(0, 9, [0, 5]), (3, 1, [])])
    primitives = MTP(frame=2, primitives=[Primitive(clock=1, fine=3, rings=2, electrons=1, cut=1)])
    frames = [
        udp_frame(bytes(first), FIRST_PORT + 1),
        udp_frame(bytes(MGP(board=1, sequence=9)), FIRST_PORT + 1),
        udp_frame(bytes(MGP(board=1))),
        udp_frame(bytes(primitives), FIRST_PORT + 1, sport=58912),
        udp_frame(bytes(M2EGP(timestamp=50, hits=[1030], flags="lost_packet")), 6001),
        udp_frame(b"hello", 7),
        bytes(ETHER / ARP(hwsrc=PEER_MAC, psrc=PEER_IP)),
    ]
    return write_capture(tmp_path_factory.mktemp("dump") / "mixed.pcap", frames, first_ns=10**18)


def test_each_kind_of_packet_has_its_lines(dump, mixed):
    assert [
        line.replace(f" {PEER_IP}:9 > {CARD_IP}", "") for line in dump(mixed, "-v", "--m2egp-port", 6001)
    ] == [
        "     1 0.000000000:58914 MGP board 1 seq 7 base 4294967295 horizon 255 fragments 2 hits 2",
        "        timestamp 4294967295 fine 9 channels 512 517",
        "        timestamp 2 fine 1 channels none",
        "     2 0.000001000:58914 MGP board 1 seq 9 base 0 horizon 0 fragments 0 hits 0 [expected seq 8]",
        "     3 0.000002000:58913 MGP 16 bytes [wrong_board: board 1, on the port of board 0]",
        "        0000  0001011c 00000000 00000000 00000000",
        "     4 0.000003000 192.0.2.9:58912 > 192.0.2.1:58914 MTP frame 2 sub-id 0 primitives 1",
        "        timestamp 513 fine 3 rings 2 electrons 1 cut",
        "     5 0.000004000:6001 M2EGP events 1 hits 1",
        "        timestamp 50 fine 0 flags lost_packet channels 1030",
        "     6 0.000005000:7 UDP 5 bytes",
        "        0000  68656c6c 6f",
        f"     7 0.000006000 {PEER_MAC} > {CARD_MAC} ARP 60 bytes",
    ]
    assert dump.err == "nanet: warning: malformed: wrong_board 1\n"


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        ("--only MTP,other", [4, 6, 7]),
        ("--board 0,2", [3, 5]),
        ("--channel 517,1030", [1, 5]),
        ("--timestamps 50-513", [4, 5]),
        ("--timestamps 4294967290-1", [1]),
        ("--timestamps 2 --channel 517", []),
        ("--packets 2-3", [2, 3]),
        ("--packets 6-", [6, 7]),
        ("--malformed", [3]),
        ("--skip-empty --limit 3", [1, 3, 4]),
        ("--port 58912 --malformed", [1, 2]),
    ],
)
def test_filters(dump, mixed, options, numbers):
    assert [int(line.split()[0]) for line in dump(mixed, "--m2egp-port", 6001, *options.split())] == numbers


@pytest.mark.parametrize(
    "option", ["--packets=5-2", "--packets=x", "--only=tcp", "--board=4", "--channel=", "--limit=0"]
)
def test_a_bad_filter_is_refused(mixed, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        nanet("dump", mixed, option)
    assert option.split("=")[0] in capsys.readouterr().err


def test_a_settings_file_gives_the_ports_and_flags_override_it(tmp_path, dump, mixed):
    def kinds(settings, *flags):
        (tmp_path / "d.toml").write_text(settings)
        records = dump(mixed, "--json", "--packets=1-6", "--settings", tmp_path / "d.toml", *flags)
        return [record.get("board", record["format"]) for record in records]

    moved = 'port = [7, 1, 58913, 2]\nprimitives = "192.0.2.50:6001"\n'
    assert kinds(moved) == ["other", "other", 2, "mtp", "mtp", 0]
    assert kinds(moved, "--port=58914", "--mtp-port=7") == [0, 0, "other", "mtp", "other", "mtp"]
    registers = "[registers]\nmultistream.table_5 = {port = 7, stream = 3, enabled = 1}\n"
    assert kinds(f"{registers}link_0.stack.source_port = 1") == [1, 1, 0, 1, "other", 3]
    (tmp_path / "own.hpp").touch()
    assert kinds('decoder = "own.hpp"') == ["other"] * 3 + ["mtp"] + ["other"] * 2


def test_the_summary_adds_up(dump, mixed):
    assert dump(mixed, "--summary", "--only", "mgp,mtp") == [
        "MGP board 0   packets 1, bytes 16, malformed 1",
        "MGP board 1   packets 2, bytes 44, fragments 2, hits 2, out_of_sequence 1",
        "MTP           packets 1, bytes 16, primitives 1",
        "malformed     wrong_board 1",
    ]


def test_the_reasons_are_those_that_the_card_counts(tmp_path, dump, damaged):
    rng = random.Random(3)
    datagram = UDP(sport=9, dport=FIRST_PORT) / bytes(MGP())
    odd = [
        ETHER / Dot1Q() / Dot1Q() / IP(src=PEER_IP, dst=CARD_IP, options=[IPOption_NOP()]) / datagram,
        ETHER / Dot1Q() / Dot1Q() / Dot1Q() / TO_CARD / datagram,
        ETHER / IP(src=PEER_IP, dst=CARD_IP, flags="MF") / datagram,
        ETHER / IP(src=PEER_IP, dst=CARD_IP, ihl=4) / datagram,
        ETHER / IP(src=PEER_IP, dst=CARD_IP, len=24) / datagram,
        ETHER / TO_CARD / TCP(),
    ]
    frames = [*map(bytes, odd), udp_frame(bytes(9300)), udp_frame(b"", chksum=0), udp_frame(b"", len=7)]
    frames += [udp_frame(payload) for payload in damaged["mgp"]]
    whole = udp_frame(bytes(MGP(fragments=[(0, 0, [1, 2])])))
    frames += [whole[:14] + rest for rest in mutations(whole[14:], seed=4, count=200)]
    rng.shuffle(frames)
    path = write_capture(tmp_path / "in.pcap", frames)

    counted = Counter(run(path, tmp_path / "out", "--mode", "events", "--promiscuous")["dropped"])
    said = Counter(dump(path, "--summary", "--json")[0]["malformed"])
    assert len(said) == 13
    assert said == {reason: counted[reason] for reason in said}
    assert set(counted) - set(said) <= {"not_udp", "repeated", "unordered_fragment", "misdated_fragment"}
    unchecked = dump(path, "--summary", "--json", "--ignore-checksums")[0]["malformed"]
    assert set(said) - set(unchecked) == {"ip_checksum", "udp_checksum"}


def test_a_runs_input_and_output_agree_with_its_events(tmp_path, dump):
    assert nanet("generate", tmp_path / "in.pcap", "--events", 20) == 0
    run(tmp_path / "in.pcap", tmp_path, "--primitives", "192.0.2.50:58914", "--also", "m2egp")
    events = [(e["timestamp"], e["fine"], e["hits"]) for e in read_jsonl(tmp_path / "events.jsonl")]
    fragments = [f for packet in dump(tmp_path / "in.pcap", "--json") for f in packet["fragments"]]
    assert sorted((f["timestamp"], f["fine"], hit) for f in fragments for hit in f["hits"]) == sorted(
        (timestamp, fine, hit) for timestamp, fine, hits in events for hit in hits
    )
    assert [
        (e["timestamp"], e["fine"], e["hits"]) for e in dump(tmp_path / "events.m2egp", "--json")
    ] == events
    primitives = [p for packet in dump(tmp_path / "tx.pcap", "--json") for p in packet["primitives"]]
    assert [(p["timestamp"], p["fine"]) for p in primitives] == [event[:2] for event in events]


def test_real_captures_give_the_datagrams_that_tshark_found(dump):
    path = reference("captures/expected.json")
    for name, expected in json.loads(path.read_text()).items():
        sound = [r for r in dump(path.with_name(name), "--json") if "port" in r and "malformed" not in r]
        assert [{"port": r["port"], "payload": r["payload"]} for r in sound] == expected["datagrams"], name


def test_damage_in_a_raw_file_ends_at_the_next_event(tmp_path, dump):
    event = bytes(M2EGP(timestamp=25, fine=1, hits=[*range(8), 512]))
    (tmp_path / "events.dat").write_bytes(event + event[:32] + event + bytes(16) + event[:5])
    assert dump(tmp_path / "events.dat") == [
        "     0 byte 0        M2EGP timestamp 25 fine 1 hits 9 (8+1+0+0)",
        "     1 byte 48       M2EGP 32 bytes [bad_length: 32 bytes, where 9 hit(s) take 48]",
        "     2 byte 80       M2EGP timestamp 25 fine 1 hits 9 (8+1+0+0)",
        "     3 byte 128      M2EGP 21 bytes [wrong_marker: marker 0x0000, not 0xffff]",
    ]


def test_any_damage_to_a_raw_file_leaves_every_byte_accounted_for(tmp_path, dump, sound):
    data = b"".join(mutations(b"".join(sound["m2egp"]), seed=5, count=40))
    (tmp_path / "e.m2egp").write_bytes(data)
    assert sum(record["bytes"] for record in dump(tmp_path / "e.m2egp", "--json")) == len(data)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_takes_either_kind_of_file(tmp_path, dump, mixed, monkeypatch, pack):
    for data, lines in ((mixed.read_bytes(), 7), (bytes(M2EGP()) * 3, 3)):
        (tmp_path / "piped").write_bytes(pack(data))
        with (tmp_path / "piped").open() as stdin:
            monkeypatch.setattr("sys.stdin", stdin)
            assert len(dump("-")) == lines


def test_a_capture_that_is_cut_off_is_printed_with_a_warning(tmp_path, dump, mixed):
    (tmp_path / "cut.pcap").write_bytes(mixed.read_bytes()[:-3])
    assert len(dump(tmp_path / "cut.pcap")) == 6
    assert "ends in mid-packet" in dump.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"some text, but no capture", "not a pcap"),
        (gzip.compress(bytes(M2EGP()) * 9)[:-9], "cannot be read"),
    ],
    ids=range(3),
)
def test_what_cannot_be_read_gets_one_line(tmp_path, capsys, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert nanet("dump", tmp_path / "file") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and str(tmp_path / "file") in line
