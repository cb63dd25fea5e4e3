"""`--trace`, `nanet streams`, and what a stuck card says."""

import json
import re

import pytest

from nanet.errors import NanetError
from nanet_sim.card import Card
from nanet_sim.recording import configure
from support import ENGINES, each_engine, nanet, read_jsonl, run, udp_frame


@pytest.fixture
def burst(tmp_path, capsys):
    assert nanet("generate", tmp_path / "burst.pcap", "--events", 12) == 0
    capsys.readouterr()
    return tmp_path / "burst.pcap"


def traced(capsys, stream):
    """The fields of each of its words."""
    lines = re.findall(rf"^[ \d]*{re.escape(stream)}  +(.*)", capsys.readouterr().out, re.MULTILINE)
    return [dict(field.split("=") for field in line.split()) for line in lines]


def test_both_engines_name_the_same_streams_with_the_same_fields(capsys):
    listed = []
    for engine in ENGINES:
        assert nanet("streams", "--engine", engine, "--json") == 0
        listed.append({each["name"]: each["fields"] for each in json.loads(capsys.readouterr().out)})
    in_cpp, in_rtl = listed
    assert in_rtl.items() <= in_cpp.items() and len(in_rtl) > 150
    # Synthesis leaves out the crossings that no route takes.
    assert {name.partition("[")[0] for name in in_cpp.keys() - in_rtl.keys()} == {"router.crosspoints"}
    assert listed[0]["event_merger.headers"]["timestamp"] == 32


@each_engine
def test_a_trace_shows_the_words_that_became_the_result(burst, tmp_path, capsys, engine):
    run(burst, tmp_path / "out", "--engine", engine, "--trace", "event_merger.headers")
    headers = [
        (int(w["timestamp"]), int(w["fine"]), int(w["hits"])) for w in traced(capsys, "event_merger.headers")
    ]
    events = read_jsonl(tmp_path / "out/events.jsonl")
    assert len(events) == 12 and headers == [(e["timestamp"], e["fine"], len(e["hits"])) for e in events]


def test_signed_fields_and_flags_read_alike_on_both_engines(burst, tmp_path, capsys):
    circles = []
    for engine in ENGINES:
        run(burst, tmp_path / "out", "--engine", engine, "--trace", "ring_reco.*circles")
        words = traced(capsys, "ring_reco.circles")
        circles.append(sorted((int(w["x"]), int(w["y"]), int(w["r"])) for w in words if w["found"] == "1"))
    rows = [row.split(",") for row in (tmp_path / "out/rings.csv").read_text().splitlines()[1:]]
    rings = {tuple(round(4 * float(mm)) for mm in row[4:7]) for row in rows}
    assert circles[0] == circles[1] and rings <= set(circles[0]) and min(rings)[0] < 0


def test_an_unknown_stream_is_refused_with_the_nearest(burst, tmp_path, capsys):
    assert nanet("run", burst, "--out", tmp_path / "out", "--trace", "headers") == 1
    assert "the nearest is event_merger.headers" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_stuck_card_names_the_stream_that_is_blocked():
    with Card("verilator", rings=False) as card:
        configure(card, "raw", {})
        card.send(udp_frame(bytes(8000)))
        card.flush()
        assert card.blockage() == ""
        card.set_back_pressure(100)
        card.send(udp_frame(bytes(8000)))
        with pytest.raises(NanetError, match=r"stream reads \(from rdma\S* to outside\) is blocked"):
            card.flush()
        card.set_back_pressure(0)
