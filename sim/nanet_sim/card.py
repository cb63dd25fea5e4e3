"""A simulated card: registers, frames in, deliveries and frames out."""

from collections.abc import Sequence
from pathlib import Path

from nanet.binding.building import load_library
from nanet.capture import WrongFcs
from nanet.device import Device
from nanet.errors import NanetError
from nanet.formats.deliveries import Deliveries
from nanet.links import TEN_GBE, Fitting
from nanet.own.kernels import OwnKernels
from nanet.registers import Registers, fields
from nanet.shape import NA62, Shape
from nanet.ttc import Phase, Source
from nanet.units import MAX_LINKS, TICKS_PER_SECOND
from nanet_sim.building.build import build_engine, ghdl_bench
from nanet_sim.engines.consumer import Consumer
from nanet_sim.engines.engine import Edge, Engine, Goal, State
from nanet_sim.engines.floors import Floor
from nanet_sim.engines.socket_watch import SocketWatch
from nanet_sim.engines.tracing import Tracer, blockage

BURST_EDGE_CYCLES = 32  # for the card to see a change of the burst signal
TICK_CYCLES = 128  # for what a tick sets off to reach the wire
FLUSH_STEP_CYCLES = 1024
MAX_FLUSH_CYCLES = 1 << 22  # far longer than full queues take to empty
# How much C simulation, whose streams are unbounded, is fed between two rests.
BYTES_BETWEEN_RESTS = 1 << 19


