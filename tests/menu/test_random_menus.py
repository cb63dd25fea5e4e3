"""The card's decisions, and the host's, against the model's."""

import random
from collections import Counter

import numpy as np
import pytest

from nanet import geometry, mtp, registers
from nanet.host_stages import HostStages
from nanet.settings import addresses, menu
from nanet.settings.card_setup import Setup
from nanet.ttc import Source
from nanet.units import CYCLE_NS
from nanet_sim import trigger_model
from nanet_sim.card import Card
from nanet_sim.recording import configure
from nanet_sim.traffic import packer
from random_menus import awkward_frames, events_of, random_setup
from support import toy_burst

TUBES = geometry.built_in()
# With its MAC address given, a flush need not wait for ARP's time-out.
TO_A_PROCESSOR = {"primitives": addresses.destination("192.0.2.50:58914"), "primitives_mac": bytes(range(6))}
UDP_LENGTH, PAYLOAD = slice(38, 40), 42


def primitives_in(sent):
    """Each one's time in fine units, and its id."""
    found = []
    for frame in sent:
        packet = frame.data[PAYLOAD : PAYLOAD + int.from_bytes(frame.data[UDP_LENGTH]) - 8]
        assert mtp.check(packet) is None
        start = int.from_bytes(packet[:3], "little") << 16
        listed = mtp.PRIMITIVE.iter_unpack(packet[mtp.FIRST_PRIMITIVE_BYTE :])
        found += [(start + 256 * clock + fine, bits) for fine, clock, bits in listed]
    return found


class Bursts:
    """One card, which is given the same burst again under each menu."""

    def __init__(self, card, process):
        self.card, self._frames = card, awkward_frames()
        self.chosen = {"process": process, **TO_A_PROCESSOR}
        configure(card, Setup(process=process).card_mode, TUBES)
        card.registers["ttc.drain"] = 2000
        card.end_burst()
        card.registers["ttc.source"] = Source.DATA

    def play(self, setup):
        """What is delivered, and what is counted."""
        card = self.card
        for name in ("trigger.select", *menu.line_registers([], 1)):  # the prescales start afresh
            card.device[name] = 0
        setup.load(card.device, 1)
        if setup.process != "card":
            card.consumer.host = HostStages(card.device, card.registers, setup, TUBES)
        before = self._counters()
        card.start_burst()
        start_ns = round(card.cycle * CYCLE_NS)
        for frame in self._frames:
            card.send(frame.data, start_ns + frame.time_ns)
        card.end_burst()
        card.flush()
        return card.take(), {name: count - before[name] for name, count in self._counters().items()}

    def _counters(self):
        host, names = self.card.consumer.host, registers.fields()
        own = [name for name in names if name.startswith("trigger.") and not names[name].writable]
        counters = host.counters({}) if host else self.card.registers
        return {name: counters[name] for name in own}


def check_random_menus(engine, process, seeds, lines=None):
    """Returns the sums of the counters, and every bit that an id had."""
    totals, id_bits = Counter(), 0
    with Card(engine) as card:
        bursts = Bursts(card, process)
        everything, _ = bursts.play(Setup(**bursts.chosen))
        events = events_of(everything)
        assert {(False, False), (False, True), (True, False), (True, True)} == set(
            zip(events.flags != 0, events.thinned, strict=True)
        )
        assert (events.rings.min(), events.hits.max()) == (0, 255) and events.rings.max() > 4
        times = np.array([256 * event.timestamp + event.fine for event in everything.events])

        for seed in seeds:
            setup = random_setup(random.Random(seed), events, lines, **bursts.chosen)
            expected = trigger_model.decide(setup.trigger_registers(), events)
            taken, counters = bursts.play(setup)
            kept, accepted = np.flatnonzero(expected.kept), expected.accepted
            assert counters == expected.counters, seed
            assert taken.events == [everything.events[place] for place in kept], seed
            assert [record._replace(cycle=0, event=0) for record in taken.rings] == [
                everything.rings[place]._replace(cycle=0, event=0, lines=expected.fired[place])
                for place in kept
            ], seed
            assert [record.event for record in taken.rings] == taken.event_numbers, seed
            assert set(np.diff(taken.event_numbers)) <= {1}, seed
            assert primitives_in(taken.sent) == list(
                zip(times[accepted], expected.ids[accepted], strict=True)
            )
            totals.update(counters)
            id_bits |= int(np.bitwise_or.reduce(expected.ids))
    return totals, id_bits


@pytest.mark.parametrize("process", ["card", "split", "host"])
def test_random_menus_agree_with_the_model(process):
    totals, id_bits = check_random_menus("csim", process, range(40))
    assert [name for name, count in totals.items() if not count] == []
    assert id_bits == 0x7FFF


def test_random_menus_agree_with_the_model_on_the_rtl():
    totals, id_bits = check_random_menus("verilator", "card", range(100, 108), lines=8)
    for counter in ("vetoed", "fired", "sampled", "withheld"):
        assert sum(count for name, count in totals.items() if name.endswith(counter)) > 0
    assert id_bits == 0x7FFF


@pytest.mark.soak
@pytest.mark.parametrize(("engine", "process"), [("verilator", "card"), ("csim", "card"), ("csim", "split")])
def test_many_more_random_menus(engine, process):
    check_random_menus(engine, process, range(1000, 1300))


def test_a_full_menu_costs_no_rate():
    """The frames come back to back, which is faster than the ring finder, so every cycle lost would show."""
    frames = list(packer.frames(toy_burst(1200, rate_mhz=30), addresses.default()))

    def play(values):
        with Card("verilator") as card:
            configure(card, "rings", TUBES)
            Setup(**TO_A_PROCESSOR).load(card.registers, 1)
            for name, value in values.items():
                card.registers[name] = value
            for frame in frames:
                card.send(frame.data)
            card.flush()
            return card.take()

    plain = play(menu.after_reset())
    cycles = np.array([record.cycle for record in plain.rings])
    assert len(cycles) == 1200 and len(cycles) / (np.ptp(cycles) * CYCLE_NS / 1000) > 25

    events = events_of(plain)
    values = random_setup(random.Random(4), events, lines=8).trigger_registers()
    values |= dict.fromkeys(menu.line_registers([], 1), 1) | {"trigger.sample": 4}
    for select in (0, 1):
        expected = trigger_model.decide(values | {"trigger.select": select}, events)
        assert 100 < expected.accepted.sum() < 1100
        taken = play(values | {"trigger.select": select})
        assert [record.lines for record in taken.rings] == expected.fired[expected.kept].tolist()
        delays = np.array([record.cycle for record in taken.rings]) - cycles[expected.kept]
        assert delays.max() == 0 and (select or not delays.any())
