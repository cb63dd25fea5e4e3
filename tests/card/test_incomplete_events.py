"""Faults of the boards and of captures, from the capture to the user's files."""

import itertools
from collections import Counter

import pytest

from nanet import capture
from nanet.capture import Frame
from nanet.m2egp import Flags
from nanet.packets import headers, mgp
from nanet.settings import addresses
from nanet.units import CLOCK_NS
from nanet_sim.traffic import packer
from support import FIRST_PORT, each_engine, nanet, read_jsonl, run, toy_burst

PERIOD_FINE, ALL_BOARDS = 2**16, [7, 519, 1031, 1543]


def frames_of(events):
    return list(packer.frames(events, addresses.default()))


def two_a_period(periods):
    return [packer.TimedHits(PERIOD_FINE // 2 * n + 5000, ALL_BOARDS) for n in range(2 * periods)]


def board_of(frame):
    return headers.peek(frame.data).port - FIRST_PORT


def delayed(frames, board, ns):
    moved = (frame._replace(time_ns=frame.time_ns + ns * (board_of(frame) == board)) for frame in frames)
    return sorted(moved, key=lambda frame: frame.time_ns)


def merged(tmp_path, frames, *options):
    """The card's events and statistics, which the host's must equal."""
    capture.write(tmp_path / "in.pcap", frames)
    card, host = (
        run(tmp_path / "in.pcap", tmp_path / place, "--mode", "events", "--process", place, *options)
        for place in ("card", "host")
    )
    events = read_jsonl(tmp_path / "card/events.jsonl")
    assert read_jsonl(tmp_path / "host/events.jsonl") == events
    assert (host["dropped"], host["flagged"]) == (card["dropped"], card["flagged"])
    return events, card


def missing(events):
    return [bool(event.get("flags", 0) & Flags.MISSING_BOARD) for event in events]


def test_a_board_that_starts_late_flags_just_the_events_that_lack_it(tmp_path, capsys):
    frames = [
        frame for frame in frames_of(two_a_period(100)) if board_of(frame) != 3 or frame.time_ns > 400_000
    ]
    events, _ = merged(tmp_path, frames)
    lacking = [event["hits"] != ALL_BOARDS for event in events]
    assert missing(events) == lacking == [True] * 126 + [False] * 74
    assert f"board 3 (UDP port {FIRST_PORT + 3}): 1 wait(s) ended at the time-out" in capsys.readouterr().err


def misdated(boards, packets, clocks, periods):
    """Two events a period. In those packets, those boards' clocks are wrong."""
    senders = [packer.Sender(board, addresses.default()) for board in range(4)]
    for n, board in itertools.product(range(periods), range(4)):
        base = 256 * n + clocks * (board in boards and n in packets)
        fragments = [(20, 0, [7]), (150, 0, [7])]
        packet = mgp.MGP(board=board, sequence=n, base=base, horizon=base + 256, fragments=fragments)
        yield Frame(round(256 * n * CLOCK_NS), senders[board].frame(bytes(packet)))


@pytest.mark.parametrize(
    ("clocks", "end", "late"), [(-1, 70, 0), (-400, 70, 0), (-5000, 70, 0), (-400, 21, 0), (-400, 60, 1)]
)
def test_a_board_whose_clock_steps_back_is_left_out_until_it_is_right(tmp_path, capsys, clocks, end, late):
    """After a time-out the others close events alone, so its first sound packet comes too late."""
    events, stats = merged(tmp_path, misdated([3], range(20, end), clocks, 70))
    lacking = [20 <= n // 2 < end + late for n in range(140)]
    assert [event["hits"] for event in events] == [ALL_BOARDS[: 4 - lacks] for lacks in lacking]
    assert missing(events) == lacking
    assert Counter(stats["dropped"]) == Counter(misdated_fragment=2 * (end - 20), late_fragment=2 * late)
    assert f"fragment(s) of board 3 (UDP port {FIRST_PORT + 3}) were dropped" in capsys.readouterr().err


@pytest.mark.parametrize("clocks", [-100, -400])
def test_clocks_that_all_step_back_together_lose_nothing(tmp_path, clocks):
    events, stats = merged(tmp_path, misdated(range(4), range(20, 40), clocks, 40))
    assert ([event["hits"] for event in events], stats["dropped"]) == ([ALL_BOARDS] * 80, {})


def test_an_absent_board_flags_every_event_until_it_is_disabled(tmp_path):
    frames = [frame for frame in frames_of(two_a_period(10)) if board_of(frame) != 1]
    assert missing(merged(tmp_path, frames)[0]) == [True] * 20
    assert merged(tmp_path, frames, "--boards", "0,2,3")[1]["flagged"] == {}


@each_engine
def test_the_default_time_out_holds_at_10_mhz_with_all_hits_on_one_board(tmp_path, engine):
    burst = [packer.TimedHits(event.time, list(range(20))) for event in toy_burst(4000, 10)]
    events, stats = merged(tmp_path, delayed(frames_of(burst), 3, 198_000), "--engine", engine)
    assert [event["hits"] for event in events] == [list(range(20))] * 4000
    assert (stats["flagged"], stats["dropped"]) == ({}, {})


def test_a_wait_that_a_full_queue_ends_has_its_own_counter_and_hint(tmp_path, capsys):
    burst = [packer.TimedHits(event.time, list(range(20))) for event in toy_burst(4000, 10)]
    events, stats = merged(tmp_path, delayed(frames_of(burst), 3, 350_000), "--timeout-us", 500)
    assert stats["counters"]["event_merger.cut_short[3]"] == 1
    assert stats["counters"]["event_merger.sorter.timeouts[3]"] == 0
    assert all(missing(events)[:2700])
    assert (
        f"board 3 (UDP port {FIRST_PORT + 3}): 1 wait(s) ended before the time-out" in capsys.readouterr().err
    )


@pytest.mark.parametrize("options", [(), ("--back-to-back",)])
@pytest.mark.parametrize("second_seed", [1, 2])
def test_two_captures_that_were_joined_are_two_bursts(tmp_path, second_seed, options):
    bursts = [toy_burst(300, 10), toy_burst(300, 10, second_seed)]
    events, stats = merged(tmp_path, frames_of(bursts[0]) + frames_of(bursts[1]), *options)
    assert [sorted(event["hits"]) for event in events] == [sorted(e.hits) for e in bursts[0] + bursts[1]]
    assert ([burst["events"] for burst in stats["bursts"]], stats["flagged"]) == ([300, 300], {})


@pytest.mark.parametrize(
    ("rate_mhz", "later_ns"), [(10, 100), (10, 10_000), (10, -3000), (0.1, 0), (0.1, 700_000)]
)
def test_a_second_capture_may_begin_anywhere_in_the_first_ones_time(tmp_path, rate_mhz, later_ns):
    bursts = [toy_burst(150, rate_mhz, seed) for seed in (0, 4)]
    first, second = (
        [Frame(10**6 + later + time, data) for time, data in frames_of(burst)]
        for burst, later in zip(bursts, (0, later_ns), strict=True)
    )
    events, stats = merged(tmp_path, first + second)
    assert (len(events), stats["flagged"], stats["dropped"]) == (300, {}, {})


def test_a_second_burst_begins_on_all_links_together(tmp_path):
    frames = list(packer.frames_by_link(two_a_period(100), [addresses.default(link) for link in range(2)]))
    for link in range(2):
        own = [frame for on, frame in frames if on == link]
        capture.write(tmp_path / f"{link}.pcap", own[: 60 if link else None] + own)
    stats = run([tmp_path / "0.pcap", tmp_path / "1.pcap"], tmp_path / "out", "--mode", "events")
    assert [burst["flagged"] for burst in stats["bursts"]] == [{"missing_board": 140}, {}]


def test_a_board_that_begins_a_little_late_is_named(tmp_path, capsys):
    frames = [
        frame for frame in frames_of(two_a_period(20)) if board_of(frame) != 2 or frame.time_ns > 20_000
    ]
    assert merged(tmp_path, frames)[1]["flagged"] == {"missing_board": 6}
    assert f"6 event(s) lack board 2 (UDP port {FIRST_PORT + 2})" in capsys.readouterr().err


def test_the_time_out_is_the_lag_allowed_even_if_an_event_needs_the_next_slow_packet(tmp_path):
    frames = slow_frames([(4095, 240, [7])] * 8 + [(9, 0, [7])])
    events, stats = merged(tmp_path, delayed(frames, 3, 190_000))
    assert ([event["hits"] for event in events], stats["flagged"]) == ([ALL_BOARDS] * 9, {})


def test_generated_offsets_flag_nothing(tmp_path):
    (tmp_path / "s.toml").write_text("offsets_ns = [3193, -3193, 0, 100]\n")
    settings = "--settings", tmp_path / "s.toml"
    assert nanet("generate", tmp_path / "in.pcap", "--events", 200, "--rate-mhz", 10, *settings) == 0
    stats = run(tmp_path / "in.pcap", tmp_path / "out", "--mode", "events", *settings)
    assert (stats["events"], stats["flagged"]) == (200, {})


def slow_frames(fragments, first_ns=0):
    """A packet every 102 us, each with one of the fragments."""
    senders = [packer.Sender(board, addresses.default()) for board in range(4)]
    return [
        Frame(
            first_ns + round(4096 * n * CLOCK_NS),
            sender.frame(
                bytes(
                    mgp.MGP(
                        board=board, sequence=n, base=4096 * n, horizon=4096 * (n + 1), fragments=[fragment]
                    )
                )
            ),
        )
        for n, fragment in enumerate(fragments)
        for board, sender in enumerate(senders)
    ]


def test_boards_that_send_seldom_lose_nothing_of_a_second_burst(tmp_path):
    frames = slow_frames([(9, 0, [7])] * 40) + slow_frames([(9, 0, [7])] * 40, 5 * 10**9)
    events, stats = merged(tmp_path, frames)
    assert [event["hits"] for event in events] == [ALL_BOARDS] * 80
    assert (stats["flagged"], stats["dropped"]) == ({}, {})


def test_the_loss_of_the_first_part_of_a_split_period_is_flagged(tmp_path):
    hits = [*range(250), 519]
    frames = frames_of([packer.TimedHits(1000 * n, hits) for n in range(3 * 65)])
    second_period = [
        f for f in frames if board_of(f) == 0 and 256 * CLOCK_NS < f.time_ns - 1 < 512 * CLOCK_NS
    ]
    assert len(second_period) > 2
    events, _ = merged(tmp_path, [frame for frame in frames if frame not in second_period[:2]])
    lacking = [event for event in events if event["hits"] != hits]
    assert len(lacking) > 40 and all(event["flags"] & Flags.LOST_PACKET for event in lacking)
    assert sum("flags" in event for event in events) <= len(lacking) + 1


@pytest.mark.parametrize("events", [1, 2, 30, 300])
def test_a_card_that_sends_primitives_comes_to_rest_whenever_its_burst_ends(tmp_path, events):
    for seed in range(1, 7):
        assert nanet("generate", tmp_path / "in.pcap", "--seed", seed, "--events", events) == 0
        stats = run(tmp_path / "in.pcap", tmp_path / "out", "--primitives", "192.0.2.50:58914")
        assert stats["events"] == events
        assert stats["primitives"] == stats["counters"]["primitives.encoder.primitives"]
