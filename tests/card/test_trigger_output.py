"""The trigger pulse and BUSY, on the whole card."""

import bisect
import re

import numpy as np
import pytest

from nanet import geometry, registers, settings
from nanet.device import Stream
from nanet.results.pulse_hints import pulse_hints
from nanet.settings import addresses
from nanet.shape import NA62
from nanet.ttc import Source
from nanet.units import CLOCK_NS, CYCLE_NS, FINE_NS
from nanet_sim.card import Card
from nanet_sim.recording import configure
from nanet_sim.traffic import packer
from nanet_sim.traffic.fragments import by_period
from pages import blocks
from support import each_engine, nanet, run, toy_burst

TUBES = geometry.built_in()
PERIOD = packer.PERIOD_CLOCKS
REACTION_NS = 10_000


def set_up(card, block, **values):
    for name, value in values.items():
        card.registers[f"trigger_output.{block}.{name}"] = value


def counts(card, block, *names):
    return tuple(card.registers[f"trigger_output.{block}.{name}"] for name in names)


def cycles_of(edges, line):
    """Those of a line's rising edges, and of its falling ones."""
    return ([e.cycle for e in edges if (e.line, e.rises) == (line, rises)] for rises in (True, False))


def play(card, burst, start_ns=0):
    for frame in packer.frames(burst, addresses.default()):
        card.send(frame.data, start_ns + frame.time_ns)


