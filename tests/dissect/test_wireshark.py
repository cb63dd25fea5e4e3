"""The Wireshark dissector, through tshark, against the scapy layers and `nanet dump`."""

import json
import shutil
import subprocess
from functools import partial

import pytest

import support
from nanet import m2egp
from nanet.layers import M2EGP, MGP, MTP, SRS, Hit, M2EGPEvents
from nanet_tools.commands.wireshark import DISSECTOR
from support import FIRST_PORT, nanet, write_capture

PORTS = {"mgp": FIRST_PORT, "mtp": 6000, "m2egp": 6001}
PREFERENCES = ("-o", "nanet.mtp_ports:5990-6000", "-o", "nanet.m2egp_ports:7,6001")
TEXTS = ("_ws.col.Protocol", "_ws.col.Info", "_ws.expert.message")

# Wireshark tries the lower port first, so the source must be no other protocol's.
udp_frame = partial(support.udp_frame, sport=60000)


@pytest.fixture
def tshark(home, run_tshark):
    """Gives each frame's fields."""

    def tshark(path, fields, *options, installed=False):
        script = [] if installed else ["-X", f"lua_script:{shutil.copyfile(DISSECTOR, home / 'own.lua')}"]
        output = ["-T", "fields", "-E", "aggregator=|", *(f"-e{field}" for field in fields)]
        lines = run_tshark("-n", *script, "-r", shutil.copyfile(path, home / path.name), *options, *output)
        return [dict(zip(fields, line.split("\t"), strict=True)) for line in lines]

    return tshark


def numbers(text):
    """Versions of tshark spell a flag differently."""
    return [int({"True": "1", "False": "0"}.get(word, word), 0) for word in text.split("|") if word]


def mgp_fields(payload):
    packet = MGP(payload)
    fragments = packet.fragments
    header = ("board", "version", "source", "count", "sequence", "base", "horizon")
    return {f"mgp.{name}": [getattr(packet, name)] for name in header} | {
        "mgp.hit_count": [sum(len(f.channels) for f in fragments)],
        "mgp.fragment.count": [len(f.channels) for f in fragments],
        "mgp.fine": [f.fine for f in fragments],
        "mgp.offset": [f.offset for f in fragments],
        "mgp.timestamp": [(packet.base + f.offset) % 2**32 for f in fragments],
        "mgp.channel": [512 * packet.board + channel for f in fragments for channel in f.channels],
    }


def m2egp_fields(payload):
    events = M2EGPEvents(payload).events
    header = ("fine", "timestamp", "count", "marker", "flags")
    return {
        **{f"m2egp.{name}": [int(getattr(e, name)) for e in events] for name in header},
        **{f"m2egp.flags.{f.name.lower()}": [int(e.flags) & f > 0 for e in events] for f in m2egp.Flags},
        "m2egp.board_hits": [count for e in events for count in e.board_hits],
        "m2egp.channel": [channel for e in events for channel in e.hits],
    }


def mtp_fields(payload):
    packet = MTP(payload)
    own = ("fine", "clock", "rings", "electrons", "cut", "flagged")
    return {
        **{
            f"mtp.{name}": [getattr(packet, name)]
            for name in ("frame", "source", "length", "count", "sub_id")
        },
        **{f"mtp.{name}": [getattr(p, name) for p in packet.primitives] for name in own},
        "mtp.time_word": [packet.time_word] * bool(packet.primitives),
        "mtp.id": [int.from_bytes(bytes(p)[2:], "little") for p in packet.primitives],
        "mtp.timestamp": [packet.timestamp(p) for p in packet.primitives],
    }


def test_every_field_equals_the_layers(tmp_path, tshark, sound):
    frames = [udp_frame(payload, FIRST_PORT + n % 4) for n, payload in enumerate(sound["mgp"])]
    frames += [udp_frame(payload, PORTS[name]) for name in ("m2egp", "mtp") for payload in sound[name]]
    expected = [
        *map(mgp_fields, sound["mgp"]),
        *map(m2egp_fields, sound["m2egp"]),
        *map(mtp_fields, sound["mtp"]),
    ]
    fields = sorted({field for packet in expected for field in packet})
    rows = tshark(write_capture(tmp_path / "in.pcap", frames), [*fields, "_ws.expert.message"], *PREFERENCES)
    assert not any(row.pop("_ws.expert.message") for row in rows)
    assert [{field: numbers(text) for field, text in row.items()} for row in rows] == [
        {field: packet.get(field, []) for field in fields} for packet in expected
    ]


def test_expert_info_has_the_words_of_dump(tmp_path, tshark, damaged, capsys):
    frames = [udp_frame(payload, PORTS[name]) for name in PORTS for payload in damaged[name]]
    path = write_capture(tmp_path / "in.pcap", frames)
    assert nanet("dump", path, "--json", "--mtp-port", 6000, "--m2egp-port", 6001) == 0
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    filters = sorted({f"{r['format']}.{r['malformed']}" for r in records if "malformed" in r})
    assert len(filters) == 11

    rows = tshark(path, [*TEXTS, *filters], "-2", *PREFERENCES)
    for row, record in zip(rows, records, strict=True):
        message = ""
        if "malformed" in record:
            message = f"{record['malformed']}: {record['detail']}"
            assert [f for f in filters if row[f]] == [f"{record['format']}.{record['malformed']}"]
        elif "expected_sequence" in record:
            message = f"out_of_sequence: expected seq {record['expected_sequence']}"
        assert (row["_ws.col.Protocol"], row["_ws.expert.message"]) == (record["format"].upper(), message)
        assert message in row["_ws.col.Info"]


