"""What `nanet classifier` accepts, refuses and replaces. Nothing here is compiled."""

import json
import re
import shutil
from pathlib import Path

import pytest

from nanet.errors import NanetError
from nanet_tools.networks.project import read_project
from networks import dense, write_project
from support import mutations, nanet

CONFIG, DEFINES, TOP = "hls4ml_config.yml", "firmware/defines.h", "firmware/network.h"
INPUT, RESULT = "typedef ap_fixed<16,6> input_t;", "typedef ap_fixed<16,6> result_t;"
IMAGE = ("--inputs", "image", "--image", "3x4")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    write_project(folder, [12], dense((12, 5, 3), "relu"))
    return folder


@pytest.fixture(autouse=True)
def project(written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(written, Path("project"))


def edit(name, old, new):
    path = Path("project", name)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def convert(*options, out="out"):
    assert nanet("classifier", "project", "--out", out, *(options or IMAGE)) == 0
    return Path(out, "classifier.hpp").read_text()


@pytest.fixture
def refused(capsys):
    def check(cause, *options, project="project", out="out"):
        before = contents(".")
        assert nanet("classifier", project, "--out", out, *(options or IMAGE)) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
        assert contents(".") == before

    return check


def test_it_writes_two_files_that_name_no_path_and_leaves_the_project(tmp_path, capsys):
    before = contents("project")
    convert("--inputs", "rings", "--outputs", "2,0", "--json")
    assert json.loads(capsys.readouterr().out) == {
        "classifier": "out/classifier.hpp",
        "inputs": "the parameters of 2 rings",
        "outputs": [2, 0],
    }
    assert contents("project") == before
    assert contents("out").keys() == {"classifier.hpp", "network.hpp"}
    assert not any(bytes(tmp_path.parent) in text for text in contents("out").values())


def test_the_cells_come_from_the_detector_s_map():
    Path("map.csv").write_text("channel,x_mm,y_mm\n1,-300,-300\n2,300,-300\n19,300,300\n")
    header = convert(*IMAGE, "--geometry", "map.csv", "--board-count", "2", "--channels-per-board", "10")
    assert re.search(r"kCellOf\[20\] = \{\s+-1, 0, 3, (-1, ){16}11\}", header)


@pytest.mark.parametrize(
    ("precision", "options", "most"),
    [
        ("ap_ufixed<2,2,AP_TRN,AP_SAT,0>", (), 3),
        ("ap_fixed<8,2,AP_RND,AP_SAT,0>", (), 2),
        ("ap_uint<8>", ("--max-count", 200), 200),
    ],
)
def test_a_cell_counts_no_further_than_the_network_can_tell(precision, options, most):
    edit(DEFINES, INPUT, f"typedef {precision} input_t;")
    assert f"HitImage<3, 4, {most}," in convert(*IMAGE, *options)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        (DEFINES, RESULT, "typedef ap_fixed<17,6> result_t;", "['result'] = 'ap_fixed<16,6>'"),
        (DEFINES, RESULT, "typedef ap_fixed<16,7> result_t;", "cannot hold exactly"),
        (DEFINES, RESULT, "typedef ap_uint<6> result_t;", "cannot hold exactly"),
        (DEFINES, RESULT, "typedef float result_t;", "result_t is float, and the card needs fixed point"),
        (DEFINES, RESULT, "", "does not define result_t"),
        (DEFINES, INPUT, "typedef ap_fixed<8,4> input_t;", "from 0 to 15, and would wrap round"),
        (DEFINES, INPUT, "typedef ap_fixed<8,4,AP_TRN,AP_SAT_ZERO,0> input_t;", "would wrap round"),
        (CONFIG, "Backend: Vitis", "Backend: Quartus", "backend='Vitis'"),
        (CONFIG, "ProjectName: network", "ProjectName: ../network", "names that C++ accepts"),
        (CONFIG, "InputShapes:", "InputShapes:\n  other: [3]", "2 input layers"),
        (CONFIG, "OutputShapes:", "Shapes:", "has no OutputShapes"),
        (CONFIG, "  - 12", "  - 13", "is not what hls4ml_config.yml describes"),
        (CONFIG, "  - 12", "  - 2\n  - 3\n  - 2", "the shape (2, 3, 2)"),
        (CONFIG, "  - 12", "  - 4\n  - 3\n  - 1", "an image of 4x3; leave out --image"),
        (CONFIG, "io_parallel", "io_stream", "is not what hls4ml_config.yml describes"),
        (CONFIG, "Backend:", "Backend: [", "is damaged"),
        (TOP, "[3]\n", "[3], model_default_t w2[60]\n", "leave out BramFactor"),
        (TOP, "void network", "void other", "does not declare network()"),
        ("firmware/parameters.h", "weights/w2.h", "weights/w9.h", "weights/w9.h is missing"),
        ("firmware/weights/w2.h", "};", "", "holds no whole array of weights"),
    ],
)
def test_a_project_that_cannot_be_used_is_refused_with_the_cause(refused, name, old, new, cause):
    edit(name, old, new)
    refused(cause)


