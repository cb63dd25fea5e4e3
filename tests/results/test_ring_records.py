"""From the bytes of ring records to a result's lines and scores. They are made up, to save a build."""

import json
import random
from collections import defaultdict
from contextlib import ExitStack
from decimal import Decimal

import numpy as np
import uproot

from nanet.binding.buffers import OwnBuffer
from nanet.binding.decoding import decode
from nanet.binding.library import RING_EVENT, Stream
from nanet.formats.deliveries import Deliveries
from nanet.m2egp import MergedEvent
from nanet.result_folder import ResultFolder
from nanet.results import further_formats
from nanet.results.bursts import BurstLog
from nanet.results.decisions import TriggerSettings
from nanet.results.writing import ResultWriter
from nanet_tools.analysis.comparing import Comparison, Rules

SETTINGS = TriggerSettings(
    False, True, 0, 0, True, 3, {1: "a", 4: "b"}, {1: 1, 4: 1}, range(740, 801), 0.25, -300
)


def result(folder, lines, scores, lost=()):
    """Event n is at timestamp n. The ring records of those in `lost` never come."""
    records = np.zeros(len(lines), RING_EVENT)
    records["event"] = records["timestamp"] = numbers = list(range(len(lines)))
    records["lines"], records["scores"] = lines, scores
    records = np.delete(records, list(lost))
    taken = Deliveries([], [MergedEvent(n, 0, (n,)) for n in numbers], [], [], numbers)
    decode(
        OwnBuffer.of(Stream.RINGS, records.tobytes(), range(0, records.nbytes, RING_EVENT.itemsize)), taken
    )
    folder.mkdir()
    with ExitStack() as files:
        writer = ResultWriter(folder, "rings", files, BurstLog(), 1, SETTINGS)
        writer.add(taken)
    trigger = writer.trigger_counts(defaultdict(int)).as_json()
    stats = {"mode": "rings", "events": len(lines), "bursts": [], "trigger": trigger}
    (folder / "stats.json").write_text(json.dumps(stats))
    return ResultFolder(folder)


def test_scores_are_written_exactly(tmp_path):
    rng = random.Random(1)
    steps = [[-32768, 32767, 1, -1], *([rng.randrange(-32768, 32768) for _ in range(4)] for _ in range(300))]
    folder = result(tmp_path / "out", [0] * len(steps), steps)
    header, *rows = (folder.path / "scores.csv").read_text().splitlines()
    assert header == "event,timestamp,fine,score_0,score_1,score_2,score_3"
    assert [[Decimal(cell) * 1024 for cell in row.split(",")[3:]] for row in rows] == steps
    assert [[1024 * score for score in event.scores] for event in folder.events_with_rings()] == steps
    further_formats.write_root(folder, tmp_path / "result.root")
    with uproot.open(tmp_path / "result.root") as file:
        assert file["primitives"].num_entries == 0
        assert [
            [1024 * row[f"score_{n}"] for n in range(4)] for row in file["scores"].arrays().tolist()
        ] == steps


def test_an_event_whose_record_was_lost_does_not_pass_for_the_sample(tmp_path):
    folder = result(tmp_path / "out", [2, 18, 0, 2, 2, 16, 2], [[0] * 4] * 7, lost=[0, 3, 4, 6])
    assert folder.trigger.undecided == [(0, 0), (3, 4), (6, 6)]
    events = list(folder.events_with_rings())
    assert [event.lines for event in events] == [None, 18, 0, None, None, 16, None]
    assert [event.number for event in events if event.sampled] == [2]
    assert [event.number for event in events if event.scores] == [1, 2, 5]
    assert folder.lines_fired(events[1]) == ["a", "b"]
    assert list(folder.primitives()) == [(1, 2**32 - 1, 212, 0x4808), (5, 3, 212, 0x4008)]


def test_compare_finds_one_step_of_a_score(tmp_path):
    a = result(tmp_path / "a", [2, 2, 0], [[0, 0, 5, 0]] * 3)
    b = result(tmp_path / "b", [2, 2, 2], [[0, 0, 5, 0], [0, 0, 6, 0], [9] * 4], lost=[2])
    assert [(each.kind, each.a.number) for each in Comparison(a.path, b.path, Rules())] == [("scores", 1)]
