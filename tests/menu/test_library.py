"""nanet_decide and nanet_send_primitives, on records that a program has made."""

import random

import numpy as np
import pytest

from nanet import m2egp, mtp, settings
from nanet.binding import library
from nanet.binding.buffers import OwnBuffer
from nanet.binding.headers import ffi
from nanet.binding.selection import Selection
from nanet.device import DeviceError, Reason, Status, Stream
from nanet.settings import menu
from nanet.settings.card_setup import Setup
from nanet_sim import trigger_model
from nanet_sim.card import Card
from random_menus import random_setup

PORT = 58914


@pytest.fixture
def card():
    with Card("csim") as card:
        card.registers["link_0.stack.destination"] = 2**32 - 1
        yield card


def made_up(count, seed=1):
    """Events for the model, and the same as buffers. Their values reach both ends of every field."""
    rng = np.random.default_rng(seed)

    def values(least, most, shape):
        return rng.choice([least, most, *rng.integers(least, most, 6)], shape)

    records, counts = np.zeros(count, library.RING_EVENT), rng.integers(0, 8, count)
    rings, used = records["rings"], np.arange(7) < counts[:, None]
    for name, ends in {"x": (-4096, 4095), "y": (-4096, 4095), "r": (0, 1023), "quality": (0, 255)}.items():
        rings[name] = values(*ends, used.shape)  # also in the places that are not used
    hits, thinned = values(0, 255, count), rng.random(count) < 0.1
    records["timestamp"], records["count_and_cut"] = 9 * np.arange(count), counts + 128 * thinned
    records["flags"], records["scores"] = 4 * (rng.random(count) < 0.1), values(-32768, 32767, (count, 4))
    records["lines"] = 255  # which the decision must replace

    headers = np.zeros(count, library.EVENT)
    headers["timestamp"], headers["hits"], headers["flags"] = records["timestamp"], hits, records["flags"]
    headers["marker"] = 0xFFFF
    sizes = np.array([m2egp.event_bytes(each) for each in hits])
    data = b"".join(header.tobytes().ljust(size, b"\0") for header, size in zip(headers, sizes, strict=True))
    of_rings = (rings[name][used].astype(int) for name in ("x", "y", "r", "quality"))
    return (
        trigger_model.Events(hits, records["flags"], thinned, counts, *of_rings, records["scores"]),
        OwnBuffer.of(Stream.EVENTS, data, np.cumsum(sizes) - sizes),
        OwnBuffer.of(
            Stream.RINGS, records.tobytes(), np.arange(count) * records.itemsize, reason=Reason.BURST
        ),
    )


def load(card, **content):
    setup = Setup.from_values(settings.parse(content))
    setup.load(card.device, 1)
    return setup.trigger_registers()


def ids_sent(card, rings):
    assert card.device.send_primitives(rings, PORT)
    card.flush()
    packets = (frame.data[42 : 34 + int.from_bytes(frame.data[38:40])] for frame in card.take().sent)
    listed = (mtp.PRIMITIVE.iter_unpack(packet[mtp.FIRST_PRIMITIVE_BYTE :]) for packet in packets)
    return [bits for each in listed for _, _, bits in each]


def test_random_menus_with_scores_agree_with_the_model(card):
    events, event_buffer, ring_buffer = made_up(1500)
    cut_on_scores = 0
    for seed in range(30):
        setup = random_setup(random.Random(seed), events)
        values = setup.trigger_registers()
        for name, value in (*menu.line_registers([], 1).items(), *values.items()):
            card.device[name] = value
        expected, before = trigger_model.decide(values, events), card.device.decision_counters()
        decided = card.device.decide(event_buffer, ring_buffer)
        assert decided.rings["lines"].tolist() == expected.fired.tolist(), seed
        for name, count in card.device.decision_counters().items():
            assert count - before[name] == expected.counters[name], (seed, name)
        cut_on_scores += len(menu.score_cuts(setup.menu))
    assert cut_on_scores > 30


def test_a_program_with_no_menu_need_not_decide(card):
    events, _, rings = made_up(200)
    for content in ({"min_rings": 3}, {"min_rings": 1, "min_electrons": 2, "electron_min_mm": 20}):
        expected = trigger_model.decide(load(card, **content), events)
        assert 20 < expected.accepted.sum() < 180
        assert ids_sent(card, rings) == expected.ids[expected.accepted].tolist()


