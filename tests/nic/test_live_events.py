"""Events, rings and the trigger from a network interface are the simulated card's."""

import json
import os
import signal
import socket
import subprocess

import pytest

import detectors
from menu.test_commands import ON_RINGS, files_of
from nanet import capture, geometry, mtp
from nanet.binding.building import load_library, load_offload_library
from nic.wires import PATIENCE, each_backend, losses, until
from support import PEER_IP, ROOT, nanet, read_jsonl, read_stats, reference, run

EVENTS = 400


@pytest.fixture
def burst(tmp_path):
    assert nanet("generate", tmp_path / "burst.pcap", "--events", EVENTS) == 0
    return tmp_path / "burst.pcap"


@each_backend
def test_the_c_example_unchanged_gives_the_same_rings_from_a_card_and_from_an_interface(
    wire, backend, burst, tmp_path, capfd
):
    wire.require(backend)
    load_offload_library()
    folder, program = load_library().parent, tmp_path / "rings"
    includes = [f"-I{ROOT / each}" for each in ("host/libnanet/include", "hls/common")]
    subprocess.run(
        [
            "cc",
            ROOT / "examples/rings.c",
            *includes,
            f"-L{folder}",
            "-lnanet",
            f"-Wl,-rpath,{folder}",
            "-o",
            program,
        ],
        check=True,
    )
    run(burst, tmp_path / "out")
    capfd.readouterr()
    assert nanet("simulate", burst, "--", program) == 0
    from_card = capfd.readouterr().out

    environment = os.environ | {"NANET_DEVICE": f"nic:daq0:{backend}"}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [program, tmp_path / "out/geometry.csv"], env=environment, stdout=pipe, stderr=pipe, text=True
    ) as process:
        # It gives up after a second of silence, which a busy machine could take.
        until(lambda: any('"rings"' in path.read_text() for path in tmp_path.glob("nanet-counters-*")))
        process.send_signal(signal.SIGSTOP)
        wire.replay(burst)
        process.send_signal(signal.SIGCONT)
        from_interface, summary = process.communicate(timeout=PATIENCE)
    assert from_interface == from_card and from_card.count("\n") > EVENTS / 2
    assert summary == f"{EVENTS} events, 0 dropped\n"


@each_backend
def test_a_capture_with_a_menu_gives_the_cards_files_and_primitives(
    make_wire, backend, burst, tmp_path, capsys
):
    wire, settings = make_wire(queues=2), tmp_path / "menu.toml"
    settings.write_text(ON_RINGS.replace("192.0.2.50", PEER_IP).replace("[menu", "mask = [7, 600]\n[menu", 1))
    expected = run(burst, tmp_path / "card", "--settings", settings)
    processor = wire.far_socket(58914)
    processor.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
    with wire.command(
        "capture", "--settings", settings, "--out", tmp_path / "live", backend=backend
    ) as control:
        wire.replay(burst)
        until(lambda: control.ask("status")[1]["records"] == expected["events"])
        capsys.readouterr()
        until(lambda: nanet("monitor", "--once") == 0 and "trigger.line[1].fired" in capsys.readouterr().out)
    assert control.last[0] == "done" and control.process.returncode == 0 and "hint" not in control.messages

    stats = read_stats(tmp_path / "live")
    assert files_of(tmp_path / "live") == files_of(tmp_path / "card") and 0 < stats["events"] < EVENTS
    assert stats["trigger"] == expected["trigger"] and stats["dropped"] == expected["dropped"]
    assert (stats["process"], stats["nic"]["backend"], stats["settings"]["timeout_us"]) == (
        "host",
        backend,
        100_000,
    )
    packets = [mtp.MTP(processor.recv(2000)) for _ in range(stats["counters"]["primitives.sender.frames"])]
    assert sum(len(packet.primitives) for packet in packets) == expected["primitives"] == stats["primitives"]


@each_backend
def test_a_program_that_is_stopped_for_longer_than_the_time_out_flags_nothing(wire, backend, burst, tmp_path):
    frames = [frame.data for frame in capture.Capture(burst, bytes(6))]
    run(burst, tmp_path / "card", "--mode", "events")
    with wire.command(
        "capture", "--mode", "events", "--out", tmp_path / "live", "--timeout-us", 1e6, backend=backend
    ) as control:
        wire.send(frames[:5])  # which leaves the merger waiting for three boards
        control.process.send_signal(signal.SIGSTOP)
        wire.send(frames[5:])
        with pytest.raises(subprocess.TimeoutExpired):
            control.process.wait(1.2)
        control.process.send_signal(signal.SIGCONT)
    assert files_of(tmp_path / "live") == files_of(tmp_path / "card")


