"""Both back ends, through libnanet's buffers."""

import ctypes
import itertools
import os
import random
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest
from scapy.layers.inet import IP, UDP, IPOption_NOP, fragment
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether

from nanet import registers
from nanet.binding.headers import ffi
from nanet.device import Device, DeviceError, Reason, Status
from nanet_sim.card import Card
from nic.wires import PATIENCE, each_backend, losses, rest_of, threads_named, until
from support import CARD_IP, CARD_MAC, FIRST_PORT, PEER_IP, PEER_MAC, mutations, udp_frame

TO = (CARD_IP, FIRST_PORT)
# 3,798 bytes of payload fill one of AF_XDP's chunks, and 7,638 two.
SIZES = [
    *range(201),
    *range(1470, 1475),
    *range(3450, 3485),
    *range(3795, 3802),
    *range(7636, 7642),
    8971,
    8972,
]


def numbered(count, size=1000):
    return [number.to_bytes(4) * (size // 4) for number in range(count)]


@each_backend
def test_every_byte_of_every_size_arrives(wire, backend):
    card, rng = wire.open(backend), random.Random(1)
    card.register("raw")
    payloads = [rng.randbytes(size) for size in SIZES]
    wire.send(udp_frame(payload).ljust(60, b"\xee") for payload in payloads)
    sender = wire.far_socket()
    for payload in payloads:  # whose checksums Linux leaves unfinished
        sender.sendto(payload, TO)
    assert rest_of(card) == 2 * payloads
    assert not losses(card) and card.nic().advice == []
    assert card.nic().backend == backend
    card.check_guards("raw")


@each_backend
def test_a_pause_of_the_consumer_loses_nothing_while_linux_has_room(wire, backend):
    card, sender, payloads = wire.open(backend), wire.far_socket(), numbered(5000)
    card.register("raw", buffers=2, buffer_bytes=4096)
    sender.sendto(payloads[0], TO)
    until(lambda: card.totals("raw").records)
    for payload in payloads[1:]:
        sender.sendto(payload, TO)
    assert rest_of(card) == payloads and not losses(card)


@each_backend
def test_a_longer_pause_drops_and_counts_and_reception_resumes(wire, backend):
    card, sender, payloads = wire.open(backend), wire.far_socket(), numbered(20_000, 8000)
    card.register("raw", buffers=2, buffer_bytes=1 << 16)
    for payload in payloads[:-1]:
        sender.sendto(payload, TO)
    records = []  # each one's number by the stream, and by its payload

    def take(timeout_ns):
        for buffer in card.buffers(timeout_ns=timeout_ns):
            records.extend(
                enumerate((int.from_bytes(each.payload[:4]) for each in buffer.datagrams()), buffer.first)
            )
        return len(records) + sum(losses(card).values())

    until(lambda: take(10**6) == len(payloads) - 1)
    sender.sendto(payloads[-1], TO)
    card.stop("raw")
    assert take(None) == len(payloads)
    lost = Counter(losses(card))
    assert any("give buffers back sooner" in line for line in card.nic().advice)
    assert lost["no_buffer"] == card.totals("raw").dropped > 1000 and set(lost) <= {
        "no_buffer",
        "kernel_ring",
    }
    assert records[-1] == (len(payloads) - 1 - lost["kernel_ring"], len(payloads) - 1)
    assert all(one < other for one, other in itertools.pairwise(records))


def gate_function(opened, seen):
    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    def function(_, address):
        opened.wait(PATIENCE)
        packet = ffi.cast("struct nanet_packet*", address)
        seen.append(
            (
                bytes(ffi.buffer(packet.payload, packet.bytes)),
                packet.port,
                packet.source_ip,
                packet.source_port,
            )
        )

    return function


@each_backend
def test_a_stalled_worker_runs_linuxs_ring_dry_which_is_counted_and_it_resumes(wire, backend):
    card, sender, opened, seen = wire.open(backend), wire.far_socket(7000), threading.Event(), []
    card.register_function(gate_function(opened, seen))
    payloads = numbered(12_000, 8000)
    for payload in payloads[:-1]:
        sender.sendto(payload, TO)
    opened.set()
    until(lambda: len(seen) + card["nic.dropped.kernel_ring"] == len(payloads) - 1)
    sender.sendto(payloads[-1], TO)
    assert rest_of(card) == []
    assert losses(card) == {"kernel_ring": len(payloads) - len(seen)} and card.totals("raw").records == len(
        seen
    )
    assert [payload for payload, *_ in seen] == [*payloads[: len(seen) - 1], payloads[-1]]
    assert seen[0][1:] == (FIRST_PORT, 0xC0000209, 7000)
    assert "Linux's queue overflowed" in card.nic().advice[0]


def test_a_function_gets_a_cards_datagrams_too_and_may_not_call_the_library():
    opened, seen, refusals = threading.Event(), [], []
    opened.set()
    inner = gate_function(opened, seen)

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    def function(context, packet):
        inner(context, packet)
        try:
            card.device.stop("raw")
        except DeviceError as error:
            refusals.append(str(error))

    with Card() as card:
        card.device.register_function(function)
        for payload in (b"one", b"", b"three"):
            card.send(udp_frame(payload))
        assert card.device.wait(timeout_ns=300_000) is None
        assert card.device.nic() is None
    assert seen == [(payload, FIRST_PORT, 0, 0) for payload in (b"one", b"", b"three")]
    assert refusals == 3 * ["a packet function may not call libnanet"]


@each_backend
def test_other_traffic_is_left_alone(wire, backend):
    card = wire.open(backend)
    card.register("raw")
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.create_server(("", FIRST_PORT)) as tcp:
        udp.bind(("", FIRST_PORT + 1))
        udp.settimeout(PATIENCE)
        with wire.far.entered():  # which needs ARP too
            subprocess.run(
                ["ping", "-c1", "-s20000", f"-W{PATIENCE}", CARD_IP], check=True, capture_output=True
            )
        wire.far_socket().sendto(bytes(20_000), (CARD_IP, FIRST_PORT + 1))
        assert udp.recv(30_000) == bytes(20_000)
        client = wire.far_socket(kind=socket.SOCK_STREAM)
        client.connect(TO)
        client.sendall(b"like ssh")
        with tcp.accept()[0] as server:
            assert server.recv(100) == b"like ssh"
    assert rest_of(card) == [] and card["link_0.stack.receive.frames"] == 0


def is_for_the_port(frame):
    """Only these concern the receiver. Linux gets the others."""
    ip = frame[12:]
    for _ in range(2):
        ip = ip[4:] if ip[:2] in (b"\x81\x00", b"\x88\xa8") else ip
    kind, ip = ip[:2], ip[2:]
    udp = ip[4 * (ip[0] % 16) :][:8]
    is_udp = (kind, ip[9], int.from_bytes(ip[6:8]) % 2**13, len(udp)) == (b"\x08\x00", 17, 0, 8)
    return is_udp and int.from_bytes(udp[2:4]) == FIRST_PORT


def test_xdp_accepts_and_drops_what_the_card_does(wire):
    def tagged(*tags, payload=bytes(range(33)), dst=CARD_MAC, **ip):
        frame = Ether(src=PEER_MAC, dst=dst)
        for tag in tags:
            frame /= tag
        return frame / IP(**{"src": PEER_IP, "dst": CARD_IP} | ip) / UDP(sport=9, dport=FIRST_PORT) / payload

    wire.far.configure("link", "set", wire.far.interface, "mtu", 9300)
    wire.near.configure("link", "set", wire.near.interface, "mtu", 9300)
    sound = [
        *(tagged(), tagged(Dot1Q(vlan=5)), tagged(Dot1AD(), Dot1Q()), tagged(options=[IPOption_NOP()] * 8)),
        *(tagged(dst="ff:ff:ff:ff:ff:ff"), tagged(payload=bytes(9174)), tagged(payload=bytes(9175))),
        *(
            Ether(src=PEER_MAC, dst=CARD_MAC) / IP(dst=ip, src=PEER_IP) / UDP(dport=FIRST_PORT)
            for ip in ("192.0.2.255", "255.255.255.255")
        ),
        fragment(tagged(payload=bytes(100)), 64)[0],
    ]
    frames = [bytes(frame) for frame in sound] + [
        udp_frame(b"unchecked", chksum=0),
        udp_frame(b"long", len=99),
    ]
    for seed, frame in enumerate([*frames[:4], frames[-2]]):
        frames += mutations(frame, seed)
    frames = [frame.ljust(60, b"\0") for frame in frames]
    frames = [frame for frame in frames if is_for_the_port(frame)]

    with Card() as card:
        card.device["multistream.to_boards"] = 0
        card.device.register("raw")
        for frame in frames:
            card.send(frame)
        card.flush()
        expected, dropped = rest_of(card.device), registers.dropped(card.device.counters())
    assert len(expected) > 50 and len(dropped) >= 7
    nic = wire.open("xdp")
    nic.register("raw")
    wire.send(frames)
    assert (rest_of(nic), losses(nic)) == (expected, dropped)


@each_backend
def test_several_workers_fill_one_stream_and_keep_each_senders_order(make_wire, backend):
    wire = make_wire(queues=4)
    ports = [FIRST_PORT + board for board in range(4)]
    card = wire.open(backend, ports)
    card.register("raw", buffers=5, buffer_bytes=1 << 14)
    senders, count = [wire.far_socket(7000 + number) for number in range(32)], 600

    def send():
        for turn, (number, sender) in itertools.product(range(count), enumerate(senders)):
            sender.sendto(bytes([number]) + turn.to_bytes(2) * (1 + turn % 90), (CARD_IP, ports[number % 4]))
        card.stop("raw")

    for sender in senders:
        sender.sendto(b"", (CARD_IP, 9))  # so that ARP holds nothing back
    thread = threading.Thread(target=send)
    thread.start()
    records, stamps = [], []
    for buffer in card.buffers():
        assert buffer.first == len(records)
        records += [bytes(record.payload) for record in buffer.datagrams()]
        stamps += [record.stamp for record in buffer.datagrams()]
    thread.join()
    assert card.nic().workers == 4 and not losses(card)
    for number in range(len(senders)):
        assert [own[1:] for own in records if own[0] == number] == [
            n.to_bytes(2) * (1 + n % 90) for n in range(count)
        ]
    assert (np.diff(np.array(stamps, np.uint32)).view(np.int32) >= 0).all()


def test_buffers_close_as_a_cards_do(wire):
    card = wire.open("socket")
    card.register("raw", buffer_bytes=256, max_records=3, gather_ns=20 * 10**9)
    wire.send(udp_frame(bytes(size)) for size in (0, 0, 0, 100, 100, 300, 1))
    card.stop("raw")
    seen = [(each.first, each.records, each.dropped, each.reason) for each in card.buffers()]
    assert [row[:3] for row in seen] == [(0, 3, 0), (3, 1, 0), (4, 1, 0), (6, 1, 1)]
    assert (seen[0][3], seen[-1][3], losses(card)) == (
        Reason.FULL,
        Reason.STOPPING,
        {"longer_than_buffer": 1},
    )

    card.release("raw")
    card.register("raw", prescale=3, gather_ns=1000)
    wire.send([udp_frame(b"first")])
    with card.wait(timeout_ns=PATIENCE * 10**9) as buffer:
        assert (buffer.first, buffer.reason) == (0, Reason.TIMED_OUT)
    wire.send(udp_frame(bytes([number])) for number in range(1, 8))
    assert rest_of(card) == [b"\3", b"\6"]


@pytest.mark.parametrize("end", ["close", "release", "kill"])
def test_the_xdp_program_is_detached_however_it_ends(wire, end):
    card = wire.open("xdp")
    if end == "kill":  # and its child lives on
        script = """import os, sys, nanet.device
card = nanet.device.Device.on_interface(sys.argv[1], "xdp", merges=False)
card.register("raw")
os.fork() or print(flush=True)
sys.stdin.read()
os._exit(0)"""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [sys.executable, "-c", script, wire.near.interface], stdin=pipe, stdout=pipe
        ) as process:
            process.stdout.readline()
            assert wire.has_xdp_program()
            process.send_signal(signal.SIGKILL)
            until(lambda: not wire.has_xdp_program())
        return
    card.register("raw")
    assert wire.has_xdp_program()
    card.close() if end == "close" else card.release("raw")
    assert not wire.has_xdp_program() and not threads_named("nanet-")
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(TO)
        udp.settimeout(PATIENCE)
        wire.send([udp_frame(b"for Linux again")])
        assert udp.recv(100) == b"for Linux again"


def test_workers_are_pinned_to_the_cores_of_the_interfaces_node(wire, tmp_path, monkeypatch):
    cores = sorted(os.sched_getaffinity(0))
    device = tmp_path / "sys/class/net" / wire.near.interface / "device"
    device.mkdir(parents=True)
    (device / "numa_node").write_text("0\n")
    monkeypatch.setenv("NANET_SYSROOT", str(tmp_path))
    for listed, expected in (
        (f"{cores[0]},1000-1003", [cores[0]] * 2),
        (f"0-{cores[-1]}", (cores * 2)[:-3:-1]),
    ):
        (device / "local_cpulist").write_text(f"{listed}\n")
        with wire.open("socket", (5000, 5001)) as card:
            card.register("raw")
            pinned = [os.sched_getaffinity(task) for _, task in sorted(threads_named("nanet-rx").items())]
            assert (pinned, card.nic().numa_node) == ([{core} for core in expected], 0)


@each_backend
def test_messages_are_sent_through_linux(wire, backend):
    card, far = wire.open(backend), wire.far_socket(6000)
    card.send(b"nowhere", 6000)
    card["link_0.stack.destination"] = 0xC0000209
    for payloads in ([b"one", b""], numbered(1500, 40)):
        for first in range(0, len(payloads), 100):
            assert card.send(payloads[first : first + 100], 6000) and card.flush()
            assert [far.recv(100) for _ in payloads[first : first + 100]] == payloads[first : first + 100]
    assert (
        registers.unsent(card.counters()) == {"no_route": 1}
        and card["link_0.stack.transmit.datagrams"] == 1502
    )


def test_the_loopback_needs_no_privileges_and_takes_sockets():
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with (
        Device.on_interface("lo", merges=False, publish=False) as card,
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        for entry, own in enumerate((port, 0, 0, 0)):
            card[f"multistream.table_{entry}.port"] = own
        card.register("raw")
        sender.sendto(b"near", ("127.0.0.1", port))
        assert rest_of(card) == [b"near"]
        assert card.nic().why == "sockets, because AF_XDP gains nothing on the loopback"
        with pytest.raises(DeviceError, match="need libnanet_offload") as refusal:
            card.register("rings")
        assert refusal.value.status == Status.BAD_ARGUMENT
