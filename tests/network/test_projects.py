"""Other kinds of project than the tutorial's, as classifiers, against hls4ml's `predict`."""

import ctypes
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hls2rtl.tools import simulation_include_dirs
from nanet import features, geometry
from nanet.formats.deliveries import Ring
from nanet.sources import ROOT
from nanet_sim.building.register_headers import write_register_headers
from networks import convolutional, dense, predict, replay, write_project
from pages import lasting_place
from support import nanet

EVENTS = 300
LOWEST = -(2**15)
TUBES = geometry.built_in()


def random_events():
    """Of any length and on any channel, with rings from all over their ranges."""
    random = np.random.default_rng(3)
    lengths = [0, 255, *random.integers(40, size=EVENTS - 2)]
    hits = [random.integers(2048, size=length).tolist() for length in lengths]

    def ring():
        x, y, r, count, quality = random.integers(
            (-4096, -4096, 0, 0, 0), (4096, 4096, 1024, 65, 256)
        ).tolist()
        return Ring(x / 4, y / 4, r / 4, count, quality / 16)

    return hits, [[ring() for _ in range(random.integers(8))] for _ in hits]


def moved_classifier(project, name, *options):
    """With nothing left of the project, or of the place that it was written to."""
    assert nanet("classifier", project, "--out", project.with_name("written"), *options) == 0
    shutil.rmtree(project)
    return shutil.move(project.with_name("written"), lasting_place(name) / "moved") / "classifier.hpp"


def test_a_streamed_network_on_the_rings_gives_the_chosen_outputs_on_the_rtl(tmp_path):
    hits, rings = random_events()
    narrow = {"features": {"Precision": {"result": "ap_fixed<8,3,AP_RND,AP_SAT>"}}}
    layers, project = dense((12, 3, 5), "relu", "softmax"), tmp_path / "project"
    write_project(project, [12], layers, "io_stream", narrow, {"namespace": "mine"})
    predicted = predict(project, features.rings(hits, rings, 2))
    assert len(np.unique(predicted)) > 100

    header = moved_classifier(project, "streamed", "--inputs", "rings", "--outputs", "4,0,2")
    due = np.column_stack((predicted[:, [4, 0, 2]], [LOWEST] * EVENTS))
    assert np.array_equal(replay(header, hits, rings, "verilator")[0], due)
    scores, clocks = replay(header, hits, rings, "verilator", stalls=0)
    assert np.array_equal(scores, due)
    assert clocks[-1] <= 6 * EVENTS


@pytest.mark.soak
@pytest.mark.parametrize(
    ("layers", "shape", "options"),
    [
        (convolutional(3, 4, 4), (3, 4, 1), {"io_type": "io_stream"}),
        (convolutional(3, 4, 4), (3, 4, 1), {}),
        (dense((12, 4, 4), "tanh"), (12,), {"Strategy": "Resource", "ReuseFactor": 4}),
        (dense((12, 4, 4), "relu"), (12,), {"ReuseFactor": 4}),
    ],
    ids=["streamed convolution", "parallel convolution", "resource", "reuse"],
)
def test_other_layers_and_strategies_on_the_rtl(tmp_path, request, layers, shape, options):
    hits, rings = random_events()
    write_project(project := tmp_path / "project", shape, layers, **options)
    predicted = predict(project, features.image(hits, TUBES, (3, 4)))
    place = request.node.callspec.id.replace(" ", "-")
    header = moved_classifier(project, place, "--inputs", "image", "--image", "3x4")
    assert np.array_equal(replay(header, hits, rings, "verilator")[0], predicted)


def test_networks_in_one_process_share_no_weights_tables_or_line_buffers(tmp_path):
    folders = (ROOT / "hls", write_register_headers(tmp_path / "registers"), *simulation_include_dirs())
    hits = np.random.default_rng(4).choice(list(TUBES), (EVENTS, 8)).astype(np.uint16)

    def load(seed, table_size):
        project, out = tmp_path / f"project{seed}", tmp_path / f"out{seed}"
        layers, table = convolutional(3, 4, 4, seed), {"sigmoid": {"TableSize": table_size}}
        write_project(project, (3, 4, 1), layers, "io_stream", table)
        assert nanet("classifier", project, "--inputs", "image", "--out", out) == 0
        source = ROOT / "tests/network/scores_library.cpp"
        flags = ["-std=c++14", "-w", "-shared", "-fPIC", *(f"-I{folder}" for folder in folders)]
        subprocess.run(
            ["c++", *flags, "-include", out / "classifier.hpp", source, "-o", out / "net.so"], check=True
        )
        return ctypes.CDLL(out / "net.so")

    def scores(library):
        steps = np.zeros((EVENTS, 4), np.intc)
        library.score(hits.ctypes, EVENTS, steps.ctypes)
        return steps

    first = scores(load(1, table_size=64))
    second = load(2, table_size=1024)
    predicted = predict(tmp_path / "project2", features.image(hits.tolist(), TUBES, (3, 4)))
    assert not np.array_equal(first, predicted)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(each, predicted) for each in pool.map(scores, [second] * 3))
