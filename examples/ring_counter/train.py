"""Trains a ring counter with scikit-learn, and writes it as an hls4ml project."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from counting import CLASSES, Array, Counts, best_thresholds, samples_of, true_count
from hls4ml.model import ModelGraph
from hls4ml.utils.config import create_config
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from nanet.formats.events import read_truth
from nanet.result_folder import ResultFolder

# These saturate, so that no event can make a value wrap round.
IMAGE_TYPE = "ap_ufixed<3,3,AP_TRN,AP_SAT>"
RINGS_TYPE = "ap_fixed<9,4,AP_TRN,AP_SAT>"
HIDDEN_TYPE = "ap_ufixed<7,4,AP_RND,AP_SAT>"
SCORE_TYPE = "ap_fixed<13,6,AP_TRN,AP_SAT>"

HIDDEN = (24, 12)
# Weights in each layer. Each becomes one adder, and those for the rings are wider.
KEPT = {"image": (430, 90, 28), "rings": (160, 70, 28)}
SHIFTS = 4  # a weight is ±1, ±1/2, and so on down to ±1/16
STEPS, BATCH = 10_000, 1024
PRUNE_FROM, ROUND_FROM = 0.15, 0.6  # as shares of the steps


def read(source: Path, inputs: str) -> tuple[Array, Counts, Counts]:
    """Each event's features, its number of hits and its true count."""
    truth = read_truth(source) if inputs == "image" else ResultFolder(source).truth()
    hits, counts = zip(*((event.hits, true_count(event)) for event in truth), strict=True)
    found = () if inputs == "image" else (event.rings for event in ResultFolder(source).events_with_rings())
    return samples_of(inputs, hits, found), np.array(list(map(len, hits))), np.array(counts)


def constrained(weights: Array, kept: int, progress: float) -> Array:
    """At first the weights themselves. Then only the largest, ever fewer. At last powers of two."""
    pruning = np.clip((progress - PRUNE_FROM) / (ROUND_FROM - PRUNE_FROM), 0, 1)
    count = min(weights.size, int(kept + (weights.size - kept) * (1 - pruning) ** 3))
    sizes = np.abs(weights)
    is_kept = sizes >= np.partition(sizes.ravel(), -count)[-count]
    if progress >= ROUND_FROM:
        sizes = 2 ** np.rint(np.log2(sizes.clip(2.0**-SHIFTS, 1)))
    return np.where(is_kept, np.sign(weights) * sizes, 0)


def train(samples: Array, counts: Counts, kept: tuple[int, ...]) -> MLPClassifier:
    """Each step is worked out on the constrained weights, and then added to free ones that are kept aside."""
    random = np.random.default_rng(0)
    model = MLPClassifier(HIDDEN, alpha=0.01, batch_size=BATCH, learning_rate_init=0.01, random_state=0)
    model.partial_fit(samples[:BATCH], counts[:BATCH], classes=range(CLASSES))
    free = [each.copy() for each in model.coefs_ + model.intercepts_]
    for step in range(STEPS + 1):
        progress = step / STEPS
        used = [constrained(free[layer], count, progress) for layer, count in enumerate(kept)]
        used += [np.rint(biases * 2**SHIFTS) / 2**SHIFTS for biases in free[len(kept) :]]
        for own, values in zip(model.coefs_ + model.intercepts_, used, strict=True):
            own[:] = values
        if step < STEPS:
            batch = random.integers(len(samples), size=BATCH)
            model.partial_fit(samples[batch], counts[batch])
            pace = min(1, (1 - progress) / (1 - ROUND_FROM)) ** 2
            for values, before, after in zip(free, used, model.coefs_ + model.intercepts_, strict=True):
                values += pace * (after - before) * (before != 0 if before.ndim == 2 else 1)
    return model


def sum_type(input_type: str, weights: Array, biases: Array) -> str:
    """One that holds every sum of a layer exactly."""
    width, whole = map(int, input_type.partition("<")[2].split(",")[:2])
    bits = math.ceil(math.log2((np.abs(weights).sum(axis=0) * 2**whole + np.abs(biases)).max() + 1)) + 1
    return f"ap_fixed<{bits + width - whole + SHIFTS},{bits}>"


def convert(model: MLPClassifier, input_type: str, folder: Path) -> ModelGraph:
    """hls4ml has no reader for scikit-learn's models, but it takes a list of layers."""
    layers: list[dict[str, Any]] = [
        {"class_name": "InputLayer", "name": "features", "input_shape": [model.n_features_in_]}
    ]
    types = {"features": {"result": input_type}}
    for index, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        dense, relu, is_last = f"dense{index}", f"relu{index}", index == len(HIDDEN)
        inputs, outputs = weights.shape
        data = {"n_in": inputs, "n_out": outputs, "weight_data": weights, "bias_data": biases}
        layers.append({"class_name": "Dense", "name": dense, **data})
        sums = sum_type(HIDDEN_TYPE if index else input_type, weights, biases)
        types[dense] = {
            "weight": f"ap_fixed<{2 + SHIFTS},2>",
            "bias": sums,
            "accum": sums,
            "result": SCORE_TYPE if is_last else sums,
        }
        if not is_last:
            layers.append({"class_name": "Activation", "name": relu, "activation": "relu"})
            types[relu] = {"result": HIDDEN_TYPE}
    config = create_config(str(folder), "ring_counter", backend="Vitis", io_type="io_parallel")
    config["HLSConfig"] = {
        "Model": {"Precision": "ap_fixed<16,6>", "ReuseFactor": 1, "Strategy": "Latency"},
        "LayerName": {name: {"Precision": precision} for name, precision in types.items()},
    }
    return ModelGraph.from_layer_list(config, layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a truth file; or for rings, a run's result with its truth")
    parser.add_argument("--inputs", choices=("image", "rings"), default="image")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the hls4ml project")
    args = parser.parse_args()

    samples, hits, counts = read(args.source, args.inputs)
    with threadpool_limits(1):  # on matrices so small, more threads only wait for each other
        model = train(samples, counts, KEPT[args.inputs])
    convert(model, IMAGE_TYPE if args.inputs == "image" else RINGS_TYPE, args.out).write()
    (args.out / "hit_thresholds.json").write_text(json.dumps(best_thresholds(hits, counts)))
    weights = sum(map(np.count_nonzero, model.coefs_))
    print(
        f"{weights} weights count {model.score(samples, counts):.1%} of {len(counts)} training events right"
    )


if __name__ == "__main__":
    main()
