"""`nanet geometry`, on a small file in the format of NA62's RICH.2017.conf."""

import codecs
import json
import math
from pathlib import Path

import pytest

from nanet import geometry
from nanet.errors import NanetError
from nanet.formats.rich_conf import RichConf
from support import mutations, nanet

# Channel 5 has a cell's sum, and channel 2048 is on the fifth board.
CABLED = {0: 7, 1: 100, 5: 110, 17: 10203, 1030: 100007, 2047: 116001, 2048: 1}
TUBES = {0: (-139.8, -20.3), 1: (-136.8, -20.3), 17: (486.2, -20.3), 1030: (-189.7, -10), 2047: (1014.3, -10)}
CONF = "\n".join(
    [
        "### A configuration",
        "NChannels= 2196",
        "JuraRotation= 127 0",
        "SaleveRotation= 177 1",
        "# JuraRotation= 120.4 -11.8",
        *(
            f"ChRemap_{row:04}= " + " ".join(str(CABLED.get(16 * row + n, -1)) for n in range(16))
            for row in range(129)
        ),
        *(
            f"PMPosition_SC_{cell}= " + " ".join(f"{10 * cell + tube}.00 -0.50" for tube in range(8))
            for cell in (0, 1, 63, 121)
        ),
        "SCPosition_SC_0=   -243  109.119  -198  93.5307\n",
    ]
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(content, *options):
    Path("RICH.conf").write_bytes(content if isinstance(content, bytes) else content.encode())
    if nanet("geometry", "RICH.conf", "--out", "map.csv", *options) == 0:
        return geometry.load(Path("map.csv"), math.inf)
    return None


@pytest.mark.parametrize(
    "saved",
    [
        CONF,
        codecs.BOM_UTF8 + CONF.replace("\n", "\r\n").encode(),
        CONF.encode("utf-16"),
        CONF.replace("= ", " =\t").replace("\n", " # a note\n\n  "),
        CONF.upper().replace("_0001=", "_1=").replace("-", "\u2212"),
        CONF + CONF,
    ],
    ids=range(6),
)
def test_each_channel_gets_its_tube_less_its_spot_s_offset(saved):
    assert imported(saved) == TUBES


def test_other_offsets(capsys):
    tubes = imported(CONF, "--offsets-mm", "file", "--json")
    assert (tubes[0], tubes[1030]) == ((-120, -0.5), (-170, -1.5))
    assert json.loads(capsys.readouterr().out)["offsets_mm"] == [[127, 0], [177, 1]]
    tubes = imported(CONF, "--offsets-mm", "-1,2,3,4")
    assert (tubes[0], tubes[1030]) == ((8, -2.5), (4, -4.5))


def test_a_tube_on_two_channels_is_told(capsys):
    assert imported(CONF.replace("= 7 100", "= 7 7"))[1] == TUBES[0]
    assert "channels 0 and 1 the same tube, 7" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (CONF, "channel,x_mm,y_mm\n", "has no line ChRemap_0="),
        ("ChRemap_0100", "#", "has no line ChRemap_100="),
        ("PMPosition_SC_63", "#", "has no line PMPosition_SC_63="),
        ("= 7 100", "= 7", ":6: ChRemap_0000 has 15 values, not 16"),
        ("= 7 100", "= 8 100", ":6: ChRemap_0000: 8 is not the position of a tube"),
        ("= 7 100", "= 7 200100", "200100 is not the position of a tube"),
        ("= 7 100", "= 7 1.5", "1.5 is not the position of a tube"),
        (" 7.00", " 7,00", "PMPosition_SC_0: expected a number, such as -93.53, not '7,00'"),
        ("ChRemap_0128", "ChRemap_0", ":134: ChRemap_0 is given twice"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_and_the_earlier_map_stays(capsys, old, new, cause):
    imported(CONF)
    assert imported(CONF.replace(old, new)) is None
    assert cause in capsys.readouterr().err
    assert geometry.load(Path("map.csv"), math.inf) == TUBES


def test_a_map_of_the_user_s_is_not_replaced():
    Path("map.csv").write_text(own := "channel,x_mm,y_mm\n0,1,2\n")
    assert imported(CONF) is None
    assert Path("map.csv").read_text() == own


def test_a_damaged_file_is_read_or_refused():
    refused = 0
    for number, data in enumerate(mutations(CONF.encode(), seed=1, count=100)):
        (path := Path(f"{number}.conf")).write_bytes(data)
        try:
            assert all(math.isfinite(tube.x_mm + tube.y_mm) for tube in RichConf(path).tubes())
        except NanetError:
            refused += 1
    assert 50 < refused < 100
