import math
from collections import Counter

import pytest

from nanet import geometry
from nanet.errors import NanetError
from support import mutations, reference

CLEAN = "channel,x_mm,y_mm\n0,114.2,-136.08\n1999,-5,0.5\n"
TUBES = {0: (114.2, -136.08), 1999: (-5, 0.5)}


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "map.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return geometry.load(tmp_path / "map.csv", 1023.75)

    return load


def test_the_built_in_detector_has_the_published_shape():
    tubes = geometry.built_in()
    assert Counter(channel // 512 for channel in tubes) == dict.fromkeys(range(4), 488)
    for spot, centre in enumerate([(-146.8, -19.8), (-196.7, -9.5)]):
        places = [place for channel, place in tubes.items() if channel // 1024 == spot]
        assert 310 < max(math.dist(place, centre) for place in places) < 314.01
        for place in places[::20]:
            assert sorted(math.dist(place, other) for other in places)[1] == pytest.approx(18, abs=0.02)


def test_the_real_map_loads():
    tubes = geometry.load(reference("rich/na62_pmt_map.csv"), 1023.75)
    assert (len(tubes), tubes[0]) == (1952, (114.2, 136.08))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("-", "−"),
        CLEAN.upper(),
        CLEAN.replace("_mm", " (mm)"),
        "# " + CLEAN + "# the end\n",
        ("Città, 2024\n,,\n\n" + CLEAN + ",,\n").encode("cp1252"),
        'y_mm,note,Channel,x_mm\n"-136,08","a, b",0.0,1.142e2\n+.5,,1999,-5\n',
    ],
    ids=range(15),
)
def test_a_map_is_read_as_people_save_it(load, content):
    assert load(content) == TUBES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("channel,x,y\n1,2,3\n", "no header with the columns channel, x_mm, y_mm"),
        ("channel,x_mm,y_mm\n", "no channels"),
        ("channel,x_mm,y_mm,x_mm\n1,2,3,4\n", ":1: a column is named twice"),
        (CLEAN + "0,1,1\n", ":4: channel 0 is listed twice"),
        (CLEAN + "2048,1,1\n", ":4: 2048 is not a channel"),
        (CLEAN + "1.5,1,1\n", ":4: 1.5 is not a channel"),
        (CLEAN + "1.000,1,1\n", ":4: channel '1.000' is ambiguous"),
        (CLEAN + "5,nan,1\n", ":4: x_mm must be a number"),
        (CLEAN + "5,1\n", ":4: y_mm must be a number"),
        (CLEAN + "5,1,5,2,5\n", ":4: 5 values under 3 column names"),
        (CLEAN + "5,1,-1024\n", ":4: .* outside the card's range"),
        ("x" * 2**21, ":1: a line has at most"),
    ],
    ids=range(13),
)
def test_a_bad_map_is_refused_by_line(load, content, cause):
    with pytest.raises(NanetError, match=cause):
        load(content)


def test_damage_gives_a_usable_map_or_a_refusal(load):
    loaded = 0
    for damaged in mutations(CLEAN.encode(), seed=3, count=1000):
        try:
            tubes = load(damaged)
        except NanetError as error:
            assert "\n" not in str(error)
        else:
            loaded += 1
            assert all(0 <= c < 2048 and abs(x) < 1024 and abs(y) < 1024 for c, (x, y) in tubes.items())
    assert 0 < loaded < 1000
