"""The menu in a settings file."""

import codecs
import json
import pickle
import random
import re
from fractions import Fraction
from pathlib import Path

import pytest

from nanet import registers, settings
from nanet.errors import NanetError
from nanet.settings import menu
from nanet.settings.card_setup import Setup
from nanet_tools import cli
from pages import page_text
from support import mutations

EXAMPLE = """\
select = true
sample = 100

[menu.electron]
min_radius_mm = 185
max_radius_mm = 200
max_x_mm = -10.5
flagged = "reject"

[menu."two, or more"]
min_rings = 2
veto = ["electron"]
prescale = 10

[menu.busy]
min_hits = 60
veto = true
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(content):
    Path("menu.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path("menu.toml")


def load(content):
    return settings.load(write(content))


def changes(setup):
    """The trigger's registers that leave their reset values, under short names."""
    reset = menu.after_reset()
    return {
        name.removeprefix("trigger.").replace("line", ""): value
        for name, value in setup.trigger_registers().items()
        if value != reset[name]
    }


def for_a_run(content, *flags):
    setup = Setup.from_values(
        vars(cli.parse(["run", "a", "--out=b", f"--settings={write(content)}", *flags]))
    )
    setup.check()
    return setup


def test_a_menu_comes_to_these_registers():
    assert changes(load(EXAMPLE)) == {
        "select": 1,
        "sample": 100,
        "[0].enabled": 1,
        "[0].radius.min": 740,
        "[0].radius.max": 800,
        "[0].x.max": -42,
        "[0].rings.min": 1,
        "[0].rules.flagged": 1,
        "[0].rules.veto": 0b100,
        "[1].enabled": 1,
        "[1].rings.min": 2,
        "[1].rules.veto": 0b101,
        "[1].prescale": 10,
        "[2].enabled": 1,
        "[2].hits.min": 60,
        "[2].prescale": 0,
    }


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", {}),
        (
            "min_radius_mm = 185.1\nmax_radius_mm = 199.9",
            {"radius.min": 741, "radius.max": 799, "rings.min": 1},
        ),
        ("min_y_mm = -0.1\nmax_x_mm = -0.1\nmin_rings = 2", {"y.min": 0, "x.max": -1, "rings.min": 2}),
        ("max_quality_mm = 1.06\nmax_rings = 0", {"quality.max": 16, "rings.max": 0}),
        ("max_radius_mm = 1000\nmin_x_mm = -1e9\nmin_rings = 0", {}),
        ("min_score = 0.5001\nscore = 3", {"score.min": 513, "rules.score": 3}),
        ("max_score = -0.0001\nmin_top_score = 2", {"score.max": -1, "top_score.min": 2}),
        ("min_electrons = 2.0\nflagged = 'Only'\nveto = false", {"electrons.min": 2, "rules.flagged": 3}),
    ],
)
def test_a_line_s_keys_select_what_they_say(keys, expected):
    found = changes(load(f"[menu.a]\n{keys}"))
    assert found == {f"[0].{name}": value for name, value in (expected | {"enabled": 1}).items()}


def test_at_any_scale_a_range_takes_exactly_the_lengths_within_its_limits():
    rng = random.Random(1)
    for _ in range(200):
        scale, steps = (
            Fraction(rng.choice((100, 300, 1000, 3171, rng.randint(50, 9999))), 1000),
            rng.randint(9, 900),
        )
        low, high = ((steps + n) * scale / 4 + Fraction(rng.choice((-1, 0, 0, 1)), 10**5) for n in (0, 3))
        line = {"min_radius_mm": float(low), "max_radius_mm": float(high)}
        found = changes(Setup.from_values(settings.parse({"scale": float(scale), "menu": {"a": line}})))
        within = [radius for radius in range(steps - 2, steps + 6) if low <= radius * scale / 4 <= high]
        assert (found["[0].radius.min"], found["[0].radius.max"]) == (within[0], within[-1])


def test_lengths_follow_the_scale_that_the_largest_ring_sets():
    assert changes(load("max_radius_mm = 820\n[menu.a]\nmin_radius_mm = 740"))["[0].radius.min"] == 740
    small = load("max_radius_mm = 20.5\n[menu.a]\nmin_radius_mm = 18.5\nmax_radius_mm = 18.55")
    assert [changes(small.fitted()[0])[f"[0].radius.{end}"] for end in ("min", "max")] == [740, 742]
    with pytest.raises(
        NanetError, match=r"^menu\.toml:3: .*matches nothing: the card's values are 0 to 25\.575"
    ):
        load("max_radius_mm = 20.5\n[menu.a]\nmin_radius_mm = 185").fitted()


def test_a_line_that_is_switched_off_keeps_its_number():
    setup = for_a_run(EXAMPLE.replace("min_rings = 2", "enabled = false"), "--set=trigger.line[5].enabled=1")
    assert setup.line_names() == {0: "electron", 2: "busy", 5: "line[5]"}