def test_srs_is_found_by_its_header_and_read_as_dump_reads_it(tmp_path, tshark, srs_datagrams, capsys):
    payloads = [payload for payload in srs_datagrams if payload[4:7] == b"VM3"]
    frames = [udp_frame(payload, (6006, 41000, FIRST_PORT)[n % 3]) for n, payload in enumerate(payloads)]
    path = write_capture(tmp_path / "in.pcap", frames)
    assert nanet("dump", path, "--json") == nanet("dump", path) == 0
    lines = capsys.readouterr().out.splitlines()
    header = ("sequence", "fec", "sent_at", "marked_chips", "hit_count", "marker_count")
    of_hits = ("timestamp", "channel", "offset", "adc", "tdc", "over_threshold")
    fields = [f"srs.{name}" for name in (*header, *of_hits, "bcid", "marker.time", "marker.chip")]
    rows = tshark(path, [*TEXTS, *fields], "-2")
    records = map(json.loads, lines[: len(frames)])
    for row, record, line, payload in zip(rows, records, lines[len(frames) :], payloads, strict=True):
        assert row["_ws.col.Protocol"] == "SRS"
        assert row["_ws.col.Info"].replace("out_of_sequence: ", "") == line.partition(" SRS ")[2]
        assert bool(row["_ws.expert.message"]) == ("malformed" in record or "expected_sequence" in record)
        if "malformed" not in record:
            hits = [part for part in record["records"] if "adc" in part]
            markers = [part for part in record["records"] if "marker" in part]
            assert [numbers(row[field]) for field in fields] == [
                *([record[name]] for name in header),
                *([hit[name] for hit in hits if hit[name] is not None] for name in of_hits),
                [hit.bcid for hit in SRS(payload).records if isinstance(hit, Hit)],
                *([marker[name] for marker in markers] for name in ("marker", "chip")),
            ]


def test_decode_as_srs_takes_another_protocol_s_port_and_names_a_wrong_signature(tmp_path, tshark):
    sound, wrong = SRS(records=[Hit(0, 0, 0, 0, 0)] * 9), SRS(signature=b"VM2")
    path = write_capture(tmp_path / "in.pcap", [udp_frame(bytes(packet), 7000) for packet in (sound, wrong)])
    rows = tshark(path, TEXTS, "-d", "udp.port==7000,srs")
    assert [(row["_ws.col.Protocol"], row["_ws.expert.message"]) for row in rows] == [
        ("SRS", ""),
        ("SRS", str(wrong.fault())),
    ]


def test_preferences_and_decode_as_move_the_ports(tmp_path, tshark):
    board_1 = bytes(MGP(board=1))
    primitives = udp_frame(bytes(MTP(frame=4)), 7001, sport=58912)
    frames = [udp_frame(board_1, 7001), udp_frame(board_1, 58914), udp_frame(bytes(MGP(board=3)), 7003)]
    frames += [primitives, udp_frame(bytes(MGP(fragments=[(0, 0, [1] * 99)])))]
    path = write_capture(tmp_path / "in.pcap", frames)
    subprocess.run(["editcap", "-s", "100", path, tmp_path / "cut.pcap"], check=True, capture_output=True)
    rows = tshark(tmp_path / "cut.pcap", TEXTS, "-o", "nanet.board1_port:7001", "-d", "udp.port==7003,mgp")
    assert [row["_ws.col.Protocol"] for row in rows] == ["MGP", "UDP", "MGP", "MTP", "MGP"]
    assert rows[0]["_ws.col.Info"] == "board 1 seq 0 base 0 horizon 0 fragments 0 hits 0"
    assert rows[4]["_ws.col.Info"] == "152 bytes [cut short by the capture]"
    assert not any(row["_ws.expert.message"] for row in rows)


def test_a_raw_file_opens_as_an_event_a_frame(tmp_path, tshark, sound):
    data = b"".join(sound["m2egp"])
    (tmp_path / "events.m2egp").write_bytes(data + bytes(M2EGP(hits=[1]))[:20])
    *rows, last = tshark(tmp_path / "events.m2egp", ["m2egp.channel", "_ws.expert.message"], "-2")
    assert [numbers(row["m2egp.channel"]) for row in rows] == [
        event.hits for event in M2EGPEvents(data).events
    ]
    assert last["_ws.expert.message"] == "bad_length: 20 bytes, where 1 hit(s) take 32"


def test_wireshark_finds_an_installed_copy_with_the_users_ports(tmp_path, tshark):
    assert nanet("wireshark", "--install", "--port", 7000, "--m2egp-port", "6001-6002") == 0
    frames = [udp_frame(bytes(MGP(board=2)), 7002), udp_frame(bytes(MGP())), udp_frame(bytes(M2EGP()), 6002)]
    rows = tshark(write_capture(tmp_path / "in.pcap", frames), TEXTS, installed=True)
    assert [(row["_ws.col.Protocol"], row["_ws.expert.message"]) for row in rows] == [
        ("MGP", ""),
        ("UDP", ""),
        ("M2EGP", ""),
    ]


def test_the_path_comes_with_a_warning_if_that_copy_lacks_the_users_ports(capsys):
    assert nanet("wireshark") == 0
    assert capsys.readouterr() == (f"{DISSECTOR}\n", "")
    assert nanet("wireshark", "--port", 7000) == 0
    out, err = capsys.readouterr()
    assert out == f"{DISSECTOR}\n" and "--install" in err
