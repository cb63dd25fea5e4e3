"""`nanet capture`, `up` and `loopback`, on the C-simulation engine."""

import json
import os
import signal

import numpy as np
import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import Ether

from nanet import capture, geometry
from nanet.binding.buffers import OwnBuffer
from nanet.device import Device, DeviceError, Status, Stream
from nanet.settings.card_setup import Setup
from nanet_sim.card import Card
from nanet_sim.frame_file import write_frames
from nanet_tools.commands.loopback import _interrupt_fault
from nanet_tools.live import loopback
from nanet_tools.runs.capturing import Acquisition
from nanet_tools.runs.spool import Spool
from support import CARD_MAC, PEER_MAC, nanet, read_jsonl, read_stats, run, udp_frame, write_capture

EVENTS = 120


@pytest.fixture(scope="module")
def burst(tmp_path_factory):
    path = tmp_path_factory.mktemp("burst") / "burst.pcap"
    assert nanet("generate", path, "--events", EVENTS) == 0
    return path


@pytest.fixture
def play(tmp_path, monkeypatch):
    """As `nanet simulate` does."""

    def play(capture):
        assert not list(write_frames(tmp_path / "frames", [capture], False))
        monkeypatch.setenv("NANET_FRAMES", str(tmp_path / "frames"))

    return play


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in (".csv", ".jsonl")}


@pytest.mark.parametrize("mode", ["raw", "events", "rings"])
def test_a_capture_writes_what_a_run_does(burst, play, tmp_path, mode):
    options = ["--mode", mode, "--mask", "0-300", "--offsets-ns", "0,1,0,-1"]
    expected = run(burst, tmp_path / "run", *options)
    play(burst)
    assert nanet("capture", "--out", tmp_path / "out", "--seconds", 0.001, *options) == 0
    assert files(tmp_path / "out") == files(tmp_path / "run") and all(files(tmp_path / "out").values())
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written == {*files(tmp_path / "run"), "settings.toml", "stats.json"}
    stats = read_stats(tmp_path / "out")
    for key in ("events", "rings", "flagged", "dropped", "links"):
        assert stats[key] == expected[key]


def test_a_capture_has_a_run_s_decisions_under_a_selection(burst, play, tmp_path):
    registers = ("trigger.line[7].enabled=1", "trigger.select=1", "trigger.sample=4", "primitives.offset=-9")
    options = ["--min-rings", 2, *(f"--set={each}" for each in registers)]
    expected = run(burst, tmp_path / "run", *options)
    play(burst)
    assert nanet("capture", "--out", tmp_path / "out", "--seconds", 0.001, *options) == 0
    assert files(tmp_path / "out") == files(tmp_path / "run")
    assert (
        read_stats(tmp_path / "out")["trigger"] == expected["trigger"] and expected["trigger"]["sampled"] > 5
    )


@pytest.mark.parametrize("process", ["split", "host"])
def test_a_capture_with_the_hosts_help_writes_the_cards_results(burst, play, tmp_path, process):
    options = ["--mask", "0-300", "--offsets-ns", "0,1,0,-1"]
    run(burst, tmp_path / "run", *options)
    play(burst)
    assert (
        nanet("capture", "--out", tmp_path / "out", "--seconds", 0.001, "--process", process, *options) == 0
    )
    assert files(tmp_path / "out") == files(tmp_path / "run") and "rings.csv" in files(tmp_path / "out")


@pytest.mark.parametrize("process", ["card", "split"])
def test_a_capture_says_when_its_primitives_do_not_follow_the_ttc(burst, play, tmp_path, capsys, process):
    play(burst)
    options = ("--primitives", "192.0.2.255:5", "--set", "ttc.source=2", "--process", process)
    assert nanet("capture", "--out", tmp_path, "--seconds", 0.001, *options) == 0
    stats = json.loads((tmp_path / "stats.json").read_text())
    said = "no start of burst came" if process == "card" else "needs --process card"
    assert said in capsys.readouterr().err
    assert stats["frames_out"] == stats["counters"]["primitives.sender.frames"]
    assert stats["primitives"] == (0 if process == "card" else stats["events"])


@pytest.mark.parametrize("process", ["card", "split", "host"])
def test_a_count_keeps_exactly_the_first_events_and_their_rings(burst, play, tmp_path, process):
    run(burst, tmp_path / "run")
    play(burst)
    options = ("--count", 50, "--buffer-bytes", 1024, "--process", process)
    assert nanet("capture", "--out", tmp_path / "out", *options) == 0
    assert read_jsonl(tmp_path / "out/events.jsonl") == read_jsonl(tmp_path / "run/events.jsonl")[:50]
    header, *rows = (tmp_path / "run/rings.csv").read_text().splitlines()
    kept = [row for row in rows if int(row.split(",")[0]) < 50]
    assert (tmp_path / "out/rings.csv").read_text().splitlines() == [header, *kept] and kept != rows


