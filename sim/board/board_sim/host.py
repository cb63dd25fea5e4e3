"""The computer round the board: cocotbext-pcie's root complex, and what an operating system does with it."""

import logging
import random
from dataclasses import dataclass

import cocotb
from cocotb.triggers import Event, First, Timer, with_timeout
from cocotbext.pcie.core import RootComplex
from cocotbext.pcie.core.pci import PciHostBridge
from cocotbext.pcie.core.tlp import CplStatus, Tlp, TlpType

from board_sim.endpoint import HardIp, now_ns, until
from board_sim.memory import Memory, Placement
from board_sim.model import Model

# A register read may wait behind all the writes that the credits allow.
READ_TIMEOUT_NS = 50_000
MOST_UNSTALLED_WRITES = 32
ENUMERATION_NS = 300_000


@dataclass(frozen=True)
class Options:
    generation: int = 2  # of PCIe, that the board is built for; 3 only round card_x4_no_rings
    slot_generation: int = 3
    max_payload: int = 256
    max_read: int = 512
    placement: Placement = "both"
    read_latency_ns: int = 500  # of the memory
    read_jitter_ns: int = 0  # with it, completions are split at every 64 bytes, and overtake other reads'
    seed: int = 1
    most_ms: float = 5  # of simulated time, so that a board that hangs fails soon


class Warnings(logging.Handler):
    """The root complex warns of what it cannot route or serve."""

    def __init__(self, faults: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._faults = faults

    def emit(self, record: logging.LogRecord) -> None:
        self._faults.append(f"at {now_ns():.0f} ns, the root complex said: {record.getMessage()[:400]}")


class SlowRootComplex(RootComplex):  # type: ignore[misc]
    """Memory takes time to read."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.max_payload_size = (options.max_payload // 128).bit_length() - 1
        self.split_on_all_rcb = options.read_jitter_ns > 0
        self._options, self._random = options, random.Random(options.seed)
        self._due_ns: dict[int, float] = {}  # of each tag's latest completion
        self.overtakings = 0

    async def send(self, tlp: Tlp) -> None:
        if not tlp.is_completion():
            await super().send(tlp)
            return
        # A picosecond apart at least, since the parts of one read must keep their order.
        earliest = max(now_ns() + self._options.read_latency_ns, self._due_ns.get(tlp.tag, 0) + 0.002)
        due_ns = earliest + self._random.random() * self._options.read_jitter_ns
        self.overtakings += due_ns < max(self._due_ns.values(), default=0) - 1
        self._due_ns[tlp.tag] = due_ns
        cocotb.start_soon(self._send_at(tlp, due_ns))

    async def _send_at(self, tlp: Tlp, due_ns: float) -> None:
        await until(due_ns)
        await super().send(tlp)


class Host:
    def __init__(self, model: Model, options: Options) -> None:
        self._options = options
        self._log = logging.getLogger("cocotb.pcie")
        self._log.setLevel(logging.WARNING)
        self._log.propagate = False
        self.root = SlowRootComplex(options)
        self.memory = Memory(self.root, options.placement)
        self.hard_ip = HardIp(model, min(options.generation, options.slot_generation))
        self.root.make_port().connect(self.hard_ip)
        self._log.addHandler(Warnings(self.hard_ip.faults))
        self.interrupts: list[float] = []  # when each came
        self._interrupted = Event()
        self._posted: list[tuple[int, int]] = []

    async def enumerate(self) -> None:
        """Finds the card, and enables its memory, bus mastering and MSI."""
        await with_timeout(self._enumerate(), ENUMERATION_NS, "ns")

    async def _enumerate(self) -> None:
        self._posted.clear()
        self._log.setLevel(logging.ERROR)  # it warns of each empty slot
        self.root.host_bridge = PciHostBridge(rc=self.root)
        await self.root.enumerate()
        self._log.setLevel(logging.WARNING)
        self.function = self.root.find_device(self.hard_ip.space.pcie_id)
        await self.function.enable_device()
        await self.function.set_readrq((self._options.max_read // 128).bit_length() - 1)
        await self.function.set_master()
        await self.function.alloc_irq_vectors(1, 1)
        self.function.request_irq(0, self._take_interrupt)

    async def set_bus_master(self, enabled: bool) -> None:
        await self._flush()
        await self.function.set_master(enabled)

    def request(self, kind: TlpType, offset: int, size: int) -> Tlp:
        tlp = Tlp()
        tlp.fmt_type = kind
        tlp.set_addr_be(self.function.bar_addr[0] + offset, size)
        if tlp.has_data():
            tlp.data = bytearray(4 * tlp.length)
        return tlp

    async def perform(self, request: Tlp) -> list[Tlp]:
        """Returns its completions."""
        await self._flush()
        if request.is_posted():
            await self.root.perform_posted_operation(request)
            return []
        return list(await self.root.perform_nonposted_operation(request, READ_TIMEOUT_NS))

    def post(self, offset: int, word: int) -> None:
        """It leaves when time next passes, which spares a change of threads."""
        self._posted.append((offset, word))

    async def read(self, offset: int) -> int:
        """All ones if it fails, as a processor reads it."""
        answers = await self.perform(self.request(TlpType.MEM_READ, offset, 4))
        if not answers and self.hard_ip.model["pcie_link_up"]:
            self.hard_ip.faults.append(f"a read of register {offset:#x} was never completed")
        served = answers and answers[0].status == CplStatus.SC
        return int.from_bytes(answers[0].data, "little") if served else 0xFFFFFFFF

    async def wait(self, nanoseconds: int) -> int:
        """Until an interrupt at the latest. Returns the time that has passed."""
        start = now_ns()
        await self._flush()
        await First(self._interrupted.wait(), Timer(max(nanoseconds, 1), "ns"))
        self._interrupted.clear()
        return round(now_ns() - start)

    async def sleep(self, nanoseconds: float) -> None:
        end = now_ns() + nanoseconds
        await self._flush()
        await until(end)

    async def _flush(self) -> None:
        if now_ns() > 1e6 * self._options.most_ms:
            raise TimeoutError(f"the scenario has lasted over {self._options.most_ms} ms")
        posted, self._posted = self._posted, []
        for offset, word in posted:
            await self.function.bar_window[0].write_dword(offset, word)
        # The model's switch has endless queues, where a processor would stall.
        queues = [queue for port in self.root.switch_ports for queue in port.rx_queues]
        while len(posted) > MOST_UNSTALLED_WRITES and not all(queue.empty() for queue in queues):
            await Timer(1, "us")

    async def _take_interrupt(self) -> None:
        self.interrupts.append(now_ns())
        self._interrupted.set()
