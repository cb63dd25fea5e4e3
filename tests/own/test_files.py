"""The user's headers and .rdl files, before anything is built."""

import re
import shutil
import subprocess
import sys

import pytest

from nanet import settings
from nanet.errors import NanetError
from nanet.own import generated
from nanet.own.kernels import OwnKernels
from nanet.shape import NA62, Shape
from support import ROOT, mutations, nanet

EXAMPLE = ROOT / "examples/own_filter"
MOODY = ROOT / "tests/own/moody.hpp"


@pytest.fixture
def header(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "my filter é") / "filter.hpp"


def registers_of(header, text):
    header.with_suffix(".rdl").write_bytes(text if isinstance(text, bytes) else text.encode())
    return OwnKernels(filter=header).fields(4)


def test_a_decoder_has_one_set_of_settings_and_counters_for_each_board():
    fields = OwnKernels(MOODY).fields(16)
    counters = [f"decoder[{board}].fragments" for board in range(16)]
    assert list(fields) == ["decoder.delay", "decoder.deaf", *counters]
    assert len({field.address for field in fields.values()}) == len(fields)
    assert max(field.address for field in fields.values()) < 0xC000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("setting #(.BITS(8)) cut", r"[34]: .*missing ;"),
        ("tally level;", "3: .*reserved word"),
        ("knob cut;", "3: .*a register is a setting, a tally or a gauge"),
        ("setting #(.BITS(2), .RESET(9)) cut;", "3: .*raise BITS, or lower RESET"),
        ("setting #(.BITS(65)) cut;", "3: .*1 to 64 bits"),
        ("setting #(.BITS(0)) cut;", "3: .*1 to 64 bits"),
        ("setting #(.WIDTH(2)) cut;", "3: .*takes BITS and RESET"),
        ("tally first;", "3: .*a name of its own"),
        ("tally Kept;", "3: write Kept in lower case"),
        ("tally class;", "3: class is a word of C"),
        ("tally cut_1;", r"3: filter.cut_1 would have to be cut\[0\].*from 0"),
        ("tally grid[2][2];", "3: grid has several dimensions"),
        ("gauge depth;", r"3: .*put it in `regfile { ... } status;`"),
        ("regfile { tally seen; } status;", "3: the group status is for gauges"),
        ("reg { field {} a; } raw;", "3: raw must be a setting, a tally or a gauge"),
        ("tally many[100000000];", "1: these registers take 100000001 words.*has 256"),
    ],
)
def test_a_mistake_in_an_rdl_is_told_with_its_line_and_cure(header, line, cause):
    with pytest.raises(NanetError) as raised:
        registers_of(header, f"regfile filter {{\n    tally first;\n    {line}\n}};\n")
    assert re.match(f"{re.escape(str(header.with_suffix('.rdl')))}:{cause}", str(raised.value))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("text", ["", "regfile my_filter { tally kept; };"])
def test_an_rdl_needs_the_regfile_of_a_socket(header, text):
    with pytest.raises(NanetError, match="put the registers in `regfile filter"):
        registers_of(header, text)


def test_names_that_the_card_has_no_room_for_are_refused(header):
    registers_of(header, f"regfile filter {{ tally {'long' * 20}[256]; }};")
    with pytest.raises(NanetError, match="use fewer registers, or shorter names"):
        generated.headers(OwnKernels(filter=header), NA62)


def test_a_damaged_rdl_is_read_or_refused(header):
    outcomes = set()
    for damaged in mutations(MOODY.with_suffix(".rdl").read_bytes(), seed=1, count=120):
        try:
            registers_of(header, damaged)
            generated.headers(OwnKernels(filter=header), Shape(2))
            outcomes.add("read")
        except NanetError as error:
            assert str(error).startswith(str(header.with_suffix(".rdl")))
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_files_as_windows_saves_them_are_the_same_kernel(header):
    example = OwnKernels(filter=EXAMPLE / "filter.hpp")
    for path in (header, header.with_suffix(".rdl")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    own = OwnKernels(filter=header)
    assert (own.fields(4), own.digest()) == (example.fields(4), example.digest())


def test_the_digest_covers_every_file_but_not_the_place(header, tmp_path):
    files = {
        "filter.hpp": '#include "net/top.cpp"\n',
        "net/top.cpp": '  #  include "../weights.h"\n#include "top.cpp"\n#include <vector>\n',
        "weights.h": "int weight = 1;\n",
        "filter.rdl": '`include "common/registers.rdl"\n`include "cuts.rdl"\nregfile filter { cuts a; };\n',
        "cuts.rdl": "regfile cuts { setting low; };\n",
    }
    (header.parent / "net").mkdir()
    for name, text in files.items():
        (header.parent / name).write_text(text)
    own = OwnKernels(filter=header)
    assert list(own.fields(4)) == ["filter.a.low"]
    moved = shutil.copytree(header.parent, tmp_path / "elsewhere") / header.name
    header.with_name("notes.hpp").write_text("// included by nothing")
    assert OwnKernels(filter=moved).digest() == own.digest()

    digests = {own.digest(), OwnKernels(decoder=header).digest(), OwnKernels().digest()}
    for name, text in files.items():
        (header.parent / name).write_text(f"{text}// edited\n")
        digests.add(own.digest())
    assert len(digests) == 3 + len(files)


def test_a_settings_file_names_kernels_beside_it_and_sets_their_registers(header):
    path = header.with_name("card.toml")
    path.write_text('filter = "filter.hpp"\n[registers]\nfilter.min_hits = 12\n')
    setup = settings.load(path)
    assert (setup.own, setup.other_registers()) == (OwnKernels(filter=header), {"filter.min_hits": 12})
    path.write_text('filter = "filter.hpp"\n[registers]\nfilter.min_hits = 256\n')
    with pytest.raises(NanetError, match=r"card.toml.*3.*filter.min_hits takes 0 to 255"):
        settings.load(path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--filter", MOODY, "--process", "host"), "a filter runs only on the card"),
        (("--classifier", MOODY, "--process", "host"), "a classifier runs only on the card"),
        (("--classifier", MOODY, "--process", "split"), "so --process split cannot use"),
        (("--filter", MOODY, "--set", "filter.minhits=3"), "the nearest is filter.min_hits"),
        (("--filter", MOODY, "--set", "filter.events=3"), "filter.events is read-only"),
        (("--filter", MOODY, "--set", "classifier.mood=1"), "that needs a classifier of your own"),
        (("--classifier", "absent.hpp"), "absent.hpp: no such file"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_any_build(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.setenv("NANET_BUILD_DIR", str(tmp_path / "build"))
    assert nanet("generate", tmp_path / "in.pcap", "--events", 1) == 0
    try:
        status = nanet("run", tmp_path / "in.pcap", "--out", tmp_path / "out", *options)
    except SystemExit as end:
        status = end.code
    assert status != 0 and cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.pcap"]


@pytest.mark.parametrize("variable", ["FILTER", "CLASSIFIER"])
def test_the_board_takes_a_kernel_only_where_it_has_a_use(variable):
    def targets(header, preset="full"):
        command = [sys.executable, ROOT / "integration/de5net/command.py", "targets"]
        done = subprocess.run(
            command, env={variable: header, "PRESET": preset}, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    assert "verilog_host_link" in targets(str(MOODY)) and "verilog_card" not in targets(str(MOODY))
    assert f"no use for {variable}" in targets(str(MOODY), "nic")
    assert f"{variable} must be a C++ header" in targets("absent.hpp")