def test_options_that_do_not_suit_the_network_are_refused(refused):
    refused("12 inputs are no square; give --image", "--inputs", "image")
    refused("--image gives 16 cells, but the network takes 12", "--inputs", "image", "--image", "4x4")
    refused("from 0 to 32, and would wrap round", *IMAGE, "--max-count", "32")
    refused("--outputs names 3, but the network's are 0 to 2", *IMAGE, "--outputs", "0,3")
    refused("are for --inputs image", "--inputs", "rings", "--image", "3x4")
    refused("nowhere does not exist", project="nowhere")
    refused("has no hls4ml_config.yml", project="project/firmware")
    refused("is in the hls4ml project", out="project/firmware")
    edit(DEFINES, INPUT, "typedef ap_ufixed<16,6> input_t;")
    refused("from -4 to 15.9375, and would wrap round", "--inputs", "rings")


def test_sizes_beyond_the_card_s_are_refused(refused):
    for name, old, new in (
        (CONFIG, "- 12", "- 1089"),
        (TOP, "[12]", "[33*33]"),
        (CONFIG, "- 3\n", "- 5\n"),
        (TOP, "[3]", "[5]"),
    ):
        edit(name, old, new)
    refused("an image has up to 1024 cells", "--inputs", "image")
    refused("give 7, 12, 17, 22, 27, 32 or 37", "--inputs", "rings")
    edit(CONFIG, "- 1089", "- 12")
    edit(TOP, "[33*33]", "[12]")
    refused("has 5 outputs, and an event has 4 scores; choose with --outputs")


def test_only_its_own_unedited_files_are_replaced(refused):
    first = convert()
    Path("out/notes.txt").write_text("mine")
    edit("firmware/weights/b2.h", "= {", "= {1 + ")
    assert convert() != first
    assert Path("out/notes.txt").read_text() == "mine"
    for name in ("network.hpp", "classifier.hpp"):
        with Path("out", name).open("a") as file:
            file.write("// tuned by hand\n")
        refused(f"out/{name} is not as `nanet classifier` wrote it")
    refused("it is not a folder", out="out/notes.txt")


def test_a_project_from_windows_with_a_keras_model_gives_the_same_files():
    convert()
    edit(CONFIG, "IOType:", "KerasModel: !keras_model 'keras_model.keras'\nIOType:")
    for path in (path for path in Path("project").rglob("*") if path.is_file()):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    convert(out="other")
    assert contents("other") == contents("out")


@pytest.mark.parametrize("name", [CONFIG, DEFINES, TOP])
def test_a_damaged_project_is_read_or_refused(project, name):
    outcomes = set()
    for damaged in mutations((project / name).read_bytes(), seed=1, count=200):
        (project / name).write_bytes(damaged)
        try:
            outcomes.add(read_project(project).input.size)
        except NanetError:
            outcomes.add(None)
    assert outcomes == {12, None}
