"""The keys that make a detector's shape, and what each of them means for the others."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nanet.errors import NanetError
from nanet.packets import srs
from nanet.settings.numbers import DECIMAL_COMMA, number_list, whole_number
from nanet.shape import NA62, NA62_MHZ, Shape
from nanet.units import MAX_BOARDS

SIZES = ("board_count", "channels_per_board", "values", "queue_words", "sorter_places", "clock_mhz")
KEYS = ("decoder", "filter", "classifier", "boards", "sources", *SIZES)
BUILT_IN_DECODERS = ("mgp", "srs")
LEAST_BOARDS = 2
QUEUE_WORDS = (512, 32768)
MOST_PLACES = 16384
CLOCK_MHZ = (1, 500)
# The places hold what a FEC's gigabit link carries in one turn of the BCID. The queues hold the hits of one
# FEC while another takes a quarter of a second to fill a datagram.
SRS = Shape(NA62.boards, srs.CHANNELS, True, 16384, 2048, True, srs.CLOCK_MHZ)


def decoder(text: str) -> Path | str:
    return text.lower() if text.lower() in BUILT_IN_DECODERS else Path(text)


def boards(text: str) -> list[int]:
    if chosen := number_list(text, MAX_BOARDS, "boards", "0,2-3"):
        return chosen
    raise NanetError("expected one board or more")


def sorter_places(text: str) -> int:
    places = whole_number(text, 0, MOST_PLACES)
    if places == 1 or places & places - 1:
        raise NanetError(f"expected 0, or a power of two from 2 to {MOST_PLACES}, not {text!r}")
    return places


def clock_mhz(text: str) -> float:
    if DECIMAL_COMMA.fullmatch(text):
        raise NanetError(f"{text.strip()} has a decimal comma; write a point")
    try:
        mhz = float(text)
    except ValueError:
        mhz = math.nan
    if not CLOCK_MHZ[0] <= mhz <= CLOCK_MHZ[1]:
        raise NanetError(f"expected a number from {CLOCK_MHZ[0]} to {CLOCK_MHZ[1]}, not {text!r}")
    return mhz


def counts_boards(number: int, others: Mapping[str, Any]) -> bool:
    """Whether `boards = number` in a file is how many there are. For NA62's card, 0 to 3 name one board."""
    describes_a_detector = others.get("decoder") == "srs" or any(key in others for key in ("sources", *SIZES))
    return number >= NA62.boards or (number > 0 and describes_a_detector)


def shape_of(values: Mapping[str, Any]) -> Shape:
    """A key that is absent or None has its default."""
    given = {key: values[key] for key in KEYS if values.get(key) is not None}
    usual = SRS if given.get("decoder") == "srs" else NA62
    shape = usual._replace(**{key: given[key] for key in Shape._fields[1:] if key in given})
    if "board_count" in given:
        return shape._replace(boards=given["board_count"])
    needed = max(max(given.get("boards", ()), default=-1) + 1, len(given.get("sources", ())))
    # Fewer boards alone are no reason for another card than NA62's.
    least = LEAST_BOARDS if needed and shape.built != NA62 else NA62.boards
    return shape._replace(boards=max(needed, least))


def faults(values: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The keys and the cause of each."""
    shape, own_decoder = shape_of(values), isinstance(values.get("decoder"), Path)
    if (highest := max(values.get("boards") or (0,))) >= shape.boards:
        yield ("boards", "board_count"), f"there is no board {highest} on a card of {shape.boards} boards"
    if len(values.get("sources") or ()) > shape.boards:
        yield ("sources", "board_count"), f"there are more sources than the card's {shape.boards} boards"
    if shape.srs and shape.channels_per_board % srs.CHANNELS_PER_CHIP:
        yield ("channels_per_board",), f"an SRS board has whole chips of {srs.CHANNELS_PER_CHIP} channels"
    if shape.srs and not shape.sorter_places:
        yield ("sorter_places",), "SRS's hits come out of order, so sorter_places cannot be 0"
    if shape.sorter_places and not (shape.srs or own_decoder):
        yield (
            ("sorter_places",),
            "MGP's hits are in order; sorter_places is for SRS, or a decoder of your own",
        )


def describe(shape: Shape) -> dict[str, Any]:
    """As a settings file has it. NA62's shape needs no keys."""
    if shape == NA62:
        return {}
    sizes = {"board_count": shape.boards, **{key: getattr(shape, key) for key in SIZES[1:]}}
    return sizes | {"clock_mhz": None if shape.clock_mhz == NA62_MHZ else shape.clock_mhz}
