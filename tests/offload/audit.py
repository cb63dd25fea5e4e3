"""Bursts with random faults, and an audit of every hit that was sent.

The rule: an event has no flag only if every enabled board is known to have delivered all that it had for
that time. Each fault also says which periods it may spoil, so that flagging sound events fails too.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

from nanet.packets import mgp
from nanet.units import CYCLE_NS, FINE_PER_CLOCK
from nanet_sim import merger_model
from offload.bursts import PERIOD_CLOCKS, PERIOD_NS, Packet, Trial

PERIODS, WINDOW = 30, 51
PERIOD_FINE, TURN = PERIOD_CLOCKS * FINE_PER_CLOCK, 2**40
FOREVER = 10**6  # periods


@dataclass
class Sent:
    """A board's packet for one period. Its fragments are (fine units after the base, own channels)."""

    board: int
    period: int
    sequence: int
    base: int
    fragments: list
    time_ns: float
    damage: object = None


@dataclass
class Burst:
    rng: random.Random
    timeout_ns: float
    first_clock: int
    packets: list = field(default_factory=list)
    spoilt: list = field(default_factory=list)  # first and last periods
    lag_ns: float = 0  # the most that a board is late
    misdates: bool = False  # some hits are sent with a wrong time

    def of(self, board, first=0, last=FOREVER):
        return [p for p in self.packets if p.board == board and first <= p.period <= last]

    def remove(self, packets):
        gone = set(map(id, packets))
        self.packets = [packet for packet in self.packets if id(packet) not in gone]

    def choose(self, longest):
        """A board, and the first and the last of some periods in the middle."""
        first = self.rng.randrange(2, PERIODS - 4)
        return self.rng.randrange(4), first, min(first + self.rng.randrange(longest), PERIODS - 3)


