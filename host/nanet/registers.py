"""The card's registers by name, from the same SystemRDL that the kernels are built with."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol

from systemrdl.compiler import RDLCompiler
from systemrdl.messages import RDLCompileError
from systemrdl.node import AddrmapNode, FieldNode, RegfileNode, RegNode

from nanet.errors import NanetError
from nanet.geometry import Geometry
from nanet.shape import NA62, NA62_MHZ, Shape
from nanet.sources import REGISTER_MAP
from nanet.units import BOARDS, SCALE_STEPS, UNITS_PER_MM

WORD_BITS = 32
WORD_BYTES = 4
DOES_NOT_COMPILE = "the register map does not compile; the lines above say where"
COUNTED_BY_THE_MAC = "bad_frame"
SCALE = "units.scale"
CLOCK, PAGE = "units.clock_hz", "tables.page"
CHANNELS_IN_PAGE = 2048
OF_THE_TIME_SORTER = ("time_sorter.", "hit_decoder[")
OWN = re.compile(r"(decoder|filter|classifier)(?=[.\[]|$)")  # begins the names of the user's own


class Field(NamedTuple):
    address: int  # of its register
    words: int  # in its register
    low: int
    width: int
    reset: int
    writable: bool
    signed: bool
    only_with: str = ""  # a feature that a card must have, to have this
    only_without: str = ""

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.low

    @property
    def values(self) -> range:
        least = -(1 << self.width - 1) if self.signed else 0
        return range(least, least + (1 << self.width))


class Bus(Protocol):
    def read_word(self, address: int) -> int: ...

    def write_word(self, address: int, word: int) -> None: ...


class Readable(Protocol):
    """`Registers`, or a `Device`."""

    def __getitem__(self, name: str) -> int: ...


class Settable(Protocol):
    """`Registers`, or a `Device`."""

    def __setitem__(self, name: str, value: int) -> None: ...

    def mask(self, channels: Iterable[int], masked: bool = True) -> None: ...


class Loadable(Readable, Settable, Protocol):
    """`Registers`, or a `Device`."""


@functools.cache
def _compiled() -> RDLCompiler:
    if not REGISTER_MAP.is_file():
        raise NanetError(f"{REGISTER_MAP} is missing; install the package again")
    compiler = RDLCompiler()
    try:
        compiler.compile_file(str(REGISTER_MAP))
    except RDLCompileError:
        raise NanetError(DOES_NOT_COMPILE) from None
    return compiler


@functools.cache
def _top(boards: int) -> AddrmapNode:
    try:
        return _compiled().elaborate(parameters={"BOARDS": boards}).top
    except RDLCompileError:
        raise NanetError(DOES_NOT_COMPILE) from None


def describe(node: FieldNode, register: RegNode) -> Field:
    reset = node.get_property("reset")
    reset = reset if isinstance(reset, int) else 0
    words = register.size // WORD_BYTES
    signed = bool(register.get_property("is_signed"))
    return Field(register.absolute_address, words, node.low, node.width, reset, node.is_sw_writable, signed)


@functools.cache
def fields(boards: int = BOARDS) -> Mapping[str, Field]:
    """Every setting and counter, under a name such as `event_merger.window` or `decompressor[2].gaps`."""
    return {
        node.get_path().partition(".")[2].removesuffix(".value"): describe(node, node.parent)._replace(
            only_with=block.get_property("only_with") or "",
            only_without=block.get_property("only_without") or "",
        )
        for block in _top(boards).children(unroll=True)
        if isinstance(block, RegfileNode)
        for node in block.descendants(unroll=True)
        if isinstance(node, FieldNode)
    }


@functools.cache
def _tube_fields(table: str = "geometry.tube") -> Mapping[str, Field]:
    """Those of channel 0."""
    register = _top(BOARDS).find_by_path(f"{table}[0]")
    assert isinstance(register, RegNode)
    return {node.inst_name: describe(node, register) for node in register.fields()}


def default(name: str) -> int:
    return fields()[name].reset


def coordinate_limit_mm(scale: float = 1) -> float:
    return ((1 << _tube_fields()["x"].width - 1) - 1) * (scale / UNITS_PER_MM)


def shape_of(card: Readable) -> Shape:
    """As it was built, with the clock that it has been told."""
    hz = card[CLOCK]
    return Shape(
        card["build.boards"],
        card["build.channels_per_board"],
        bool(card["build.features.values"]),
        card["build.queue_words"],
        card["build.sorter_places"],
        bool(card["build.features.srs"]),
        NA62_MHZ if hz == default(CLOCK) else hz / 1e6,
    )


def is_fitted(field: Field, card: Readable) -> bool:
    """Whether the card was built with the kind of link that a register is for."""
    if field.only_with and not card[f"build.features.{field.only_with}"]:
        return False
    return not (field.only_without and card[f"build.features.{field.only_without}"])


def link_of(name: str) -> int | None:
    """The link that a register belongs to, if any."""
    found = re.search(r"\blink[_\[](\d)", name)
    return int(found[1]) if found and not OWN.match(name) else None


def dropped(counters: Mapping[str, int]) -> dict[str, int]:
    """Losses of what was received, by reason, summed over links and boards. Those that occurred."""
    return _losses({name: count for name, count in counters.items() if not _is_outgoing(name)})


def dropped_by_linux(counters: Mapping[str, int]) -> dict[str, int]:
    """On a network interface, before they were known to be the detector's. Those that occurred."""
    prefix = "nic.host."
    return {name.removeprefix(prefix): n for name, n in counters.items() if n and name.startswith(prefix)}


