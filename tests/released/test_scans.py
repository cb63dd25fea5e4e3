"""The release's results can be scanned without their captures."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from nanet_tools import study
from support import read_jsonl


@pytest.mark.filterwarnings("ignore:.*masked_hit")
@pytest.mark.parametrize("folder", ["plain", "rings"])
def test_the_model_cuts_on_the_rings_that_it_has(folder):
    events = read_jsonl(Path(folder, "events.jsonl"))
    rings = Counter(
        row["event"] for row in csv.DictReader(Path(folder, "rings.csv").read_text().splitlines())
    )
    scan = study.scan(folder, "min_rings", "0:3")
    expected = [len(events), *(sum(count >= least for count in rings.values()) for least in (1, 2, 3))]
    assert scan.points["fired"].tolist() == expected and scan.simulations == 0
    first, last = (event["timestamp"] + event["fine"] / 256 for event in (events[0], events[-1]))
    assert scan.points["rate_hz"][0] == pytest.approx((len(events) - 1) / (last - first) * 40.078e6, rel=1e-4)


def test_what_it_lacks_is_refused_with_the_way_out():
    with pytest.raises(study.NanetError, match=r"the rings' quality.*scan the capture itself"):
        study.scan("plain", "menu.good.max_quality_mm", [3, 4], menu={"good": {}})
    stats = json.loads(Path("plain/stats.json").read_text())
    stats["counters"]["ring_reco.input.cut_events"] += 1
    Path("plain/stats.json").write_text(json.dumps(stats))
    with pytest.raises(study.NanetError, match="did not mark those that were thinned"):
        study.scan("plain", "min_rings", [0, 1], menu={"clean": {"flagged": "reject"}})
    with pytest.raises(study.NanetError, match="an earlier version made it; run its capture again"):
        study.Result("plain").fired()
    with pytest.raises(study.NanetError, match="in events mode"):
        study.Result("events").fired()
