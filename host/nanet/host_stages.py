"""What `--process` leaves to the host: a card's buffers in, and those that the card would have filled out."""

from collections.abc import Iterator, Mapping

from nanet.binding.buffers import Buffer, OwnBuffer
from nanet.binding.library import FOREVER, Stream
from nanet.binding.selection import Selection
from nanet.device import Device
from nanet.errors import NanetError
from nanet.formats.pace import PaceMeter
from nanet.geometry import Geometry
from nanet.offload import OWN_DECODER, Offload
from nanet.registers import OF_THE_TIME_SORTER, OWN, Readable, fields
from nanet.settings.card_setup import Setup
from nanet.shape import NA62
from nanet.units import CYCLE_NS

SEND_NS = 1_000_000  # a primitive that has waited so long is of no use to the trigger
OF_THE_MERGE = ("decoder[", "decompressor[", *OF_THE_TIME_SORTER, "event_merger.", "offload.")
PRIMITIVE_COUNTERS = {
    "frames": "sender.frames",
    "primitives": "sender.primitives",
    "leaps": "framer.leaps",
    "late": "framer.dropped.late_primitive",
    "surplus": "framer.dropped.surplus_primitive",
    "blocked_frames": "framer.dropped.blocked_frame",
    "blocked_primitives": "framer.dropped.blocked_primitive",
}


class HostStages:
    """For a card whose settings have been loaded. It delivers what `setup.card_mode` says."""

    def __init__(
        self, device: Device, card: Readable, setup: Setup, tubes: Geometry, search: str = "triplets"
    ) -> None:
        self._device, self._setup = device, setup
        self._drain_ns = round(card["ttc.drain"] * CYCLE_NS) if setup.shape.sorter_places else 0
        usual_will_do = not setup.merges_on_host and setup.shape.built == NA62  # whatever the decoder
        decoder = None if usual_will_do else setup.decoder
        self._offload = Offload(setup.threads, search, shape=setup.shape, decoder=decoder)
        if setup.merges_on_host and not decoder and self._offload[OWN_DECODER]:
            raise NanetError(
                "the library at NANET_OFFLOAD_LIBRARY has a decoder of your own, but the settings name none"
            )
        self._offload.follow(card)
        for name, value in setup.host_decoder_registers().items():
            self._offload[name] = value
        self._offload.load_geometry(tubes)
        self._offload.mask(setup.mask)
        self._selection = Selection(card["trigger.sample"])
        self._pace = PaceMeter()
        device.decide(OwnBuffer.of(Stream.EVENTS, b"", []), None)  # reads the menu now, before any traffic

    def process(self, buffer: Buffer) -> Iterator[Buffer]:
        return self._decided(self._offload.merge(buffer) if self._setup.merges_on_host else buffer)

    def idle(self, nanoseconds: int) -> Iterator[Buffer]:
        """No datagram has come for so long since the last."""
        if self._setup.merges_on_host:
            yield from self._decided(self._offload.idle(nanoseconds))

    def finish(self) -> Iterator[Buffer]:
        """No more datagrams will come. Only the end of a burst lets the time sorters' last hits out."""
        if self._setup.merges_on_host and self._setup.shape.sorter_places:
            yield from self.idle(self._drain_ns)
            yield from self._decided(self._offload.flush())
        else:
            yield from self.idle(FOREVER)

    def send_last_frame(self) -> None:
        if self._setup.primitives:
            self._device.send_primitives(None, self._setup.primitives[1], SEND_NS)

    def counters(self, of_card: Mapping[str, int]) -> dict[str, int]:
        """The card's, with the host's in the place of those of the blocks that it stands in for."""
        own = self._offload.counters()
        blocks = ("ring_reco.", *OF_THE_MERGE * self._setup.merges_on_host)
        known = fields(self._setup.shape.boards)  # the card may have boards to spare
        counters = {name: count for name, count in of_card.items() if name in known or OWN.match(name)}
        counters |= {name: count for name, count in own.items() if name.startswith(blocks)}
        counters |= self._device.decision_counters() | self._pace.counters()
        counters |= {"trigger.sampled": self._selection.sampled, "trigger.withheld": self._selection.withheld}
        if self._setup.primitives:
            totals = self._device.primitive_totals()
            counters |= {
                f"primitives.{name}": getattr(totals, key) for key, name in PRIMITIVE_COUNTERS.items()
            }
            made = totals.primitives + totals.late + totals.surplus + totals.blocked_primitives
            counters["primitives.encoder.primitives"] = made
        return counters

    def _decided(self, events: Buffer) -> Iterator[Buffer]:
        has_rings = self._setup.mode == "rings"
        decided = self._device.decide(events, self._offload.find_rings(events) if has_rings else None)
        self._pace.add(decided.rings["timestamp"])
        if self._setup.primitives:
            self._device.send_primitives(decided, self._setup.primitives[1], SEND_NS)
        if self._setup.select:
            events, decided = self._selection.apply(events, decided)
        if events.records:
            yield from (events, decided) if has_rings else (events,)