def test_with_a_menu_records_are_refused_until_they_are_decided(card):
    events, event_buffer, rings = made_up(200)
    expected = trigger_model.decide(load(card, menu={"a": {"min_rings": 4}, "b": {"max_hits": 0}}), events)
    with pytest.raises(DeviceError, match="pass them through nanet_decide") as refusal:
        card.device.send_primitives(rings, PORT)
    assert refusal.value.status == Status.BAD_STATE
    assert ids_sent(card, card.device.decide(event_buffer, rings)) == expected.ids[expected.accepted].tolist()


def test_the_events_are_needed_only_for_a_cut_on_hits(card):
    events, event_buffer, rings = made_up(50)
    load(card, menu={"a": {"min_rings": 4}})
    assert card.device.decide(None, rings).rings["lines"].tolist() == (events.rings >= 4).tolist()
    load(card, menu={"a": {"max_rings": 0, "min_hits": 255}})
    with pytest.raises(DeviceError, match="line 0 cuts on hits, so the events cannot be null"):
        card.device.decide(None, rings)
    event_buffer.as_struct().index = ffi.NULL  # as an M2EGP file
    assert card.device.decide(event_buffer, None).rings["lines"].tolist() == (events.hits == 255).tolist()


def test_a_prescale_runs_on_from_call_to_call_until_its_line_is_switched_off(card):
    _, _, rings = made_up(4)
    load(card, menu={"a": {"prescale": 3}})
    fired = [card.device.decide(None, rings).rings["lines"].tolist() for _ in range(2)]
    card.device["trigger.line[0].enabled"] = 0
    card.device["trigger.line[0].enabled"] = 1
    fired.append(card.device.decide(None, rings).rings["lines"].tolist())
    assert fired == [[1, 0, 0, 1], [0, 0, 1, 0], [1, 0, 0, 1]]


def test_buffers_that_are_damaged_or_of_other_events_are_refused_and_count_nothing(card):
    _, events, rings = made_up(5)
    data, later = events.data.tobytes(), rings.rings.copy()
    later["fine"][3] = 1
    for wrong, cause in (
        ((None, None), "both the events and the rings are null"),
        ((rings, rings), "not a whole buffer of the event stream"),
        ((events, events), "not a whole buffer of the ring stream"),
        ((made_up(4)[1], rings), r"5 ring record\(s\) for 4 event\(s\)"),
        ((events, OwnBuffer.of(Stream.RINGS, later.tobytes(), rings.index)), "record 3 has another time"),
        ((events, OwnBuffer.of(Stream.RINGS, rings.data.tobytes(), rings.index, unit_mm=1)), "units.scale"),
        ((OwnBuffer.of(Stream.EVENTS, data, [len(data) - 8]), None), "does not lie in its buffer"),
        ((OwnBuffer.of(Stream.EVENTS, bytes(16), [0]), None), "has no M2EGP header"),
        ((OwnBuffer.of(Stream.EVENTS, bytes(5) + b"\x09\xff\xff" + bytes(24), [0]), None), "runs past"),
    ):
        with pytest.raises(DeviceError, match=cause):
            card.device.decide(*wrong)
    assert set(card.device.decision_counters().values()) == {0}


def test_the_host_s_selection_keeps_the_numbers_of_lost_events_and_wraps(card):
    _, events, rings = made_up(6)
    load(card, menu={"a": {"prescale": 4}})
    selection, numbers = Selection(sample=5), []
    for first in (2**32 - 2, 14):  # ten events are lost between the two
        given = OwnBuffer.of(Stream.EVENTS, events.data.tobytes(), events.index, first)
        kept, records = selection.apply(given, card.device.decide(given, rings))
        assert [(event.number, event.timestamp) for event in kept.events()] == [
            (record["event"], record["timestamp"]) for record in records.rings
        ]
        numbers.append(records.rings["event"].tolist())
    assert numbers == [[2**32 - 2, 2**32 - 1, 0], [11, 12]]
    assert (selection.sampled, selection.withheld) == (2, 7)
