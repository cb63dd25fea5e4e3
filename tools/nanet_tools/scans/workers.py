"""Where a scan's tasks run: in this process, on this machine's cores, or on a Dask cluster."""

import itertools
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import loky
from tqdm import tqdm

from hls2rtl.errors import SynthesisError
from nanet.errors import NanetError
from nanet.progress import progress

MOST_JOBS = 1024
CONNECT_SECONDS = 10

Done = TypeVar("Done")


class Task(NamedTuple, Generic[Done]):
    name: str  # which leads any error
    work: Callable[[], Done]


def perform(
    tasks: Sequence[Task[Done]], builds: Sequence[Task[Any]], jobs: int | None, cluster: Any
) -> list[Done]:
    """What each task gives, in their order. The `builds` come first, one at a time, if tasks could race.

    `cluster` is Dask's, or its address or a Client. Without one, `jobs` processes share the work.
    """
    if jobs is not None and (type(jobs) is not int or not 1 <= jobs <= MOST_JOBS):
        raise NanetError(f"jobs: expected a whole number from 1 to {MOST_JOBS}, not {jobs!r}")
    if cluster is not None:
        if jobs:
            raise NanetError("a cluster has its own workers, so give either a cluster or a number of jobs")
        with _on_cluster(cluster) as executor:
            _gathered(executor, builds, 1)
            return _gathered(executor, tasks, len(tasks))
    jobs = min(jobs or loky.cpu_count(), len(tasks))
    if jobs == 1:
        return _one_by_one(tasks)
    for build in builds:
        _attempted(build)
    with _on_cores(jobs) as executor:
        return _gathered(executor, tasks, jobs)


def _attempted(task: Task[Done]) -> Done:
    try:
        return task.work()
    except (NanetError, SynthesisError, OSError) as error:
        raise NanetError(f"{task.name}: {error}") from None


def _one_by_one(tasks: Sequence[Task[Done]]) -> list[Done]:
    done = []
    with progress("scanning", len(tasks), " runs") as advance:
        for task in tasks:
            done.append(_attempted(task))
            advance(1)
    return done


def _gathered(executor: Executor, tasks: Sequence[Task[Done]], at_once: int) -> list[Done]:
    """No more than `at_once` are handed out, so that those which ran are known if a process dies."""
    waiting, done = iter(range(len(tasks))), dict[int, Done]()
    running: dict[Future[Done], int] = {}
    with progress("scanning", len(tasks), " runs") as advance:
        while len(done) < len(tasks):
            for index in itertools.islice(waiting, at_once - len(running)):
                running[executor.submit(_attempted, tasks[index])] = index
            for future in sorted(wait(running, return_when=FIRST_COMPLETED).done, key=running.__getitem__):
                try:
                    done[running[future]] = future.result()
                except NanetError as error:
                    raise NanetError(str(error)) from None  # without the worker's traceback
                except BrokenExecutor:
                    names = " or ".join(tasks[index].name for index in running.values())
                    raise NanetError(
                        f"{names}: a worker died, as it does if a kernel crashes or memory runs out"
                    ) from None
                except Exception as error:
                    name = tasks[running[future]].name
                    raise NanetError(f"{name}: its worker failed: {error!r}") from error
                del running[future]
                advance(1)
    return [done[index] for index in range(len(tasks))]


@contextmanager
def _on_cores(jobs: int) -> Iterator[Executor]:
    """Unlike multiprocessing's, loky's workers neither fork a notebook's threads nor run a script again."""
    # A worker that is killed cannot tidy up, so all have their files in this folder.
    with tempfile.TemporaryDirectory(prefix="nanet-scan-") as scratch:
        executor = loky.ProcessPoolExecutor(jobs, initializer=_leave_the_terminal, env={"TMPDIR": scratch})
        try:
            yield executor
        finally:
            executor.shutdown(kill_workers=True)


def _leave_the_terminal() -> None:
    """To the parent, which draws the one progress bar, tells the errors, and ends its workers at Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    tqdm.set_lock(threading.RLock())  # its usual one is a semaphore, which a killed worker would leak


@contextmanager
def _on_cluster(cluster: Any) -> Iterator[Executor]:
    try:
        from distributed import Client
        from distributed.deploy import Cluster
    except ImportError:
        raise NanetError("a cluster needs Dask: pip install 'nanet-hls[dask]'") from None
    with ExitStack() as stack:
        if isinstance(cluster, Cluster) or (isinstance(cluster, str) and cluster):
            try:
                client = stack.enter_context(Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError, RuntimeError) as error:
                raise NanetError(f"cannot reach a Dask scheduler at {cluster}: {error}") from None
        elif isinstance(cluster, Client) and cluster.status == "running":
            client = cluster
        else:
            raise NanetError(
                f"cluster: expected a scheduler's address, a cluster or an open Client, not {cluster!r}"
            )
        executor = client.get_executor(pure=False)
        stack.callback(executor.shutdown, wait=False)  # which cancels what has not run
        yield executor