def test_a_capture_on_a_busy_link_is_one_unbroken_stretch(tmp_path, capsys):
    settings = ["mac.loopback=1", "stack.destination=192.0.2.1", "generator.port=58913"]
    settings += ["generator.size=64", "generator.run=1"]
    options = [f"--set=link_0.{setting}" for setting in settings]
    assert (
        nanet("capture", "--out", tmp_path, "--mode", "raw", "--count", 30, "--buffer-bytes", 4096, *options)
        == 0
    )
    stats = json.loads((tmp_path / "stats.json").read_text())
    numbers = [
        int.from_bytes(bytes.fromhex(d["payload"])[:4], "little")
        for d in read_jsonl(tmp_path / "datagrams.jsonl")
    ]
    assert numbers == list(range(numbers[0], numbers[0] + 30)) and numbers[0] > 0
    assert list(stats["dropped"]) == ["no_destination"] and stats["datagrams"] >= 30
    assert "before or after the capture" in capsys.readouterr().err


def test_losses_are_reported_with_their_cure(play, tmp_path, capsys):
    frames = [udp_frame(b"a"), udp_frame(b"b", ip="10.0.0.1"), udp_frame(b"c", port=7), udp_frame(bytes(200))]
    play(write_capture(tmp_path / "in.pcap", frames))
    assert (
        nanet("capture", "--out", tmp_path, "--mode", "raw", "--seconds", 0.001, "--buffer-bytes", 128) == 0
    )
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert stats["dropped"] == {"other_ip": 1, "unknown_port": 1, "longer_than_buffer": 1}
    assert stats["records"] == 1
    hints = capsys.readouterr().err
    assert all(option in hints for option in ("--ip", "--port", "--buffer-bytes"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "failure"])
def test_a_capture_that_is_cut_short_leaves_whole_files(burst, play, tmp_path, monkeypatch, ending):
    run(burst, tmp_path / "run", "--mode", "events")
    keep, kept = Acquisition._keep, []

    def keep_until_the_third(self, buffer):
        kept.append(buffer.records)
        if len(kept) == 3 and ending == "failure":
            raise DeviceError(Status.CARD_FAILED, "the card has gone")
        if len(kept) >= 3:
            os.kill(os.getpid(), ending)
        keep(self, buffer)

    monkeypatch.setattr(Acquisition, "_keep", keep_until_the_third)
    play(burst)
    status = nanet("capture", "--out", tmp_path / "out", "--mode", "events", "--buffer-bytes", 1024)
    events, stats = read_jsonl(tmp_path / "out/events.jsonl"), read_stats(tmp_path / "out")
    assert events[: sum(kept[:2])] == read_jsonl(tmp_path / "run/events.jsonl")[: sum(kept[:2])]
    assert len(events) == stats["events"] == sum(kept[:2] if ending == "failure" else kept)
    assert (status, stats.get("failure")) == ((1, "the card has gone") if ending == "failure" else (0, None))


def test_a_capture_that_cannot_start_leaves_the_earlier_result(burst, tmp_path, capsys):
    run(burst, tmp_path / "out", "--mode", "events")
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert nanet("capture", "--out", tmp_path / "out", "--set", "link_3.mac.loopback=1") == 1
    assert "no link 3" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_card_that_is_up_answers_ping_at_its_new_address(play, tmp_path, capsys):
    pings = [
        Ether(src=PEER_MAC, dst=CARD_MAC) / IP(src="10.1.0.9", dst=ip) / ICMP() for ip in ("10.1.2.3",) * 2
    ]
    play(write_capture(tmp_path / "in.pcap", [*map(bytes, pings), udp_frame(b"for the old address")]))
    assert nanet("up", "--ip", "10.1.2.3/16", "--seconds", 0.01) == 0
    first, *_, last = capsys.readouterr().out.splitlines()
    assert first == f"link 0 is 10.1.2.3/16 at {CARD_MAC}"
    assert last == "link 0: simulated; 3 frames in, 0 ARP requests, 2 pings, 0 datagrams; dropped 1 other_ip"


@pytest.mark.parametrize("size", [8, 33, 8972])
def test_the_loopback_passes(capsys, size):
    assert nanet("loopback", "--count", 40, "--size", size) == 0
    assert capsys.readouterr().out.endswith("in memory       40\nintact          40\npass\n")


def test_the_loopback_fails_with_no_fibre(capsys, monkeypatch):
    monkeypatch.setattr(loopback, "PATIENCE_NS", 100_000)
    assert nanet("loopback", "--to", 0, "--count", 2, "--set", "link_0.stack.arp_timeout=100") == 1
    shown = capsys.readouterr()
    assert "FAIL: only 0 of 2 datagrams got as far as 'sent'" in shown.out and "fibre" in shown.err
    assert "register        0 link_0.mac.receiver.frames\n" in shown.out


