"""The trigger pulse's keys."""

import pytest

from nanet import settings
from nanet.errors import NanetError

WIDTH, DELAY = "trigger_output.pulse.width", "trigger_output.pulse.delay"


def load(folder, text):
    (folder / "lab.toml").write_text(text)
    setup = settings.load(folder / "lab.toml")
    setup.check()
    return setup


@pytest.mark.parametrize(("clock", "clocks"), [("", 802), ("clock_mhz = 125", 2500)])
def test_the_width_counts_cycles_and_the_delay_the_detector_s_clocks(tmp_path, clock, clocks):
    values = load(tmp_path, f"pulse_width_ns = 50\npulse_delay_ns = 20000\n{clock}").thresholds()
    assert (values[WIDTH], values[DELAY]) == (8, clocks)
    assert not load(tmp_path, clock).thresholds().keys() & {WIDTH, DELAY}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pulse_width_ns = 2", "under half a cycle"),
        ('pulse_width_ns = 50\nprocess = "split"', "needs the card's own decisions"),
        ("pulse_delay_ns = -25", "does not fit"),
    ],
)
def test_settings_that_would_give_no_pulses_or_wrong_ones_are_refused(tmp_path, text, cause):
    with pytest.raises(NanetError, match=cause):
        load(tmp_path, text)
