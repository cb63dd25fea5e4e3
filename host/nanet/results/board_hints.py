"""Hints about the readout boards. Each names the board, its UDP port or address, and the cure."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from nanet.formats.trigger_counts import trigger_of
from nanet.results import board_faults
from nanet.results.board_faults import by_board
from nanet.results.board_names import named, with_counts
from nanet.settings.addresses import Addresses
from nanet.settings.numbers import as_ranges
from nanet.settings.shaping import QUEUE_WORDS
from nanet.shape import NA62, Shape
from nanet.units import MAX_LINKS

# One of these moves if a board sent anything, whatever the decoder counts and wherever it runs.
SIGNS_OF_LIFE = (
    "decompressor[{}].packets",
    "event_merger.intake[{}].fragments",
    *(f"decompressor[{{}}].dropped.{reason}" for reason in (*board_faults.MALFORMED, "wrong_board")),
    *(f"multistream.link[{link}].board[{{}}]" for link in range(MAX_LINKS)),
)
RESTARTS = "event_merger.sorter.restarts"
TIMEOUTS, CUT_SHORT = "event_merger.sorter.timeouts[{}]", "event_merger.cut_short[{}]"
WRONG_VERSION = "decompressor[{}].dropped.wrong_version"
MGP_VERSIONS = {
    1: "--no-values, and --channels-per-board of at most 512",
    2: "--no-values, and --channels-per-board above 512",
    3: "--values",
}


class BoardHints:
    """Iterate over it. `mgp_versions` are those that were seen to arrive, if the frames were seen."""

    def __init__(
        self,
        stats: Mapping[str, Any],
        addresses: Addresses,
        shape: Shape = NA62,
        mgp_versions: Collection[int] | None = None,
    ) -> None:
        self._stats, self._addresses, self._counters = stats, addresses, stats["counters"]
        self._shape, self._mgp_versions = shape, mgp_versions
        self._settings = stats["settings"]
        self._enabled: Sequence[int] = self._settings["boards"]
        self._alive = by_board(self._counters, *SIGNS_OF_LIFE)
        self._present = [board for board in self._enabled if board in self._alive]
        self._timeout_us = f"{self._settings['timeout_us']:{'.7g' if shape.sorter_places else 'g'}}"
        self._misdated: int = stats["dropped"].get("misdated_fragment", 0)
        self._astray = self._out_of_step() if self._misdated else []

    def __iter__(self) -> Iterator[str]:
        yield from self._malformed()
        explained = [*self._absent(), *self._late(), *self._lost(), *self._restarted()]
        # A sorter's flags have causes of their own.
        yield from explained or (() if self._misdated or self._shape.sorter_places else self._not_begun())
        yield from self._disordered()

    def _of(self, counts: Mapping[int, int]) -> str:
        return with_counts(counts, self._addresses)

    def _counts(self, pattern: str) -> dict[int, int]:
        return {board: n for board, n in by_board(self._counters, pattern).items() if board in self._present}

    def _out_of_step(self) -> list[int]:
        """The boards that stepped back more or less often than the merger, or else those that leapt ahead."""
        steps, restarts = self._counts("event_merger.intake[{}].steps_back"), self._counters[RESTARTS]
        if stepped := [board for board in self._present if steps.get(board, 0) != restarts]:
            return stepped
        given_up = by_board(self._counters, TIMEOUTS, CUT_SHORT)
        return list(given_up) if len(given_up) == 1 and set(given_up) <= set(self._present) else []

    def _outlasted(self, timeouts: Collection[int]) -> bool:
        """Whether all boards but one timed out, or all, though they sent as much as each other."""
        packets = self._counts("decompressor[{}].packets").values()
        alike = len(packets) > 1 and max(packets) - min(packets) <= 1 and not self._shape.sorter_places
        enough = len(timeouts) >= max(2, len(self._present) - 1)
        return enough and alike and not board_faults.missing(self._counters)

    def _malformed(self) -> Iterator[str]:
        if not (refused := board_faults.malformed(self._counters)):
            return
        if self._settings.get("decoder"):
            yield f"{self._of(refused)} datagram(s) were refused by the decoder. --mode raw shows them"
            return
        for counts, cause in self._of_another_shape():
            refused = {board: left for board, n in refused.items() if (left := n - counts.get(board, 0))}
            yield f"{self._of(counts)} datagram(s) {cause}"
        if refused:
            yield (
                f"{self._of(refused)} datagram(s) were not MGP packets. --mode raw shows them; "
                "for another format, use --decoder"
            )

    def _of_another_shape(self) -> Iterator[tuple[dict[int, int], str]]:
        """MGP packets that a card of another shape might take: their counts, and the cause."""
        own = self._shape.mgp_version
        seen = MGP_VERSIONS if self._mgp_versions is None else self._mgp_versions
        others = [version for version in MGP_VERSIONS if version in seen and version != own]
        if others and (counts := by_board(self._counters, WRONG_VERSION)):
            cures = "; ".join(f"for version {version}, use {MGP_VERSIONS[version]}" for version in others)
            yield counts, f"were not of MGP's version {own}, which this card reads; {cures}"
        counts = by_board(self._counters, "decompressor[{}].dropped.bad_fragments")
        channels = self._shape.channels_per_board
        if counts and (own, channels) != (NA62.mgp_version, NA62.channels_per_board):
            yield (
                counts,
                f"named a channel beyond the board's {channels}, or were malformed; see --channels-per-board",
            )

    def _absent(self) -> Iterator[str]:
        """If all are, the link's hints say why."""
        absent = [board for board in self._enabled if board not in self._present]
        if absent and self._present:
            option = "--sources" if self._addresses.sources else "--port"
            yield (
                f"nothing came from {named(absent, self._addresses)}, so no event is known to be whole; "
                f"check the link and {option}, or do without: --boards {','.join(map(str, self._present))}"
            )
        elif self._alive and list(self._enabled) == [count := len(self._alive)] == absent:
            yield (
                f"only board {count} is in use, and nothing came from it; here `boards = {count}` and "
                f"--boards {count} name that one board. For those that sent, use --boards "
                f"{as_ranges(self._alive)}, or boards = {list(self._alive)}"
            )

    def _late(self) -> Iterator[str]:
        """A time-out that cost no event anything, as after a burst's last packet, needs no cure."""
        late = self._stats["dropped"].get("late_fragment", 0)
        timeouts = self._counts(TIMEOUTS)
        if not late:  # a longer wait does not help a board whose time is wrong
            timeouts = {board: count for board, count in timeouts.items() if board not in self._astray}
        if cut_short := self._counts(CUT_SHORT):
            can_grow = self._shape.built != NA62 and self._shape.queue_words < QUEUE_WORDS[1]
            deeper = f"raise --queue-words from {self._shape.queue_words}, or " * can_grow
            yield (
                f"{self._of(cut_short)} wait(s) ended before the time-out of "
                f"{self._timeout_us} us, because another board's queue was full; "
                f"{deeper}lessen the board's delay, or the rate of hits"
            )
        flagged = self._stats["flagged"].get("missing_board")
        if flagged and not late and self._outlasted(timeouts):
            yield (
                f"{self._of(timeouts)} wait(s) ended at the time-out, yet no packet was late or lost; one "
                "board's clock has probably leapt ahead, which splits events, some with no flag; compare the "
                "boards' bases with nanet dump"
            )
        elif timeouts and (late or flagged):
            then = f", and {late} fragment(s) came after their event had left" if late else ""
            yield (
                f"{self._of(timeouts)} wait(s) ended at the time-out of {self._timeout_us} us"
                f"{then}; for a board that lags or starts late, raise --timeout-us; for one that stops, "
                "check its link"
            )
        elif late and not cut_short:
            suspects = self._counts("decompressor[{}].reordered") or self._counts("decompressor[{}].restarts")
            whose = f", probably those of {named(suspects, self._addresses)}" if suspects else ""
            yield (
                f"{late} fragment(s) came after their event had left{whose}; check that the boards share "
                "one clock, and that their packets arrive in order"
            )

    def _not_begun(self) -> Iterator[str]:
        """No counter moves for a board that begins after the others, but within the time-out."""
        flagged, hitless = self._stats["flagged"].get("missing_board"), self._stats.get("missing_by_board")
        if flagged and hitless and (suspects := [b for b in self._present if hitless[b] == flagged]):
            yield (
                f"{flagged} event(s) lack {named(suspects, self._addresses)}, which began after the others "
                "or stopped before them; check for a late start, and for packets lost at a burst's start "
                "or end"
            )

    def _lost(self) -> Iterator[str]:
        if not (missing := board_faults.missing(self._counters)):
            return
        total, upstream = sum(missing.values()), self._stats["lost_upstream"]
        cure = "check the switch's buffers, the fibres, and the drops of whatever made the capture"
        if upstream == total:
            yield f"{self._of(missing)} packet(s) were lost before the card; {cure}"
        elif upstream:
            yield f"{self._of(missing)} packet(s) are missing, {upstream} or more before the card; {cure}"
        else:
            yield f"{self._of(missing)} packet(s) are missing, which the card's own drops can explain"

    def _restarted(self) -> Iterator[str]:
        """Boards that restart together, and set the events' time back, have only begun a burst."""
        restarts = self._counts("decompressor[{}].restarts")
        together = min((restarts.get(board, 0) for board in self._present), default=0)
        trigger = trigger_of(self._stats)
        if not (trigger and trigger.left_out):  # or a burst may have left no event
            together = min(together, len(self._stats["bursts"]) - 1)
        bursts = max(self._counters[RESTARTS], together)
        if alone := {board: count - bursts for board, count in restarts.items() if count > bursts}:
            yield (
                f"{self._of(alone)} restart(s) of the packets' numbering within a burst, as after a reboot "
                "or a long loss; check the board's power, reset and link"
            )

    def _disordered(self) -> Iterator[str]:
        repeated = self._counts("decompressor[{}].dropped.repeated")
        if repeated and self._shape.srs and repeated.keys() & board_faults.missing(self._counters).keys():
            yield (
                f"{self._of(repeated)} packet(s) were dropped as duplicates, or because a later one had "
                "overtaken them, and those count as missing too; give each FEC one path through the network"
            )
        elif repeated:
            yield (
                f"{self._of(repeated)} packet(s) were duplicates, and were dropped, as from a mirror port "
                "that copies both directions; mirror only one, or clean the capture with editcap -d"
            )
        if reordered := self._counts("decompressor[{}].reordered"):
            yield (
                f"{self._of(reordered)} packet(s) came after a later one; give each board one path through "
                "the network, and one link of the card"
            )
        if unordered := self._counts("event_merger.intake[{}].dropped.unordered_fragment"):
            yield (
                f"{self._of(unordered)} fragment(s) were earlier than what the board had already sent, and "
                "were dropped; check its clock, and the order of its packets"
            )
        if self._misdated:
            whose = named(self._astray, self._addresses) if self._astray else "a board"
            yield (
                f"{self._misdated} fragment(s) of {whose} were dropped for a time that the other boards did "
                "not share; check its clock and its reset. A board whose clock stays wrong is left out until "
                "the next burst"
            )
