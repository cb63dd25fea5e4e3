"""Reading and writing a settings file."""

import codecs
import random
import re
import tomllib
from pathlib import Path

import pytest

from nanet import registers, settings
from nanet.errors import NanetError
from nanet.settings.card_setup import Setup
from nanet.settings.quantities import QUANTITIES
from nanet.settings.setting_keys import KEYS
from nanet_tools import cli
from support import ROOT, mutations

PAGE = (ROOT / "docs/reference/settings.md").read_text()
EXAMPLE = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)[0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(content, name="detector.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


class Written(dict):
    """NA62's card."""

    def __missing__(self, name):
        built = {"boards": 4, "channels_per_board": 512, "queue_words": 8192, "features.merger": 1}
        return built.get(name.removeprefix("build."), registers.default(name))

    def mask(self, channels):
        self["mask"] = list(channels)


def written(setup, links=1):
    """The registers that leave their reset values."""
    card = Written()
    setup.load(card, links)
    mask = card.pop("mask")
    changed = {
        name: value
        for name, value in card.items()
        if value % (1 << registers.fields()[name].width) != registers.default(name)
    }
    return changed | ({"mask": mask} if mask else {})


def for_a_run(content, *flags):
    args = cli.parse(["run", "a", "--out", "b", f"--settings={write(content)}", *flags])
    return Setup.from_values(vars(args))


def test_the_manual_s_example_sets_these_registers():
    assert written(settings.load(write(EXAMPLE)), links=2) == {
        "link_0.stack.mac": 0x020000000005,
        "link_1.stack.mac": 0x020000000006,
        "link_0.stack.ip": 0x0A000005,
        "link_1.stack.ip": 0x0A000006,
        "multistream.table_0.port": 6000,
        "multistream.table_1.port": 6001,
        "multistream.table_2.port": 7000,
        "multistream.table_3.port": 58913,
        "event_merger.enabled": 0b0111,
        "event_merger.window": 82,
        "event_merger.intake[1].offset": -62,
        "event_merger.intake[2].offset": 410,
        "ring_reco.min_hits": 6,
        "ring_reco.effort": 2,
        "primitives.sub_id": 3,
        "mask": [7, 600, 601],
    }


def test_a_repeated_flag_for_further_formats_adds_to_the_first():
    assert for_a_run('also = ["m2egp"]', "--also", "root").also == ["root"]
    assert for_a_run("", "--also", "root", "--also", "m2egp").also == ["root", "m2egp"]


def test_the_manual_has_every_key_with_its_default_and_range():
    keys = PAGE[PAGE.index("## Keys") : PAGE.index("### Any other")]
    rows = {row[0]: row for row in re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\|(.*)", keys, re.MULTILINE)}
    assert rows.keys() == KEYS.keys()
    defaults = "".join(f"{name} = {default}\n" for name, default, _ in rows.values() if default)
    assert settings.describe(settings.load(write(defaults))) == settings.describe(Setup())
    assert written(settings.load(write(defaults))) == {}
    for name, quantity in QUANTITIES.items():
        assert rows[name][2].startswith(" {:.12g} to {:.12g} |".format(*quantity.limits))


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + EXAMPLE.encode(),
        EXAMPLE.replace("\n", "\r\n").encode("utf-16"),
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("\n", "\r"),
        EXAMPLE.upper(),
        EXAMPLE.replace(" = ", "\t=\xa0").replace("\n", " \n\n").strip(),
        EXAMPLE.replace("window_ns", "window-ns").replace("port =", "Ports ="),
        EXAMPLE.replace('"primitives.sub_id"', "primitives.sub_id"),
        EXAMPLE.replace('"7,600-601"', '[\n  7, # hot\n  "600-601",\n]').replace("= 6\n", '= "6"\n'),
        "# Réglages\n".encode("cp1252") + EXAMPLE.encode(),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it_gives_the_same(saved):
    assert settings.read(write(saved)) == settings.read(write(EXAMPLE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("windw_ns = 5", "unknown key 'windw_ns'; the nearest is window_ns"),
        ("Window = 5", "unknown key 'Window'; the nearest is window_ns"),
        ("[merger]\nwindow_ns = 5", "unknown table 'merger'"),
        ("registers = 5", "registers is a table"),
        (
            "min_hits = 128",
            "min_hits: 128 does not fit the register ring_reco.min_hits, which takes 0 to 64",
        ),
        ("min_hits = 65", "min_hits: 65 would find no ring, because the ring finder looks at 64 hits"),
        (
            "max_radius_mm = 0.005",
            "max_radius_mm: 0.005 would find no ring, because the ring finder resolves",
        ),
        ("min_hits = 5.5", "min_hits: expected a whole number"),
        ("min_hits = true", "min_hits: expected a whole number"),
        ("band_mm = 31.8", "band_mm: 31.8 does not fit the register ring_reco.band"),
        ("window_ns = -1", "window_ns: -1 does not fit"),
        ("window_ns = nan", "window_ns: expected a number"),
        ("window_ns = [5]", "window_ns: expected one number"),
        ("window_ns = 7,5", "'window_ns = 7,5' is not TOML: Expected newline"),
        ('window_ns = "7,5"', "a decimal comma"),
        ("window_ns = 5 ns", "is not TOML: Expected newline"),
        ("offsets_ns = [0; 6,5; 0; 0]", "is not TOML: Unclosed array"),
        ("offsets_ns = [0, 6,5, 0, 0]", "not decimal commas"),
        ("offsets_ns = [0, 3200, 0, 0]", "offsets_ns: expected 4 numbers from -3193 to 3193"),
        ("boards = 0, 1, 2", "is not TOML: Expected newline"),
        ("boards = []", "boards: expected one board or more"),
        ("boards = [16]", "boards: expected boards from 0 to 15"),
        ("mask = 2048", "mask: expected channels from 0 to 2047"),
        ("port = [1, 1, 2, 3]", "port: expected a different port"),
        ("port = [1, 2]", "port: 2 port(s) are given for 4 board(s)"),
        ("ip = 10.0.0.1", "is not TOML: Expected newline"),
        ("mode = “raw”", "is not TOML: Invalid value"),
        ('mode = "all"', "mode: expected rings, events or raw"),
        ("promiscuous = True", "is not TOML: Invalid value"),
        ("promiscuous = 1", "promiscuous: expected true or false"),
        ('geometry = "C:\\maps\\rich.csv"', "is not TOML: Unescaped"),
        ('geometry = "absent.csv"', "geometry: there is no file absent.csv"),
        ("geometry = 3", "geometry: expected a file's name"),
        ("min_radius_mm = 210", "min_radius_mm, 210, is above max_radius_mm, 205"),
        ("likely_min_radius_mm = 210", "likely_min_radius_mm, 210, is above max_radius_mm, 205"),
        ("likely_max_radius_mm = 19", "min_radius_mm, 90, is above likely_max_radius_mm, 19"),
        ("BUFFERS = 2", "BUFFERS is given twice"),
        ("buffers = 2", "is not TOML: Cannot overwrite a value"),
        ("mask = [7,", "'mask = [7,' is not TOML: Invalid value"),
        ("My detector", "is not TOML: Expected '='"),
        ('registers."primitives.subid" = 1', "the nearest is primitives.sub_id"),
        ("registers.primitives.sub_id = 256", "primitives.sub_id takes 0 to 255, not 256"),
        ("registers.build.links = 1", "build.links is read-only"),
        ("registers.window_ns = 1", "move it above [registers]"),
        ('registers."tcl.clop[0].run" = 0', "steers the DMA"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, cause):
    with pytest.raises(NanetError, match=rf"^detector\.toml:4: [^\n]*{re.escape(cause)}[^\n]*$"):
        settings.read(write(f"# {text.split()[0]} in a comment\r\nbuffers = 4\r\n\r\n{text}\r\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("#\n" * 10_001, "at most 10000 lines"), ("mask = " + "[" * 100_000, "too deeply nested")],
    ids=["long", "deep"],
)
def test_a_file_past_the_limits_is_refused(text, cause):
    with pytest.raises(NanetError, match=cause):
        settings.read(write(text))


def test_a_damaged_file_is_usable_or_refused_in_one_line():
    refused = 0
    for data in mutations(EXAMPLE.encode(), seed=1, count=300):
        try:
            written(settings.load(write(data)))
        except NanetError as error:
            assert re.fullmatch(r"detector\.toml:\d+: .+", str(error)), data
            refused += 1
    assert 100 < refused < 300


def test_a_file_s_name_is_relative_to_the_settings():
    write("", "site/map.csv")
    assert settings.load(write('geometry = "map.csv"', "site/a.toml")).geometry == Path("site/map.csv")


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("min_hits = 7\nmin_rings = 1", "--min-hits 5", {"primitives.min_rings": 1}),  # the default, too
        ("min_hits = 7", "--min-h=8", {"ring_reco.min_hits": 8}),
        ("promiscuous = true", "--no-promiscuous", {}),
        ("mask = 3", "--mask=", {}),
        ("min_hits = 7\nregisters.ring_reco.min_hits = 8", "", {"ring_reco.min_hits": 8}),
        ("registers.ring_reco.min_hits = 8", "--min-hits 9", {"ring_reco.min_hits": 9}),
        ("", "--set ring_reco.min_hits=10 --min-hits 9", {"ring_reco.min_hits": 10}),
        ("registers.primitives.sub_id = 1", "--set primitives.sub_id=2", {"primitives.sub_id": 2}),
        ('registers.link_0.stack.ip = "10.0.0.1"', "--ip 192.0.2.1", {}),
        ('ip = ["192.0.2.1", "10.0.0.1"]\nregisters.link_1.mac.loopback = true', "", {}),
        ('primitives = "192.0.2.9:5"', "", {"link_0.stack.destination": 0xC0000209, "primitives.port": 5}),
        ('primitives = "192.0.2.9:5"', "--mode events", {}),
        ('primitives = "192.0.2.9:5"', "--primitives none", {}),
        ("boards = [1]\nport = [5]", "--boards 1-2", {
            "event_merger.enabled": 0b0110,
            "multistream.table_1.port": 5,
            "multistream.table_2.port": 58914,
            "multistream.table_3.port": 58915,
        }),
    ],
)  # fmt: skip
def test_flags_override_the_file(text, flags, expected):
    assert written(for_a_run(text, *flags.split())) == expected


def test_the_variable_names_the_file_unless_the_flag_does(monkeypatch):
    monkeypatch.setenv("NANET_SETTINGS", str(write('min_hits = 7\nengine = "csim"\nmode = "raw"')))
    write("min_hits = 8", "other.toml")
    for flags, hits in (([], 7), (["--settings", "other.toml"], 8), (["--settings", ""], None)):
        args = cli.parse(["bench", *flags])
        assert (args.min_hits, args.engine, args.mode) == (hits, "verilator", "rings")


def test_what_is_written_sets_a_card_up_in_the_same_way():
    rng = random.Random(1)
    for _ in range(20):
        flags = [f"--set=link_0.stack.gateway=10.0.0.{rng.randrange(256)}", "--primitives=10.0.0.9:7"]
        flags.append(f"--set=event_merger.intake[3].offset={rng.randint(-32768, 32767)}")
        flags += ["--set=event_merger.intake[2].offset=-32768", "--set=trigger.select=1"]
        for quantity in QUANTITIES.values():
            value = rng.randint(*map(quantity.to_register, quantity.limits))
            flags.append(f"--set={quantity.register}={value}")
        setup = for_a_run(EXAMPLE, *flags)
        try:
            setup.check()
        except NanetError:  # an upper limit below the lower
            lowest = dict.fromkeys(["min_radius_mm", "likely_min_radius_mm", "electron_min_mm"], 0)
            setup = setup._replace(quantities=setup.quantities | lowest)
        again = settings.load(write(settings.as_toml(settings.describe(setup, geometry=None))))
        assert written(again, links=4) == written(setup, links=4)


@pytest.mark.parametrize("flag", ["--set=ring_reco.min_hits=65", "--set=ring_reco.max_radius=39"])
def test_a_value_that_finds_no_ring_is_refused_as_a_register_too(flag):
    with pytest.raises(NanetError, match="would find no ring"):
        for_a_run(EXAMPLE, "--min-radius-mm=0", flag).check()


def test_a_name_stays_text():
    name = 'a"\nmask = 1 \\ \x7fé😀'
    text = settings.as_toml({"decoder": name})
    assert text.isascii() and tomllib.loads(text) == {"decoder": name}
