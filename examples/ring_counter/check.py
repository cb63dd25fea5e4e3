"""Holds the scores of a run against hls4ml's own `predict`."""

import argparse
import sys

import numpy as np
from counting import samples_of
from hls4ml.converters import link_existing_project

from nanet.result_folder import ResultFolder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=ResultFolder, help="of a run with the classifier")
    parser.add_argument("project", help="the folder of the hls4ml project")
    parser.add_argument("--inputs", choices=("image", "rings"), default="image")
    args = parser.parse_args()

    events = list(args.result.events_with_rings())
    model = link_existing_project(args.project)
    model.compile()
    samples = samples_of(args.inputs, [event.hits for event in events], (event.rings for event in events))
    predicted = model.predict(samples)
    same = np.all(predicted == [event.scores for event in events], axis=1).sum()
    print(f"{same} of {len(events)} events have exactly the scores of predict")
    return int(same != len(events))


if __name__ == "__main__":
    sys.exit(main())