def test_flags_and_registers_override_the_file():
    assert not for_a_run(EXAMPLE, "--no-select").select
    assert not for_a_run(EXAMPLE, "--mode=raw").select
    assert for_a_run("", "--set=trigger.select=1", "--sample=4").select
    found = changes(for_a_run(EXAMPLE, "--min-electrons=2", "--set=trigger.line[1].prescale=3"))
    assert (found["primitives.min_electrons"], found["[1].prescale"]) == (2, 3)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + EXAMPLE.replace("\n", "\r\n").encode(),
        EXAMPLE.encode("utf-16"),
        EXAMPLE.replace("[menu", "[MENU").replace("min_", "Min-"),
        EXAMPLE.replace('["electron"]', '"electron"').replace("= 185", '= "185.0"'),
    ],
    ids=range(4),
)
def test_a_menu_as_people_save_it_gives_the_same(saved):
    assert settings.read(write(saved)) == settings.read(write(EXAMPLE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("min_radius = 5", "menu.a: unknown key 'min_radius'; the nearest is min_radius_mm"),
        ("prescal = 5", "the nearest is prescale"),
        ("select = true", "select is not a line's key; move it above the first table"),
        ("MAX_RINGS = 3", "MAX_RINGS is given twice"),
        ("Min-Rings = 3", "menu.a: min_rings, 3, is above max_rings, 2"),
        ("min_electrons = 3", "min_electrons, 3, is above max_rings, 2"),
        ("min_x_mm = 7\nmax_x_mm = 6.5", "min_x_mm, 7, is above max_x_mm, 6.5"),
        ("min_x_mm = 6.1\nmax_x_mm = 6.2", "no multiple of the card's step, 0.25 mm, lies from 6.1 to 6.2"),
        ("min_radius_mm = 300", "min_radius_mm, 300, matches nothing: the card's values are 0 to 255.75 mm"),
        ("max_quality_mm = -1", "max_quality_mm, -1, matches nothing"),
        ("min_score = 32", "min_score, 32, matches nothing"),
        ("min_hits = 256", "min_hits: expected a whole number from 0 to 255"),
        ("min_hits = 2.5", "min_hits: expected a whole number"),
        ("min_hits = true", "min_hits: expected a whole number"),
        ("min_hits = [2, 5]", "expected one number, not a list"),
        ("min_y_mm = nan", "min_y_mm: expected a number"),
        ("min_y_mm = '7,5'", "a decimal comma"),
        ("score = 4", "score: expected a whole number from 0 to 3"),
        ("prescale = -1", "prescale: expected a whole number from 0 to 16777215"),
        ("flagged = true", "flagged: expected cut, reject, accept or only"),
        ("enabled = 0", "enabled: expected true or false"),
        ("veto = 1", "veto: expected true, or the names of other lines"),
        ("veto = ['First']", "veto: there is no line 'First'; the nearest is first"),
        ("veto = ['a']", "it vetoes itself"),
        ("prescale = 2\nveto = true", "never fires, so it takes no prescale"),
        ("[menu.a.b]", "a line's name with a point in it goes in quotes"),
        (f"[menu.{'x' * 41}]", "a line's name is 1 to 40 printable characters"),
        ("[[menu.list]]", "each line of the menu is a table"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, cause):
    content = f"min_rings = 1\n[menu.first]\nmin_hits = 1\n[menu.a]\nmax_rings = 2\n{text}\n"
    with pytest.raises(NanetError, match=rf"^menu\.toml:6: [^\n]*{re.escape(cause)}[^\n]*$"):
        load(content)


@pytest.mark.parametrize(
    ("content", "flags", "refusal"),
    [
        (
            "".join(f"[menu.n{n}]\n" for n in range(12)),
            "",
            "menu.toml:9: menu.n8: a menu has at most 8 lines",
        ),
        ("[menu]\nmin_hits = 3", "", "menu.toml:2: each line of the menu is a table"),
        ("[[menu]]\nname = 'a'", "", "menu.toml:1: each line of the menu is a table"),
        ("prescale = 3", "", "menu.toml:1: prescale is a key of a line"),
        ("[menu.menu]\n[menu.'#1']\nveto = ['x']", "", "menu.toml:3: menu.#1: veto: there is no line 'x'"),
        ('[menu."a\\nb"]', "", "menu.toml: a line's name is 1 to 40 printable characters, not 'a\\nb'"),
        ("[menu.a]\nveto = true", "", "menu.toml:2: menu.a: every line is a veto"),
        ("[menu.a]\nenabled = false", "", "menu.toml:2: menu.a: no line is enabled"),
        (
            "[menu.a]\nMAX_SCORE = 1",
            "",
            "menu.toml:2: menu.a: max_score cuts on a classifier's scores, but there",
        ),
        (
            EXAMPLE,
            "--mode=events",
            "menu.toml:5: menu.electron: min_radius_mm cuts on rings, but events mode",
        ),
        ("mode = 'events'\nmin_electrons = 1", "--select", "menu.toml:2: min_electrons cuts on rings"),
        ("min_rings = 0", "--select --mode=events --min-rings=1", "min_rings cuts on rings"),
        ("", "--select --mode=raw", "the trigger selects events, so --select needs --mode"),
        ("", "--sample=5", "--sample is of the events that --select leaves out"),
    ],
    ids=range(14),
)
def test_a_menu_that_cannot_do_what_it_says_is_refused(content, flags, refusal):
    with pytest.raises(NanetError, match=f"^{re.escape(refusal)}"):
        for_a_run(content, *flags.split())


def test_one_file_serves_events_mode_if_it_selects_nothing():
    assert len(for_a_run(EXAMPLE, "--mode=events", "--no-select").menu) == 3


def test_a_damaged_menu_is_usable_or_refused_in_one_line():
    refused = 0
    for data in mutations(EXAMPLE.encode(), seed=2, count=300):
        try:
            load(data).trigger_registers()
        except NanetError as error:
            assert re.fullmatch(r"menu\.toml:\d+: .+", str(error)), data
            refused += 1
    assert 100 < refused < 300


@pytest.mark.parametrize("name", ["e", "e.g", 'a"]\\ #=é😀', "0", "$(x) 'y'"])
def test_what_is_written_has_the_same_menu_whatever_its_names(name):
    content = {"menu": {"z": {"veto": [name], "max_x_mm": 1e-7}, name: {}, "a": {"enabled": False}}}
    setup = Setup.from_values(
        settings.parse(content | {"select": True, "registers": {"primitives.sub_id": 1}})
    )
    described = settings.describe(setup, None)
    assert settings.as_toml(described).isascii()
    again = load(settings.as_toml(described))
    for copy in (
        again,
        load(settings.restate(again.settings, None)),
        Setup.from_values(settings.parse(json.loads(json.dumps(described)))),
        pickle.loads(pickle.dumps(again)),
    ):
        assert (copy.menu, copy.select, changes(copy)) == (setup.menu, True, changes(setup))
    assert changes(settings.changed(setup, f"menu.{name}.min_hits", 4))["[1].hits.min"] == 4


@pytest.mark.parametrize(
    ("key", "value", "register", "steps"),
    [
        ("menu.electron.min_radius_mm", "170.1", "[0].radius.min", 681),
        ("menu.busy.MIN_HITS", 70.0, "[2].hits.min", 70),
        ("menu.two, or more.veto", [], "[1].rules.veto", 0b100),
        ("min_electrons", 1, "primitives.min_electrons", 1),
        ("electron_min_mm", 180, "primitives.electron_min", 720),
        ("trigger.sample", 7, "sample", 7),
        ("trigger.line[0].prescale", 5, "[0].prescale", 5),
    ],
)
def test_one_setting_can_be_changed(key, value, register, steps):
    setup = load(EXAMPLE)
    assert changes(settings.changed(setup, key, value)) == changes(setup) | {register: steps}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("menu.electron.min_radius_mm", 201, "min_radius_mm, 201, is above max_radius_mm, 200"),
        ("menu.muon.min_hits", 1, "the menu has no line 'muon'; it has electron, "),
        ("menu.electron", 1, "expected menu.LINE.KEY"),
        ("menu.electron.radius", 1, "unknown key 'radius'"),
        ("min_electron", 1, "the nearest is min_electrons"),
        ("min_rings", 8, "min_rings: 8 does not fit"),
        ("electron_min_mm", 201, "is above electron_max_mm"),
        ("boards", 8, "cannot be changed by itself"),
    ],
)
def test_a_change_is_checked_as_a_file_is(key, value, cause):
    with pytest.raises(NanetError, match=re.escape(cause)):
        settings.changed(load(EXAMPLE), key, value)


def test_the_manual_has_every_key_of_a_line():
    page = page_text("settings")
    rows = re.findall(r"(?m)^\| (`.*?) \|", page[page.index("## The menu") : page.index("## What each")])
    assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == sorted(menu.LINE_KEYS)


class Written(dict):
    """The registers of a card that has a classifier."""

    def __missing__(self, name):
        built = {"boards": 4, "channels_per_board": 512, "queue_words": 8192, "features.classifier": 1}
        return built.get(name.removeprefix("build."), registers.default(name))

    def mask(self, channels):
        assert not channels


def test_a_second_menu_replaces_the_first():
    card, second = Written(), "[menu.a]\nmin_score = 1"
    load(EXAMPLE).load(card, 1)
    load(second).load(card, 1)
    expected = load(second).trigger_registers()
    names = [name for name in expected if re.search(r"line\[0\]|enabled|select", name)]
    assert [card[name] for name in names] == [expected[name] for name in names]


def test_a_card_s_scores_cannot_be_cut_on_where_the_host_decides():
    with pytest.raises(NanetError, match=r"^menu\.toml:3: .* none runs with --process split"):
        load("process = 'split'\n[menu.a]\nmin_score = 1").load(Written(), 1)
