"""A scan on the local cores, and on a Dask cluster."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

from nanet.errors import NanetError
from nanet_tools import study
from nanet_tools.scans import workers
from support import nanet

SCAN = {"vary": "min_hits", "values": [5, 8], "min_electrons": 1}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=2, dashboard_address=None) as cluster:
        yield cluster


def test_the_figures_are_the_same_wherever_they_are_made(bursts, cluster, simulated, capfd):
    here = study.scan(bursts, **SCAN, jobs=1)
    assert len(simulated) == 4 and here.points["events"].tolist() == [400, 400]
    on_cores = study.scan(bursts, **SCAN, jobs=2)
    assert len(simulated) == 5  # which builds the engine for all
    with Client(cluster) as client:
        on_cluster = study.scan(bursts, **SCAN, cluster=client)
        assert client.status == "running"
    on_its_own = study.scan(bursts, **SCAN, cluster=cluster)
    assert len(simulated) == 5 and capfd.readouterr() == ("", "")
    for scan in (on_cores, on_cluster, on_its_own):
        assert scan.points.tolist() == here.points.tolist()
        assert scan.turn_on.tolist() == here.turn_on.tolist()


def test_the_command_takes_an_address_and_names_the_burst_that_fails(bursts, cluster, capsys):
    Path("good.pcap").symlink_to(bursts[0].captures[0])  # the workers have another working folder
    Path("bad.pcap").write_text("not a capture")
    rest = ("--vary", "min_rings=0,1", "--cluster", cluster.scheduler_address)
    assert nanet("scan", "good.pcap", *rest) == 0
    assert "1 burst, 1 simulation" in capsys.readouterr().out
    assert nanet("scan", "good.pcap", "bad.pcap", *rest, "--out", "s") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("nanet: bad.pcap: ") and not Path("s").exists()


def test_a_build_ends_before_any_task_begins(cluster, tmp_path):
    builds = [
        workers.Task("build", partial(subprocess.run, ["sh", "-c", "sleep 0.3; echo >> log"], cwd=tmp_path))
    ]
    tasks = [workers.Task("task", (tmp_path / "log").read_text)] * 4
    assert workers.perform(tasks, builds, None, cluster.scheduler_address) == ["\n"] * 4


def test_a_worker_that_dies_is_named():
    tasks = [workers.Task(name, partial(os._exit, 1)) for name in ("a.pcap", "b.pcap", "c.pcap")]
    with pytest.raises(NanetError, match=r"^a.pcap( or b.pcap)?: a worker died"):
        workers.perform(tasks, [], 2, None)


def test_a_cluster_that_cannot_be_used_is_refused(result, monkeypatch):
    scan = partial(study.scan, result, "min_rings", [0, 1])
    with pytest.raises(NanetError, match="cannot reach a Dask scheduler at nonsense://"):
        scan(cluster="nonsense://127.0.0.1")
    with pytest.raises(NanetError, match="expected a scheduler's address"):
        scan(cluster=3)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(NanetError, match=r"nanet-hls\[dask\]"):
        scan(cluster="tcp://127.0.0.1")


def test_ctrl_c_leaves_no_process_and_no_file(bursts, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [Path(sys.prefix, "bin/nanet"), "scan", *bursts[0].captures, "--vary", "window_ns=1:100:1"]
    with subprocess.Popen(
        [*command, "--jobs", "2", "--out", "s"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: len(list(scratch.glob("nanet-scan-*/nanet-*"))) == 2)
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert process.stderr.read().splitlines()[-1:] == ["nanet: interrupted"]
    assert process.returncode == 130 and len(children) >= 2
    wait_until(lambda: not any(map(is_alive, children)))
    assert not list(scratch.iterdir()) and not Path("s").exists()


def wait_until(condition):
    give_up = time.monotonic() + 600  # only so that a fault does not hang the tests
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