def test_a_lost_packet_is_a_sequence_gap_and_a_silent_board_times_out(wire, burst, tmp_path):
    frames = list(capture.Capture(burst, bytes(6)))
    del frames[9]
    frames = frames[:20] + [frame for frame in frames[20:] if frame.data[37] != 0x21]
    capture.write(tmp_path / "holes.pcap", frames)
    expected = run(tmp_path / "holes.pcap", tmp_path / "card", "--mode", "events")
    with wire.command(
        "capture", "--mode", "events", "--out", tmp_path / "live", "--timeout-us", 1e6
    ) as control:
        wire.replay(tmp_path / "holes.pcap")
        until(lambda: control.ask("status")[1]["records"] == expected["events"])
    stats = read_stats(tmp_path / "live")
    assert (stats["lost_upstream"], stats["flagged"]) == (1, expected["flagged"])
    assert files_of(tmp_path / "live") == files_of(tmp_path / "card")


def test_rings_wait_for_a_consumer_that_pauses_and_a_release_counts_what_it_leaves(wire, burst):
    card = wire.open("socket", ports=(), merges=True)
    assert card["event_merger.timeout"] * 6.4 == 100e6
    card["event_merger.timeout"] = 2**31
    card.load_geometry(geometry.built_in())
    card.register("rings", buffers=2, max_records=4)
    wire.replay(burst)
    card.stop("rings")
    assert [number for buffer in card.buffers() for number in buffer.rings["event"]] == list(range(EVENTS))

    card.register("events", buffers=2, max_records=4)
    card.release("rings")
    wire.replay(burst)
    until(lambda: card.totals("events").free == 0)
    with card.wait() as buffer:
        assert buffer.first == EVENTS
    card.release("events")
    counts = card.counters()
    assert counts["tcl.clop[1].records"] == counts["event_merger.collector.events"] > EVENTS
    decoded = sum(counts[f"decompressor[{board}].packets"] for board in range(4))
    assert decoded + counts["nic.dropped.merge_backlog"] == counts["link_0.stack.receive.frames"]


def test_a_stream_that_nobody_takes_does_not_hold_up_the_others(wire, burst):
    card = wire.open("socket", ports=(), merges=True)
    card["event_merger.timeout"] = 2**31
    for stream in ("raw", "events"):
        card.register(stream, buffers=1, max_records=1)
    card.register("rings")
    wire.replay(burst)
    card.stop("rings")
    assert sum(buffer.records for buffer in card.buffers("rings")) == EVENTS
    assert card["tcl.clop[1].dropped.no_buffer"] == EVENTS - 1 and set(losses(card)) == {"no_buffer"}


@pytest.mark.slow
@each_backend
@pytest.mark.parametrize("source", ["generated", "example", "example_pad"])
def test_a_replayed_srs_capture_gives_the_files_events(wire, backend, source, tmp_path):
    settings = tmp_path / "srs.toml"
    settings.write_text(
        detectors.SRS if source != "example_pad" else 'decoder = "srs"\nsources = ["10.0.0.2"]\n'
    )
    path = tmp_path / "srs.pcap" if source == "generated" else reference(f"srs/{source}.pcapng")
    if source == "generated":
        assert nanet("generate", path, "--settings", settings, "--events", 3000, "--rate-mhz", 1) == 0
    expected = run(path, tmp_path / "file", "--settings", settings, "--promiscuous")
    first = next(frame.data for frame in capture.Capture(path, bytes(6)) if len(frame.data) > 8000)
    wire.near.configure("link", "set", "daq0", "address", first[:6].hex(":"))
    wire.near.configure(
        "address", "add", f"{socket.inet_ntoa(first[30:34])}/8", "dev", "daq0", "noprefixroute"
    )
    wire.near.configure("route", "add", "10.0.0.0/24", "dev", "daq0")

    with wire.command("capture", "--settings", settings, "--out", tmp_path / "live", backend=backend):
        wire.replay(path)
    assert read_jsonl(tmp_path / "live/events.jsonl") == read_jsonl(tmp_path / "file/events.jsonl")
    stats = read_stats(tmp_path / "live")
    assert stats["events"] > 2000 and (stats["dropped"], stats["lost_hits"]) == (expected["dropped"], 0)


def test_slow_control_is_heard_only_on_the_loopback_and_its_start_begins_the_seconds(wire, tmp_path):
    with wire.command("capture", "--mode", "raw", "--out", tmp_path / "out") as control:
        state, facts = control.ask("STATUS\r")
        assert (state, facts["records"], facts["dropped"]) == ("running", 0, {})
        assert control.ask("POST / HTTP/1.1\r\n\r\nstop")[0] == "error"
        with pytest.raises(ConnectionRefusedError):
            wire.far_socket(kind=socket.SOCK_STREAM).connect((wire.near.ip, control.port))
        assert control.ask("status")[0] == "running"
    assert control.last[0] == "done" and "nothing has come yet" in control.messages

    with wire.command(
        "capture", "--mode", "raw", "--out", tmp_path / "out", "--seconds", 0.05, "--json"
    ) as control:
        assert control.process.wait(PATIENCE) == 0
    assert json.loads(control.output)["seconds"] >= 0.04
