"""Each usual mistake gets a message with its remedy."""

import json
import shutil
import socket
import subprocess

import pytest

from nanet.device import Device, DeviceError, Status
from nanet.shape import Shape
from nic.wires import NANET, PATIENCE, each_backend, losses, rest_of, until
from support import CARD_IP, CARD_MAC, FIRST_PORT, nanet, udp_frame


def advice(card):
    return "\n".join(card.nic().advice)


@each_backend
def test_a_wrong_mac_address_is_explained(wire, backend):
    card = wire.open(backend)
    card.register("raw")
    wire.send([udp_frame(b"astray", mac="02:11:22:33:44:55")])
    assert rest_of(card) == [] and f"daq0 is {CARD_MAC}" in advice(card)
    if backend == "xdp":
        assert losses(card) == {"other_mac": 1} and "came for the MAC address 02:11:22:33:44:55" in advice(
            card
        )
    else:
        assert card["nic.host.other_mac"] == 1 and "nothing has come yet for UDP port(s) 58913" in advice(
            card
        )


def test_promiscuous_takes_other_addresses_and_ends_with_the_stream(wire):
    card = wire.open("xdp")
    frames = [udp_frame(b"other ip", ip="10.1.2.3"), udp_frame(b"bad sum", chksum=1)]
    card.register("raw")
    wire.send(frames)
    assert rest_of(card) == [] and "`ip address add 10.1.2.3/24 dev daq0`" in advice(card)
    assert "wrong checksum" in advice(card)
    with pytest.raises(DeviceError, match="before the first stream is registered"):
        card["link_0.stack.promiscuous"] = 1
    card.release("raw")
    card["link_0.stack.promiscuous"] = card["link_0.stack.ignore_checksums"] = 1
    card.register("raw")
    wire.send([*frames, udp_frame(b"other mac", mac="02:11:22:33:44:55")])
    assert rest_of(card) == [b"other ip", b"bad sum", b"other mac"]
    assert "promiscuity 1" in wire.near.configure("-d", "link", "show", "daq0")
    card.close()
    assert "promiscuity 0" in wire.near.configure("-d", "link", "show", "daq0")


def test_packets_on_a_queue_with_no_worker_are_counted_and_explained(make_wire):
    wire = make_wire(queues=2)
    card = wire.open("xdp", queues=range(1, 2))
    card.register("raw", buffers=64)  # on a busy machine each datagram may close one
    for port in range(7000, 7064):
        wire.far_socket(port).sendto(b"x", (CARD_IP, FIRST_PORT))
    until(lambda: card["link_0.stack.receive.frames"] + card["nic.dropped.unbound_queue"] == 64)
    taken = len(rest_of(card))
    assert 0 < taken < 64 and losses(card) == {"unbound_queue": 64 - taken}
    assert "`ethtool -N daq0 flow-type udp4" in advice(card)
    card.close()
    with pytest.raises(DeviceError, match="daq0 has only the receive queues 0 to 1"):
        wire.open("auto", queues=range(1, 3)).register("raw")


@each_backend
def test_a_small_mtu_is_refused_or_explained(wire, backend, capsys, tmp_path):
    wire.near.configure("link", "set", "daq0", "mtu", 1500)
    for words in (
        ("capture", "--decoder", "srs", "--sources", "10.0.0.1", "--mode", "raw"),
        ("tristan", "--udp-ports", 5000, "--mode", "list"),
    ):
        assert nanet(*words, "--interface", "daq0", "--backend", backend, "--out", tmp_path / "out") == 1
        assert "raise it with `ip link set dev daq0 mtu " in capsys.readouterr().err
        assert not (tmp_path / "out").exists()
    card = wire.open(backend)
    card.register("raw")
    wire.far.configure("neighbour", "add", CARD_IP, "lladdr", CARD_MAC, "dev", wire.far.interface)
    wire.far_socket().sendto(bytes(4000), (CARD_IP, FIRST_PORT))
    assert rest_of(
        card
    ) == [] and "its MTU is 1500; raise that with `ip link set dev daq0 mtu 9000`" in advice(card)


def test_without_privileges_auto_takes_sockets_and_says_why(wire, tmp_path):
    wire.require("xdp")
    if not shutil.which("setpriv"):
        pytest.skip("setpriv is not installed")

    def capture(backend):
        words = [
            "capture",
            "--interface",
            "daq0",
            "--backend",
            backend,
            "--mode",
            "raw",
            "--seconds",
            "0.01",
            "--json",
        ]
        command = [
            "setpriv",
            "--bounding-set=-all",
            "--inh-caps=-all",
            *NANET,
            *words,
            "--out",
            tmp_path / backend,
        ]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)

    refused, taken = capture("xdp"), capture("auto")
    assert refused.returncode == 1 and refused.stderr.startswith(
        "nanet: AF_XDP needs root, or the capabilities CAP_NET_RAW"
    )
    assert json.loads(taken.stdout)["nic"]["backend"] == "socket"
    assert "ready on daq0, with 4 worker(s) on sockets, because AF_XDP needs root" in taken.stderr


