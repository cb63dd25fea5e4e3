"""An event has no flag only if it is whole: on the card, the CPU and the GPU, under random faults."""

import pytest

from nanet.gpu import Gpu
from nanet.m2egp import Flags
from offload import bursts
from offload.audit import SLIPS, FaultyRun
from offload.bursts import datagrams_of, listed, offload_for, on_card, on_host, raw_buffers


def seeds(first, count, each):
    return [pytest.param(range(n, n + each), id=f"{n}+") for n in range(first, first + count, each)]


def on_cpu(run, size=7):
    with offload_for(run.trial) as cpu:
        return on_host(cpu, raw_buffers(datagrams_of(run.trial.packets), size)), cpu.counters()


@pytest.mark.parametrize("some", seeds(0, 2000, 500))
def test_the_cpu_keeps_the_rule(some):
    for seed in some:
        run = FaultyRun(seed)
        run.audit(*on_cpu(run))


def test_the_cpu_keeps_the_rule_when_clocks_step_back_a_little():
    # In the last ones a board slips while it waits to restart, or three slip before the fourth has begun.
    for seed in (*range(300), 1644, 2099, 2732, 2547, 2601, 2702, 3166):
        run = FaultyRun(seed, SLIPS)
        run.audit(*on_cpu(run))


@pytest.mark.usefixtures("gpu_library")
def test_the_gpu_keeps_the_rule():
    for seed in range(350):
        run = FaultyRun(seed) if seed < 300 else FaultyRun(seed, SLIPS)
        buffers = raw_buffers(datagrams_of(run.trial.packets), (1, 7, 30)[seed % 3])
        with offload_for(run.trial) as like, Gpu(like, 1 << 16, events=True, rings=False) as gpu:
            run.audit(listed(result.events for result in gpu.process([*buffers, None])), gpu.counters())


def check_card_and_host(seed, engine, links=1, **faults):
    run = FaultyRun(seed, **faults)
    card, host = on_card(run.trial, engine, links)
    run.audit(*card)
    assert host == card, seed


@pytest.mark.parametrize(
    ("engine", "some"),
    [("csim", range(100)), ("csim", range(100, 200)), ("verilator", range(200, 250))],
)
def test_the_card_keeps_the_rule_and_the_host_gives_the_same(engine, some):
    for seed in some:
        check_card_and_host(seed, engine)


@pytest.mark.parametrize(("engine", "some"), [("csim", range(250, 290)), ("verilator", range(290, 300))])
def test_so_they_do_with_a_link_for_each_board(engine, some):
    for seed in some:
        check_card_and_host(seed, engine, links=4)


def test_so_they_do_when_clocks_step_back_a_little():
    for seed in range(30):
        check_card_and_host(seed, "csim", last_faults=SLIPS)


@pytest.mark.soak
@pytest.mark.parametrize("some", seeds(0, 2000, 250))
def test_the_card_keeps_the_rule_in_many_bursts(some):
    for seed in some:
        check_card_and_host(seed, "csim")


def test_the_audit_fails_for_a_missing_flag_a_needless_one_and_a_lost_hit():
    run = next(run for run in map(FaultyRun, range(99)) if [f.__name__ for f in run.faults] == ["loses"])
    events, counters = on_cpu(run)
    run.audit(events, counters)
    spoilt = next(n for n, event in enumerate(events) if event[3] and event[2])
    for wrong, complaint in (
        ([(*event, 0) for *event, _ in events], "not whole"),
        ([(*event, Flags.MISSING_BOARD) for *event, _ in events], "yet spoilt"),
        (events[:spoilt] + events[spoilt + 1 :], "without a count"),
    ):
        with pytest.raises(AssertionError, match=complaint):
            run.audit(wrong, counters)


def late_board(lag_cycles):
    """Board 3's packets follow long ones on the link, and so wait in the port's buffer."""
    small = bursts.mgp.HEADER.pack
    fragment = bursts.mgp.FRAGMENT_HEADER.pack(0, 0, 5)
    packets = [bursts.Packet(0, board, small(board, 1, 0x1C, 1, 0, 0, 256) + fragment) for board in range(3)]
    due_ns = round(lag_cycles * bursts.CYCLE_NS)
    packets.append(bursts.Packet(due_ns, 0, small(0, 1, 0x1C, 300, 1, 256, 512) + 300 * fragment))
    packets.append(bursts.Packet(due_ns, 3, small(3, 1, 0x1C, 1, 0, 0, 256) + fragment))
    return bursts.Trial(packets, {"event_merger.timeout": 1000})


@pytest.mark.parametrize("engine", ["csim", "verilator"])
def test_card_and_host_give_a_board_up_in_the_same_clock(engine):
    late = []
    for lag_cycles in range(660, 720):
        card, host = on_card(late_board(lag_cycles), engine)
        assert host == card, lag_cycles
        late.append(card[1]["event_merger.collector.dropped.late_fragment"])
    assert late == sorted(late) and (late[0], late[-1]) == (0, 1)
