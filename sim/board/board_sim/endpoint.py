"""The hard IP as the root complex sees it: its link, its configuration space, and the board behind them."""

import itertools
from collections.abc import Callable

import cocotb
from cocotb.queue import Queue
from cocotb.simtime import get_sim_time
from cocotb.triggers import Timer
from cocotbext.pcie.core import Device, Endpoint
from cocotbext.pcie.core.caps import MsiCapability
from cocotbext.pcie.core.port import FcChannelState
from cocotbext.pcie.core.tlp import Tlp, TlpType

from board_sim.model import Entry, Event, Model
from board_sim.rules import Rules

VENDOR_ID, DEVICE_ID, CLASS_CODE = 0x1172, 0x4E61, 0x028000
BAR_BYTES = 64 << 10
LANES = 8
# Posted headers and data, non-posted headers and data. Completions have no limit.
CREDITS = [50, 358, 56, 0, 0, 0]
# An assumption, each way. The board runs up to a step ahead of the root complex, which this hides.
LATENCY_NS = 100
STEP_NS = 100
CONFIGURATION = (TlpType.CFG_READ_0, TlpType.CFG_WRITE_0)


def now_ns() -> float:
    return float(get_sim_time("ns"))


async def until(time_ns: float) -> None:
    if (picoseconds := round(1000 * (time_ns - now_ns()))) > 0:
        await Timer(picoseconds, "ps")


class ConfigurationSpace(Endpoint):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.vendor_id, self.device_id, self.class_code = VENDOR_ID, DEVICE_ID, CLASS_CODE
        self.configure_bar(0, BAR_BYTES)
        self.pcie_cap.max_payload_size_supported = 1  # 256 bytes
        self.pcie_cap.extended_tag_supported = False
        self.msi = MsiCapability()
        self.msi.msi_64bit_address_capable = 1
        self.register_capability(self.msi)

    async def multiplexed(self) -> list[int]:
        """The words of tl_cfg_ctl, by tl_cfg_add. Those of a root port are zero."""
        command = await self.read_config_register(1) & 0xFFFF
        device_control, link_control = [await self.pcie_cap.read_register(n) & 0xFFFF for n in (2, 4)]
        address = self.msi.msi_message_address
        words = {
            0x0: device_control << 16,
            0x2: link_control << 16,
            0x3: command << 8,
            0x5: (address & 0xFFF) << 20,
            0x6: (address >> 32 & 0xFFF) << 20,
            0x9: (address >> 12 & 0xFFFFF) << 12,
            0xB: address >> 44 << 12,
            0xD: await self.msi.read_register(0) >> 16,
            0xF: self.msi.msi_message_data << 16 | self.bus_num << 5 | self.device_num,
        }
        return [words.get(n, 0) for n in range(16)]


class HardIp(Device):  # type: ignore[misc]
    """Runs the board. `faults` gathers the rules that it breaks."""

    def __init__(self, model: Model, generation: int) -> None:
        super().__init__()
        port = self.upstream_port
        port.fc_state[0] = FcChannelState(CREDITS, port.start_fc_update_timer)
        port.fc_state[0].active = True
        port.max_link_speed, port.max_link_width = generation, LANES
        model["pcie_speed"] = generation
        self.model = model
        self.faults: list[str] = []
        self.entries: list[Entry] = []  # of frames, error reports and the SMA
        self.sent: list[tuple[float, Tlp]] = []  # by the application, with when the hard IP had each
        self.intercept: Callable[[Tlp], bool] = lambda _: False  # true keeps a packet from the link
        self._untaken: dict[int, Tlp] = {}
        self._tickets = itertools.cycle(range(1 << 16))
        self._outgoing: Queue[tuple[float, Tlp, int]] = Queue()
        self.reset()
        cocotb.start_soon(self._run_board())
        cocotb.start_soon(self._run_link())

    def reset(self) -> None:
        """Loses whatever is under way, and the configuration."""
        self.functions.clear()
        self.bus_num = 0
        self.space = self.append_function(ConfigurationSpace())
        self.rules = Rules(self.space)
        self.model.show_configuration([0] * 16)
        while self._untaken:
            self._untaken.popitem()[1].release_fc()
        while not self._outgoing.empty():
            self._outgoing.get_nowait()

    def inject(self, tlp: Tlp) -> None:
        """Gives the application a packet, whether or not it came over the link."""
        self.rules.note_received(tlp)
        ticket = next(self._tickets)
        self._untaken[ticket] = tlp
        self.model.receive_tlp(bytes(tlp.pack()), ticket, now_ns() + LATENCY_NS)

    async def upstream_recv(self, tlp: Tlp) -> None:
        if not self.model["pcie_link_up"]:
            tlp.release_fc()
        elif tlp.fmt_type in CONFIGURATION:
            while self._untaken:  # it may not pass a write
                await Timer(STEP_NS, "ns")
            if self.space.bus_master_enable:
                self.rules.mastered_ns = now_ns()
            await super().upstream_recv(tlp)
            self.model.show_configuration(await self.space.multiplexed())
        elif self.space.match_tlp(tlp) and (tlp.is_completion() or self.space.memory_space_enable):
            self.inject(tlp)
        else:
            tlp.release_fc()
            if tlp.is_nonposted():
                await self.upstream_send(Tlp.create_ur_completion_for_tlp(tlp, self.space.pcie_id))

    async def upstream_send(self, tlp: Tlp) -> None:
        self._outgoing.put_nowait((now_ns(), tlp, 0))

    async def _run_board(self) -> None:
        step = Timer(STEP_NS, "ns")
        while True:
            for entry in self.model.run(now_ns() + STEP_NS):
                self._note(entry)
            await step

    async def _run_link(self) -> None:
        """The port holds each packet for its time on the wire, and for want of credit."""
        while True:
            due_ns, tlp, held_bytes = await self._outgoing.get()
            self.model.release_tlp(held_bytes)
            await until(due_ns)
            if not self.intercept(tlp):
                await self.upstream_port.send(tlp)

    def _note(self, entry: Entry) -> None:
        if entry.event == Event.TLP_SENT:
            tlp = Tlp.unpack(bytearray(entry.data))
            self.sent.append((entry.time_ns, tlp))
            for rule in self.rules.broken_by(tlp, entry.time_ns):
                self._complain(entry, f"the card sent {rule}: {entry.data[:16].hex(' ', 4)}")
            self._outgoing.put_nowait((entry.time_ns + LATENCY_NS, tlp, len(entry.data)))
        elif entry.event == Event.TLP_TAKEN:
            self._untaken.pop(entry.source).release_fc()
        elif entry.event == Event.RULE_BROKEN:
            self._complain(entry, entry.data.decode())
        else:
            self.entries.append(entry)

    def _complain(self, entry: Entry, what: str) -> None:
        self.faults.append(f"at {entry.time_ns:.0f} ns, {what}")
