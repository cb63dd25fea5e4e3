"""Watches the user's kernels on a simulated card, and names one that breaks its contract."""

from collections.abc import Callable

from nanet.errors import NanetError
from nanet.own import contracts
from nanet.own.contracts import Breach
from nanet.own.kernels import OwnKernels
from nanet.registers import Registers, fields
from nanet.shape import Shape
from nanet_sim.engines.engine import Engine

# A kernel that has an event to answer, and gives no answer for so long, has stopped.
PATIENCE_CLOCKS = 1 << 14
LOOK_CYCLES = 1024  # more than the guards' counters take to read
MOST_ROUNDS = 8  # of patience, for a kernel that is known to be at fault and is still working
GUARDED = ("classifier", "filter")  # on RTL, a classifier that has stopped holds up the filter

Counters = dict[str, int]


class SocketWatch:
    """`run` lets so many cycles pass."""

    def __init__(
        self, own: OwnKernels, engine: Engine, registers: Registers, shape: Shape, run: Callable[[int], None]
    ) -> None:
        self._headers, self._engine, self._registers = own.headers(), engine, registers
        self._shape, self._run = shape, run
        self._guarded = [socket for socket in GUARDED if socket in self._headers]
        # Outputs first: an event that passes between two reads then counts as unanswered, never as extra.
        sides = [f"{socket}_guard.{side}." for socket in self._guarded for side in ("output", "input")]
        self._names = [name for side in sides for name in fields() if name.startswith(side)]
        self._seen: Counters = {}
        self._next_look = PATIENCE_CLOCKS

    def glance(self, free_cycles: int | None) -> None:
        """Call it often. A card with an unanswered event skips no waiting, so a long capture would never end.

        It reads registers only if that fits into `free_cycles`, and so moves no frame.
        """
        if not self._guarded or (free_cycles is not None and free_cycles < LOOK_CYCLES):
            return
        if (clocks := self._engine.status().clocks) < self._next_look:
            return
        before, self._seen, self._next_look = self._seen, self._counters(), clocks + PATIENCE_CLOCKS
        if contracts.counted(self._seen) or any(_stopped(before, self._seen, each) for each in self._guarded):
            self.check()

    def check(self) -> bool:
        """For a card that seems at rest, or stuck. Returns whether a kernel still had work to finish."""
        counters, rounds, working = self._counters(), 0, True
        while working and any(contracts.unanswered(counters, socket) for socket in self._guarded):
            if contracts.counted(counters) and rounds >= MOST_ROUNDS:
                raise self._refusal(contracts.counted(counters)[0])
            self._run(PATIENCE_CLOCKS)
            before, counters, rounds = counters, self._counters(), rounds + 1
            working = not any(_stopped(before, counters, socket) for socket in self._guarded)
        if breach := self._of_classifier(counters) or self._of_filter(counters) or self._of_decoder():
            raise self._refusal(breach)
        return rounds > 0

    def _of_classifier(self, counters: Counters) -> Breach | None:
        if "classifier" not in self._headers:
            return None
        unread = list(filter(self._engine.holds_word, ("classifier_events", "classifier_rings")))
        if len(unread) > 1 and self._engine.holds_word("classifier_scores"):  # they wait behind the rings
            del unread[0]
        if unread:
            return Breach("classifier", " and ".join(unread), contracts.UNREAD)
        if missing := contracts.unanswered(counters, "classifier"):
            cause = contracts.UNSCORED.format(missing, counters["classifier_guard.input.events"])
            return Breach("classifier", "classifier_scores", cause)
        return next((each for each in contracts.counted(counters) if each.socket == "classifier"), None)

    def _of_filter(self, counters: Counters) -> Breach | None:
        if "filter" not in self._headers:
            return None
        if self._engine.holds_word("filter_in"):
            return Breach("filter", "filter_in", contracts.UNREAD)
        missing = contracts.unanswered(counters, "filter")
        # After a missing answer, each of the others is held against the wrong event's time.
        telling = {name: n for name, n in counters.items() if not (missing and name.endswith("wrong_time"))}
        if found := contracts.counted(telling):
            return found[0]
        cause = contracts.UNANSWERED.format(missing, counters["filter_guard.input.events"])
        return Breach("filter", "filter_out", cause) if missing else None

    def _of_decoder(self) -> Breach | None:
        output = "hits" if self._shape.sorter_places else "fragments"
        for board in range(self._shape.boards if "decoder" in self._headers else 0):
            if self._engine.holds_word(f"packets[{board}]") and not self._engine.holds_word(
                f"{output}[{board}]"
            ):
                return Breach("decoder", f"packets[{board}]", contracts.UNREAD)
        return None

    def _counters(self) -> Counters:
        return {name: self._registers[name] for name in self._names}

    def _refusal(self, breach: Breach) -> NanetError:
        return NanetError(breach.told_of(self._headers[breach.socket]))


def _stopped(before: Counters, after: Counters, socket: str) -> bool:
    waited = contracts.unanswered(before, socket) and contracts.unanswered(after, socket)
    return bool(waited) and contracts.answers(before, socket) == contracts.answers(after, socket)