def sound_burst(rng, timeout_ns, first_clock, first_ns):
    """Some events straddle two periods, and a board has no hits in some."""
    burst, times = Burst(rng, timeout_ns, first_clock), []
    for period in range(PERIODS - 1):
        centres = rng.sample(range(200, PERIOD_FINE - 200, 200), rng.choice([0, 1, 3, 8]))
        times += [period * PERIOD_FINE + at for at in sorted(centres) + [PERIOD_FINE - 20] * rng.randrange(2)]
    sizes = rng.choice([(1, 5), (1, 8, 9, 17), (3, 60)])
    for board in rng.sample(range(4), 4):
        own = [
            (time + rng.randrange(41), rng.sample(range(512), rng.choice(sizes)))
            for time in times
            if rng.random() < 0.8
        ]
        first_number = rng.choice([0, 0, 65530, rng.randrange(2**16)])
        for period in range(PERIODS + 1):
            fragments = [(time % PERIOD_FINE, hits) for time, hits in own if time // PERIOD_FINE == period]
            base, time_ns = (
                first_clock + period * PERIOD_CLOCKS,
                first_ns + period * PERIOD_NS + rng.uniform(0, 300),
            )
            burst.packets.append(Sent(board, period, first_number + period, base, fragments, time_ns))
    return burst


def absent(burst):
    burst.remove(burst.of(burst.rng.randrange(4)))
    burst.spoilt.append((0, FOREVER))


def starts_late(burst):
    board, missed = burst.rng.randrange(4), burst.rng.choice([1, 2, 5, 12])
    burst.remove(burst.of(board, 0, missed - 1))
    if burst.rng.random() < 0.5:
        renumber(burst.of(board))
    burst.spoilt.append((0, missed - 1))


def stops_early(burst):
    board, first, _ = burst.choose(1)
    burst.remove(burst.of(board, first))
    burst.spoilt.append((first, FOREVER))


def loses(burst):
    board, first, last = burst.choose(burst.rng.choice([1, 12]))
    burst.remove(burst.of(board, first, last))
    burst.spoilt.append((first, last))


def all_lose(burst):
    _, first, last = burst.choose(10)
    burst.remove(packet for board in range(4) for packet in burst.of(board, first, last))
    burst.spoilt.append((first, last))


def damages(burst):
    board, first, last = burst.choose(3)
    first = burst.rng.choice([0, first])
    for packet in burst.of(board, first, last):
        packet.damage = burst.rng.choice([lambda data: data[:-4], lambda data: data[:3] + b"?" + data[4:]])
    burst.spoilt.append((first, last))


def renumber(packets):
    for packet in packets:
        packet.sequence = packet.period - min(other.period for other in packets)


def reboots(burst):
    board, first, last = burst.choose(12)
    burst.remove(burst.of(board, first, last))
    renumber(burst.of(board, last))
    burst.spoilt.append((first, last))


def reboots_and_resets_its_clock(burst):
    board, first, last = burst.choose(6)
    first, last = max(first, 8), max(last, 8)
    burst.remove(burst.of(board, first, last))
    renumber(after := burst.of(board, last))
    for packet in after:
        packet.base = burst.first_clock + packet.sequence * PERIOD_CLOCKS
    burst.spoilt.append((first, FOREVER))
    burst.misdates = True


def lags(burst):
    lag_ns = burst.timeout_ns * burst.rng.choice([0.3, burst.rng.uniform(0.5, 1.2), 2.5])
    for packet in burst.of(burst.rng.randrange(4)):
        packet.time_ns += lag_ns
    burst.lag_ns += lag_ns


def stalls(burst):
    """A switch holds some packets back, and then sends them all."""
    board, first, last = burst.choose(10)
    if held := burst.of(board, first, last):
        for place, packet in enumerate(held):
            packet.time_ns = held[-1].time_ns + place
    burst.spoilt.append((first, last))


def repeats(burst):
    board, first, _ = burst.choose(1)
    delay = burst.rng.choice([0, 1, 2])
    for packet in burst.of(board, first, first):
        burst.packets.append(Sent(**vars(packet) | {"time_ns": packet.time_ns + delay * PERIOD_NS + 400}))
    burst.spoilt.append((first, first + delay))


def reorders(burst):
    board, first, _ = burst.choose(1)
    first, delay = burst.rng.choice([0, first]), burst.rng.choice([1, 2])
    for packet in burst.of(board, first, first):
        packet.time_ns += delay * PERIOD_NS + 400
    burst.spoilt.append((first, first + delay))


def disorders(burst):
    board, first, _ = burst.choose(1)
    for packet in burst.of(board, first, first):
        packet.fragments = packet.fragments[::-1]
    burst.spoilt.append((first, first + 1))


def misdates(burst):
    board, first, last = burst.choose(2)
    clocks = burst.rng.choice([5000, 200_000_000, -5000, -200_000_000])
    if not any(not p.damage for p in burst.of(board, 0, first - 3)):
        return  # a board's first words are believed, if they lie in the past: nothing speaks against them
    for packet in burst.of(board, first, last):
        packet.base += clocks
    # A board that has stepped back a little is believed again only once it is in step with the others.
    burst.spoilt.append((first, FOREVER if clocks == -5000 and burst.lag_ns else last))
    burst.misdates = True


def shows_a_step(burst, board, period):
    """Whether the packets round it all come, and in order. A step can hide in a loss."""
    near = burst.of(board, period - 2, period + 1)
    in_order = sorted(near, key=lambda packet: packet.time_ns)
    numbers = [packet.sequence - packet.period for packet in near if not packet.damage]
    return (
        [packet.period for packet in in_order] == list(range(period - 2, period + 2))
        and len(numbers) == 4
        and len(set(numbers)) == 1
    )


def slips(burst):
    """Up to three boards' clocks step back, and stay there."""
    _, first, _ = burst.choose(1)
    clocks = burst.rng.choice([1, 100, 256, 400, 512, 1024, 1500, 3000, burst.rng.randrange(1, 6000)])
    boards = burst.rng.sample(range(4), burst.rng.choice([1, 1, 2, 3]))
    if not all(shows_a_step(burst, board, first) for board in boards):
        return
    for board in boards:
        for packet in burst.of(board, first):
            packet.base -= clocks
    burst.spoilt.append((first, FOREVER))
    burst.misdates = True


def slips_for_a_packet(burst):
    board, first, _ = burst.choose(1)
    if not (shows_a_step(burst, board, first) and shows_a_step(burst, board, first + 1)):
        return
    packet, following = burst.of(board, first, first + 1)[:2]
    if following.sequence % 2**16 == 0:
        return  # a leap with packet 0 is a reboot, which undoes nothing
    packet.base -= burst.rng.choice([1, 100, 256, 400, 1500])
    # Its return counts only if another board is there to bear it out.
    burst.spoilt.append((first, FOREVER if burst.lag_ns or len(burst.spoilt) else first))
    burst.misdates = True


NETWORK_FAULTS = (
    absent,
    starts_late,
    stops_early,
    loses,
    all_lose,
    damages,
    reboots,
    lags,
    stalls,
    repeats,
    reorders,
)
CLOCK_FAULTS = (disorders, misdates, reboots_and_resets_its_clock)
SLIPS = (slips, slips, slips_for_a_packet)


def payload(sent):
    packet = mgp.HEADER.pack(
        sent.board,
        mgp.VERSION,
        mgp.SOURCE,
        len(sent.fragments),
        sent.sequence % 2**16,
        sent.base % 2**32,
        (sent.base + PERIOD_CLOCKS) % 2**32,
    )
    for time, hits in sent.fragments:
        packet += mgp.FRAGMENT_HEADER.pack(len(hits), time % 256, time // 256)
        for place in range(0, len(hits), 3):
            packet += sum(hit << 9 * slot for slot, hit in enumerate(hits[place : place + 3])).to_bytes(
                4, "little"
            )
    return sent.damage(packet) if sent.damage else packet


def true_events(burst):
    """Each with the period that it begins in."""

    def fragments(board):
        for packet in burst.of(board):
            for time, hits in packet.fragments:
                yield (packet.base + time // 256) % 2**32, time % 256, [512 * board + hit for hit in hits]

    return {
        (event.timestamp, event.fine, tuple(event.hits)): (event.timestamp - burst.first_clock)
        % 2**32
        // PERIOD_CLOCKS
        for event in merger_model.merge([fragments(board) for board in range(4)], WINDOW)
    }


def safe_events(burst, truth):
    """Those that must come whole and with no flag. The first after a fault may carry its flag."""
    if burst.lag_ns > burst.timeout_ns - PERIOD_NS:
        return set()
    # A board that comes back is behind the merge by its lag.
    after = 1 + round(burst.lag_ns / PERIOD_NS + 0.5) + 4 * burst.misdates
    safe, told = set(), 0
    for event, period in truth.items():
        near = any(first - 1 <= period <= last + after for first, last in burst.spoilt)
        begun = sum(last + after < period for _, last in burst.spoilt)
        if not near and begun == told:
            safe.add(event)
        told = begun
    return safe


class FaultyRun:
    """One burst with up to three faults, and sometimes a sound one before it."""

    def __init__(self, seed, last_faults=NETWORK_FAULTS + CLOCK_FAULTS):
        rng = random.Random(seed)
        timeout = round(rng.uniform(3, 8) * PERIOD_NS / CYCLE_NS)
        first_clock = rng.choice([0, 2**32 - PERIOD_CLOCKS * PERIODS // 2, rng.randrange(2**32)])
        self.truth, self.safe, packets, first_ns = {}, set(), [], 0
        if rng.random() < 0.2:
            before = sound_burst(rng, timeout * CYCLE_NS, first_clock + 10**6, 0)
            self.truth = true_events(before)
            self.safe = set(self.truth)
            packets, first_ns = before.packets, (PERIODS + 1) * PERIOD_NS + rng.choice([50_000, 10**6])
        burst = sound_burst(rng, timeout * CYCLE_NS, first_clock, first_ns)
        if packets:
            for board in range(4):
                renumber(burst.of(board))
        truth = true_events(burst)

        # Two boards whose clocks go wrong alike would bear each other out.
        self.faults = [
            *rng.choices(NETWORK_FAULTS, k=rng.randrange(3)),
            rng.choice(last_faults),
        ]
        for fault in self.faults:
            fault(burst)
        self.truth |= truth
        self.safe |= safe_events(burst, truth)
        self.sent = sorted(packets + burst.packets, key=lambda packet: packet.time_ns)
        listed = [Packet(round(sent.time_ns), sent.board, payload(sent)) for sent in self.sent]
        self.trial = Trial(listed, {"event_merger.timeout": timeout, "event_merger.window": WINDOW})

    def audit(self, events, counters):
        names = [fault.__name__ for fault in self.faults]
        unflagged = Counter(tuple(event) for *event, flags in events if not flags)
        wrong = [event[:2] for event, times in unflagged.items() if event not in self.truth or times > 1]
        assert not wrong, f"{names}: no flag, and yet not whole"
        assert not [event[:2] for event in self.safe if event not in unflagged], (
            f"{names}: sound, and yet spoilt"
        )

        # Each packet that came is counted, and each of its fragments is either in an event or counted.
        def total(*parts):
            return sum(count for name, count in counters.items() if all(part in name for part in parts))

        assert total("decompressor[", "].packets") + total("decompressor[", ".dropped.") == len(self.sent)
        intact = {(p.board, p.base, p.period): p for p in self.sent if not p.damage}
        sent = Counter((p.board, tuple(hits)) for p in intact.values() for _, hits in p.fragments)
        hits_sent = Counter(
            512 * board + hit for (board, hits), times in sent.items() for hit in hits * times
        )
        hits_merged = Counter(hit for _, _, hits, _ in events for hit in hits)
        assert not hits_merged - hits_sent, f"{names}: hits that nobody sent"
        if not total(".dropped.", "_fragment") - total("bad_fragments") and not total(".repeated"):
            assert hits_merged == hits_sent, f"{names}: hits were lost without a count"
