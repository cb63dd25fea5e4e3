"""KATRIN's TRISTAN detector, through libnanet_tristan. docs/how-to/tristan.md is the manual."""

from nanet.tristan.application import Counts, Tristan
from nanet.tristan.detector import MODES, Detector
from nanet.tristan.traffic import Sender, Traffic

__all__ = ["MODES", "Counts", "Detector", "Sender", "Traffic", "Tristan"]