def test_a_loopback_that_the_card_cuts_short_prints_what_the_close_will_erase(capsys, monkeypatch):
    def stop(card, stream):
        raise DeviceError(Status.CARD_FAILED, "the DMA does not end")

    monkeypatch.setattr(Device, "stop", stop)
    assert nanet("loopback", "--count", 3) == 1
    shown = capsys.readouterr()
    assert "the DMA does not end" in shown.err
    for words in ("3 link_0.generator.datagrams", "3 tcl.clop[0].delivered", "0 pcie.status.bus_master"):
        assert f"register        {words}\n" in shown.out


@pytest.mark.parametrize("damaged", [None, 5])
def test_the_loopback_runs_over_a_fibre_between_links(monkeypatch, damaged):
    monkeypatch.setattr(loopback, "PATIENCE_NS", 300_000)
    with Card("csim", links=4) as card:
        carried = []

        def wait(stream, timeout_ns):
            for _ in range((timeout_ns or 10_000) // 5000):
                for frame, link, _ in card.engine.take_frames():
                    card.engine.queue(frame, 0, 3 - link, wrong_fcs=len(carried) == damaged)
                    carried.append(frame)
                if buffer := Device.wait(card.device, stream, 5000):
                    return buffer
            return None

        card.device.wait = wait
        result = loopback.test(card.device, loopback.Plan(link=1, to=2, datagrams=10, size=100))
    if damaged:
        assert result.fault(10) == "only 9 of 10 datagrams got as far as 'received'"
        assert result.dropped["link_2.mac.receiver.dropped.fcs"] == 1
    else:
        assert result.fault(10) is None and set(result.stages.values()) == {10}


def test_the_loopback_s_check_finds_any_wrong_bit_a_repeat_and_a_stranger():
    size = 21

    def record(number, size=size):
        words = b"".join((size << 48 | beat << 32 | number).to_bytes(8, "little") for beat in range(9))
        return size.to_bytes(32, "little") + words[:size].ljust(-(-size // 32) * 32, b"\0")

    def intact(*records):
        starts = np.cumsum([0, *map(len, records[:-1])]).astype("<u4")
        checker = loopback.Checker(size, 0)
        checker.add(OwnBuffer.of(Stream.RAW, b"".join(records), starts))
        assert checker.arrived == len(records)
        return checker.intact

    assert intact(record(0), record(1), record(3)) == 3
    assert intact(record(0), record(1), record(1), record(0)) == 2
    assert intact(record(0), record(1, size=70), record(2), record(3, size=0)) == 2
    for bit in range(8 * size):
        wrong = (int.from_bytes(record(1), "little") ^ 1 << 8 * 32 + bit).to_bytes(64, "little")
        assert intact(record(0), wrong, record(2)) == 2, bit


def test_a_capture_counts_its_events_from_zero_on_a_card_that_has_seen_others(burst, tmp_path):
    run(burst, tmp_path / "run")
    with capture.Capture(burst, b"") as frames:
        burst_frames = [frame.data for frame in frames]
    with Card() as card:
        for folder in (tmp_path / "first", tmp_path / "second"):
            folder.mkdir()
            card.device.reset()
            waiting = list(burst_frames)

            def ended(waiting=waiting):
                busy = bool(waiting)
                while waiting:
                    card.send(waiting.pop(0))
                return not busy

            with (folder / "spool").open("w+b") as spool:
                taking = Acquisition(card.device, Setup(folder), folder, Spool(spool), None)
                taking.prepare(geometry.built_in())
                taking.gather(lambda: 0, ended)
                taking.write()
            assert files(folder) == files(tmp_path / "run")


def test_interrupts_are_counted_where_they_arrive(tmp_path, monkeypatch):
    monkeypatch.setenv("NANET_SYSROOT", str(tmp_path))
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/interrupts").write_text(
        "           CPU0       CPU1\n"
        " 61:          9          0  IR-PCI-MSI 1048576-edge      vfio-msi[0](0000:02:00.0)\n"
        " 62:          3         40  IR-PCI-MSI-0000:0a:00.0    0-edge      vfio-msi[0](0000:0a:00.0)\n"
        " 63:          0          0  IR-PCI-MSI 2097152-edge      vfio-msi[0](0000:04:00.0)\n"
    )
    addresses = ("0000:02:00.0", "0A:00.0", "04:00.0", "05:00.0")
    assert [loopback.interrupts_received(address) for address in addresses] == [9, 43, 0, 0]
    card = {"pcie.status.lanes": 8, "pcie.interrupts": 5}
    assert _interrupt_fault(card, "0a:00.0") is None
    assert "sent 5 interrupt(s), and /proc/interrupts shows that none" in _interrupt_fault(card, "04:00.0")
