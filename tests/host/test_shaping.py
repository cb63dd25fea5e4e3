"""The keys that describe a detector: what they make of the card, and what they refuse."""

import random
import re

import pytest

import detectors
from nanet import registers, settings
from nanet.errors import NanetError
from nanet.settings import shaping
from nanet.settings.card_setup import Setup
from nanet.shape import NA62, Shape
from nanet_tools import cli
from support import ROOT

TWO_FECS = Shape(2, 1024, True, 16384, 2048, True, 44.444)


@pytest.fixture
def parsed(tmp_path):
    def parse(text, *flags):
        (tmp_path / "detector.toml").write_text(text)
        words = ["run", "x.pcap", "--out", "x", "--settings", str(tmp_path / "detector.toml"), *flags]
        return Setup.from_values(vars(cli.parse(words)))

    return parse


@pytest.mark.parametrize(
    ("text", "flags", "shape", "in_use"),
    [
        ("", "", NA62, range(4)),
        ("boards = [0, 1]", "", NA62, [0, 1]),
        ("boards = 2", "", NA62, [2]),
        ("boards = 4", "", NA62, range(4)),
        ("boards = 8", "", Shape(8), range(8)),
        ("boards = '0-5,10'", "", Shape(11), [0, 1, 2, 3, 4, 5, 10]),
        ("boards = 2\nclock_mhz = 125", "", Shape(2, clock_mhz=125), [0, 1]),
        ("boards = 1\nchannels_per_board = 64", "", Shape(2, 64), [0]),
        ("boards = [0, 2]\nvalues = true", "", Shape(3, values=True), [0, 2]),
        ("board_count = 6\nboards = [1]", "", Shape(6), [1]),
        ("sources = ['10.0.0.1', '10.0.0.2']", "", NA62, [0, 1]),
        (detectors.SIXTEEN, "--boards 3-4", Shape(16, 256, queue_words=2048), [3, 4]),
        ("boards = '0-7'", "--boards 1", Shape(8), [1]),
        ("", "--boards 0-11 --channels-per-board 100 --values", Shape(12, 100, True), range(12)),
        (detectors.SRS, "", TWO_FECS, [0, 1]),
        (detectors.SRS + "boards = 2", "", TWO_FECS, [0, 1]),
        (detectors.SRS, "--boards 1", TWO_FECS, [1]),
        (detectors.SRS, "--no-values --clock-mhz 40", TWO_FECS._replace(values=False, clock_mhz=40), [0, 1]),
        ("", "--decoder SRS --sources 10.0.0.2", TWO_FECS, [0]),
        (detectors.SRS, "--decoder mgp", NA62, [0, 1]),
    ],
)
def test_the_shape_and_the_boards_in_use_also_as_a_result_restates_them(parsed, text, flags, shape, in_use):
    setup = parsed(text, *flags.split())
    again = parsed(settings.as_toml(settings.describe(setup, None)))
    for each in (setup, again):
        assert (each.shape, list(each.boards)) == (shape, list(in_use))
    assert (again.addresses(1), again.window) == (setup.addresses(1), setup.window)


def test_sources_stay_with_their_boards_when_a_flag_chooses_others(parsed):
    setup = parsed("boards = [1, 3]\nsources = ['10.0.0.7', '10.0.0.9']\nport = 6000", "--boards", "3")
    assert list(map(str, setup.senders)) == ["0.0.0.0", "10.0.0.7", "0.0.0.0", "10.0.0.9"]
    assert setup.ports == (6000,) * 4


