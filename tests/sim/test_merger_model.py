import random
from itertools import count, islice

import pytest

from nanet_sim.merger_model import MergedEvent, merge

LAST = 2**32 - 1


def times_and_hits(boards, **options):
    return [(event.timestamp, event.fine, event.hits) for event in merge(boards, **options)]


def test_no_fragments_give_no_events():
    assert list(merge([[], [], [], []])) == []


def test_window_includes_its_end_and_does_not_slide():
    boards = [[(10, 51, [0])], [(10, 52, [512])], [], [(10, 0, [1536])]]
    assert times_and_hits(boards) == [(10, 0, [0, 1536]), (10, 52, [512])]
    assert times_and_hits(boards, window=52) == [(10, 0, [0, 512, 1536])]


def test_hits_are_listed_by_board_then_by_arrival():
    boards = [[(1, 9, [5, 5]), (1, 9, [2])], [], [(1, 0, [1030]), (1, 20, [1024])], []]
    assert list(merge(boards)) == [MergedEvent(1, 0, [5, 5, 2, 1030, 1024], [3, 0, 2, 0], False)]


def test_fragment_without_hits_opens_an_event():
    boards = [[(1, 0, []), (2, 0, [])], [(1, 40, [512]), (1, 60, [513])]]
    assert times_and_hits(boards) == [(1, 0, [512]), (1, 60, [513]), (2, 0, [])]


def test_event_across_the_wrap():
    boards = [[(0, 10, [1]), (0, 60, [2])], [(LAST, 0, [512]), (LAST, 250, [513])]]
    assert times_and_hits(boards) == [(LAST, 0, [512]), (LAST, 250, [1, 513]), (0, 60, [2])]


@pytest.mark.parametrize(("extra", "truncated"), [(55, False), (56, True)])
def test_event_keeps_its_first_255_hits(extra, truncated):
    (event,) = merge([[(1, 5, range(200))], [(1, 0, range(512, 512 + extra))]])
    assert event == MergedEvent(1, 0, [*range(200), *range(512, 567)], [200, 55], truncated)


def test_board_out_of_order_is_refused():
    with pytest.raises(ValueError, match="fragment 1 of board 1 is earlier"):
        list(merge([[], [(5, 1, []), (5, 0, [])]]))


def test_endless_boards_are_merged_as_they_come():
    board = ((clock * 2**30 % 2**32, 0, [7]) for clock in count())
    assert [event.timestamp for event in islice(merge([board]), 6)] == [0, 2**30, 2**31, 3 * 2**30, 0, 2**30]


def test_separate_events_split_over_boards_come_back_whole():
    rng = random.Random(1)
    boards = [[], [], [], []]
    expected = []
    time = (LAST - 500) * 256
    for _ in range(500):
        time += rng.randrange(103, 1000)
        times = {board: time + rng.randrange(52) for board in rng.sample(range(4), rng.randint(1, 4))}
        hits = []
        for board in sorted(times):
            channels = [512 * board + rng.randrange(512) for _ in range(rng.randrange(12))]
            boards[board].append((*divmod(times[board] % 2**40, 256), channels))
            hits += channels
        expected.append((*divmod(min(times.values()) % 2**40, 256), hits))
    assert times_and_hits(boards) == expected
