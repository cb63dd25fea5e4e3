"""TRISTAN's four modes, against a decoder that shares no code with the library."""

import json
import os
import random
import shutil
import socket
import struct
import subprocess
from collections import Counter

import h5py
import numpy as np
import pytest

from nanet.errors import NanetError
from nanet.tristan import MODES, Detector, Sender, Traffic, Tristan
from nanet_tools.bench import histogram_bench, nic_bench
from nic.wires import NANET, PATIENCE, each_backend, until
from support import CARD_IP, nanet

PORT = 5000


def event(id=0, channel=0, energy=0, flags=0, histogram=0, multiplicity=0, time=0):
    start = struct.pack("<HH", id, channel) + energy.to_bytes(3, "little")
    return start + bytes([flags, histogram, multiplicity]) + time.to_bytes(6, "little")


def decoded(payload):
    for start in range(0, len(payload), 16):
        id, channel, energy, flags, histogram, multiplicity, time = struct.unpack_from(
            "<HH3sBBB6s", payload, start
        )
        yield (
            id,
            channel,
            int.from_bytes(energy, "little"),
            flags,
            histogram,
            multiplicity,
            int.from_bytes(time, "little"),
        )


def feed(tristan, *payloads):
    for payload in payloads:
        tristan.take(np.frombuffer(payload, np.uint8).reshape(1, -1))


def filled(bins):
    return {place: int(bins[place]) for place in zip(*map(np.ndarray.tolist, np.nonzero(bins)), strict=True)}


def tally(payloads):
    return Counter(
        (channel, kind, energy >> 9)
        for payload in payloads
        for _, channel, energy, _, kind, *_ in decoded(payload)
    )


def test_an_event_goes_to_the_bin_of_its_top_15_bits_and_no_other_is_written():
    tristan = Tristan(Detector("histogram", tiles=2, histograms=5))
    good = [(0, 0, 511), (0, 0, 512), (331, 4, 2**24 - 1), (331, 4, 2**24 - 512)]
    bad = [(332, 0, 0), (65535, 0, 0), (331, 5, 0), (0, 255, 0)]
    rows = [
        event(n, channel, energy, 255, kind, 255, 2**48 - 1)
        for n, (channel, kind, energy) in enumerate(good + bad)
    ]
    feed(tristan, b"".join(rows), event(8) + b"x", b"")
    assert filled(tristan.histograms()) == {(0, 0, 0): 1, (0, 0, 1): 1, (331, 4, 32767): 2}
    assert tristan.counts() == (3, 2, 4, 2, 2, 0, 0, 0, 0)

    tristan.histograms()[7, 1, 3] = 2**32 - 2
    feed(tristan, b"".join(event(65535 + n & 0xFFFF, 7, 3 << 9, histogram=1) for n in range(3)), event(2))
    counts = tristan.counts()
    assert (tristan.histograms()[7, 1, 3], counts.full_bin, counts.gaps, counts.skipped_ids) == (
        2**32 - 1,
        2,
        1,
        65527,
    )


@pytest.mark.parametrize("mode", MODES)
def test_any_bytes_are_kept_or_counted(mode):
    rng, tristan = random.Random(mode), Tristan(Detector(mode, 1, 10), 2**24)
    payloads = [
        bytes(
            byte * rng.choice((0, 1))
            for byte in rng.randbytes(rng.choice((rng.randrange(40), 16 * rng.randrange(560))))
        )
        for _ in range(200)
    ]
    feed(tristan, *payloads)
    head, unit = {"waveform": (8, 2), "list-wave": (16, 2)}.get(mode, (16, 16))
    whole = [payload for payload in payloads if len(payload) >= head and len(payload) % unit == 0]
    events = [row for payload in whole for row in decoded(payload if unit == 16 else payload[:16].ljust(16))]
    wanted = [row for row in events if row[1] < 166 and (mode != "histogram" or row[4] < 10)]
    counts = tristan.counts()
    assert (counts.bad_length, counts.kept) == (len(payloads) - len(whole), len(wanted)) and len(wanted) > 20
    assert counts.bad_channel + counts.bad_class == len(events) - len(wanted)
    tristan.finish()
    if mode == "histogram":
        assert filled(tristan.histograms()) == Counter((row[1], row[4], row[2] >> 9) for row in wanted)
    else:
        names = 2 if mode == "waveform" else 7
        assert [row[:names] for records, _ in tristan.recorded() for row in records.tolist()] == [
            row[:names] for row in wanted
        ]


