"""cocotb scenarios for parts.v."""

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, Timer


@cocotb.test
async def the_core_stops_with_no_clock_and_leaves_both_resets_together(dut):
    async def run(clocks):
        trace = []
        for _ in range(clocks):
            for level in (1, 0):
                dut.core_clk.value = level
                await Timer(3, "ns")
            trace.append((int(dut.stopped.value), int(dut.core_rst.value)))
        return trace

    assert (await run(100))[-1] == (0, 0)
    for level in (1, 0):
        dut.cause.value = level
        await Timer(1, "ns")
    assert (dut.stopped.value, dut.core_rst.value) == (1, 0)
    assert await run(100) == [(1, 0)] * 2 + [(1, 1)] * 67 + [(0, 0)] * 31


@cocotb.test
async def the_leds_show_each_stage(dut):
    async def look(**inputs):
        """Board LEDs, then the bracket's: off (.), on (#) or blinking (*)."""
        for name, value in inputs.items():
            dut[name].value = value
        await ClockCycles(dut.clk, 40)
        samples = []
        for _ in range(16):
            await FallingEdge(dut.clk)
            samples.append(int(dut.bracket.value) << 4 | int(dut.board.value))
        return "".join({0: ".", 8: "*", 16: "#"}[sum(s >> led & 1 for s in samples)] for led in range(8))

    Clock(dut.clk, 10, "ns", impl="gpi").start()
    assert await look() == "........"
    assert await look(oscillator_silent=1, pcie_up=1) == "*.*....."
    assert await look(oscillator_silent=0, oscillator_set=1, pll_locked=1, ttc_clock=1) == "#**....."
    ttc = Clock(dut.ttc_clock, 25, "ns")
    ttc.start()
    assert await look(core_running=1, pcie_at_full_speed=1, link_up=0b0011, link_active=0b0110) == "#####*.."
    ttc.stop()
    assert await look(link_active=0) == "###.##.."


@cocotb.test
async def the_sma_follows_the_card_and_shows_busy_and_no_pulse_while_the_core_is_stopped(dut):
    async def look(clocked=True, **inputs):
        for name, value in inputs.items():
            dut[name].value = value
        for level in (0, clocked):
            dut.sma_clk.value = int(level)
            await Timer(3, "ns")
        pins = int(dut.sma.value)
        assert pins >> 2 == ~pins & 3
        return {name for bit, name in enumerate(("pulse", "busy")) if pins >> bit & 1}

    assert await look(clocked=False) == await look(pulse=1, ready=1) == {"busy"}
    assert await look(sma_stopped=0) == {"pulse"}
    assert await look(ready=0) == {"pulse", "busy"}
    assert await look(pulse=0, ready=1) == set()
    assert await look(pulse=1) == {"pulse"}
    assert await look(clocked=False, sma_stopped=1) == {"busy"}