@pytest.mark.parametrize(("engine", "gated"), [("csim", False), ("csim", True), ("verilator", True)])
def test_each_event_of_a_line_gives_a_pulse_a_fixed_time_after_it(engine, gated):
    burst = toy_burst(300, rate_mhz=5)
    with Card(engine) as card:
        configure(card, "rings", TUBES)
        card.registers["ttc.drain"] = 2000
        card.end_burst()
        card.registers["ttc.gated"], card.registers["ttc.source"] = gated, Source.PINS
        for line, rings in enumerate((1, 2)):
            card.registers[f"trigger.line[{line}].enabled"] = 1
            card.registers[f"trigger.line[{line}].rings.min"] = rings
        set_up(card, "pulse", width=1, holdoff=1, delay=800, lines=0b10)
        card.drive_ttc(clock=not gated, burst=False)
        card.run(100)
        # Time 0 is the clock's first rising edge in the burst. Each of its periods starts low.
        while card.cycle * CYCLE_NS % CLOCK_NS > CLOCK_NS / 3:
            card.run(1)
        start_ns = (card.cycle * CYCLE_NS // CLOCK_NS + 0.5) * CLOCK_NS
        card.drive_ttc(clock=True, burst=not gated)
        play(card, burst, round(start_ns))
        card.run(4000)
        card.end_burst()

        chosen = [e for e in card.take().rings if len(e.rings) >= 2]
        assert 30 < len(chosen) < 200
        rises, falls = cycles_of(card.take_edges(), "pulse")
        assert counts(card, "pulse", "events", "sent", "late", "stray") == (len(chosen), len(chosen), 0, 0)
        assert [cycle + 1 for cycle in rises] == falls
        times_ns = [start_ns + (256 * (e.timestamp + 800) + e.fine) * FINE_NS for e in chosen]
        lags_ns = np.array(rises) * CYCLE_NS - times_ns
        assert np.ptp(lags_ns) < 2 * CYCLE_NS
        assert 0 < lags_ns.min() < lags_ns.max() < 66
        assert lags_ns.min() > 50 or not card.on_rtl
        assert card.registers["ttc.clock_losses"] == 0


@each_engine
def test_with_no_delay_every_accepted_event_is_a_pulse_or_lies_in_one(engine):
    with Card(engine) as card:
        configure(card, "rings", TUBES)
        card.registers["primitives.min_rings"] = 2
        set_up(card, "pulse", width=16)
        play(card, toy_burst(300, rate_mhz=10))
        card.flush()
        accepted = sum(len(event.rings) >= 2 for event in card.take().rings)
        rises, falls = cycles_of(card.take_edges(), "pulse")
        events, sent, merged = counts(card, "pulse", "events", "sent", "merged")
        assert (events, sent + merged, sent) == (accepted, accepted, len(rises))
        assert merged > 0 and {fall - rise for rise, fall in zip(rises, falls, strict=True)} == {16}


def test_a_run_says_which_pulses_it_did_not_send_and_why(tmp_path, capsys):
    assert nanet("generate", tmp_path / "in.pcap", "--events", 50) == 0
    options = ("--pulse-width-ns", 50, "--pulse-delay-ns", 25, "--set", "trigger_output.pulse.strict=1")
    stats = run(tmp_path / "in.pcap", tmp_path / "out", *options)
    assert (stats["unsent"], stats["dropped"]) == ({"mistimed_pulse": 50}, {})
    assert "50 event(s) were accepted too late for their pulse" in "".join(capsys.readouterr())


def test_skipping_the_waits_moves_no_edge_and_no_count():
    def outcome(skip_waiting):
        with Card(skip_waiting=skip_waiting) as card:
            configure(card, "events", TUBES)
            set_up(card, "pulse", width=2000, delay=1500)
            set_up(card, "busy", enabled=1)
            play(card, [packer.TimedHits(256 * clock, [1, 2]) for clock in (100, 30_000, 70_000)])
            card.run(400_000 - card.cycle)
            return card.take_edges(), counts(card, "busy", "live_cycles", "dead_cycles"), card.clocks

    (*skipped, few), (*whole, many) = outcome(True), outcome(False)
    assert skipped == whole and few < many / 2
    assert [edge.line for edge in whole[0]] == ["busy", *["pulse"] * 6]


def take_data(card, burst, obey, between_packets=lambda period: None):
    """Boards that take no event while they see BUSY. Returns those taken, and the cycles of its edges."""
    link = addresses.default()
    boards = [packer.Board(number, link, NA62) for number in link.boards]
    card.run(100)
    assert [(edge.line, edge.rises) for edge in card.take_edges()] == [("busy", False)]
    start_ns, changes, taken = card.cycle * CYCLE_NS, [], []
    for period in range(burst[-1].time // (256 * PERIOD) + 2):
        card.run(int((start_ns + (period + 1) * PERIOD * CLOCK_NS) / CYCLE_NS) - card.cycle)
        changes += [edge.cycle for edge in card.take_edges()]
        seen_ns = [cycle * CYCLE_NS + REACTION_NS - start_ns for cycle in changes]
        events = [event for event in burst if event.time // (256 * PERIOD) == period]
        events = [e for e in events if not obey or bisect.bisect(seen_ns, e.time * FINE_NS) % 2 == 0]
        taken += events
        for _, shares in by_period(events, link.boards, PERIOD, NA62):
            for board, share in zip(boards, shares, strict=True):
                board.add(*share)
        for board in boards:
            for frame in board.send(period * PERIOD):
                card.send(frame.data, round(start_ns) + frame.time_ns)
        between_packets(period)
    return taken, changes


def crowded_burst():
    """Events of 48 hits on one board at 12 MHz, which is over twice what the ring finder takes."""
    rng = np.random.default_rng(1)
    times = packer.poisson_times(12, 51, rng)
    return [packer.TimedHits(next(times), sorted(rng.permutation(512)[:48].tolist())) for _ in range(3600)]


def losses(card):
    return registers.dropped(card.device.counters())


def test_an_overloaded_card_loses_data_if_the_boards_ignore_busy():
    with Card("verilator") as card:
        configure(card, "rings", TUBES)
        set_up(card, "busy", enabled=1)
        take_data(card, crowded_burst(), obey=False)
        assert losses(card)["overflow"] > 0


@pytest.mark.parametrize(("cause", "other"), [("rings", "merger"), ("merger", "rings")])
def test_it_loses_nothing_if_they_obey(cause, other):
    with Card("verilator") as card:
        configure(card, "rings", TUBES)
        set_up(card, "busy", enabled=1, **{f"{other}_high": 17})
        burst = crowded_burst()
        taken, changes = take_data(card, burst, obey=True)
        card.flush()
        assert losses(card) == {}
        rings = card.take().rings
        assert [(256 * e.timestamp + e.fine, e.flags) for e in rings] == [(e.time, 0) for e in taken]
        assert len(taken) < len(burst)
        cycles = [*changes, *(edge.cycle for edge in card.take_edges())]
        rises, falls = cycles[::2], cycles[1::2]
        assert len(rises) == len(falls) > 0
        raised = counts(card, "busy", f"raised.{cause}", f"raised.{other}", "dead_cycles")
        assert raised == (len(rises), 0, sum(falls) - sum(rises))


@pytest.mark.parametrize(("engine", "obey"), [("csim", False), ("csim", True), ("verilator", True)])
def test_a_slow_program_loses_nothing_only_if_the_boards_obey(engine, obey):
    with Card(engine) as card:
        card.device.register(Stream.EVENTS, buffers=4, buffer_bytes=8192)
        card.registers["multistream.to_boards"] = 1
        set_up(card, "busy", enabled=1)

        def read_now_and_then(period):
            if period % 20 == 19:
                for _ in card.device.buffers(Stream.EVENTS, timeout_ns=0):
                    pass

        taken, _ = take_data(card, toy_burst(2000, rate_mhz=8), obey, read_now_and_then)
        card.run(2000)
        assert card.registers["tcl.clop[1].records"] == len(taken)
        assert list(losses(card)) == ([] if obey else ["no_buffer"])
        assert card.registers["trigger_output.busy.raised.buffers"] >= 1
        if obey:
            (hint,) = pulse_hints(card.device.counters())
            assert re.fullmatch(
                r"BUSY was high for \d\d\.?\d?% of the run, because of the host's buffers", hint
            )


def test_busy_stays_low_at_10_mhz_and_rises_when_the_program_stops():
    with Card("verilator") as card:
        configure(card, "rings", TUBES)
        set_up(card, "busy", enabled=1)
        _, changes = take_data(card, toy_burst(2000, rate_mhz=10), obey=True)
        card.flush()
        assert (changes, card.take_edges(), counts(card, "busy", "dead_cycles")) == ([], [], (0,))
        card.device.close()
        assert [(edge.line, edge.rises) for edge in card.take_edges()] == [("busy", True)]


def test_the_page_s_examples_work(tmp_path, capsys):
    exec(*blocks("trigger_output", "python"), {})
    assert capsys.readouterr().out == "pulse True 8\n"
    written = {}
    for text in blocks("trigger_output", "toml"):
        (tmp_path / "lab.toml").write_text(text)
        setup = settings.load(tmp_path / "lab.toml")
        written |= setup.thresholds() | setup.other_registers()
    assert (written["trigger_output.pulse.lines"], written["trigger_output.busy.enabled"]) == (5, 1)