def test_the_generator_is_uniform_and_repeatable():
    traffic = Traffic(Detector("list", 9, 6), seed=3)
    payloads = traffic.payloads(400)
    ids, channels, energies, _, kinds, *_ = np.array(
        [row for payload in payloads for row in decoded(bytes(payload))]
    ).T
    assert payloads.shape == (400, 3392) and (ids == np.arange(400 * 212) % 65536).all()
    assert (set(channels), set(kinds)) == (set(range(9 * 166)), set(range(6)))
    assert (
        np.ptp(np.bincount(energies >> 20)) < 500
        and abs(np.corrcoef(channels[1:], channels[:-1])[0, 1]) < 0.02
    )
    assert (traffic.payloads(1, 399) == payloads[399:]).all()
    assert (traffic._replace(seed=4).payloads(1) != payloads[:1]).any()


def test_a_full_memory_is_counted_and_takes_more_once_it_is_read():
    traffic = Traffic(Detector("waveform"))
    tristan = Tristan(traffic.detector, 4 << 20)
    tristan.take(traffic.payloads(1500))
    kept = tristan.counts().kept
    assert kept == 2 * (2**21 // (3384 + 20)) and tristan.counts().no_memory == 1500 - kept
    assert [len(records) for records, _ in tristan.recorded()] == [kept // 2] * 2
    tristan.take(traffic.payloads(1000, 1500))
    assert tristan.counts().kept == kept + 1000


@pytest.mark.parametrize(
    ("detector", "cause"),
    [
        (Detector(tiles=22), "1 to 21 tiles"),
        (Detector(histograms=3), "4 to 10 histograms"),
        (Detector("wave"), "the modes are waveform, list-wave, list, histogram"),
    ],
)
def test_a_wrong_detector_is_refused(detector, cause):
    with pytest.raises(NanetError, match=cause):
        Tristan(detector)


def check_file(path, mode, payloads):
    with h5py.File(path) as file:
        assert (file.attrs["mode"], file.attrs["datagrams"], file.attrs["gaps"]) == (mode, len(payloads), 0)
        assert file.attrs["complete"]
        if mode == "histogram":
            assert file["histograms"].shape == (166, 4, 32768) and file["histograms"].dtype == "<u4"
            assert filled(file["histograms"][:]) == tally(payloads)
            return
        events = file["events"][:]
        if mode == "list":
            assert events.tolist() == [row for payload in payloads for row in decoded(payload)]
            return
        head, samples = 8 if mode == "waveform" else 16, file["samples"][:]
        for row, payload in zip(events, payloads, strict=True):
            assert (row["id"], row["channel"]) == struct.unpack_from("<HH", payload)
            assert samples[row["first_sample"] :][: row["samples"]].tobytes() == payload[head:]


@each_backend
@pytest.mark.parametrize("mode", MODES)
def test_a_live_run_is_saved(wire, backend, mode, tmp_path, capsys):
    options = ("--mode", mode, "--udp-ports", PORT, "--memory-mib", 16)
    with wire.command("tristan", *options, "--out", tmp_path / "run.h5", backend=backend) as control:
        wire.far_socket().sendto(b"", (CARD_IP, 9))  # so that ARP holds nothing back
        with wire.far.entered():
            assert (
                nanet(
                    "tristan-generate",
                    "--to",
                    f"{CARD_IP}:{PORT}",
                    "--mode",
                    mode,
                    "--datagrams",
                    700,
                    "--rate",
                    50_000,
                )
                == 0
            )
    state, facts = control.last
    assert (state, facts["datagrams"], facts["dropped"]) == ("done", 700, {})
    check_file(tmp_path / "run.h5", mode, [bytes(row) for row in Traffic(Detector(mode)).payloads(700)])


def test_workers_share_the_histograms_and_each_senders_gaps_are_counted(make_wire, tmp_path):
    wire, payloads = make_wire(queues=4), [bytes(row) for row in Traffic().payloads(20)]
    with wire.command(
        "tristan", "--mode", "histogram", "--udp-ports", "5000,5001", "--out", tmp_path / "run.h5"
    ) as control:
        senders = [wire.far_socket() for _ in range(16)]
        for payload in payloads[:7] + payloads[9:]:
            for number, sender in enumerate(senders):
                sender.sendto(payload, (CARD_IP, PORT + number % 2))
        senders[0].sendto(event(20 * 212, channel=166), (CARD_IP, PORT))
    assert f"sequence gaps   16, of at least {16 * 2 * 212} ids" in control.output
    assert "dropped         1 bad_channel" in control.output and "raise --tiles" in control.messages
    with h5py.File(tmp_path / "run.h5") as file:
        assert filled(file["histograms"][:]) == tally(16 * (payloads[:7] + payloads[9:]))
        assert file.attrs["dropped.bad_channel"] == 1


def test_a_waveform_run_ends_when_its_memory_is_full(wire, tmp_path):
    options = ("--mode", "waveform", "--udp-ports", PORT, "--memory-mib", 4, "--json")
    with (
        wire.command("tristan", *options, "--out", tmp_path / "run.h5") as control,
        socket.create_connection(("127.0.0.1", control.port), PATIENCE) as idle,
        idle.makefile() as lines,
    ):
        idle.sendall(b"status\n")
        assert lines.readline().startswith("running ")
        with wire.far.entered():
            Sender(Traffic(Detector("waveform")), CARD_IP, PORT, 50_000).send(1300)
        assert control.process.wait(PATIENCE) == 0
        (last,) = lines
    assert last.startswith("done ") and "the memory was full" in last
    stats = json.loads(control.output)
    assert (
        stats["ended_by"] == "the memory was full"
        and stats["kept"] + stats["dropped"]["no_memory"] == stats["datagrams"]
    )
    with h5py.File(tmp_path / "run.h5") as file:
        assert file["events"]["id"].tolist() == list(range(stats["kept"]))


def test_the_same_command_runs_on_the_simulated_card_and_replaces_no_file(tmp_path, capfd):
    pcap, out = tmp_path / "tristan.pcap", tmp_path / "run.h5"
    assert (
        nanet(
            "tristan-generate",
            "--to",
            f"{CARD_IP}:{PORT}",
            "--mode",
            "list",
            "--datagrams",
            10,
            "--capture",
            pcap,
        )
        == 0
    )
    words = [
        "tristan",
        "--mode",
        "list",
        "--udp-ports",
        PORT,
        "--memory-mib",
        4,
        "--seconds",
        1e-4,
        "--out",
        out,
    ]
    assert nanet("simulate", pcap, "--", *NANET, *words) == 0
    assert nanet(*words, "--interface", "lo") == 1
    assert "exists, and a run replaces nothing" in capfd.readouterr().err
    check_file(out, "list", [bytes(row) for row in Traffic(Detector("list")).payloads(10)])


def send(wire, mode, datagrams):
    wire.far_socket().sendto(b"", (CARD_IP, 9))  # so that ARP holds nothing back
    with wire.far.entered():
        Sender(Traffic(Detector(mode)), CARD_IP, PORT, 50_000).send(datagrams)


def test_a_killed_run_in_list_mode_leaves_its_whole_chunks(wire, tmp_path):
    out, in_chunks = tmp_path / "run.h5", 2 * (2**21 // 3392) * 212
    with wire.command(
        "tristan", "--mode", "list", "--udp-ports", PORT, "--memory-mib", 16, "--out", out
    ) as control:
        send(wire, "list", 1500)
        for _ in range(2):  # the second count comes after the chunks that the first one saw
            seconds = until_counted(control, 1500)
            until(lambda seconds=seconds: control.ask("status")[1]["seconds"] > seconds)
        control.process.kill()
        control.process.wait()
    with h5py.File(out) as file:
        ids = file["events"]["id"]
        assert not file.attrs["complete"] and in_chunks <= len(ids) < 1500 * 212
        assert (ids == np.arange(len(ids)) % 65536).all()


def until_counted(control, datagrams):
    until(lambda: control.ask("status")[1]["datagrams"] == datagrams)
    return control.ask("status")[1]["seconds"]


@pytest.fixture
def small_disk(wire, tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", folder], check=False).returncode:
        pytest.skip("no tmpfs can be mounted")
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("mode", ["waveform", "list", "histogram"])
def test_a_disk_that_others_fill_during_the_run_loses_none_of_it(small_disk, wire, mode):
    out = small_disk / "run.h5"
    with wire.command(
        "tristan", "--mode", mode, "--udp-ports", PORT, "--memory-mib", 16, "--out", out
    ) as control:
        send(wire, mode, 300)
        until_counted(control, 300)
        with (small_disk / "other").open("wb") as other:
            os.posix_fallocate(other.fileno(), 0, shutil.disk_usage(small_disk).free)
        if mode == "list":
            assert control.process.wait(PATIENCE) == 0
    assert control.process.returncode == 0, control.messages
    assert ("the disk was nearly full" in control.output) == (mode == "list")
    check_file(out, mode, [bytes(row) for row in Traffic(Detector(mode)).payloads(300)])


def test_the_benchmarks_run(wire):
    wire.require("xdp")
    report = nic_bench.measure(print, seconds=0.01, sizes=(1024,))
    assert set(report["sizes"][0]["methods"]) == {"recv", "socket", "xdp", "xdp_function"}
    assert "veth is not a zero-copy NIC" in nic_bench.table(report)
    assert "1 tiles" in histogram_bench.table(histogram_bench.measure(print, tiles=1, datagrams=100))
