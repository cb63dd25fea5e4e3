"""`nanet monitor`, and what the library publishes for it."""

import itertools
import json
import os
import subprocess
import sys

import pytest

from nanet.device import Device, DeviceError
from nanet_tools.live import published
from support import FIRST_PORT, mutations, nanet

# It never gives a buffer back, and never asks to publish.
HOARDER = f"""
from nanet.device import Device
card = Device()
card.register("raw", buffers=4, buffer_bytes=1024)
for name, value in [("mac.loopback", 1), ("stack.destination", 2**32 - 1), ("generator.port", {FIRST_PORT}),
                    ("generator.size", 900), ("generator.run", 1)]:
    card["link_0." + name] = value
while True:
    card.wait(timeout_ns=10_000)
"""


def test_another_process_is_watched_live_and_its_death_is_noticed(capsys):
    watch = [
        sys.executable,
        "-c",
        "from nanet_tools.cli import main; main()",
        "monitor",
        "--json",
        "--interval=0.05",
    ]
    with (
        subprocess.Popen([sys.executable, "-c", HOARDER]) as program,
        subprocess.Popen(watch, stdout=subprocess.PIPE) as monitor,
    ):
        try:
            for line in itertools.islice(monitor.stdout, 4000):
                assert program.poll() is None
                devices = json.loads(line)["devices"]
                if devices and devices[0]["counters"]["tcl.clop[0].dropped.no_buffer"]["rate"]:
                    break
            else:
                pytest.fail("the monitor never showed the drops")
        finally:
            program.kill()
            monitor.kill()
    (device,) = devices
    raw = device["streams"]["raw"]
    assert (device["pid"], device["alive"]) == (program.pid, True)
    assert (raw["records"]["total"], raw["bytes"]["total"], raw["free"], raw["buffers"]) == (4, 4 * 960, 0, 4)

    assert nanet("monitor", "--once") == 0
    page = capsys.readouterr().out
    assert f"process {program.pid}: ended without closing" in page
    assert "0/4" in page and "tcl.clop[0].dropped.no_buffer" in page
    (row,) = (line.split() for line in page.splitlines() if line.startswith("  raw "))
    assert row[row.index("0/4") - 1] != "0.0"  # dropped/s, though no completion has come to tell of them
    with Device(), Device():  # an open removes what is stale, and nothing else
        assert [report["pid"] for report in published.read_all()] == [os.getpid()] * 2
    assert not list(published.folder().glob("nanet-*"))


def test_rates_are_changes_over_the_time_between_snapshots(card, capsys):
    card.publish()
    card.send([b"x" * 10] * 3, 9, timeout_ns=0)
    while not card.flush(0):  # with no time-out, nothing is published
        card["build.id"]
    card.publish()
    (path,) = published.folder().iterdir()
    snapshots = json.loads(path.read_text())
    seconds = (snapshots["now"]["monotonic_ns"] - snapshots["before"]["monotonic_ns"]) / 1e9

    assert nanet("monitor", "--once", "--json", "--pid", os.getpid()) == 0
    (device,) = json.loads(capsys.readouterr().out)["devices"]
    assert device["streams"]["sent"]["bytes"] == {"total": 30, "rate": 30 / seconds}
    assert device["counters"]["transmit.sent.datagrams"] == {"total": 3, "rate": 3 / seconds}
    assert nanet("monitor", "--once", "--all") == 0
    assert "transmit.sent.datagrams" in capsys.readouterr().out
    assert nanet("monitor", "--once", "--pid", os.getpid() + 1) == 1


def test_a_trigger_s_counts_show_once_it_cuts(card, capsys):
    card.publish()
    (path,) = published.folder().iterdir()
    snapshots = json.loads(path.read_text())
    for more, shown in (
        ({"trigger.events": 9, "trigger.accepted": 8}, False),
        ({"trigger.withheld": 1}, True),
    ):
        snapshots["now"]["counters"] |= more
        path.write_text(json.dumps(snapshots))
        assert nanet("monitor", "--once") == 0
        assert ("trigger.accepted" in capsys.readouterr().out) == shown


def test_packets_that_never_came_show_among_the_losses(card, capsys):
    card.publish()
    (path,) = published.folder().iterdir()
    snapshots = json.loads(path.read_text())
    snapshots["now"]["counters"] |= {"decompressor[2].skipped": 3, "decompressor[2].packets": 9}
    for snapshot in (snapshots["now"], snapshots["before"] or snapshots["now"]):
        snapshot["counters"]["event_merger.cut_short[12]"] = 1
    path.write_text(json.dumps(snapshots))
    assert nanet("monitor", "--once") == 0
    page = capsys.readouterr().out
    assert "decompressor[2].skipped" in page and "decompressor[2].packets" not in page
    assert "event_merger.cut_short[12]" in page
    assert page.split()[-4:] == ["packets", "lost", "upstream", "3"]


def test_publishing_can_be_switched_off(capsys):
    with Device(publish=False) as card:
        with pytest.raises(DeviceError, match="NANET_UNPUBLISHED"):
            card.publish()
        assert nanet("monitor", "--once") == 1
    assert "no program is publishing" in capsys.readouterr().err


def test_a_program_runs_without_anywhere_to_publish():
    published.folder().rmdir()
    with Device() as card, pytest.raises(DeviceError, match="shm: No such file"):
        card.publish()


def test_damaged_and_foreign_files_do_not_stop_the_monitor(card, capsys):
    card.register("raw")
    card.publish()
    (path,) = published.folder().iterdir()
    snapshots = json.loads(path.read_text())
    for snapshot in (snapshots["now"], snapshots["before"]):
        snapshot["counters"] = {"a.dropped.b": 5}
    for number, content in enumerate([b"[" * 10**5, *mutations(json.dumps(snapshots).encode(), seed=1)]):
        path.with_name(f"nanet-counters-{number}.json").write_bytes(content)
    os.mkfifo(path.with_name("nanet-counters-pipe.json"))
    path.with_name("nanet-counters-folder.json").mkdir()
    assert nanet("monitor", "--once") == 0
    assert capsys.readouterr().out.count(f"process {os.getpid()}\n") == 1
