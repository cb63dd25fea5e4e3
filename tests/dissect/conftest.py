"""Traffic in each format, sound and damaged, and tshark."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from nanet.layers import M2EGP, MGP, MTP, SRS, Fragment, Hit, Marker, Primitive
from support import mutations

UNPRIVILEGED = {"user": 65534, "group": 65534, "extra_groups": []}  # a recent tshark runs no script for root


@pytest.fixture(scope="session")
def sound():
    """Payloads by format. Board b has the MGP packets b, b + 4 and so on."""
    rng = random.Random(1)

    def channels(count, limit):
        return [rng.choice((0, limit - 1, rng.randrange(limit))) for _ in range(count)]

    def mgp(number):
        sizes = [rng.choice((0, 1, 2, 3, 4, 255)) for _ in range(number % 5)]
        fragments = [Fragment(rng.randrange(2**16), rng.randrange(256), channels(n, 512)) for n in sizes]
        times = {"base": rng.choice((2**32 - 9, rng.randrange(2**32))), "horizon": rng.randrange(2**32)}
        return MGP(board=number % 4, sequence=(65534 + number // 4) % 2**16, fragments=fragments, **times)

    def m2egp(hits):
        fields = {"fine": rng.randrange(256), "timestamp": rng.randrange(2**32), "flags": rng.randrange(64)}
        return bytes(M2EGP(hits=sorted(channels(hits, 2048)), **fields))

    def mtp(count):
        limits = {"fine": 256, "clock": 256, "rings": 8, "electrons": 8, "cut": 2, "flagged": 2}
        primitives = [Primitive(**{k: rng.randrange(n) for k, n in limits.items()}) for _ in range(count)]
        return MTP(frame=rng.randrange(2**24), sub_id=rng.randrange(256), primitives=primitives)

    return {
        "mgp": [bytes(mgp(number)) for number in range(20)],
        "m2egp": [b"".join(map(m2egp, sizes)) for sizes in ([0], [1], [8, 9, 0], [255, 7])],
        "mtp": [bytes(mtp(count)) for count in (0, 1, 2, 255)],
    }


@pytest.fixture(scope="session")
def damaged():
    """Payloads by format, most of them malformed. The MGP packets are board 0's."""
    packets = {
        "mgp": bytes(MGP(fragments=[(1, 2, [3, 4, 5, 6]), (7, 8, [])])),
        "m2egp": bytes(M2EGP(hits=[1, 600, 2047])) + bytes(M2EGP()),
        "mtp": bytes(MTP(frame=9, primitives=[Primitive(rings=1)] * 2)),
    }
    found = {name: [*filter(None, mutations(packet, seed=2, count=200))] for name, packet in packets.items()}
    # The longest packet, and one word more.
    found["mgp"] += [bytes(MGP(fragments=[(0, 0, [])] * count)) for count in (2239, 2240)]
    return found


@pytest.fixture(scope="session")
def srs_datagrams():
    """Of three FECs, with every kind of record, and with gaps. One in five is then damaged."""
    rng, sequences, payloads = random.Random(3), dict.fromkeys((0, 1, 15), 2**32 - 3), []

    def record():
        chip = rng.choice((0, 1, 15, rng.randrange(32)))
        if rng.random() < 0.15:
            return Marker(chip, rng.choice((0, 1, 2**42 - 1, rng.randrange(2**42))))
        offset = rng.choice((0, 15, 16, 31, rng.randrange(32)))
        return Hit(chip, rng.randrange(64), offset, *map(rng.randrange, (4096, 1024, 256, 2)))

    for number in range(150):
        fec = rng.choice(list(sequences))
        sequences[fec] = (sequences[fec] + rng.choice((1, 1, 1, 1, 1, 0, 2))) % 2**32
        records = [record() for _ in range(rng.choice((0, 1, 30)))]
        header = {"sent_at": rng.randrange(2**32), "marked_chips": rng.randrange(2**16)}
        payload = bytes(SRS(sequence=sequences[fec], fec=fec, records=records, **header))
        payloads.append(payload if number % 5 else next(mutations(payload, seed=number)))
    return [*payloads, b"\0\0\0\0VM3"]


@pytest.fixture
def home(monkeypatch):
    """Empty, so that no installed copy or preference takes part, and open to any user."""
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("HOME", folder)
        yield Path(folder)
    os.umask(mask)


@pytest.fixture
def run_tshark(home):
    """Gives the lines that it prints."""
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")

    def run_tshark(*arguments):
        done = subprocess.run(
            ["tshark", *arguments],
            cwd=home,
            env={"HOME": str(home), "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            **(UNPRIVILEGED if os.geteuid() == 0 else {}),
        )
        assert done.returncode == 0 and "Lua" not in done.stderr + done.stdout, done.stderr
        return done.stdout.splitlines()

    return run_tshark
