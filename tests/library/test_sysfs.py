"""Cards in a made-up sysfs, where a plain file stands for BAR 0."""

import json
import subprocess

import pytest

from nanet import registers
from nanet.binding.building import load_library
from nanet.device import Device, DeviceError, Status, find_cards
from nanet_tools.live import card_state
from support import ROOT, nanet

ADDRESS = "0000:0a:00.0"
CORE_BYTES, BAR_BYTES = 0xA000, 0x10000
HEALTHY = {
    "build.links": 2,
    "build.boards": 4,
    "build.channels_per_board": 512,
    "build.queue_words": 8192,
    "build.features.merger": 1,
    "build.source_hash": 0xABC,
    "pcie.status.lanes": 4,
    "pcie.status.generation": 2,
    "pcie.built.status.generation": 2,
    "pcie.status.max_payload_bytes": 256,
    "board.status.oscillator_set": 1,
    "board.status.pll_locked": 1,
    "board.status.core_running": 1,
    "board.status.module_present": 0b11,
    "board.status.light": 0b01,
    "board.status.receiving": 0b01,
    "board.status.link_up": 0b01,
}


@pytest.fixture(autouse=True)
def root(environment, tmp_path, monkeypatch):
    monkeypatch.setenv("NANET_SYSROOT", str(tmp_path))
    monkeypatch.delenv("NANET_DEVICE")
    monkeypatch.delenv("NANET_PCI_ID", raising=False)
    return tmp_path


def plug(root, address=ADDRESS, device=0x4E61, driver="vfio-pci", group=7, **values):
    """Returns its BAR, in which registers have their reset values unless given."""
    folder = root / "sys/bus/pci/devices" / address
    folder.mkdir(parents=True)
    (folder / "vendor").write_text("0x1172\n")
    (folder / "device").write_text(f"{device:#06x}\n")
    (folder / "config").write_bytes(bytes([0, 0, 0, 0, 2, 0]))
    if driver:
        (folder / "driver").symlink_to(f"../../drivers/{driver}")
    if group is not None:
        (folder / "iommu_group").symlink_to(f"../../../../kernel/iommu_groups/{group}")
    values = HEALTHY | values
    bits = sum(values.get(n, f.reset) << 8 * f.address + f.low for n, f in registers.fields().items())
    (folder / "resource0").write_bytes(bits.to_bytes(BAR_BYTES, "little"))
    return folder / "resource0"


def silence(bar, size):
    bar.write_bytes(b"\xff" * size + bar.read_bytes()[size:])


@pytest.mark.parametrize(
    ("card", "words"),
    [
        ({"address": "0000:0b:00.0"}, "no PCI device 0000:0a:00.0; `lspci`"),
        ({"device": 0xE001}, "not a NaNet card: its IDs are 1172:e001, not 1172:4e61"),
        ({"group": None}, "behind no IOMMU; .* intel_iommu=on"),
        (
            {"driver": None},
            "bound to no driver; as root: modprobe vfio-pci disable_idle_d3=1; echo vfio-pci >",
        ),
        ({"driver": "altera-cvp"}, "bound to altera-cvp; .*/driver/unbind; echo vfio-pci >.*/drivers_probe$"),
        ({}, "dev/vfio/vfio is missing; as root: modprobe"),
    ],
)
def test_an_open_names_the_first_obstacle_and_its_cure(root, card, words):
    plug(root, **card)
    with pytest.raises(DeviceError, match=words) as refusal:
        Device("0A:00.0")
    assert refusal.value.status == Status.NO_CARD and "\n" not in str(refusal.value)


def test_cards_are_listed_by_their_ids_with_what_is_in_their_way(root, capsys, monkeypatch):
    assert nanet("info") == 1 and "no NaNet card" in capsys.readouterr().err
    plug(root)
    plug(root, "0000:03:00.0", driver=None, group=0)
    plug(root, "0000:04:00.0", device=0xE001)
    monkeypatch.setenv("NANET_DEVICE", ADDRESS)
    assert nanet("info", "--list") == 0
    monkeypatch.delenv("NANET_DEVICE")
    first, cure, second = capsys.readouterr().out.splitlines()
    assert first == "0000:03:00.0  driver none, IOMMU group 0" and "driver_override" in cure
    assert second == "0000:0a:00.0  driver vfio-pci, IOMMU group 7"
    monkeypatch.setenv("NANET_PCI_ID", "1172:E001")
    assert find_cards() == [("0000:04:00.0", "vfio-pci", "7", "")]
    monkeypatch.setenv("NANET_PCI_ID", "1172")
    assert nanet("info") == 1 and "VENDOR:DEVICE" in capsys.readouterr().err


