"""The card's three places for a kernel of the user's, and what each gives it."""

from typing import NamedTuple


class Socket(NamedTuple):
    name: str  # of its key, its flag, its regfile and its registers
    macro: str  # under which the card fits it
    header: str  # with the types of its ports
    ports: tuple[str, ...]  # of step(), before any registers
    address: int  # of its registers
    most_registers: int  # of 32 bits
    each_board: bool = False

    @property
    def struct(self) -> str:
        return self.name.title()

    def copies(self, boards: int) -> list[tuple[str, int]]:
        """The name and the address of each set of its counters. The settings lie among the first."""
        if not self.each_board:
            return [(self.name, self.address)]
        return [(f"{self.name}[{n}]", self.address + 4 * self.most_registers * n) for n in range(boards)]


DECODER = Socket(
    "decoder",
    "NANET_OWN_DECODER",
    "decompressor/counters.hpp",
    (
        "hls::stream<PayloadBeat>& in",
        "hls::stream<FragmentWord>& out",
        "unsigned board",
        "const Epoch& epoch",
        "DecompressorCounters& packets",
    ),
    0xB800,
    32,
    each_board=True,
)
# In its place, on a card with time sorters.
HIT_DECODER = DECODER._replace(
    ports=(
        DECODER.ports[0],
        "hls::stream<SorterInput>& out",
        *DECODER.ports[2:],
        "HitDecoderCounters& records",
    )
)
FILTER = Socket(
    "filter",
    "NANET_FILTER",
    "sockets/filter.hpp",
    ("hls::stream<EventWord>& in", "hls::stream<EventWord>& out"),
    0xB000,
    256,
)
CLASSIFIER = Socket(
    "classifier",
    "NANET_CLASSIFIER",
    "sockets/classifier.hpp",
    ("hls::stream<EventWord>& events", "hls::stream<RingEvent>& rings", "hls::stream<Scores>& scores"),
    0xB400,
    256,
)
SOCKETS = {socket.name: socket for socket in (DECODER, FILTER, CLASSIFIER)}
