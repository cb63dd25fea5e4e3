"""docs/tutorials/own-filter.md, run as it is written."""

import re

import pytest

import pages
from nanet.own.kernels import OwnKernels
from support import ROOT, nanet, read_jsonl, read_stats

EXAMPLE = ROOT / "examples/own_filter"


def test_the_page_shows_the_example_s_own_code():
    files = "".join(path.read_text() for path in EXAMPLE.iterdir())
    shown = [*pages.blocks("own-filter", "cpp"), *pages.blocks("own-filter", "systemrdl")]
    assert len(shown) == 3 and all(code in files for code in shown)


def test_the_reference_s_registers_compile(tmp_path):
    (tmp_path / "my.rdl").write_text(*pages.blocks("reference/sockets", "systemrdl"))
    fields = OwnKernels(filter=tmp_path / "my.hpp").fields(4)
    assert fields["filter.offset[2]"].signed and not fields["filter.status.latest_hits"].writable


@pytest.mark.slow
def test_the_tutorial_leads_from_a_testbench_on_the_rtl_to_a_named_breach():
    place = pages.lasting_place("own-filter")
    (place / "examples").symlink_to(ROOT / "examples")
    start, benches, breaking = pages.blocks("own-filter", "sh")
    commands, said = pages.session("own-filter")
    printed = pages.follow(f"{start}{benches}{commands}{{\n{breaking}}} 2>&1", place)
    folder = (place / "my_filter").resolve()
    assert len(re.findall(r"test cases: +2 \| +2 passed", printed)) == 2
    assert said in printed
    (breach,) = pages.blocks("own-filter", "text")
    assert " ".join(breach.split()) in printed

    counters = read_stats(folder / "result")["counters"]
    events = read_jsonl(folder / "result/events.jsonl")
    assert min(len(event["hits"]) for event in events) == 20
    assert (counters["filter.kept"], counters["filter.rejected"]) == (len(events), 200 - len(events))
    assert (folder / "filter.hpp").read_text() == (EXAMPLE / "filter.hpp").read_text()


@pytest.mark.slow
def test_a_kernel_with_registers_is_synthesised_alone(tmp_path):
    assert (
        nanet("synth", EXAMPLE / "filter.hpp", "--top", "Filter", "-I", ROOT / "hls", "--out", tmp_path) == 0
    )
    assert re.search(r"input .*settings_min_hits", (tmp_path / "Filter.v").read_text())