def unsent(counters: Mapping[str, int]) -> dict[str, int]:
    """The same, of what was to be sent."""
    return _losses({name: count for name, count in counters.items() if _is_outgoing(name)})


def _is_outgoing(name: str) -> bool:
    return (".transmit" in name and not OWN.match(name)) or name.startswith(
        (
            "primitives.",
            "trigger_link.",
            "trigger_output.",
            "transmit.",
            "dma.read",
            "put.sent.",
            "put.replies.",
        )
    )


def _losses(counters: Mapping[str, int]) -> dict[str, int]:
    losses: Counter[str] = Counter()
    for name, count in counters.items():
        reason = name.partition(".dropped.")[2]
        if count and reason and reason != COUNTED_BY_THE_MAC:
            losses[reason] += count
    return dict(losses.most_common())


class Registers:
    def __init__(self, bus: Bus, shape: Shape = NA62, own: Mapping[str, Field] | None = None) -> None:
        """`own` are those of the user's kernels."""
        self._bus, self._shape, self._fields = bus, shape, {**fields(shape.boards), **(own or {})}

    def __getitem__(self, name: str) -> int:
        field = self._field(name)
        bits = (self._read(field) & field.mask) >> field.low
        return bits if bits in field.values else bits - (1 << field.width)

    def __setitem__(self, name: str, value: int) -> None:
        field = self._field(name)
        if not field.writable:
            raise NanetError(f"{name} is a counter, and cannot be written")
        if int(value) not in field.values:
            raise NanetError(
                f"{value} does not fit in the {field.width} {'signed ' * field.signed}bits of {name}"
            )
        if name == SCALE and value != self[SCALE]:
            raise NanetError(f"set {SCALE} through the Device, which keeps the geometry and the rings true")
        whole = self._read(field) & ~field.mask | value << field.low & field.mask
        for shift, address in self._words(field):
            self._bus.write_word(address, (whole >> shift) % 2**WORD_BITS)

    def counters(self) -> dict[str, int]:
        """All but those of absent links and time sorters."""
        built = {name: self[name] for name in self._fields if name.startswith("build.")}
        return {
            name: self[name]
            for name, field in self._fields.items()
            if not field.writable
            and not re.search(r"^build\.|\.status\.", name)
            and (link_of(name) or 0) < built["build.links"]
            and is_fitted(field, built)
            and (self._shape.sorter_places or not name.startswith(OF_THE_TIME_SORTER))
        }

    def load_geometry(self, geometry: Geometry) -> None:
        """Writes every channel, so that nothing of an earlier map remains."""
        x, y, mapped = (_tube_fields()[name] for name in ("x", "y", "mapped"))
        scale = self[SCALE] / SCALE_STEPS
        limit_mm, unit_mm = coordinate_limit_mm(scale), scale / UNITS_PER_MM
        if any(abs(mm) > limit_mm for position in geometry.values() for mm in position):
            raise NanetError(f"a tube is outside the card's range of ±{limit_mm:g} mm")
        words = dict.fromkeys(range(self._shape.channels), 0)
        for channel in words.keys() & geometry.keys():
            words[channel] = mapped.mask
            for field, mm in zip((x, y), geometry[channel], strict=True):
                words[channel] |= round(mm / unit_mm) << field.low & field.mask
        self._write_table(x.address, words)

    def mask(self, channels: Iterable[int], masked: bool = True) -> None:
        """Has the merger remove these channels' hits, or pass them again. The others stay as they are."""
        bit = _tube_fields("mask.channel")["masked"]
        chosen = sorted(set(channels))
        if wrong := [channel for channel in chosen if not 0 <= channel < self._shape.channels]:
            raise NanetError(f"{wrong[0]} is not a channel from 0 to {self._shape.channels - 1}")
        self._write_table(bit.address, dict.fromkeys(chosen, bit.mask if masked else 0))

    def _write_table(self, address: int, words: Mapping[int, int]) -> None:
        """The card's page is 0 before and after."""
        shown = 0
        for channel, word in words.items():
            page, entry = divmod(channel, CHANNELS_IN_PAGE)
            if page != shown:
                self[PAGE] = shown = page
            self._bus.write_word(address + WORD_BYTES * entry, word)
        if shown:
            self[PAGE] = 0

    def _field(self, name: str) -> Field:
        if name not in self._fields:
            raise NanetError(f"the card has no register {name}")
        return self._fields[name]

    @staticmethod
    def _words(field: Field) -> Iterator[tuple[int, int]]:
        return ((WORD_BITS * word, field.address + WORD_BYTES * word) for word in range(field.words))

    def _read(self, field: Field) -> int:
        return sum(self._bus.read_word(address) << shift for shift, address in self._words(field))
