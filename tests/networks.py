"""Small hls4ml projects, and a classifier's scores under `nanet testbench`."""

import math
from contextlib import chdir
from itertools import pairwise

import numpy as np

from nanet.units import QUALITY_UNITS_PER_MM, SCORE_STEPS, UNITS_PER_MM
from support import ROOT, nanet


def dense(sizes, activation, last=None, seed=1):
    random = np.random.default_rng(seed)
    layers = []
    for i, (inputs, outputs) in enumerate(pairwise(sizes)):
        weights = random.normal(0, inputs**-0.5, (inputs, outputs))
        data = {"weight_data": weights, "bias_data": random.normal(0, 0.1, outputs)}
        layers.append({"class_name": "Dense", "name": f"dense{i}", "n_in": inputs, "n_out": outputs, **data})
        if after := last if i == len(sizes) - 2 else activation:
            kind = "Softmax" if after == "softmax" else "Activation"
            layers.append({"class_name": kind, "name": f"{after}{i}", "activation": after, "axis": -1})
    return layers


def convolutional(rows, columns, outputs, seed=1):
    """Two filters of 2 × 2 cells, a sigmoid and a dense layer."""
    random = np.random.default_rng(seed)
    layer = {
        "class_name": "Conv2D",
        "name": "filters",
        "data_format": "channels_last",
        "n_chan": 1,
        "n_filt": 2,
    }
    for side, size in (("height", rows), ("width", columns)):
        layer |= {f"in_{side}": size, f"out_{side}": size - 1, f"filt_{side}": 2, f"stride_{side}": 1}
    layer |= {f"pad_{side}": 0 for side in ("top", "bottom", "left", "right")}
    layer |= {"weight_data": random.normal(0, 0.4, (2, 2, 1, 2)), "bias_data": random.normal(0, 0.1, 2)}
    flat = 2 * (rows - 1) * (columns - 1)
    return [
        layer,
        {"class_name": "Activation", "name": "sigmoid", "activation": "sigmoid"},
        {"class_name": "Reshape", "name": "flat", "target_shape": [flat]},
        *dense((flat, outputs), None, seed=seed),
    ]


def write_project(folder, shape, layers, io_type="io_parallel", per_layer=None, writer=None, **for_all):
    from hls4ml.model import ModelGraph
    from hls4ml.utils.config import create_config

    config = create_config(str(folder), "network", backend="Vitis", io_type=io_type, **(writer or {}))
    usual = {"Precision": "ap_fixed<16,6>", "ReuseFactor": 1, "Strategy": "Latency"}
    config["HLSConfig"] = {"Model": usual | for_all, "LayerName": per_layer or {}}
    first = {"class_name": "InputLayer", "name": "features", "input_shape": list(shape)}
    model = ModelGraph.from_layer_list(config, [first, *layers])
    model.write()
    return model


def predict(project, samples):
    """By hls4ml, from the project's own files, in the scores' steps."""
    from hls4ml.converters import link_existing_project

    model = link_existing_project(project)
    model.compile()
    steps = model.predict(samples.reshape(len(samples), math.prod(samples.shape[1:]))) * SCORE_STEPS
    assert np.array_equal(steps, np.rint(steps))
    return steps.astype(int)


def replay(header, hits, rings, engine, stalls=30):
    """Each event's scores in steps, and the clock in which they came."""
    with chdir(header.parent):
        lines = (
            [len(channels), *channels, len(found), *(n for ring in found for n in _in_units(ring))]
            for channels, found in zip(hits, rings, strict=True)
        )
        (header.parent / "given.txt").write_text("".join(f"{' '.join(map(str, line))}\n" for line in lines))
        bench = ROOT / "tests/network/replay_tb.cpp"
        assert nanet("testbench", bench, "--classifier", header, "--engine", engine, "--stalls", stalls) == 0
        table = np.loadtxt("scores.txt", int, ndmin=2)
    return table[:, :-1], table[:, -1]


def _in_units(ring):
    lengths = (round(mm * UNITS_PER_MM) for mm in ring[:3])
    return *lengths, ring.hits, round(ring.quality_mm * QUALITY_UNITS_PER_MM)
