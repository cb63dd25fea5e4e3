"""nanet.features on cases worked out by hand. The other tests here hold the card to it."""

import pytest

from nanet import features, geometry
from nanet.errors import NanetError
from nanet.formats.deliveries import Ring

TUBES = {0: (-10, 0), 1: (0, 0), 2: (20, 0), 3: (-0.1, 4.9), 7: (20, 10), 9: (-10, 5)}


def test_an_image_covers_the_tubes_row_by_row_from_the_lowest():
    assert features.cells(TUBES, (2, 3)) == {0: 0, 1: 1, 2: 2, 3: 0, 7: 5, 9: 3}
    assert features.cells({4: (1, 1), 5: (2, 1)}, (2, 2)) == {4: 0, 5: 1}


def test_the_cells_do_not_depend_on_the_detector_s_size():
    assert features.cells(geometry.built_in(0.3), (8, 8)) == features.cells(geometry.built_in(), (8, 8))


def test_every_mapped_hit_that_the_card_keeps_counts_up_to_the_limit():
    hits = [[0, 3, 3, 8, 7], [], [1] * 20, [8] * 254 + [2, 2]]
    assert features.image(hits, TUBES, (2, 3)).tolist() == [
        [[3, 0, 0], [0, 0, 1]],
        [[0, 0, 0], [0, 0, 0]],
        [[0, 15, 0], [0, 0, 0]],
        [[0, 0, 1], [0, 0, 0]],
    ]
    assert features.image(hits, TUBES, (1, 1), max_count=18).ravel().tolist() == [4, 0, 18, 1]
    assert features.image([], TUBES, (2, 3)).shape == (0, 2, 3)


def test_a_list_has_the_first_rings_in_the_ring_finder_s_own_lengths():
    ring = Ring(-128, 64, 192, 12, 2.5)
    listed = [1.5, 2, -0.5, 0.25, 0.75, 0.75, 0.625]
    assert features.rings([[0] * 24, []], [[ring, ring], []], 1).tolist() == [listed, [0] * 7]
    smaller = Ring(-12.8, 6.4, 19.2, 12, 0.25)
    assert features.rings([[0] * 24], [[smaller, smaller]], 3, 0.1).tolist() == [
        listed + listed[2:] + [0] * 5
    ]


def test_what_has_no_features_is_refused():
    with pytest.raises(NanetError, match="1 to 7 rings, not 8"):
        features.rings([], [], 8)
    with pytest.raises(NanetError, match="no quality_mm"):
        features.rings([[]], [[Ring(0, 0, 100, 5)]], 1)
    with pytest.raises(NanetError, match="needs a row"):
        features.image([], TUBES, (0, 3))
