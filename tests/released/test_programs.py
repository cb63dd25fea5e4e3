"""The release's examples, built and run with the commands of its manual, on the release's own capture."""

import json
import pkgutil
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from nanet.sources import build_folder
from pages import follow, lasting_place
from released import modelled, stored
from support import ROOT, read_jsonl, read_stats

NAMES = [
    *("nanet.device:Device", "nanet.device:Stream", "nanet.device:Buffer", "nanet.device:find_cards"),
    *("nanet.offload:Offload", "nanet.gpu:Gpu", "nanet.settings:load", "nanet.result_folder:ResultFolder"),
    *("nanet.layers:Fragment", "nanet.layers:bind", "nanet.layers:unbind", "nanet.layers:read_m2egp"),
    *("nanet.sources:ROOT", "nanet.m2egp:Flags", "nanet.mtp:MTP", "nanet.geometry:built_in"),
    *("nanet.capture:Capture", "nanet.capture:write", "nanet.units:CLOCK_NS"),
    *("nanet_sim.card:Card", "nanet_sim.merger_model:merge", "nanet_sim.ring_model:find_rings"),
    *("nanet_sim.recording:configure", "nanet_sim.replay:Replay", "nanet_sim.replay:Schedule"),
]
CIRCLE = ("event", "x_mm", "y_mm", "r_mm")

A_FIRST_PROGRAM = """
. .venv/bin/activate
nanet simulate plain.pcap -- python examples/occupancy.py > occupancy.txt

cmake --install build/csim/host/libnanet --prefix "$PWD/prefix"
cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build build/examples
nanet simulate plain.pcap -- build/examples/rings > found.csv
"""
MOVING_THE_MERGE = """
source .venv/bin/activate
mkdir -p build/moving && cd build/moving
cp ../../plain.pcap burst.pcap
nanet run burst.pcap --out result --process host
cmake --install ../csim/host/libnanet --prefix prefix
cmake --install ../csim/host/offload --prefix prefix
cmake -S ../../examples/moving_the_merge -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build .
for program in before side_by_side after trigger; do
  nanet simulate burst.pcap -- ./$program > $program.csv
done
nanet compare yours.m2egp cards.m2egp
"""
OWN_BOARDS = """
source .venv/bin/activate
cp -Rp release/examples/own_board my_board
cd my_board
export NANET_QUICK_BUILD=1
nanet testbench decoder_tb.cpp --decoder decoder.hpp
python write_capture.py ../release/plain.jsonl own.pcap
nanet run own.pcap --out own_c --decoder decoder.hpp
"""


@pytest.fixture
def checkout(release):
    """The release's examples beside today's libraries and engines, which other tests have built."""
    (release / "build").mkdir()
    (release / "build/csim").symlink_to(build_folder() / "csim")
    return release


@pytest.mark.parametrize("name", NAMES)
def test_a_name_that_the_manual_showed_is_there(name):
    assert pkgutil.resolve_name(name)


def test_the_converter_and_the_headers_are_where_they_were():
    assert b"usage:" in subprocess.check_output([sys.executable, "-m", "rtl2vhdl", "--help"])
    benches = ["hls/common/testbench.hpp", "hls/common/payload_bench.hpp", "hls/mac/xgmii_wire.hpp"]
    interfaces = ["host/libnanet/include/nanet.h", "host/offload/include/nanet_offload.h"]
    interfaces += ["host/offload/include/nanet_gpu.h"]
    assert [header for header in benches + interfaces if not (ROOT / header).is_file()] == []


def test_the_first_programs_in_python_and_c(checkout):
    """The one in Python assumes four places for rings, so it takes the changelog's step to upgrade."""
    program = Path("examples/occupancy.py")
    program.write_text(program.read_text().replace("np.arange(4)", "np.arange(7)"))
    follow(A_FIRST_PROGRAM, checkout)
    rings = modelled.rings("plain", CIRCLE)
    assert stored.rings("found.csv", CIRCLE) == rings
    hits = Counter(hit for event in read_jsonl(Path("plain/events.jsonl")) for hit in event["hits"])
    busiest = max(sorted(hits), key=hits.get)
    assert Path("occupancy.txt").read_text().splitlines() == [
        f"60 events, 0 dropped, {hits.total()} hits",
        f"busiest tube: {busiest}, with {hits[busiest]} hits",
        f"{len(rings)} rings, of mean radius {sum(ring[3] for ring in rings) / len(rings):.2f} mm",
    ]


def test_the_programs_that_move_the_merge(checkout):
    follow(MOVING_THE_MERGE, checkout)
    folder = checkout / "build/moving"
    assert (folder / "yours.m2egp").read_bytes() == Path("plain/events.m2egp").read_bytes()
    for program in ("before", "side_by_side", "after", "trigger"):
        rows = (line.split(",") for line in (folder / f"{program}.csv").read_text().splitlines())
        assert [list(map(float, row)) for row in rows] == modelled.rings("plain", CIRCLE), program


@pytest.mark.slow  # it builds an engine round the decoder
def test_the_decoder_passes_its_bench_and_gives_the_same_events(release):
    place = lasting_place("released")
    (place / "release").symlink_to(release)
    printed = follow(OWN_BOARDS, place)
    cases = Path("examples/own_board/decoder_tb.cpp").read_text().count("TEST_CASE")
    assert re.search(rf"test cases: +{cases} \| +{cases} passed", printed)
    result = place / "my_board/own_c"
    assert read_stats(result)["dropped"] == {}
    assert read_jsonl(result / "events.jsonl") == read_jsonl(Path("plain/events.jsonl"))
    assert stored.rings(result / "rings.csv") == modelled.rings("plain")


def test_the_program_that_measures_delays_on_the_rtl():
    program = [sys.executable, "examples/own_board/ring_delay.py", "plain.pcap"]
    figures = json.loads(subprocess.check_output(program))
    assert (figures["events"], figures["timeouts"], figures["late"]) == (60, 0, 0)
    assert (
        0 < figures["median_us"] < figures["max_us"] < 6.4 + 12
    )  # a packet's period, and the card's latency
