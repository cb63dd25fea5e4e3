"""The board as `PCIE=gen3` builds it. test_rates.py has its figures."""

import inspect

import pytest

from board import test_delivery, test_requests, test_sending, test_upsets
from board.traffic import FOUR_LINKS, collect, losses, offer, start
from board_sim.host import Options
from board_sim.launch import on_board, simulate

LINK_LED = 0b100


def again(test, *, soak=False, options=None, **arguments):
    marks = pytest.mark.soak if soak else pytest.mark.slow
    return pytest.param(test, options or {}, arguments, marks=marks, id=test.__name__.removeprefix("test_"))


@pytest.mark.parametrize(
    ("test", "options", "arguments"),
    [
        again(test_requests.test_odd_requests_are_served_or_refused_and_counted),
        again(
            test_sending.test_completions_that_are_split_and_reordered,
            options={"read_jitter_ns": 600},
            placement="high",
            max_payload=128,
            max_read=512,
        ),
        again(
            test_delivery.test_every_size_arrives_through_a_hard_ip_that_pauses,
            soak=True,
            placement="low",
            max_payload=128,
        ),
        again(test_delivery.test_an_interrupt_comes_behind_its_data_and_only_when_asked_for, soak=True),
        again(test_requests.test_nothing_is_written_or_read_once_bus_mastering_is_off, soak=True),
        again(test_sending.test_a_read_that_fails_costs_its_own_datagram_alone, soak=True),
        again(test_upsets.test_link_loss_and_then_a_pcie_reset_under_traffic, soak=True),
        again(test_upsets.test_pcie_answers_while_the_core_has_no_clock, soak=True),
    ],
)
def test_a_scenario_of_gen2(test, options, arguments):
    chosen = {name: value for name, value in arguments.items() if hasattr(Options, name)}
    simulate(FOUR_LINKS, inspect.unwrap(test), Options(generation=3, **options, **chosen), **arguments)


@pytest.mark.slow
@pytest.mark.parametrize("slot_generation", [2, 3])
@on_board(FOUR_LINKS, generation=3)
def test_the_card_works_in_a_slower_slot_too_and_says_so(bench, slot_generation):
    bench.boot()
    with start(bench) as device:
        assert device["pcie.status.generation"] == slot_generation
        assert device["pcie.built.status.generation"] == 3
        offer(bench, 0, range(5))
        lit = set()
        for _ in range(12):  # longer than a blink
            bench.sleep(1000)
            lit.add(bool(bench.pins["leds"] & LINK_LED))
        assert lit == ({True} if slot_generation == 3 else {True, False})
        assert (collect(device, 10_000), losses(device)) == ({0: list(range(5))}, {})
