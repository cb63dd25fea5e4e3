"""What the counters show of each board: packets that never came, and restarts."""

from collections.abc import Mapping

from nanet import registers
from nanet.units import MAX_BOARDS

Counters = Mapping[str, int]

MALFORMED = ("bad_length", "wrong_source", "wrong_version", "bad_fragments")
# A board's packet that the card drops for one of these leaves a gap, and nothing says whose it was.
OF_ANY_BOARD = (
    *("preamble", "oversize", "error_character", "unterminated", "runt", "fcs"),
    *("ip_header", "truncated", "ip_checksum", "fragment", "udp_length", "udp_checksum"),
    *("overflow", "wrong_board", "kernel_ring", "unbound_queue", "merge_backlog"),
)
RAW_DROPS = "tcl.clop[0].dropped."


def by_board(counters: Counters, *patterns: str) -> dict[int, int]:
    """The sum of counters with `{}` for the board, where it is not zero."""
    sums = (
        sum(counters.get(pattern.format(board), 0) for pattern in patterns) for board in range(MAX_BOARDS)
    )
    return {board: count for board, count in enumerate(sums) if count}


def malformed(counters: Counters) -> dict[int, int]:
    return by_board(counters, *(f"decompressor[{{}}].dropped.{reason}" for reason in MALFORMED))


def missing(counters: Counters) -> dict[int, int]:
    """Sequence numbers that were skipped, and did not come later or in a malformed packet."""
    later, refused = by_board(counters, "decompressor[{}].reordered"), malformed(counters)
    left = {
        board: skipped - later.get(board, 0) - refused.get(board, 0)
        for board, skipped in by_board(counters, "decompressor[{}].skipped").items()
    }
    return {board: count for board, count in left.items() if count > 0}


def lost_upstream(counters: Counters, merges_on_host: bool = False) -> int:
    """Missing packets that the card's own drops cannot explain."""
    own = sum(count for reason, count in registers.dropped(counters).items() if reason in OF_ANY_BOARD)
    if merges_on_host:
        own += sum(count for name, count in counters.items() if name.startswith(RAW_DROPS))
    return max(sum(missing(counters).values()) - own, 0)


def restarts(counters: Counters) -> dict[str, int]:
    """Of each board's numbering, and of the merger's time. Those that occurred."""
    found = {f"board {board}": n for board, n in by_board(counters, "decompressor[{}].restarts").items()}
    merger = counters.get("event_merger.sorter.restarts", 0)
    return found | ({"the merger": merger} if merger else {})
