"""What cocotb runs inside the simulator. test_xgmii_models.py starts it."""

import logging
import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb.utils import get_time_from_sim_steps
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamMonitor, AxiStreamSource
from cocotbext.eth import XgmiiFrame, XgmiiSink, XgmiiSource
from cocotbext.eth.constants import ETH_PREAMBLE, XgmiiCtrl

BYTE_PS = 800
LOCAL_FAULT = 0x000001
scenario = cocotb.test(timeout_time=200, timeout_unit="us")


class Link:
    """The models on the MAC's four sides."""

    async def start(self, dut):
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self.dut, self.random = dut, random.Random(1)
        dut.rst.value = 1
        Clock(dut.clk, 8 * BYTE_PS, unit="ps").start()
        await ClockCycles(dut.clk, 2)
        self.line_in = XgmiiSource(dut.rxd, dut.rxc, dut.clk)
        self.line_out = XgmiiSink(dut.txd, dut.txc, dut.clk, enable=dut.tx_running)
        self.received = AxiStreamMonitor(AxiStreamBus.from_prefix(dut, "rx"), dut.clk)
        self.to_send = AxiStreamSource(AxiStreamBus.from_prefix(dut, "tx"), dut.clk)
        await ClockCycles(dut.clk, 2)
        dut.rst.value = 0
        await ClockCycles(dut.clk, 2)
        return self

    def payloads(self, sizes):
        return [self.random.randbytes(size) for size in sizes]

    async def receive(self):
        """A frame's bytes, or None if it is marked bad."""
        frame = await self.received.recv(compact=False)
        kept = bytes(byte for byte, keep in zip(frame.tdata, frame.tkeep, strict=True) if keep)
        return None if frame.tuser[-1] else kept


@scenario
@cocotb.parametrize(gap=[12, 5])
async def receives_every_size_from_both_lanes(dut, gap):
    link = await Link().start(dut)
    link.line_in.ifg, link.line_in.enable_dic = gap, gap == 12
    payloads, sent = link.payloads([*range(60, 125), 1514, 9216, *[60] * 8]), []
    for payload in payloads:
        link.line_in.send_nowait(XgmiiFrame.from_payload(payload, tx_complete=sent.append))
    assert [await link.receive() for _ in payloads] == payloads
    assert {frame.start_lane for frame in sent} == {0, 4}


@scenario
@cocotb.parametrize(from_lane_4=[False, True])
async def marks_bad_frames_and_ignores_link_faults(dut, from_lane_4):
    link = await Link().start(dut)
    link.line_in.force_offset_start = from_lane_4
    link.line_in.set_seq_os(LOCAL_FAULT)
    good, oversize = link.payloads([64, 9217])
    wrong_fcs, with_error = XgmiiFrame.from_payload(good), XgmiiFrame.from_payload(good)
    wrong_fcs.data[-1] ^= 0x80
    with_error.data[30] = XgmiiCtrl.ERROR
    with_error.ctrl = [int(index == 30) for index in range(len(with_error))]
    runt = XgmiiFrame.from_payload(good[:59], min_len=0)

    for bad in (wrong_fcs, with_error, runt, XgmiiFrame.from_payload(oversize)):
        await ClockCycles(dut.clk, 4)
        link.line_in.send_nowait(bad)
        link.line_in.send_nowait(XgmiiFrame.from_payload(good))
        assert [await link.receive(), await link.receive()] == [None, good]
    await ClockCycles(dut.clk, 20)
    assert link.received.empty()


@scenario
async def sends_every_size_and_fills_the_line(dut):
    link = await Link().start(dut)
    payloads = link.payloads([*range(1, 125), 1514, 9216, *[61] * 8])
    for payload in payloads:
        link.to_send.send_nowait(payload)
    frames = [await link.line_out.recv() for _ in payloads]

    nominal = 0
    for frame, payload in zip(frames, payloads, strict=True):
        assert frame.ctrl is None
        assert frame.get_preamble() == ETH_PREAMBLE
        assert frame.get_payload() == payload.ljust(60, b"\0")
        assert frame.check_fcs()
        start_ps = get_time_from_sim_steps(frame.sim_time_start - frames[0].sim_time_start, "ps")
        assert start_ps == nominal // 4 * 4 * BYTE_PS
        nominal += len(frame) + 12
    assert {frame.start_lane for frame in frames} == {0, 4}


@scenario
@cocotb.parametrize(underrun=[False, True])
async def ends_a_spoiled_frame_with_an_error_character(dut, underrun):
    link = await Link().start(dut)
    spoiled, good = link.payloads([200, 70])
    link.to_send.send_nowait(AxiStreamFrame(spoiled, tuser=[0] * 192 + [int(not underrun)] * 8))
    link.to_send.send_nowait(good)
    await ClockCycles(dut.clk, 12)
    link.to_send.pause = underrun
    await ClockCycles(dut.clk, 2)
    link.to_send.pause = False

    first, second = await link.line_out.recv(), await link.line_out.recv()
    assert (first.data[-1], first.ctrl[-1]) == (XgmiiCtrl.ERROR, 1)
    assert second.check_fcs()
    assert second.get_payload() == good
