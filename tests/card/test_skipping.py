"""A simulation skips waiting, and nothing but its cost shows that."""

import random

import pytest
from scapy.layers.l2 import ARP, Ether

from nanet.binding.library import Reason
from nanet.device import Stream
from nanet.packets import headers
from nanet.settings import addresses
from nanet.units import CYCLE_NS, FINE_NS
from nanet_sim.card import Card
from nanet_sim.traffic import packer
from support import FIRST_PORT, each_engine, toy_burst, udp_frame
from waiting import observe, play, same_either_way, timeouts, watch

ALL_BOARDS = [7, 519, 1031, 1543]
TICK_CYCLES = 156_250_000 // 16


def frames_at(times_ns, absent=None, late=None, late_ns=0):
    """Of an event at each time. A board may say nothing, and another may come late."""
    events = [packer.TimedHits(round(ns / FINE_NS), ALL_BOARDS) for ns in times_ns]
    frames = [(headers.peek(data).port - FIRST_PORT, ns, data) for ns, data in packed(events)]
    return sorted((ns + late_ns * (board == late), data) for board, ns, data in frames if board != absent)


def packed(events):
    return list(packer.frames(events, addresses.default()))


def sparse_times(rng, count=2):
    """Far enough apart for the boards to rest between them."""
    return [240_000 * n + rng.randrange(15_000) for n in range(count)]


def check_faults(engine, seed):
    rng = random.Random(seed)
    absent, late = rng.sample(range(4), 2)
    frames = frames_at(sparse_times(rng), absent, late, rng.randrange(40_000, 120_000))
    timeout, gather_ns = rng.randrange(6000, 30_000), rng.randrange(1000, 60_000)

    def scenario(card):
        buffers = watch(card, gather_ns)
        card.registers["event_merger.timeout"] = timeout
        play(card, frames)
        return buffers

    seen = same_either_way(scenario, engine, rings=False)
    assert timeouts(seen)[absent] > 0
    assert {reason for _, reason, *_ in seen.buffers} == {Reason.TIMED_OUT}
    assert seen.counters["event_merger.collector.events"] > 0


@each_engine
@pytest.mark.parametrize("seed", range(2))
def test_absent_and_late_boards_time_out_in_the_same_cycles(engine, seed):
    check_faults(engine, seed)


@pytest.mark.soak
@each_engine
@pytest.mark.parametrize("seed", range(2, 40))
def test_they_do_with_many_more_seeds(engine, seed):
    check_faults(engine, seed)


@each_engine
def test_the_ring_finder_works_off_its_backlog_in_the_same_cycles(engine):
    burst = packed(toy_burst(60, 40))

    def scenario(card):
        buffers = watch(card, 50_000, (Stream.RINGS,))
        card.registers["event_merger.timeout"] = 9000
        play(card, [frame for frame in burst if headers.peek(frame.data).port != FIRST_PORT])
        play(card, burst, 200_001)
        return buffers

    assert same_either_way(scenario, engine).counters["ring_reco.output.events"] > 60


@each_engine
@pytest.mark.parametrize("staged", [False, True])
def test_primitives_meet_their_deadlines_in_the_same_cycles_from_burst_to_burst(engine, staged):
    def scenario(card):
        buffers = watch(card)
        for name, value in {
            "delivery.rings": 1,
            "link_0.stack.destination_mac": 0x020000000009,  # first, or ARP's wait may begin
            "link_0.stack.destination": 0xC0000232,
            "primitives.port": 5000,
            "primitives.deadline": 2500,
            "event_merger.timeout": 7000,
            "ttc.drain": 1500,
            "ttc.stage": staged,
        }.items():
            card.registers[name] = value
        card.registers["event_merger.timeout"] = 900  # if it is staged, for the second burst
        play(card, frames_at([3000, 250_000], absent=2))
        card.run(15_000)
        card.end_burst()
        card.start_burst()
        play(card, frames_at([9000]), round(card.cycle * CYCLE_NS))
        return buffers

    seen = same_either_way(scenario, engine, rings=False)
    assert seen.counters["primitives.sender.primitives"] == 3
    assert seen.counters["ttc.starts"] == 2


@each_engine
def test_a_pause_of_the_clock_holds_a_time_out_back_by_the_same_cycles(engine):
    def scenario(card):
        buffers = watch(card)
        card.registers["event_merger.timeout"] = 12_000
        play(card, frames_at([0], absent=1))
        card.run(7000)
        card.registers["clock.paused"] = 1
        card.run(30_001)
        card.registers["clock.paused"] = 0
        return buffers

    seen = same_either_way(scenario, engine, rings=False)
    assert timeouts(seen) == [0, 1, 0, 0]
    assert seen.buffers[-1][3] > 42_000


@each_engine
def test_a_wait_for_arp_keeps_its_length_when_the_setting_is_lowered(engine):
    def scenario(card):
        card.registers["link_0.stack.destination"] = 0xC0000209
        card.registers["link_0.stack.arp_timeout"] = 5000
        card.transmit(b"data", 5000)
        card.run(1000)
        card.registers["link_0.stack.arp_timeout"] = 100
        card.run(20_000)
        return []

    first, second, _ = same_either_way(scenario, engine, rings=False).sent
    assert 5000 < second.cycle - first.cycle < 5100


@each_engine
def test_a_time_out_of_a_third_of_a_second_costs_little_and_ends_in_its_cycle(engine):
    def event_after(timeout):
        def scenario(card):
            buffers = watch(card, streams=(Stream.EVENTS,))
            card.registers["event_merger.timeout"] = timeout
            play(card, frames_at([0], absent=1))
            return buffers

        return observe(scenario, engine, rings=False, skip_waiting=timeout > 10_000)

    longer = 66 * 710_001  # the merger looks at the time in every 66th cycle
    short, long = event_after(5000), event_after(5000 + longer)
    assert [buffer[3] + longer for buffer in short.buffers] == [buffer[3] for buffer in long.buffers] != []
    assert long.clocks < 20_000


@each_engine
def test_the_cost_follows_the_frames_and_not_the_time_between_them(engine):
    def clocks(gap_ns):
        def scenario(card):
            buffers = watch(card, 25_000, (Stream.EVENTS,))
            play(card, frames_at([gap_ns * n for n in range(5)]))
            return buffers

        seen = observe(scenario, engine, rings=False)
        assert seen.counters["event_merger.collector.events"] == 5
        return seen.clocks

    near, far = clocks(10**6), clocks(250 * 10**6)
    assert near < 5 * 10_000
    assert far < near + 8000  # for the second's 16 ticks, and an announcement


@each_engine
def test_arp_s_seconds_pass_in_a_pause_of_up_to_seven(engine):
    with Card(engine, rings=False) as card:
        card.send(udp_frame(b"first"))
        set_up = card.clocks - card.cycle
        card.send(udp_frame(b"a day later"), 86_400 * 10**9)
        sent = card.take().sent
        assert card.clocks - set_up < 40_000
    assert [Ether(frame.data)[ARP].op for frame in sent] == [1, 1]
    assert 0 < set_up + sent[0].cycle - 2 * TICK_CYCLES < 100
    assert sent[1].cycle - sent[0].cycle == 32 * TICK_CYCLES


@each_engine
def test_nothing_is_skipped_while_the_card_counts_the_experiment_s_clock(engine):
    with Card(engine, rings=False) as card:
        card.registers["ttc.drain"] = 0
        card.registers["ttc.source"] = 1
        card.run(3000)
        assert card.clocks >= card.cycle == 3000