@each_backend
def test_a_port_that_is_taken_or_a_link_that_is_down_is_refused_and_it_can_be_tried_again(wire, backend):
    card = wire.open(backend)
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("", FIRST_PORT))
        with pytest.raises(DeviceError, match=f"another program has UDP port {FIRST_PORT}"):
            card.register("raw")
    wire.near.configure("link", "set", "daq0", "down")
    with pytest.raises(DeviceError, match="`ip link set dev daq0 up`"):
        card.register("raw")
    wire.near.configure("link", "set", "daq0", "up")
    card.register("raw")
    until(lambda: "state UP" in wire.far.configure("link", "show", wire.far.interface))
    wire.send([udp_frame(b"now")])
    assert rest_of(card) == [b"now"]


def test_a_second_program_on_the_interface_gets_sockets(wire):
    first, second = wire.open("xdp"), wire.open("auto", ports=(5000,))
    first.register("raw")
    second.register("raw")
    assert second.nic().why.startswith("sockets, because daq0 has an XDP program already")
    wire.send([udp_frame(b"first"), udp_frame(b"second", port=5000)])
    assert (rest_of(first), rest_of(second)) == ([b"first"], [b"second"])


@each_backend
def test_an_interface_that_is_removed_ends_a_capture_with_what_had_come(wire, backend, tmp_path):
    with wire.command("capture", "--mode", "raw", "--out", tmp_path / "out", backend=backend) as control:
        wire.send([udp_frame(b"kept")])
        until(lambda: control.ask("status")[1]["records"])
        wire.near.configure("link", "delete", "daq0")
        assert control.process.wait(PATIENCE) == 1
    assert "the interface daq0 has gone. The files hold what came before that" in control.messages
    assert json.loads((tmp_path / "out/datagrams.jsonl").read_text())["payload"] == b"kept".hex()


@each_backend
def test_only_a_wait_tells_of_a_removed_interface_and_its_state_stays_readable(wire, backend):
    card = wire.open(backend)
    card.register("raw")
    mtu = card.nic().mtu
    wire.near.configure("link", "delete", "daq0")
    assert card.nic().mtu == mtu >= 1500
    with pytest.raises(DeviceError, match="daq0 has gone") as failure:
        until(lambda: card.wait("raw", 10**8))
    assert failure.value.status == Status.CARD_FAILED


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nic:no such", "there is no network interface 'no such'; this host has lo"),
        ("nic:", "there is no network interface ''"),
        ("nic:lo:dpdk", "the back end is auto, xdp or socket, not 'dpdk'"),
    ],
)
def test_a_wrong_name_is_refused(name, cause):
    with pytest.raises(DeviceError, match=cause):
        Device(name)


def test_what_needs_a_card_is_refused(tmp_path, capsys):
    with Device.on_interface("lo", merges=False, shape=Shape(boards=16), publish=False) as card:
        assert card["build.boards"] == 16
        card["link_0.stack.ip"] = 0xC0000201
        assert card["link_0.stack.ip"] == 0x7F000001
        with pytest.raises(DeviceError, match="needs a card"):
            card["ttc.source"] = 2
        with pytest.raises(DeviceError, match="only a card can write another device's pages") as refusal:
            card.register_pages("raw", [1 << 16] * 64)
        assert refusal.value.status == Status.BAD_ARGUMENT
    for words, cause in {
        ("--interface", "lo", "--ip", "10.0.0.1"): "--ip is a card's",
        ("--interface", "lo", "--filter", "examples/own_filter/filter.hpp"): "a filter runs only on a card",
        ("--device", "0000:03:00.0", "--backend", "xdp"): "they need --interface",
        ("--interface", "lo", "--backend", "socket", "--queues", "1"): "only the xdp back end chooses queues",
    }.items():
        assert nanet("capture", "--out", tmp_path / "out", *words) == 1
        assert cause in capsys.readouterr().err


def test_a_second_run_into_the_folder_keeps_what_was_captured(wire, tmp_path):
    out = tmp_path / "out"
    for payloads in ([b"first"], [b"second"], [], []):
        with wire.command("capture", "--mode", "raw", "--out", out) as control:
            wire.send([udp_frame(payload) for payload in payloads])
    assert "earlier" not in control.messages
    assert sorted(path.name for path in out.iterdir() if path.is_dir()) == ["earlier-1", "earlier-2"]
    for folder, payload in (("earlier-1", b"first"), ("earlier-2", b"second")):
        assert json.loads((out / folder / "datagrams.jsonl").read_text())["payload"] == payload.hex()
        assert json.loads((out / folder / "stats.json").read_text())["records"] == 1


def test_what_linux_dropped_is_in_the_summary(wire, tmp_path):
    for words in (
        ("capture", "--mode", "raw"),
        ("tristan", "--mode", "list", "--udp-ports", FIRST_PORT, "--memory-mib", 4),
    ):
        with wire.command(*words, "--out", tmp_path / words[0], backend="socket") as control:
            wire.send([udp_frame(b"astray", mac="02:11:22:33:44:55")] * 3)
        assert "Linux dropped   3 other_mac, of all the interface's traffic" in control.output
        assert "nothing" not in control.output


def test_auto_avoids_generic_xdp_on_a_virtual_wire(wire):
    wire.require("xdp")
    wire.near.configure("link", "set", "daq0", "mtu", 1500)  # under its peer's, so veth refuses the program
    for backend in ("auto", "xdp"):
        card = wire.open(backend)
        card.register("raw")
        said = card.nic().why if backend == "auto" else advice(card)
        assert "generic mode, which loses the datagrams that a local sender batches" in said
        assert card.nic().backend == ("socket" if backend == "auto" else "xdp")
        card.close()
