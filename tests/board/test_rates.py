"""The figures of docs/reference/board-simulation.md. `pytest -rP` shows them."""

import pytest

from board.traffic import (
    BYTE_NS,
    FOUR_LINKS,
    OVERHEAD_BYTES,
    PEER_PORT,
    QUIET_NS,
    broadcast,
    losses,
    numbers_in,
    offer,
    payload,
    payloads_sent,
    start,
)
from board_sim.launch import on_board
from nanet.device import Stream

SIZE = 1024
FRAME_NS = (SIZE + OVERHEAD_BYTES) * BYTE_NS
# Each link's queue on the card holds 16 KiB, and this is how long it has to fill.
WARM_UP_NS = 60_000


@pytest.mark.parametrize(
    ("generation", "links", "max_payload", "page_bytes", "duration_us", "least_gb_s"),
    [
        (2, 3, 256, 2 << 20, 300, 3.455),  # the README's 3.46
        pytest.param(2, 3, 256, 2 << 20, 1500, 2.8, marks=pytest.mark.soak),
        pytest.param(2, 3, 256, 4096, 500, 2.8, marks=pytest.mark.slow),
        pytest.param(2, 3, 128, 2 << 20, 500, 2.8, marks=pytest.mark.slow),
        pytest.param(2, 4, 256, 2 << 20, 500, 2.8, marks=pytest.mark.slow),
        pytest.param(3, 4, 256, 2 << 20, 500, 4.69, marks=pytest.mark.slow),  # line rate is 4.697
        pytest.param(3, 4, 256, 2 << 20, 3000, 4.69, marks=pytest.mark.soak),
        pytest.param(3, 4, 256, 4096, 1000, 4.69, marks=pytest.mark.soak),
        pytest.param(3, 4, 128, 2 << 20, 1000, 4.69, marks=pytest.mark.soak),
    ],
)
@on_board(FOUR_LINKS, placement="high")
def test_ports_at_line_rate(bench, generation, links, max_payload, page_bytes, duration_us, least_gb_s):
    """The rate is between two completions, both while the traffic lasts, so no queue can add to it."""
    bench.boot()
    count = round(1000 * duration_us / FRAME_NS)
    with start(bench, gather_ns=20_000, page_bytes=page_bytes) as device:
        origin = bench.now_ns
        end = min(offer(bench, link, range(count), SIZE)[-1] for link in range(links))
        assert end - origin == pytest.approx(count * FRAME_NS, rel=1e-3)
        delivered, totals = [], []
        for buffer in device.buffers(Stream.RAW, 2 * QUIET_NS):
            delivered += numbers_in(buffer)
            if origin + WARM_UP_NS < bench.now_ns < end:
                totals.append((bench.now_ns, SIZE * len(delivered)))
        dropped = losses(device)

    (first_ns, first_bytes), *_, (last_ns, last_bytes) = totals
    rate = (last_bytes - first_bytes) / (last_ns - first_ns)
    print(f"FIGURE {rate:.3f} GB/s over {last_ns - first_ns:.0f} ns; of {links * count}, dropped {dropped}")
    assert last_ns - first_ns > 0.6 * (end - origin)
    assert rate >= least_gb_s
    if generation == 3:
        assert dropped == {}
    assert set(dropped) <= {"tcl.clop[0].dropped.stalled", "tcl.clop[0].dropped.no_buffer"}
    assert len(delivered) + sum(dropped.values()) == links * count
    for link in range(links):
        numbers = [number for source, number in delivered if source == link]
        assert numbers == sorted(set(numbers))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("generation", "links", "least_gb_s"),
    [(2, 1, 1.17), (2, 4, 2.8), pytest.param(3, 4, 4.4, marks=pytest.mark.soak)],
)
@on_board(FOUR_LINKS, placement="high")
def test_sending_rate(bench, generation, links, least_gb_s):
    bench.boot()
    with bench.open() as device:
        broadcast(device, range(links))
        expected = [[payload(link, number) for number in range(240)] for link in range(links)]
        for first in range(0, 240, 4):
            for link in range(links):
                device.send(expected[link][first : first + 4], PEER_PORT, link)
        assert device.flush(1_000_000)
        bench.sleep(80_000)  # the queues of a link hold 64 KiB
    frames = bench.take_frames()
    assert [payloads_sent(frames, link) for link in range(links)] == expected
    middle = frames[len(frames) // 4 : -len(frames) // 4]
    rate = SIZE * (len(middle) - 1) / (middle[-1].time_ns - middle[0].time_ns)
    print(f"FIGURE {rate:.3f} GB/s sent on {links} link(s)")
    assert rate >= least_gb_s


@pytest.mark.slow
@pytest.mark.parametrize("generation", [2, pytest.param(3, marks=pytest.mark.soak)])
@on_board(FOUR_LINKS, placement="high")
def test_latency_from_a_datagrams_last_byte_to_its_completion_in_memory(bench, generation):
    bench.boot()
    limits_ns = {2: (600, 1000, 3200), 3: (480, 720, 2320)}[generation]
    with start(bench, max_records=1) as device:
        for size, most_ns in zip((16, 1024, 8972), limits_ns, strict=True):
            latencies = []
            for number in range(21):
                (end,) = offer(bench, 0, [number], size, bench.now_ns + 1000 + 37 * number)
                with device.wait(Stream.RAW, QUIET_NS) as buffer:
                    assert list(numbers_in(buffer)) == [(0, number)]
                latencies.append(bench.host.memory.written_ns - end)
            print(f"FIGURE {size} bytes: {min(latencies):.0f} to {max(latencies):.0f} ns")
            assert max(latencies) < most_ns
