"""`nanet_tools.study`, and the manual's pages on studies."""

import gc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

from nanet_tools import study
from pages import blocks, follow, page_text
from support import nanet, read_jsonl


def test_the_tutorial_prints_what_it_says(tmp_path):
    (menu,) = blocks("trigger-study", "toml")
    (place := tmp_path / "build/study").mkdir(parents=True)
    (place / "menu.toml").write_text(menu)
    script, printed = "", ""
    for kind, text in re.findall(r"```(sh|console)\n(.*?)```", page_text("trigger-study"), re.DOTALL):
        command, _, output = text.partition("\n")
        script += f"{{ {text}}} >&2\n" if kind == "sh" else f"{command[2:]}\n"
        printed += output * (kind == "console")
    assert follow(script, tmp_path) == printed
    for name in ("roc", "scan", "turn_on"):
        assert (place / f"roc/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_notebook_s_page_runs_as_a_script_with_no_guard():
    Path("page.py").write_text("\n".join(blocks("notebooks", "python")))
    done = subprocess.run([sys.executable, "page.py", "--a-kernel's=flag"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # Dask may say that another test's cluster has its usual port.
    assert not re.search(r"Warning: (?!Port 8787)|Traceback", done.stderr), done.stderr
    assert re.search(
        r"most often at 19[01] mm\n.*\n.*right to [01]\.\d mm\nfor e, cut at 18[5-7]", done.stdout
    )
    assert "(3 bursts, 3 simulations)" in done.stdout and Path("roc/roc.pdf").is_file()


def test_in_a_thread_it_writes_what_the_commands_do_and_prints_nothing(result, capfd):
    def work():
        burst = study.generate(
            "-a.pcap", "a.jsonl", events=40, seed=3, offsets_ns=(-1, 0, 0, 0), pile_up=False
        )
        study.run(burst, "a", settings="file.toml", min_hits=np.int64(6), mask=range(3), also=None)

    Path("file.toml").write_text('min_rings = 1\n[registers]\n"ring_reco.min_hits" = 9\n')
    with ThreadPoolExecutor() as thread:
        thread.submit(work).result()
    assert capfd.readouterr() == ("", "")
    assert (
        nanet("generate", "b.pcap", "--truth", "b.jsonl", "--events=40", "--seed=3", "--offsets-ns=-1,0,0,0")
        == 0
    )
    flags = ("--settings", "file.toml", "--min-hits", 6, "--mask", "0-2")
    assert nanet("run", "b.pcap", "--truth", "b.jsonl", "--out", "b", *flags) == 0
    assert study.Result("a").stats["sha256"] == study.Result("b").stats["sha256"]


def test_the_arrays_hold_what_the_files_do(bursts, menu, result):
    events, truth = read_jsonl(result.path / "events.jsonl"), read_jsonl(bursts[0].truth)
    assert result.hits.tolist() == [(e["event"], channel) for e in events for channel in e["hits"]]
    for name in ("rings", "primitives"):
        table, file = (
            getattr(result, name),
            np.genfromtxt(result.path / f"{name}.csv", delimiter=",", names=True),
        )
        assert len(table) and all(np.array_equal(table[key], file[key]) for key in table.dtype.names)
    assert np.array_equal(result.events["event"][result.fired()], result.primitives["event"])
    assert result.fired("multi").sum() == result.stats["trigger"]["lines"]["multi"]["fired"]
    assert (
        np.array_equal(result.fired(1), result.fired("multi"))
        and result.fired(0).sum() != result.fired(1).sum()
    )
    assert result.true_rings["species"].tolist() == [r["species"] for e in truth for r in e["rings"]]

    selected = study.run(bursts[0], menu=menu, select=True)
    assert np.array_equal(selected.true_events["partner"] >= 0, result.fired())
    whole, part = result.awkward(), selected.awkward()
    assert whole.hits.channel.tolist() == [event["hits"] for event in events]
    assert whole.true_rings.r_mm.tolist() == [[ring["r"] for ring in event["rings"]] for event in truth]
    for field in ("rings", "true_rings", "hits", "lines"):
        assert part[field].tolist() == whole[result.fired()][field].tolist()

    Path("late.jsonl").write_text("".join(Path(bursts[0].truth).read_text().splitlines(True)[2:]))
    assert ak.is_none(study.Result(result.path, "late.jsonl").awkward().true_rings)[:3].tolist() == [1, 1, 0]


def test_an_empty_result_has_empty_arrays():
    with pytest.warns(study.NanetWarning, match="no frame reached the card"):
        result = study.run(study.generate("a.pcap", "a.jsonl", events=0), min_rings=1)
    assert len(result.events) == len(result.hits) == len(result.true_rings) == len(result.awkward()) == 0
    assert result.score()["trigger"]["whole"]["hz"] is None
    with pytest.warns(study.NanetWarning, match="no count changes"):
        assert study.scan(result, "min_rings", [0, 1]).picture("scan")._repr_png_().startswith(b"\x89PNG")


def test_a_menu_replaces_the_file_s_whole_menu(bursts):
    Path("file.toml").write_text("[menu.a]\nmin_hits = 9\n[menu.b]\n")
    result = study.run(bursts[0].captures, mode="events", settings="file.toml", menu={"a": {"max_hits": 20}})
    assert result.stats["settings"]["menu"] == {"a": {"max_hits": 20}}


def test_an_hls4ml_project_as_a_classifier_is_pointed_to_its_command(bursts, capsys):
    Path("project/firmware").mkdir(parents=True)
    assert nanet("run", *bursts[0].captures, "--out", "r", "--classifier", "project") == 1
    assert "`nanet classifier` turns" in capsys.readouterr().err
    with pytest.raises(study.NanetError, match="`nanet classifier` turns"):
        study.run(bursts[0], classifier="project")


def test_events_mode_has_a_trigger_s_figures_too(bursts, capsys):
    Path("menu.toml").write_text("[menu.big]\nmin_hits = 20\n")
    command = ("run", *bursts[0].captures, "--truth", bursts[0].truth, "--mode", "events", "--out", "r")
    assert nanet(*command) == 1 and "with a menu or a filter" in capsys.readouterr().err
    assert nanet(*command, "--settings", "menu.toml") == 0 and "efficiency" not in capsys.readouterr().out
    found = study.Result("r").score()
    assert found == study.run(bursts[0], mode="events", settings="menu.toml").score()
    assert list(found) == ["trigger"]
    assert 0 < found["trigger"]["whole"]["by_species"][0]["efficiency"]["value"] < 1


def test_a_result_s_files_last_as_long_as_it_does_and_a_replaced_one_says_so(bursts):
    passing = study.run(bursts[0].captures, mode="events")
    path = passing.path
    assert path.is_dir()
    del passing
    gc.collect()
    assert not path.exists()

    old = study.run(bursts[0].captures, "r", mode="events")
    study.run(bursts[1].captures, "r", mode="events")
    with pytest.raises(study.NanetError, match="no longer holds this result"):
        len(old.events)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r: study.generate("a.pcap", event=5), "unknown keyword: event=5"),
        (lambda r: study.generate("a.pcap", events=-5), "^events: expected a whole number"),
        (lambda r: study.generate("a.pcap", help=True), "no keyword help"),
        (lambda r: study.generate("-"), "expected the name of a file"),
        (lambda r: study.generate(r.path / "rings.csv"), "is not replaced"),
        (lambda r: study.run("absent.pcap"), "absent.pcap"),
        (lambda r: study.run(None), "expected the name of a file"),
        (lambda r: study.run("a.pcap", min_ring=1), "the nearest is min_rings"),
        (lambda r: study.run("a.pcap", menu={"a": {"min_hits": "many"}}), "menu.a: min_hits"),
        (lambda r: study.run("a.pcap", menu=["a"]), "each line of the menu is a table"),
        (lambda r: study.Result("absent"), "does not exist"),
        (lambda r: r.scores, "need a classifier"),
        (lambda r: r.fired("muon"), "no enabled line 'muon'"),
        (lambda r: r.fired(3), r"no enabled line 3; it has 'electron' \(0\)"),
        (lambda r: study.scan(r, "min_rings", [1], out=r.path), "holds a run's result"),
        (lambda r: study.scan(r, "min_rings", 3), "expected a key and its values"),
        (lambda r: study.scan(r, "min_rings", range(10**12)), "1 to 1000 points"),
        (lambda r: study.scan(r, "min_rings", [float("nan")]), "expected a whole number"),
        (lambda r: study.scan(r, "min_rings", [None]), "None is not a value"),
        (lambda r: study.scan([], "min_rings", [1]), "at least one"),
        (lambda r: study.scan(r, "min_rings", [1], jobs=0), "jobs: expected"),
        (lambda r: study.scan(r, "min_rings", [1], out="s", formats="gif"), "expected some of the formats"),
        (lambda r: study.scan(r, "min_rings", [1, 2]).picture("pie"), "it has scan, roc, turn_on"),
    ],
)
def test_a_mistake_is_a_nanet_error_and_prints_nothing(result, capfd, call, cause):
    with pytest.raises(study.NanetError, match=cause):
        call(result)
    assert capfd.readouterr() == ("", "") and not list(Path().iterdir())