def test_info_shows_a_card_with_no_iommu_and_no_driver_and_writes_nothing(root, capsys):
    counts = {"link_1.mac.receiver.dropped.fcs": 5, "board.link_losses[1]": 2, "dma.enable": 1}
    bar = plug(root, driver=None, group=None, **counts)
    before = bar.read_bytes()
    assert nanet("info", "--device", ADDRESS) == 0
    shown = capsys.readouterr().out
    for words in (
        "version 3.0, 2 link(s), merger\n",
        "detector  4 boards of 512 channels and queues of 8192 words; a clock of 40.0785 MHz\n",
        f"0x00000abc, but this checkout's is {card_state.checkout_hash():#010x}",
        "Gen2 x4 (the card can do Gen2 x8), writes of 256 B",
        "link 0    up; 192.0.2.1/24 at 02:4e:41:00:00:01",
        "link 1    no light, lost 2 time(s); 192.0.2.2/24",
        "dropped   5 link_1.mac.receiver.dropped.fcs\n",
    ):
        assert words in shown
    assert bar.read_bytes() == before


@pytest.mark.parametrize(
    ("built", "trained", "words"),
    [(2, 2, "Gen2 x8, "), (3, 3, "Gen3 x8, "), (3, 2, "Gen2 x8 (the card can do Gen3 x8), ")],
)
def test_info_holds_the_link_against_what_the_card_was_built_for(root, capsys, built, trained, words):
    link = {"pcie.status.generation": trained, "pcie.status.lanes": 8}
    plug(root, **link, **{"pcie.built.status.generation": built})
    assert nanet("info", "--device", ADDRESS) == 0
    assert f"PCIe      {words}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("step", "value"),
    [("oscillator_silent", 1), ("oscillator_set", 0), ("pll_locked", 0), ("core_running", 0)],
)
def test_info_and_get_work_while_the_core_is_down(root, capsys, step, value):
    silence(plug(root, **{"board.status.core_running": 0, f"board.status.{step}": value}), CORE_BYTES)
    assert nanet("info", "--device", ADDRESS, "--json") == 1
    state = json.loads(capsys.readouterr().out)
    assert f"({step} is {value})" in state["core_down"] and "build" not in state
    assert state["pcie"]["lanes"] == 4 and state["board"][step] == value
    assert nanet("info", "--device", ADDRESS) == 1 and "core      DOWN" in capsys.readouterr().out
    assert nanet("get", "--device", ADDRESS, "board", "pcie") == 0
    assert nanet("get", "--device", ADDRESS, "build.links") == 1
    assert "its core does not" in capsys.readouterr().err


def test_a_card_that_has_gone_is_told_from_one_whose_core_is_down(root, capsys):
    silence(plug(root), BAR_BYTES)
    assert nanet("info", "--device", ADDRESS) == 1
    assert "its PCIe link is down" in capsys.readouterr().err


def test_a_card_that_sleeps_is_not_said_to_have_gone(root, capsys):
    bar = plug(root)
    (bar.parent / "power_state").write_text("D0\n")
    assert nanet("info", "--device", ADDRESS) == 0
    silence(bar, BAR_BYTES)
    (bar.parent / "power_state").write_text("D3hot\n")
    assert nanet("info", "--device", ADDRESS) == 1
    assert "disable_idle_d3=1" in capsys.readouterr().err


def test_what_is_set_stays_and_a_wrong_assignment_sets_nothing(root, capsys, monkeypatch):
    monkeypatch.setenv("NANET_DEVICE", ADDRESS)
    bar = plug(root)
    before = bar.read_bytes()
    good = [
        "link_1.stack.ip=10.0.0.7",
        "link_1.stack.mac=02-00-00-00-0A-0b",
        "event_merger.intake[2].offset=-0x10",
    ]
    for wrong, words in [
        ("link_0.stak.ip=1", "the nearest is link_0.stack.ip"),
        ("build.links=1", "read-only"),
        ("clock.paused=2", "takes 0 to 1"),
        ("clock.paused", "a whole number"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            nanet("set", *good, wrong)
        assert words in capsys.readouterr().err
    assert nanet("set", *good, "link_2.mac.loopback=1") == 1 and "no link 2" in capsys.readouterr().err
    assert nanet("set", "dma.enable=1") == 1 and "steers the DMA" in capsys.readouterr().err
    assert bar.read_bytes() == before

    assert nanet("set", *good) == 0 and "link_1.stack.mac  02:00:00:00:0a:0b" in capsys.readouterr().out
    assert nanet("get", "--json", "link_1.*.ip", "event_merger.intake[2].offset", "board.link_losses") == 0
    assert json.loads(capsys.readouterr().out) == {
        "link_1.stack.ip": 0x0A000007,
        "event_merger.intake[2].offset": -16,
        **{f"board.link_losses[{link}]": 0 for link in range(4)},
    }


def test_without_vfio_the_library_builds_and_refuses_a_pci_address(root):
    source, built = ROOT / "host/libnanet", root / "libnanet.so"
    includes = [
        f"-I{folder}"
        for folder in (source / "include", ROOT / "hls", ROOT / "hls/common", load_library().parent)
    ]
    flags = ["-std=c++17", "-shared", "-fPIC", "-DNANET_NO_VFIO", "-MD", *includes]
    subprocess.run(["c++", *flags, source / "src/nanet.cpp", "-o", built], check=True, cwd=root)
    assert "vfio.h" not in next(root.glob("*.d")).read_text()
    plug(root)
    assert find_cards(built) == []
    with pytest.raises(DeviceError, match="built without Linux's VFIO"):
        Device(ADDRESS, built)
