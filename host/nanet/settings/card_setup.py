"""How a card is set up, simulated or real, by the commands that fill a folder of results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from ipaddress import IPv4Address, IPv4Interface
from pathlib import Path
from typing import Any, NamedTuple

from nanet.errors import NanetError
from nanet.files.toml_file import TomlFile
from nanet.geometry import Geometry
from nanet.links import TEN_GBE
from nanet.own.kernels import OwnKernels
from nanet.packets import srs
from nanet.registers import SCALE, Loadable, Settable, link_of, shape_of
from nanet.settings import addresses, calibration, menu, menu_tables, placement, shaping, timing
from nanet.settings.assignments import STEERS_DMA
from nanet.settings.menu import Fault, Line
from nanet.settings.quantities import QUANTITIES, shortest
from nanet.settings.setting_keys import ENGINES, TRIGGER
from nanet.settings.sizing import Sizing, depends_on_the_map, faults, fit, without_the_map
from nanet.shape import NA62, Shape
from nanet.units import BOARDS, BUFFER_BYTES, BUFFERS, MENU_LINES, SMALLEST_RING_MM

ENABLED, SELECT = "event_merger.enabled", "trigger.select"
HAS_CLASSIFIER = "build.features.classifier"


class Setup(NamedTuple):
    """What a command's flags and the settings file say. `setting_keys` describes the settings."""

    out: Path = Path()
    engine: str = "csim"
    mode: str = "rings"
    geometry: Path | None = None
    promiscuous: bool = False
    ignore_checksums: bool = False
    mac: Sequence[bytes] = ()
    ip: Sequence[IPv4Interface] = ()
    port: int | Sequence[int] | None = None  # board 0's, or one a board
    offsets_ns: Sequence[float] = (0.0,) * BOARDS
    mask: Sequence[int] = ()
    primitives: tuple[IPv4Address, int] | None = None
    buffers: int = BUFFERS
    buffer_bytes: int = BUFFER_BYTES
    also: Sequence[str] = ()  # further formats to write
    decoder: Path | None = None  # a header with the kernel for the user's own boards
    trace: Sequence[str] = ()  # patterns of the streams to print
    back_to_back: bool = False
    boards: Sequence[int] = tuple(range(BOARDS))
    quantities: Mapping[str, float] = {}  # those that were given; the rest go by the detector's size
    # Any other registers: those of the settings file, and then those of --set.
    registers: Sequence[tuple[str, int]] = ()
    assignments: Sequence[tuple[str, int]] = ()
    settings: Path | None = None
    from_file: frozenset[str] = frozenset()  # the keys that it gave
    process: str = "card"
    threads: int = 1
    primitives_mac: bytes | None = None
    sized: Sizing | None = None  # once `fitted` has seen the map
    shape: Shape = NA62
    sources: Sequence[IPv4Address] = ()  # of the boards in use, or of all
    link: str = TEN_GBE.link
    menu: Sequence[Line] = ()
    select: bool = False
    filter: Path | None = None  # headers, as the decoder is
    classifier: Path | None = None

    @classmethod
    def as_given(cls, values: Mapping[str, Any]) -> "Setup":
        """Takes the values whose keys it knows. One that is absent or None keeps its default."""

        def given(names: Iterable[str]) -> dict[str, Any]:
            return {name: values[name] for name in names if values.get(name) is not None}

        for _, cause in shaping.faults(values):
            raise NanetError(cause)
        shape, sources = values.get("shape") or shaping.shape_of(values), values.get("sources")
        with_source = [board for board, source in enumerate(sources or ()) if source != addresses.NO_SOURCE]
        usual: dict[str, Any] = {
            "shape": shape,
            "boards": tuple(with_source or range(shape.boards)),
            "offsets_ns": (0.0,) * shape.boards,
            "port": srs.PORT if shape.srs else None,
            "mode": "events" if shape.srs else "rings",  # strips and pads have no rings
        }
        own_decoder = values.get("decoder") if isinstance(values.get("decoder"), Path) else None
        usual.update(given(cls._fields), decoder=own_decoder)
        return cls(**usual, quantities=given(QUANTITIES))

    @classmethod
    def from_values(cls, values: Mapping[str, Any], **chosen: Any) -> "Setup":
        """The same, with what one setting means for another worked out."""
        setup = cls.as_given({**values, **chosen})
        if "primitives" in setup.from_file and setup.mode != "rings":  # one file serves every mode
            setup = setup._replace(primitives=None)
        if "primitives_mac" in setup.from_file and not setup.primitives:
            setup = setup._replace(primitives_mac=None)
        if "select" in setup.from_file and setup.mode == "raw":
            setup = setup._replace(select=False)
        return setup.folded()

    @property
    def ports(self) -> tuple[int, ...]:
        """Of all the card's boards."""
        return addresses.each_board(self.port, self.boards, self.shape.boards, bool(self.sources))

    @property
    def senders(self) -> tuple[IPv4Address, ...]:
        """The sources of all the card's boards, or none."""
        return addresses.each_source(self.sources, self.boards, self.shape.boards)

    @property
    def own(self) -> OwnKernels:
        return OwnKernels(self.decoder, self.filter, self.classifier)

    @property
    def sends_mgp(self) -> bool:
        return not (self.decoder or self.shape.srs)

    @property
    def quantities_in_force(self) -> list[str]:
        return [name for name in QUANTITIES if name != "lateness_ns" or self.shape.sorter_places]

    @property
    def window(self) -> int:
        """In fine units."""
        return timing.steps("window_ns", self.quantity("window_ns"), self.shape)

    @property
    def merges_on_host(self) -> bool:
        return self.process == "host" and self.mode != "raw"

    @property
    def card_mode(self) -> str:
        """What the card itself delivers. If that is not `mode`, the host does the rest."""
        if self.merges_on_host:
            return "raw"
        return "events" if (self.process, self.mode) == ("split", "rings") else self.mode

    @property
    def process_in_force(self) -> str:
        """In a mode that leaves the host nothing to do, it is "card"."""
        return "card" if self.card_mode == self.mode else self.process

    def fitted(self) -> tuple["Setup", Geometry]:
        """Reads the map, on which the scale and the default lengths may depend."""
        self._check_quantities()
        sized, tubes = fit(self.quantities, self.geometry, self.shape)
        setup = self._replace(sized=sized)
        setup._check_quantities()
        setup._refuse(menu.faults(self.menu, sized.scale))
        return setup, tubes

    @property
    def sizing(self) -> Sizing:
        if not self.sized and depends_on_the_map(self.quantities):
            return self.fitted()[0].sizing
        return self.sized or without_the_map(self.quantities)

    def quantity(self, name: str) -> float:
        if name in self.quantities:
            return self.quantities[name]
        if name in timing.TIMES:
            return timing.default(name, self.shape, self.quantities)
        goes_by_size = QUANTITIES[name].dimension or name == "scale"
        return self.sizing.default(name) if goes_by_size else QUANTITIES[name].default

    def thresholds(self, names: Iterable[str] = QUANTITIES) -> dict[str, int]:
        """The registers of those quantities that were given, or whose defaults are not NA62's."""
        sized, values = self.sizing, {}
        for name in filter(self.quantities_in_force.__contains__, names):
            if name in timing.TIMES:
                timed = QUANTITIES[name].at_clock(self.shape)
                steps = timing.steps(name, self.quantity(name), self.shape)
                if name in self.quantities or steps != timed.to_register(timed.default):
                    values[timed.register] = steps
                continue
            quantity, value = QUANTITIES[name], self.quantities.get(name, sized.default(name))
            if (
                name in self.quantities
                or value != quantity.default
                or (quantity.dimension and sized.scale != 1)
            ):
                values[quantity.register] = quantity.at_scale(sized.scale).to_register(value)
        return values

    def trigger_registers(self) -> dict[str, int]:
        """Every setting that the decision depends on, as a card that does all the work would hold it."""
        values = menu.after_reset()
        given = self.thresholds(filter(QUANTITIES.__contains__, TRIGGER)) | self.other_registers()
        values |= menu.line_registers(self.menu, self.sizing.scale) | {SELECT: int(self.select)}
        return values | {name: value for name, value in given.items() if name in values}

    def line_names(self) -> dict[int, str]:
        """Of the lines that are enabled, by number. One that only its registers describe is `line[N]`."""
        values, names = self.trigger_registers(), dict(enumerate(line.name for line in self.menu))
        enabled = (number for number in range(MENU_LINES) if values[f"trigger.line[{number}].enabled"])
        return {number: names.get(number, f"line[{number}]") for number in enabled}

    def other_registers(self) -> dict[str, int]:
        return dict([*self.registers, *self.assignments])

    def addresses(self, links: int) -> list[addresses.Addresses]:
        """A settings file may name more links than this card has."""
        mac = self.mac[:links] if "mac" in self.from_file else self.mac
        ip = self.ip[:links] if "ip" in self.from_file else self.ip
        return addresses.choose(links, mac, ip, self.port, self.boards, self.shape.boards, self.sources)

    def check(self) -> None:
        if self.primitives and self.mode != "rings":
            raise NanetError("primitives are made of rings, so --primitives needs --mode rings")
        if self.primitives and self.primitives[1] == 0:
            raise NanetError("--primitives needs a port above 0")
        if self.primitives_mac and not self.primitives:
            raise NanetError("--primitives-mac needs --primitives, which gives the IP address and the port")
        if self.quantities.get("sample") and not self.select and "sample" not in self.from_file:
            raise NanetError("--sample is of the events that --select leaves out, so it needs --select")
        if self.shape.srs and len(self.boards) > 1 and not self.sources and isinstance(self.port, int):
            raise NanetError(
                "an SRS's FECs share one port, so give their addresses with --sources, one a board"
            )
        placement.check_process(self.own, self.process, self.mode)
        self._check_quantities()  # --set reaches them too
        # A device may have a classifier that the settings do not name. `load` asks it.
        self._refuse(self._trigger_faults(has_classifier=bool(self.classifier) or self.engine not in ENGINES))
        for name in filter(STEERS_DMA.fullmatch, self.other_registers()):
            raise NanetError(f"{name} steers the DMA, so only the library sets it")

    def _check_quantities(self) -> None:
        for _, cause in faults(self.quantities, self.sized, self.shape):
            raise NanetError(cause)

    def _trigger_faults(self, has_classifier: bool) -> Iterator[Fault]:
        """Those that go by the mode and the card, which a flag may choose."""
        if self.mode == "raw":
            if self.select:
                yield (), "the trigger selects events, so --select needs --mode events or rings"
            return
        if width := self.quantities.get(key := "pulse_width_ns"):
            if not QUANTITIES[key].to_register(width):
                yield (key,), f"{key}: {width:g} is under half a cycle of {QUANTITIES[key].step:g} ns"
            if self.card_mode != self.mode:
                yield (key,), f"{key} needs the card's own decisions; use --process card, or a width of 0"
        if not has_classifier or self.process_in_force != "card":
            cause = f"none runs with --process {self.process}" if has_classifier else "there is no classifier"
            for line, key in menu.score_cuts(self.menu):
                yield line.fault(key, f"{key} cuts on a classifier's scores, but {cause}")
        if self.select and self.mode != "rings":
            clash = "cuts on rings, but events mode finds none; use --mode rings, or --no-select"
            for line, key in menu.ring_cuts(self.menu):
                yield line.fault(key, f"{key} {clash}")
            for key in filter(self.quantities.get, ("min_rings", "min_electrons")):
                yield (key,), f"{key} {clash}"

    def _refuse(self, found: Iterable[Fault]) -> None:
        """With the settings file's line, if that is where the first of them comes from."""
        for keys, cause in found:
            if keys and keys[0] in self.from_file and self.settings and self.settings.is_file():
                raise menu_tables.located(TomlFile(self.settings), (keys, cause))
            raise NanetError(cause)

    def check_card(self, card: Loadable) -> Shape:
        """Returns the card's shape. One that only delivers datagrams just needs room for the boards."""
        built = shape_of(card).built
        only_delivers = self.card_mode == "raw" or not card["build.features.merger"]
        if built.boards >= self.shape.boards if only_delivers else built == self.shape.built:
            if not only_delivers:
                placement.check_card(self.own, card)
            return built
        raise NanetError(
            f"the card was built for {built.in_words()}, but the settings are for {self.shape.in_words()}; "
            "use the settings that it was built with, or build it again with `make de5net SETTINGS=FILE`"
        )

    def load(self, card: Loadable, links: int) -> None:
        """All but the geometry and the streams."""
        built = self.check_card(card)
        self._refuse(self._trigger_faults(has_classifier=bool(self.menu and card[HAS_CLASSIFIER])))
        self.load_network(card, links)
        for spare in range(self.shape.boards, built.boards):
            card[f"multistream.table_{spare}.enabled"] = 0
        calibration.load(card, self.offsets_ns, self.mask if built == self.shape.built else (), self.shape)
        for register, value in timing.clock_registers(self.shape).items():
            card[register] = value
        self.load_thresholds(card, built.boards)
        card["multistream.raw_any_port"] = self.promiscuous and self.mode == "raw"
        if self.primitives_mac:
            card["link_0.stack.destination_mac"] = int.from_bytes(self.primitives_mac)
        if self.primitives:
            card["link_0.stack.destination"] = int(self.primitives[0])
        if self.primitives and self.card_mode == "rings":
            card["primitives.port"] = self.primitives[1]
        self.load_others(card, links)

    def load_network(self, card: Settable, links: int) -> None:
        addresses.load(card, self.addresses(links))
        for link in range(links):
            card[f"link_{link}.stack.promiscuous"] = self.promiscuous
            card[f"link_{link}.stack.ignore_checksums"] = self.ignore_checksums

    def load_thresholds(self, card: Settable, card_boards: int = 0) -> None:
        """The boards in use, the quantities that were given, and the trigger's menu."""
        if len(self.boards) < max(self.shape.boards, card_boards):
            card[ENABLED] = sum(1 << board for board in self.boards)
        setup = self
        if (
            not (self.sized or "scale" in self.quantities)
            and self.quantity("max_radius_mm") >= SMALLEST_RING_MM
        ):
            # A program that has not asked for the fit may count on quarter millimetres.
            setup = self._replace(sized=self.sizing._replace(scale=max(self.sizing.scale, 1)))
        values = setup.thresholds()
        if self.menu:
            self._refuse(menu.faults(self.menu, setup.sizing.scale))
            values |= menu.line_registers(self.menu, setup.sizing.scale)
        if self.select or self.menu or "select" in self.from_file:
            values[SELECT] = self.select and self.process_in_force == "card"  # or the host selects
        for register, value in values.items():
            card[register] = value

    def load_others(self, card: Settable, links: int) -> None:
        """In order. The file's registers of absent links are left out; with --set they are a mistake."""
        for name, _ in self.assignments:
            if (link := link_of(name) or 0) >= links:
                raise NanetError(f"the card has no link {link}: it was built with {links}")
        for name, value in (*self.registers, *self.assignments):
            if (link_of(name) or 0) < links and name not in self.host_decoder_registers():
                card[name] = value

    def host_decoder_registers(self) -> dict[str, int]:
        """Those of the user's decoder, if that runs on the host and not on the card."""
        given = self.other_registers() if self.merges_on_host else {}
        return {name: value for name, value in given.items() if name.startswith("decoder.")}

    def folded(self) -> "Setup":
        """Moves the registers that have a key of their own under it, so that the keys tell the truth."""
        if not (left := self.other_registers()):
            return self
        quantities = dict(self.quantities)
        if SCALE in left:
            quantities["scale"] = QUANTITIES["scale"].from_register(left.pop(SCALE))
            if refusal := QUANTITIES["scale"].refusal(quantities["scale"]):
                raise NanetError(f"scale: {quantities['scale']:g} {refusal}")
        if any(quantity.dimension and quantity.register in left for quantity in QUANTITIES.values()):
            quantities.setdefault("scale", 1.0)  # or nobody could know what the register's value means
        quantities |= {
            name: quantity.at_scale(quantities.get("scale", 1))
            .at_clock(self.shape)
            .from_register(left.pop(quantity.register))
            for name, quantity in QUANTITIES.items()
            if quantity.register in left
        }
        ports, offsets, boards = list(self.ports), list(self.offsets_ns), self.boards
        count, fine_ns = self.shape.boards, self.shape.fine_ns
        for board in range(count):
            name = f"event_merger.intake[{board}].offset"
            # The key stops a few steps short of the register's ends.
            if name in left and abs(shortest(left[name], fine_ns)) <= calibration.max_offset_ns(self.shape):
                offsets[board] = shortest(left.pop(name), fine_ns)
            ports[board] = left.get(f"multistream.table_{board}.port", ports[board])
        if len(set(ports)) < count and not self.sources:  # the key cannot say that
            ports = list(self.ports)
        if left.get(ENABLED):
            enabled = left.pop(ENABLED)
            boards = [board for board in range(count) if enabled >> board & 1]
        select = bool(left.pop(SELECT, self.select))
        return self._replace(
            quantities=quantities,
            select=select,
            boards=boards,
            port=tuple(ports),
            sources=self.senders,
            offsets_ns=tuple(offsets),
            registers=[pair for pair in self.registers if pair[0] in left],
            assignments=[pair for pair in self.assignments if pair[0] in left],
        )