def test_times_are_counted_in_the_detector_s_clock(parsed):
    assert parsed("").thresholds() == {}
    assert parsed("clock_mhz = 125").thresholds() == {"event_merger.window": 160}
    assert parsed("clock_mhz = 2\nwindow_ns = 100_000").window == 51_200
    srs = parsed(detectors.SRS)
    assert (srs.mode, srs.ports) == ("events", (6006, 6006))
    assert srs.thresholds() == {"event_merger.window": 8 * 256, "event_merger.timeout": 468_750_000}
    given = parsed(detectors.SRS + "window_ns = 180\nlateness_ns = 9000").thresholds()
    assert (given["event_merger.window"], given["time_sorter.lateness"]) == (8 * 256, 400)
    assert [parsed(f"{detectors.SRS}clock_mhz = 44.4\nwindow_ns = {ns}").window for ns in (180, 175)] == [
        2048,
        1989,
    ]
    assert parsed("clock_mhz = 125", "--set", "event_merger.window=64").quantity("window_ns") == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("boards = 17", ":1: boards: expected a whole number from 1 to 16, not '17'"),
        ("boards = [16]", ":1: boards: expected boards from 0 to 15"),
        ("board_count = 3\nboards = [3]", ":2: there is no board 3 on a card of 3 boards"),
        ("channels_per_board = 4097", ":1: channels_per_board: expected a whole number from 1 to 4096"),
        ("queue_words = 100", "from 512 to 32768"),
        ("clock_mhz = '44,4'", "44,4 has a decimal comma"),
        ("clock_mhz = 0", "from 1 to 500"),
        ("clock_mhz = nan", "from 1 to 500"),
        ("window_ns = 3000\nclock_mhz = 125", ":1: window_ns: 3000 does not fit the register"),
        ("mask = '512'\nboards = 2\nchannels_per_board = 256", ":1: mask: expected channels from 0 to 511"),
        ("boards = 5\noffsets_ns = [0, 0, 0, 0]", ":2: offsets_ns: expected 5 numbers"),
        ("boards = 16\nport = 65530", ":2: port: expected a whole number from 0 to 65520"),
        ("port = [7, 7]\nboards = [0, 1]", ":1: port: expected a different port"),
        ("sources = ['10.0.0.1', '10.0.0.1']", ":1: sources: expected a different address"),
        ("sources = ['fec1']", ":1: sources: expected IPv4 addresses"),
        (
            "boards = 3\nsources = ['10.0.0.1', '10.0.0.2']",
            ":2: sources: board 2 is in use, and has no address",
        ),
        ("boards = 2\nsources = '10.0.0.1,10.0.0.2,10.0.0.3'", "more sources than the card's 2 boards"),
        ("decoder = 'vmm3a'", 'vmm3a, and the built-in decoders are "mgp" and "srs"'),
        ("sorter_places = 64", ":1: MGP's hits are in order"),
        (detectors.SRS + "sorter_places = 100", ":3: sorter_places: expected 0, or a power of two"),
        (detectors.SRS + "sorter_places = 0", ":3: SRS's hits come out of order"),
        (detectors.SRS + "channels_per_board = 100", ":3: an SRS board has whole chips of 64 channels"),
        ("[registers]\n'event_merger.intake[4].offset' = 1", ":2: the card has no register"),
    ],
)
def test_a_mistake_is_refused_with_its_line(parsed, text, cause):
    with pytest.raises(NanetError, match=re.escape(cause)):
        parsed(text)


def test_a_flag_is_held_to_the_file_s_detector_and_the_file_to_the_flags(parsed, capsys):
    assert parsed(detectors.SIXTEEN, "--mask", "4095", "--set", "event_merger.intake[15].offset=-1").mask == [
        4095
    ]
    assert parsed("mask = '4000'", "--channels-per-board", "1024").mask == [4000]
    with pytest.raises(SystemExit):
        parsed(detectors.SIXTEEN, "--mask", "4096")
    assert "argument --mask: expected channels from 0 to 4095" in capsys.readouterr().err


def test_any_mixture_of_the_keys_gives_a_card_that_can_be_built_or_a_refusal(parsed):
    rng, taken = random.Random(17), 0
    choices = {
        "decoder": ["'srs'", "'mgp'", "''", "3"],
        "boards": ["0", "1", "3", "16", "-2", "[0, 9]", "'2-5'", "[]", "true", "2.0"],
        "board_count": ["2", "7", "16", "1", "[4]"],
        "sources": ["'10.0.0.1'", "['10.0.0.1', '0.0.0.0', '10.0.0.3']", "[]", "'0.0.0.0'", "7"],
        "port": ["6006", "[1, 2]", "[5, 5]", "65535"],
        "channels_per_board": ["1", "64", "4096", "0"],
        "values": ["true", "false", "1"],
        "sorter_places": ["0", "2", "3"],
        "clock_mhz": ["1", "500", "inf", "'fast'"],
    }
    for _ in range(400):
        text = "".join(f"{key} = {rng.choice(choices[key])}\n" for key in rng.sample(sorted(choices), 3))
        try:
            setup = parsed(text)
            setup.check()
            (link,) = setup.addresses(1)
        except NanetError:
            continue
        taken += 1
        assert shaping.LEAST_BOARDS <= setup.shape.boards == len(link.ports) == len(setup.offsets_ns) <= 16
        assert setup.boards and max(setup.boards) < setup.shape.boards, text
        routes = [(link.ports[b], link.sources and link.sources[b]) for b in setup.boards]
        assert len(set(routes)) == len(routes), text
    assert taken > 40


def test_na62_s_shape_is_that_of_the_kernels_and_of_the_map():
    header = (ROOT / "hls/common/detector.hpp").read_text()
    defaults = {name: int(value) for name, value in re.findall(r"#define (\w+) (\d+)", header)}
    assert defaults == NA62.macros() | {"NANET_FILTER": 0, "NANET_CLASSIFIER": 0}
    assert registers.default(registers.CLOCK) == round(NA62.clock_mhz * 1e6)
    assert registers.default("ttc.ticks_per_cycle") == int(6.4 / NA62.clock_ns * 2**32)
