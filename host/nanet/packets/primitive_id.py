"""The 16 bits of a primitive's id, as `mtp::id_of` of hls/primitives/constants.hpp lays them out.

`lines` and `enabled` have a bit for each of the menu's lines: those that fired, and those that are in use.
"""

import functools
from typing import NamedTuple

from nanet.units import MENU_LINES

RINGS_BIT, ELECTRONS_BIT, CUT_BIT, FLAGGED_BIT, PRIMITIVE_BIT = 0, 4, 8, 9, 14
LINE_BITS = (10, 11, 12, 13, 3, 7, 6, 2)
# While it is enabled, each of these takes the top bit of a count.
TAKES_FROM_ELECTRONS, TAKES_FROM_RINGS = 6, 7
WITH_OWN_BITS = 0b111111


class PrimitiveId(NamedTuple):
    rings: int
    electrons: int
    cut: bool
    flagged: bool
    lines: int

    def pack(self, enabled: int) -> int:
        most_rings, most_electrons = _limits(enabled)
        return (
            1 << PRIMITIVE_BIT
            | min(self.rings, most_rings) << RINGS_BIT
            | min(self.electrons, most_electrons) << ELECTRONS_BIT
            | self.cut << CUT_BIT
            | self.flagged << FLAGGED_BIT
            | sum(1 << LINE_BITS[line] for line in numbers(self.lines & enabled))
        )

    @classmethod
    def unpack(cls, bits: int, enabled: int = 0) -> "PrimitiveId":
        """Only lines 6 and 7 need to be named in `enabled`."""
        most_rings, most_electrons = _limits(enabled)
        return cls(
            bits >> RINGS_BIT & most_rings,
            bits >> ELECTRONS_BIT & most_electrons,
            bool(bits >> CUT_BIT & 1),
            bool(bits >> FLAGGED_BIT & 1),
            sum((bits >> LINE_BITS[line] & 1) << line for line in numbers(enabled | WITH_OWN_BITS)),
        )


@functools.cache
def lines_in(bits: int, enabled: int) -> int:
    """As the ring record has them, where a card with no line enabled has an implied line 0."""
    return PrimitiveId.unpack(bits, enabled).lines if enabled else 1


def numbers(lines: int) -> list[int]:
    return [line for line in range(MENU_LINES) if lines >> line & 1]


def _limits(enabled: int) -> tuple[int, int]:
    return 3 if enabled >> TAKES_FROM_RINGS & 1 else 7, 3 if enabled >> TAKES_FROM_ELECTRONS & 1 else 7
