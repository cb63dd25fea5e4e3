"""The rates, latencies and scores that the whole card must reach, on its RTL.

The queues hide a short burst that is too fast, so a rate counts only with a bounded latency, or in a trial.
"""

import itertools
import statistics

import numpy as np
import pytest

from nanet import geometry, registers
from nanet.formats.events import read_events
from nanet.packets import mgp
from nanet.settings import addresses
from nanet.units import CLOCK_NS, CYCLE_NS
from nanet_sim import ring_model
from nanet_sim.traffic import packer, toy
from nanet_sim.traffic.packer import TimedHits
from nanet_tools.bench import trials
from nanet_tools.bench.trials import Rig
from support import reference

WORST_LATENCY_NS = 20_000
BRIGHT = toy.Light(full_ring_photons=16.5, noise_hits=2.0, centre_mm=(-60.0, 40.0))
TWENTY_HITS = toy.usual_light()._replace(full_ring_photons=16.7)
AS_BUSY_AS_THE_PUBLISHED = toy.usual_light()._replace(full_ring_photons=21.2)
# A link carries 31 MHz of these, as it does of the scoring sample. The usual toy's fill it at 28.9.
DIM = toy.usual_light()._replace(full_ring_photons=11.0)
# At its default effort the ring finder is nearly as fast as a link, and could hardly be overloaded.
SLOWER = {"ring_reco.effort": 5}


def real_map():
    return geometry.load(reference("rich/na62_pmt_map.csv"), registers.coordinate_limit_mm())


def toy_rig(count, tubes, light=None, **options):
    events = toy.events(tubes, np.random.default_rng(1), light)
    return Rig(list(itertools.islice(events, count)), tubes, **options)


def scoring_rig(**options):
    return Rig(list(read_events(reference("rich/scoring_sample.jsonl"))), real_map(), **options)


def published_rig():
    return Rig(list(read_events(reference("rich/na62_events.m2egp"))), real_map())


def and_on_the_toy(make_rig, count, light=None):
    """A figure for data that a clone may lack is also held on events that it can make."""
    rigs = [make_rig, lambda: toy_rig(count, geometry.built_in(), light)]
    return pytest.mark.parametrize("make_rig", rigs, ids=[make_rig.__name__, "toy"])


each_map = pytest.mark.parametrize("tubes", [real_map, geometry.built_in])


def timed_hits(events):
    return [(event.timestamp * 256 + event.fine, list(event.hits)) for event in events]


def play_whole(rig, burst):
    """Every event must come out as it went in, and have its result."""
    played = rig.play(burst)
    assert registers.dropped(played.counters) == {}
    assert timed_hits(played.events) == burst
    assert [result[:2] for result in played.rings] == [event[:2] for event in played.events]
    return played


@and_on_the_toy(scoring_rig, 3000)
def test_loss_latency_and_scores_at_10_mhz(make_rig):
    rig = make_rig()
    played = play_whole(rig, rig.burst(10, len(rig.sample)))
    # The toy's events have more hits than the scoring sample's.
    assert played.latency.percentile_ns(100) <= (7_000 if make_rig is scoring_rig else 7_200)
    scores = played.scorer(rig.sample).scores()
    assert scores["efficiency"] >= 0.935
    assert scores["efficiency_single"] >= 0.985
    assert scores["fake_rate"] <= 0.035
    assert scores["count_accuracy"] >= 0.98
    assert scores["radius_rms_mm"] <= 2.7


@and_on_the_toy(scoring_rig, 5000)
def test_the_merger_and_the_ring_finder_hold_25_mhz(make_rig):
    assert make_rig().trial(25).sustained


@and_on_the_toy(published_rig, 2000, AS_BUSY_AS_THE_PUBLISHED)
def test_events_of_25_hits_hold_12_mhz(make_rig):
    rig = make_rig()
    assert statistics.mean(len(event.hits) for event in rig.sample) >= 24.75
    assert rig.trial(12).sustained


@and_on_the_toy(scoring_rig, 2000)
def test_the_highest_effort_holds_10_mhz(make_rig):
    assert make_rig()._replace(thresholds={"ring_reco.effort": 7}).trial(10, events=2000).sustained


@each_map
def test_a_lone_single_ring_event_takes_3_us_at_most(tubes):
    rig = toy_rig(100, tubes())
    singles = [e.hits for e in rig.sample if len(e.rings) == 1 and len(e.rings[0]["hits"]) >= 8][:12]
    burst = [TimedHits(n * (2 * trials.PERIOD + 5000), hits) for n, hits in enumerate(singles)]
    played = play_whole(rig, burst)
    assert [len(result.rings) for result in played.rings] == [1] * 12
    assert played.latency.percentile_ns(100) <= 3000


@each_map
def test_brighter_noisier_shifted_events_keep_their_efficiency(tubes):
    rig = toy_rig(3000, tubes(), BRIGHT)
    played = play_whole(rig, rig.burst(10, 3000))
    assert played.scorer(rig.sample).scores()["efficiency"] >= 0.925


