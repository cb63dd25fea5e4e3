"""The scale and the default lengths that follow from a detector's radii and its map."""

import random

import pytest

from nanet import geometry, registers, settings
from nanet.errors import NanetError
from nanet.results.writing import write_geometry
from nanet.settings.card_setup import Setup
from nanet.settings.quantities import QUANTITIES, signed_reset


@pytest.fixture
def fitted(tmp_path):
    def of(text, tubes=None):
        if tubes:
            write_geometry(tmp_path / "map.csv", tubes)
        (tmp_path / "detector.toml").write_text('geometry = "map.csv"\n' * bool(tubes) + text)
        return settings.load(tmp_path / "detector.toml").fitted()[0]

    return of


def away(tubes, mm):
    return {channel: (x + mm, y) for channel, (x, y) in tubes.items()}


@pytest.mark.parametrize(
    ("text", "tubes", "size", "scale"),
    [
        ("", None, 1, 1),
        ("max_radius_mm = 255.75", None, 1, 1),
        ("min_radius_mm = 30\nmax_radius_mm = 80", None, 1, 1),
        ("min_radius_mm = 7\nmax_radius_mm = 40", geometry.built_in(), 1, 1),  # on tubes of 18 mm
        ("max_radius_mm = 160", geometry.built_in(0.5), 1, 1),
        ("min_radius_mm = 400\nmax_radius_mm = 650", None, 3.171, 3.171),
        ("min_radius_mm = 7\nmax_radius_mm = 12", None, 0.05854, 0.05854),
        ("max_radius_mm = 12", {0: (0, 0), 1: (3, 0)}, 0.1667, 0.1667),  # pixels of 3 mm
        ("max_radius_mm = 12", away(geometry.built_in(0.05), 500), 0.05854, 0.496),
        ("max_radius_mm = 12\nband_mm = 3", None, 0.05854, 0.095),
        ("max_radius_mm = 12\nscale = 1", None, 0.05854, 1),
        ("max_radius_mm = 12\nregisters.ring_reco.band = 8", None, 0.05854, 1),
        ("scale = 2", away(geometry.built_in(), 1500), 2, 2),
    ],
    ids=range(13),
)
def test_the_size_and_the_scale(fitted, text, tubes, size, scale):
    assert fitted(text, tubes).sizing[:2] == (size, scale)


def test_na62_s_defaults_write_no_register():
    assert Setup().fitted()[0].thresholds() == {}


@pytest.mark.parametrize(("low", "high", "band"), [(400, 650, 34.881), (7, 12, 0.64394)])
def test_the_card_sees_na62_s_lengths_and_the_user_true_ones(fitted, low, high, band):
    setup = fitted(f"min_radius_mm = {low}\nmax_radius_mm = {high}")
    changed = {name: n for name, n in setup.thresholds().items() if n != signed_reset(name)}
    assert changed.keys() == {"units.scale", "ring_reco.min_radius"}
    assert changed["ring_reco.min_radius"] == round(820 * low / high)
    assert settings.describe(setup)["band_mm"] == band


def test_coarse_tubes_widen_the_bands_but_move_no_radius(fitted):
    setup = fitted("max_radius_mm = 20.5", {0: (0, 0), 1: (9, 0)})
    assert [setup.quantity(name) for name in ("band_mm", "min_radius_mm", "electron_max_mm")] == [5.5, 9, 20]


def test_whatever_fitted_the_card_at_a_scale_of_one_keeps_its_true_lengths(fitted):
    rng, scales = random.Random(1), set()
    for _ in range(60):
        stated = {"min_radius_mm": 0, "max_radius_mm": rng.choice((10, 30, 100, 255.75))}
        for name in rng.sample(["band_mm", "seed_band_mm", "grid_x_mm", "grid_pitch_mm"], rng.randrange(3)):
            stated[name] = rng.choice((*QUANTITIES[name].limits, 1, 5.25, 20))
        if rng.random() < 0.3:
            stated |= {"electron_min_mm": 160, "electron_max_mm": 170}
        tubes = {0: (0, 0), 1: (rng.choice((0.5, 3, 18)), 0), 1500: (-rng.choice((9, 300, 1023.75)), 0)}
        setup = fitted("".join(f"{name} = {mm}\n" for name, mm in stated.items()), tubes)
        scale, written = setup.sizing.scale, setup.thresholds()
        scales.add(scale)
        assert scale <= 1 and -tubes[1500][0] <= registers.coordinate_limit_mm(scale)
        assert all(n in registers.fields()[name].values for name, n in written.items())
        for name, mm in stated.items():
            assert written[QUANTITIES[name].register] * scale / 4 == pytest.approx(mm, abs=scale / 8)
        again = fitted(settings.as_toml(settings.describe(setup, None)), tubes).thresholds()
        assert again == {name: written.get(name, signed_reset(name)) for name in again}
    assert len(scales) > 5


def test_a_register_counts_in_the_stated_scale(fitted):
    setup = fitted("max_radius_mm = 650\nscale = 3\nregisters.ring_reco.band = 40")
    assert (setup.quantity("band_mm"), setup.thresholds()["ring_reco.band"]) == (30, 40)


@pytest.mark.parametrize(
    ("text", "tubes", "cause"),
    [
        (
            "max_radius_mm = 650\nband_mm = 102",
            None,
            "band_mm: 102 does not fit .* 0 to 101 mm at a scale of 3.171",
        ),
        ("max_radius_mm = 650\nscale = 1", None, "650 does not fit .* 255.75 mm at a scale of 1"),
        ("max_radius_mm = 650\nregisters.ring_reco.band = 40", None, "650 does not fit .* at a scale of 1"),
        ("max_radius_mm = 20000", None, "20000 does not fit"),
        ("max_radius_mm = 9.75\nscale = 1", None, "9.75 would find no ring"),
        ("max_radius_mm = 4", {0: (1000, 0), 1: (1000.5, 0)}, "4 would find no ring"),
        ("max_radius_mm = 80", geometry.built_in(), "min_radius_mm, 90, is above max_radius_mm, 80"),
        ("max_radius_mm = 650", {0: (3300, 0)}, "outside the card's range of ±3246"),
        ("scale = 0", None, "scale: 0 would find no ring"),
        ("registers.units.scale = 0", None, "scale: 0 would find no ring"),
    ],
    ids=range(10),
)
def test_what_cannot_fit_is_refused(fitted, text, tubes, cause):
    with pytest.raises(NanetError, match=cause):
        fitted(text, tubes)