class Card:
    """A card fresh from reset, on the engine `csim`, `verilator` or `ghdl`. Use it in a `with` statement.

    Without `rings`, the RTL is built with no ring finder. `vcd` takes its waveforms. `search` is the ring
    finder's: `triplets` or `histogram`. The words that cross the streams in `trace` go to standard output.
    Without `skip_waiting` every cycle is simulated, which gives the same results. A card of another `shape`
    than NA62's is built on first use; its clock is a setting, which `Setup.load` writes. So is one with
    another kind of `link`, or with `apelink` beside its links, or with your own `decoder`, `filter` or
    `classifier`, each a header. One that breaks its contract raises an error, in `flush` at the latest.

    `device` is libnanet, opened on this card. `consumer` reads the streams that it was told to through it.
    With KM3link, `floors` has the far end of each link.
    """

    def __init__(
        self,
        engine: str = "csim",
        rings: bool = True,
        vcd: Path | None = None,
        links: int = 1,
        search: str | None = None,
        decoder: Path | None = None,
        trace: Sequence[str] = (),
        skip_waiting: bool = True,
        shape: Shape = NA62,
        link: str = TEN_GBE.link,
        apelink: bool = False,
        filter: Path | None = None,
        classifier: Path | None = None,
    ) -> None:
        self.on_rtl = engine != "csim"
        if vcd and not self.on_rtl:
            raise NanetError("C simulation has no waveforms; add --engine verilator")
        if vcd and engine == "ghdl":
            raise NanetError("waveforms need --engine verilator; for GHDL's own, see docs/how-to/vhdl.md")
        if not 1 <= links <= MAX_LINKS:
            raise NanetError(f"a card has 1 to {MAX_LINKS} links, not {links}")
        self.links, self.shape, self.fitting = links, shape, Fitting(link, apelink)
        self.own = OwnKernels(decoder, filter, classifier)
        module = build_engine(engine, links, rings, vcd is not None, search, self.own, shape, self.fitting)
        self.engine = Engine(module)
        self.engine.skip_waiting(skip_waiting)
        self.registers = Registers(self.engine, shape, self.own.fields(shape.boards))
        self.floors = [Floor(self.engine, number) for number in range(links) if link == "km3link"]
        self._bytes_since_rest = 0
        self._watch = SocketWatch(self.own, self.engine, self.registers, shape, self._run_unwatched)
        try:
            self._tracer = Tracer(self.engine, self.on_rtl, trace) if trace else None
            if engine == "ghdl":
                self.engine.run_in_ghdl(ghdl_bench(module))
            self.device = self.open_device()
            self.consumer = Consumer(self.device, self.engine)
            if vcd:
                self.engine.trace(vcd)
        except BaseException:
            self.engine.close()
            raise

    def __enter__(self) -> "Card":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            self.close_device(failure)
        finally:
            self.engine.close()

    def close_device(self, failure: object = None) -> None:
        try:
            self.device.close()
            self._print_trace()  # the words just before a failure say most
        except NanetError:
            if not failure:  # or it would hide the first cause
                raise

    @property
    def cycle(self) -> int:
        """Since the first traffic, or the first `run`."""
        return int(self.engine.status().cycle)

    @property
    def clocks(self) -> int:
        """The cycles that were simulated and not skipped, those of the set-up included."""
        return int(self.engine.status().clocks)

    def open_device(self) -> Device:
        """It publishes nothing, because that reads registers by the wall clock, and so would move cycles."""
        return Device.from_transport(self.engine.transport(), load_library(), publish=False)

    def send(self, frame: bytes, due_ns: int = 0, link: int = 0, wrong_fcs: bool = False) -> int:
        """Starts a frame towards the card when it is due, or once the wire is free, with padding and FCS.

        Returns the cycle in which it will end.
        """
        self._refuse_on_km3link("carries no Ethernet frames; give a floor its data")
        if not self.on_rtl and self._bytes_since_rest >= BYTES_BETWEEN_RESTS:
            self._rest()
        self._bytes_since_rest += len(frame)
        wrong_fcs |= isinstance(frame, WrongFcs)
        run_until, end = self.engine.queue(frame, due_ns, self._link(link), wrong_fcs)
        self._advance(Goal.NEXT_INPUT, run_until)
        return end

    def transmit(self, payload: bytes, port: int, link: int = 0) -> None:
        """Queues a datagram for the card to send, to the address in the link's `stack.destination`."""
        self.device.send(payload, port, self._link(link))

    def generate(self, count: int, size: int, port: int, gap: int = 0, link: int = 0) -> None:
        """Starts a run of the link's packet generator. With a count of 0 it has no end."""
        self._refuse_on_km3link("has no packet generator; give a floor its data")
        self._link(link)
        for name, value in {"run": 0, "count": count, "size": size, "port": port, "gap": gap}.items():
            self.registers[f"link_{link}.generator.{name}"] = value
        self.registers[f"link_{link}.generator.run"] = 1

    def drive_ttc(self, clock: bool, burst: bool) -> None:
        """Runs or stops the clock on the TTC pins, and sets their burst signal."""
        self.engine.drive_ttc(clock, burst)

    def start_burst(self) -> None:
        """Through the pins if they are the TTC's source, and otherwise through its register."""
        self._refuse_on_km3link("has no bursts")
        if self.registers["ttc.status.phase"] == Phase.RUNNING:
            raise NanetError("a burst is running, as it is after a reset; call end_burst() first")
        self._signal_burst(True)

    def end_burst(self) -> None:
        """Ends the burst, and runs until the card has flushed it."""
        self._refuse_on_km3link("has no bursts")
        self._signal_burst(False)
        if self.registers["clock.paused"]:
            raise NanetError("a burst cannot drain while clock.paused is set")
        give_up = self.cycle + self.registers["ttc.drain"] + MAX_FLUSH_CYCLES
        while self.registers["ttc.status.phase"] != Phase.IDLE:
            if self.cycle > give_up:
                self._watch.check()
                symptom = "simulation failed: the end of burst did not flush"
                raise NanetError(": ".join(filter(None, (symptom, self.blockage()))))
            self.run(FLUSH_STEP_CYCLES)
        while self.run(FLUSH_STEP_CYCLES) == State.WORKING and self.cycle < give_up:
            pass  # the last frames leave

    def run(self, cycles: int) -> State:
        self._advance(Goal.CYCLE, self.cycle + max(cycles, 0))
        return State(self.engine.status().state)

    def pass_seconds(self, seconds: float) -> None:
        """Moves ARP's slow time on, to the nearest tick. Each takes about 200 cycles, not millions."""
        steps = len(fields()["clock.added_ticks"].values)
        for _ in range(round(seconds * TICKS_PER_SECOND)):
            self.registers["clock.added_ticks"] = (self.registers["clock.added_ticks"] + 1) % steps
            self.run(TICK_CYCLES)

    def flush(self) -> None:
        """Runs until nothing is in flight, and every generator has finished."""
        self._refuse_on_km3link("never falls silent, so it cannot be flushed; stop its streams, or use run()")
        running = [name for name in self._each_link("generator") if self.registers[f"{name}.run"]]
        if any(self.registers[f"{name}.count"] == 0 for name in running):
            raise NanetError("a generator that runs without end cannot be flushed; use run(), or stop it")
        keeps_time = self.registers["ttc.source"] != Source.DATA
        in_burst = self.registers["ttc.status.phase"] == Phase.RUNNING
        if keeps_time and in_burst and self.registers["primitives.port"]:
            raise NanetError("primitives leave for as long as a burst runs; use run(), or end_burst()")
        while True:  # a generator whose datagrams are dropped shows on no wire, only in its counter
            made = [self.registers[f"{name}.datagrams"] for name in running]
            self._advance(Goal.REST)
            if self._watch.check():  # a slow kernel that drops events shows on no wire either
                continue
            if made == [self.registers[f"{name}.datagrams"] for name in running]:
                break
        if self.consumer.host:
            self.consumer.finish()
            self._advance(Goal.REST)

    def finish(self) -> None:
        """No more frames will come. As `flush`, but it first ends the burst if time sorters may hold hits."""
        if self.shape.sorter_places:
            self._rest()
            self.registers["ttc.source"] = Source.DATA
            self._signal_burst(True)
            self.end_burst()
        self.flush()

    def blockage(self) -> str:
        """After `flush`: a line that names the streams that are blocked, or nothing."""
        return blockage(self.engine, self.on_rtl)

    def take(self) -> Deliveries:
        """What has been delivered or sent since the last call."""
        return self.consumer.take()._replace(sent=list(self.engine.take_frames()))

    def take_edges(self) -> list[Edge]:
        """Those of the trigger pulse and of BUSY since the last call. After a reset, only BUSY is high."""
        return list(self.engine.take_edges())

    def set_back_pressure(self, percent: int) -> None:
        """The memory refuses writes and reads in that share of the cycles, at random."""
        if not self.on_rtl:
            raise NanetError("the streams of C simulation cannot push back")
        self.engine.stall_memory(percent)

    def _advance(self, goal: Goal, cycle: int = 0) -> None:
        while True:
            if self.own:
                self._watch.glance(cycle - self.cycle if goal in (Goal.CYCLE, Goal.NEXT_INPUT) else None)
            try:
                if self._step_towards(goal, cycle):
                    return
            except NanetError as error:
                if "the card is stuck" in str(error):
                    self._watch.check()
                raise

    def _run_unwatched(self, cycles: int) -> None:
        end = self.cycle + cycles
        while not self._step_towards(Goal.CYCLE, end):
            pass

    def _step_towards(self, goal: Goal, cycle: int) -> bool:
        """Each buffer is read and given back before time moves on."""
        reached = self.engine.advance(goal, cycle)
        self._print_trace()
        if not reached:
            self.consumer.consume()
        return reached

    def _print_trace(self) -> None:
        if self._tracer:
            self._tracer.print_new()

    def _rest(self) -> None:
        """Lets an overloaded card work off its backlog while time stands still, which bounds its memory."""
        self._advance(Goal.EMPTY_WIRES)
        was_paused = self.registers["clock.paused"]
        self.registers["clock.paused"] = 1
        self._advance(Goal.NO_BACKLOG)
        self.registers["clock.paused"] = was_paused
        self._bytes_since_rest = 0

    def _signal_burst(self, level: bool) -> None:
        if self.registers["ttc.source"] >= Source.PINS:
            self.drive_ttc(level or not self.registers["ttc.gated"], level)
        else:
            self.registers["ttc.burst"] = level
        self.run(BURST_EDGE_CYCLES)

    def _refuse_on_km3link(self, why: str) -> None:
        if self.floors:
            raise NanetError(f"a card with KM3link {why}")

    def _link(self, link: int) -> int:
        if not 0 <= link < self.links:
            raise NanetError(f"the card has no link {link}")
        return link

    def _each_link(self, block: str) -> list[str]:
        return [f"link_{link}.{block}" for link in range(self.links)]