def test_the_published_events_repeated_pass_at_5_mhz():
    rig = published_rig()
    assert len(rig.sample) == 64
    assert play_whole(rig, rig.burst(5, 10 * 64)).latency.percentile_ns(100) <= WORST_LATENCY_NS
    assert rig.trial(5, events=20 * 64).sustained


@and_on_the_toy(scoring_rig, 5000)
def test_the_merger_holds_25_mhz(make_rig):
    rig = make_rig()._replace(mode="events")
    burst = rig.burst(25, 5000)
    played = rig.play(burst)
    assert timed_hits(played.events) == burst
    trial = rig.trial(25)
    assert trial.lost == {}
    assert trial.delivered_mhz == pytest.approx(25, rel=trials.TOLERANCE)


@and_on_the_toy(scoring_rig, 5000, DIM)
def test_the_merger_holds_31_mhz_and_then_the_link_is_full(make_rig):
    rig = make_rig()._replace(mode="events")
    assert rig.trial(31).sustained
    flood = rig.trial(40)
    assert (flood.sustained, flood.bottleneck) == (False, "link")


def test_a_trial_sees_a_backlog_that_the_queues_still_hold():
    trial = toy_rig(1500, geometry.built_in(), thresholds=SLOWER).trial(24, events=1500)
    assert (trial.lost, trial.sustained, trial.bottleneck) == ({}, False, "card")
    assert trial.carried_mhz == pytest.approx(24, rel=trials.TOLERANCE)
    assert 10 < trial.delivered_mhz < 20


def test_an_overload_sheds_whole_packets_and_the_card_recovers_by_itself():
    rig = toy_rig(2000, geometry.built_in(), thresholds=SLOWER)
    flood = rig.burst(28, 28_000)
    calm = [TimedHits(flood[-1].time + 1000 + time, hits) for time, hits in rig.burst(4, 5000)]
    played = rig.play(flood + calm)
    counters, link = played.counters, addresses.default()

    def total(block, name):
        return sum(counters[f"{block}[{board}].{name}"] for board in range(4))

    # The link's buffer is the last queue to fill. What it lets in is whole, and what it sheds is missed.
    frames = [frame.data for frame in packer.frames(flood + calm, link)]
    shed = counters["link_0.buffer.dropped.overflow"]
    assert shed >= 20
    assert registers.dropped(counters) == {"overflow": shed}
    assert counters["link_0.mac.receiver.starts"] == len(frames) == len(played.received)
    sent = {frame[42 : 34 + int.from_bytes(frame[38:40])] for frame in frames}
    assert {datagram.payload for datagram in played.received} == sent  # the raw stream has its own buffers
    assert total("decompressor", "packets") == len(frames) - shed
    assert total("decompressor", "skipped") == shed

    # Every hit of the other packets comes out, at its time.
    seen = {(event.timestamp // 256, hit // 512) for event in played.events for hit in event.hits}
    packets = [mgp.MGP(datagram.payload) for datagram in played.received]
    packets = [packet for packet in packets if (packet.base // 256, packet.board) in seen or not packet.count]
    assert len(packets) == len(frames) - shed
    hits = [
        ((packet.base + offset) * 256 + fine, 512 * packet.board + channel)
        for packet in packets
        for offset, fine, channels in packet.fragments
        for channel in channels
    ]
    assert total("event_merger.intake", "fragments") == sum(packet.count for packet in packets)
    assert [(time, hit) for time, listed in timed_hits(played.events) for hit in listed] == sorted(hits)
    assert counters["event_merger.collector.events"] == len(played.events) == len(played.rings)

    # The queues are full when the flood ends, so the next few packets may be shed too.
    later = [event for event in calm if event.time > flood[-1].time + 4 * trials.PERIOD]
    assert timed_hits(played.events[-len(later) :]) == later
    assert not any(event.flags for event in played.events[-len(later) + 200 :])
    positions, settings = (
        ring_model.to_units(rig.tubes),
        ring_model.Settings(effort=SLOWER["ring_reco.effort"]),
    )
    for (_, listed), result in list(zip(later, played.rings[-len(later) :], strict=True))[::10]:
        expected = [(*ring.mm, ring.hits) for ring in ring_model.find_rings(listed, positions, settings)]
        assert [ring[:4] for ring in result.rings] == expected
    last = played.rings[-1]  # by which time the backlog has gone
    assert last.cycle * CYCLE_NS - last.timestamp * CLOCK_NS < WORST_LATENCY_NS


@pytest.mark.parametrize(
    "count", [pytest.param(10_000, marks=pytest.mark.slow), pytest.param(100_000, marks=pytest.mark.soak)]
)
@each_map
def test_a_long_burst_of_events_of_20_hits_at_10_mhz(tubes, count):
    rig = toy_rig(count, tubes(), TWENTY_HITS)
    assert 20 <= statistics.mean(len(event.hits) for event in rig.sample) < 21
    played = play_whole(rig, rig.burst(10, count))
    assert played.latency.percentile_ns(100) <= WORST_LATENCY_NS
