"""An event of seven rings keeps them all, on its way to every file and picture."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import uproot
from matplotlib.patches import Circle
from scapy.utils import rdpcap

from nanet import geometry
from nanet.layers import MTP
from nanet.result_folder import ResultFolder
from nanet_sim import ring_model
from nanet_sim.traffic import toy
from nanet_tools.plots import drawing, pages
from support import nanet, run

OUT = Path("out")


def pile_up():
    """The hits of seven single-ring events, in which the model finds seven rings; and those rings."""
    tubes = geometry.built_in()
    events = itertools.islice(toy.events(tubes, np.random.default_rng(1)), 5000)
    singles = (event.hits for event in events if len(event.rings) == 1 and 8 <= len(event.hits) <= 10)
    while pile := list(itertools.islice(singles, 7)):
        hits = sorted(set().union(*pile))
        if len(rings := ring_model.find_rings(hits, ring_model.to_units(tubes))) == 7:
            return hits, rings
    raise AssertionError("the model finds seven rings in no pile")


@pytest.mark.parametrize("process", ["card", "split"])
def test_all_seven_are_in_the_files_the_primitive_and_the_display(tmp_path, monkeypatch, bound, process):
    monkeypatch.chdir(tmp_path)
    hits, rings = pile_up()
    Path("events.jsonl").write_text(json.dumps({"hits": hits}) + "\n")
    assert nanet("generate", "burst.pcap", "--from", "events.jsonl") == 0
    options = ("--process", process, "--also", "root", "--primitives", "192.0.2.50:58914", "--min-rings", 7)
    assert run("burst.pcap", OUT, *options)["rings"] == 7

    (event,) = ResultFolder(OUT).rings()
    assert event.rings == [(*ring.mm, ring.hits, ring.quality / 16) for ring in rings]
    with uproot.open(OUT / "result.root") as file:
        assert file["events/nrings"].array().tolist() == [7]
        assert file["rings/r_mm"].array().tolist() == [ring.mm[2] for ring in rings]
    sent = (frame[MTP] for frame in rdpcap(str(OUT / "tx.pcap")) if MTP in frame)
    assert [primitive.rings for packet in sent for primitive in packet.primitives] == [7]

    shown = drawing.read(ResultFolder(OUT), drawing.Request(plots=(), events=[0]), [])
    (axes,) = pages.event(shown, shown.choice.by_number[0]).axes
    circles = [circle for circle in axes.findobj(Circle) if circle.get_label() == "fitted"]
    assert [(*circle.center, circle.radius) for circle in circles] == [ring.mm for ring in rings]
    assert len({circle.get_edgecolor() for circle in circles}) == 7
