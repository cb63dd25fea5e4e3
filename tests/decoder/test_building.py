"""What a user meets when the decoder is elsewhere, edited, or wrong."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from nanet.errors import NanetError
from nanet.own.kernels import OwnKernels
from nanet.sources import build_folder
from nanet_sim.building.build import build_engine, build_target
from support import ROOT, nanet

BENCH = """#include <doctest/doctest.h>
#include "decoder.hpp"
extern "C" int puts(const char*);
TEST_CASE("the answer, at last") { CHECK(Decoder::kAnswer == 42); }
TEST_CASE("chatter") { puts("hello"); }
"""


@pytest.fixture
def header(tmp_path, monkeypatch):
    monkeypatch.setenv("NANET_QUICK_BUILD", "1")
    folder = tmp_path / "my board é"
    folder.mkdir()
    yield folder / "decoder.hpp"
    for made in build_folder().glob("own/*/user_decoder.hpp"):
        if os.fsencode(folder) in made.read_bytes():
            shutil.rmtree(made.parent)


def test_a_testbench_follows_edits_and_says_what_is_wrong(header, capfd):
    bench = header.with_name("bench.cpp")
    bench.write_text(BENCH)

    def status(text, *options):
        header.write_bytes(text.encode())
        os.utime(header, (1e9, 1e9))  # as when unpacked from an archive
        return nanet("testbench", bench, "--decoder", header, *options)

    sound = "\ufeff#pragma once\r\nstruct Decoder { enum { kAnswer = 42 }; };\r\n"
    assert status(sound) == 0
    assert status(sound, "--only", "the answer, at last") == 0
    assert status(sound, "--only", "another*") == 1
    assert "has no TEST_CASE named 'another*'" in capfd.readouterr().err
    assert status(sound.replace("42", "41")) == 1
    assert "CHECK( 41 == 42 )" in capfd.readouterr().out
    assert status(sound.replace("42", "41"), "--json") == 1
    printed = capfd.readouterr()
    failed, passed = json.loads(printed.out)["cases"]
    assert (failed["passed"], failed["messages"]) == (False, [f"{bench}:4: Decoder::kAnswer == 42; 41 == 42"])
    assert passed == {"name": "chatter", "passed": True, "messages": []} and printed.err == "hello\n"
    assert status(sound.replace("#pragma once", "")) == 1
    assert "lacks `#pragma once`" in capfd.readouterr().err
    assert status(sound.replace("42", "fourty")) == 1
    complaint = capfd.readouterr().err
    assert f"{header}:2:" in complaint and "fourty" in complaint and "-std=" not in complaint

    # A name that means something to shells, CMake and ninja.
    bench = header.with_name("Ann's $HOME; #1 [a] ${X}.cpp")
    bench.write_text(BENCH)
    assert status(sound) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("struct MyKernel {};", "must define `struct Decoder`"),
        ("struct Decoder { void step(unsigned board) {} };", r"Decoder needs void step\(hls::stream"),
    ],
)
def test_a_header_without_the_right_decoder_is_named(header, text, cause):
    header.write_text(text)
    for build in (
        lambda: build_engine("csim", own=OwnKernels(header)),
        lambda: build_target("verilog_card_x1", OwnKernels(header)),
    ):
        with pytest.raises(NanetError, match=cause) as raised:
            build()
        assert str(raised.value).startswith(str(header)) and "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.hpp", None, "absent.hpp: no such file"),
        (".", None, "not a file"),
        ('a"b.hpp', b"", "double quote"),
        ("wide.hpp", "struct Decoder {};".encode("utf-16"), "not C.. in UTF-8"),
    ],
)
def test_what_cannot_be_included_is_refused_before_any_build(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setenv("NANET_BUILD_DIR", str(tmp_path / "build"))
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(NanetError, match=cause):
        build_engine("csim", own=OwnKernels(tmp_path / name))
    assert not (tmp_path / "build").exists()


def test_a_build_folder_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NANET_BUILD_DIR", str(tmp_path / "file"))
    with pytest.raises(NanetError, match=r"cannot be built in .*file/csim: Not a directory"):
        build_engine("csim")


def test_the_board_takes_a_decoder_only_where_it_has_a_use():
    def targets(**variables):
        command = [sys.executable, ROOT / "integration/de5net/command.py", "targets"]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        return done.stdout + done.stderr

    example = str(ROOT / "examples/own_board/decoder.hpp")
    assert targets(DECODER=example).split() == ["verilog_host_link", "verilog_link_fault"]
    assert "no use for DECODER" in targets(DECODER=example, PRESET="nic")
    assert "'absent.hpp' is not a file" in targets(DECODER="absent.hpp")
