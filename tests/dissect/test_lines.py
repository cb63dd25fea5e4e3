"""The menu's lines in a primitive's id, by scapy, `nanet dump` and Wireshark."""

import json
import shutil

import pytest

from nanet.mtp import MTP, Primitive
from support import nanet, udp_frame, write_capture

# Lines 0 to 5 alone, then the top bit of each count, then every bit.
IDS = (0x4400, 0x4800, 0x5000, 0x6000, 0x4008, 0x4080, 0x4051, 0x4026, 0x7FFF, 0x4000)
OWN_BITS = [(0, 0, [line]) for line in range(6)]
# Rings, electrons and lines, by the menu's length.
MEANINGS = {
    0: [*OWN_BITS, (1, 5, []), (6, 2, []), (7, 7, list(range(6))), (0, 0, [])],
    7: [*OWN_BITS, (1, 1, [6]), (6, 2, []), (7, 3, list(range(7))), (0, 0, [])],
    8: [*OWN_BITS, (1, 1, [6]), (2, 2, [7]), (3, 3, list(range(8))), (0, 0, [])],
}
PACKET = MTP(primitives=[Primitive(b"\0\0" + bits.to_bytes(2, "little")) for bits in IDS])
each_length = pytest.mark.parametrize("length", MEANINGS)


def inputs(folder, length):
    (folder / "menu.toml").write_text("".join(f"[menu.name_{line}]\n" for line in range(length)))
    return write_capture(
        folder / "in.pcap", [udp_frame(bytes(PACKET), 5000, sport=58912)]
    ), folder / "menu.toml"


@each_length
def test_the_layer_and_dump_read_them(tmp_path, capsys, length):
    primitives = MTP(bytes(PACKET)).primitives
    assert [(*p.meaning(length)[:2], p.lines(length)) for p in primitives] == MEANINGS[length]
    pcap, settings = inputs(tmp_path, length)
    assert nanet("dump", pcap, "--json", "--settings", settings) == 0
    dumped = json.loads(capsys.readouterr().out)["primitives"]
    assert [(p["rings"], p["electrons"], p.get("lines", [])) for p in dumped] == MEANINGS[length]
    assert nanet("dump", pcap, "-v", "--settings", settings) == 0
    assert capsys.readouterr().out.splitlines()[5].endswith(" lines name_4" if length else " lines 4")


@pytest.mark.parametrize("length", [0, 8])
def test_wireshark_reads_them(tmp_path, home, run_tshark, length):
    pcap, settings = inputs(tmp_path, length)
    assert nanet("wireshark", "--install", "--settings", settings) == 0
    fields = [f"-emtp.{name}" for name in ("rings", "electrons", "line", "line_name")]
    (row,) = run_tshark("-r", shutil.copy(pcap, home), "-T", "fields", *fields)
    rings, electrons, each = zip(*MEANINGS[length], strict=True)
    lines = [line for fired in each for line in fired]
    names = [f"name_{line}" for line in lines if length]
    assert row.split("\t") == [",".join(map(str, column)) for column in (rings, electrons, lines, names)]
