"""`make de5net` and `make program`, and the project's scripts, against a mock of Quartus."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

MOCK = Path(__file__).parent / "mock_quartus"
BOARD = ROOT / "integration/de5net"
ONE_BOARD = "1) DE5 Standard [1-4]\n  020A40DD   EPM2210\n  029030DD   5SGXEA7H(1|2|3)/..\n\n"
OTHER_BOARD = "2) USB-Blaster [1-2]\n  02D020DD   5CSEBA6(.|ES)/5CSEMA6/..\n\n"
SECOND_BOARD = "3) DE5 Standard [2-1]\n  029030DD   5SGXEA7H(1|2|3)/..\n\n"


class Checkout:
    """A build folder with an awkward name, and files in the place of the generated Verilog."""

    def __init__(self, root, project):
        self.build = root / "a build [1] $HOME; {"
        self.folder = self.build / "de5net/merge"
        self.bitstream = self.folder / "output/de5net.sof"
        self.quartus = shutil.copytree(MOCK, root / "Intel FPGA") / "bin"
        self.tools = root / "tools"
        self.tools.mkdir()
        (self.tools / "tclsh").symlink_to(shutil.which("tclsh"))
        modules = {module for preset in project.PRESETS.values() for module in preset.modules}
        for module in modules | set(project.Options(pcie="gen3").design.modules):
            (self.build / "dev/rtl" / module).mkdir(parents=True)
            (self.build / "dev/rtl" / module / f"{module}.v").write_text(f"// {module}\n")

    def call(self, command, quartus=True, cwd=None, **variables):
        path = os.pathsep.join(map(str, [self.tools, *[self.quartus] * quartus]))
        return subprocess.run(
            command, env={"PATH": path, **variables}, cwd=cwd, capture_output=True, text=True
        )

    def run(self, action, **options):
        return self.call([sys.executable, BOARD / "command.py", "--build", self.build, action], **options)

    def fails(self, action, **options):
        done = self.run(action, **options)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    def assignments(self, preset="merge"):
        lines = (self.folder.with_name(preset) / "assignments.tsv").read_text().splitlines()
        return {tuple(line.split("\t")) for line in lines}

    def generated(self):
        return (self.folder / "generated.log").read_text().split()


@pytest.fixture
def checkout(tmp_path, project):
    return Checkout(tmp_path, project)


def test_without_quartus_the_project_is_written_and_compiles_elsewhere(checkout, tmp_path):
    done = checkout.run("build", quartus=False)
    assert done.returncode == 0 and "NOT been compiled" in done.stdout and str(checkout.folder) in done.stdout

    moved = shutil.move(checkout.folder, tmp_path / "another place")
    shutil.rmtree(checkout.build)
    for path in Path(moved).rglob("*.*"):
        assert str(tmp_path) not in path.read_text() and str(ROOT) not in path.read_text()
    assert checkout.call(["quartus_sh", "-t", "another place/compile.tcl"], cwd=tmp_path).returncode == 0
    assert Path(moved, "output/de5net.sof").exists()


@pytest.mark.parametrize(
    ("preset", "card", "four"),
    [
        ("nic", "card_x1_raw", False),
        ("", "card_x1_no_rings", False),
        ("full", "card_x4", True),
        ("gbe", "card_x4_gbe", True),
    ],
)
def test_quartus_is_given_the_card_and_every_pin(checkout, project, preset, card, four):
    assert f"verilog_{card}" in checkout.run("targets", PRESET=preset).stdout.split()
    assert checkout.run("build", PRESET=preset).returncode == 0
    assignments = checkout.assignments(preset or "merge")
    assert {
        ("SYSTEMVERILOG_FILE", "", f"rtl/{card}.v"),
        ("VERILOG_MACRO", "", f"NANET_CARD={card}"),
    } < assignments
    assert (("VERILOG_MACRO", "", "NANET_FOUR_LINKS=1") in assignments) == four
    pins = list(project.pins())
    for signal, pin, standard in pins:
        assert {("LOCATION", signal, f"PIN_{pin}"), ("IO_STANDARD", signal, standard)} < assignments
    assert {target for _, target, _ in assignments} - {""} == {signal for signal, _, _ in pins}


@pytest.mark.parametrize(("preset", "pcie"), [("merge", "gen2"), ("gbe", "gen2"), ("merge", "gen3")])
def test_the_ip_is_what_the_declarations_say(checkout, project, preset, pcie):
    assert checkout.run("build", PRESET=preset, PCIE=pcie).returncode == 0
    design = project.Options(preset, pcie=pcie).design
    folder, declarations = checkout.folder.with_name(preset), design.sources("vendor")
    assert sorted((folder / "generated.log").read_text().split()) == [path.stem for path in declarations]
    for path in declarations:
        arguments, declaration = (folder / f"ip/{path.stem}/{path.stem}.qip").read_text(), path.read_text()
        branch = r"\1" if pcie == "gen3" else r"\2"
        declaration = re.sub(r"`ifdef NANET_PCIE_GEN3(.*?)`else(.*?)`endif", branch, declaration, flags=re.S)
        assert f"ports of {re.search(r'--component-name=(.*)', arguments)[1]}" in declaration
        if "alt_xcvr_reconfig" in arguments:
            interfaces = int(re.search(r"number_of_reconfig_interfaces=(\d+)", arguments)[1])
            assert f"[{70 * interfaces - 1}:0] reconfig_to_xcvr" in declaration
            assert f"[{46 * interfaces - 1}:0] reconfig_from_xcvr" in declaration
        if bits := re.search(r"Avalon-ST (\d+)-bit", arguments):
            assert f"[{int(bits[1]) - 1}:0] tx_st_data" in declaration


def test_gen3_changes_the_link_and_its_ip_alone_and_is_not_loaded_in_place_of_gen2(checkout):
    assert "verilog_host_link_gen3" in checkout.run("targets", PCIE="gen3").stdout.split()
    checkout.run("build")
    assert "built with PCIE=gen2" in checkout.fails("program", MOCK_CHAIN=ONE_BOARD, PCIE="gen3")
    before = checkout.assignments()

    assert "make program PRESET=merge PCIE=gen3" in checkout.run("build", PCIE="gen3").stdout
    assert {value for _, _, value in checkout.assignments() ^ before} == {
        *("NANET_PCIE_GEN3=1", "rtl/host_link.v", "rtl/host_link_gen3.v"),
        "ip/pcie_reconfig_driver/pcie_reconfig_driver.qip",
    }
    settings = {
        "pcie_reconfig_driver": ["Gen3 (8.0 Gbps)", "number_of_reconfig_interfaces=11"],
        "pcie_hip": ["Gen3 (8.0 Gbps)", "pcie_spec_version_hwtcl=3.0", "multiple_packets_per_cycle_hwtcl=0"],
        "pcie_reconfig": ["enable_adce=1"],
    }
    assert checkout.generated()[5:] == list(settings)
    for name, wanted in settings.items():
        arguments = (checkout.folder / f"ip/{name}/{name}.qip").read_text()
        assert [setting for setting in wanted if f"={setting}\n" not in arguments] == []

    assert "built with PCIE=gen3" in checkout.fails("program", MOCK_CHAIN=ONE_BOARD, PCIE="gen2")
    assert not (checkout.folder / "programmed.log").exists()
    for choice in ("", "gen3"):
        assert "with PCIe Gen3 x8" in checkout.run("program", MOCK_CHAIN=ONE_BOARD, PCIE=choice).stdout


def test_gbe_negotiates_unless_it_is_told_not_to(checkout):
    for choice in ("", "on", "off"):
        assert checkout.run("build", PRESET="gbe", AUTONEG=choice).returncode == 0
        macros = {value for name, _, value in checkout.assignments("gbe") if name == "VERILOG_MACRO"}
        assert ("NANET_GBE=1" in macros, "NANET_NO_AUTONEG=1" in macros) == (True, choice == "off")


@pytest.mark.parametrize(
    ("use", "level", "macros"),
    [("", "", ""), ("pulse", "high", "OUTPUT"), ("busy", "low", "OUTPUT BUSY ACTIVE_LOW")],
)
def test_the_second_sma_is_an_output_only_if_asked_for_when_built_and_when_loaded(
    checkout, use, level, macros
):
    assert checkout.run("build", SMA=use, SMA_ACTIVE=level).returncode == 0
    assignments = checkout.assignments()
    found = {value for _, _, value in assignments if value.startswith("NANET_SMA")}
    assert found == {f"NANET_SMA_{name}=1" for name in macros.split()}
    cell = {name for name, target, value in assignments if (target, value) == ("SMA_CLKOUT", "ON")}
    assert cell == ({"FAST_OUTPUT_REGISTER"} if use else {"FAST_INPUT_REGISTER", "ENABLE_BUS_HOLD_CIRCUITRY"})

    for other in {"", "pulse", "busy"} - {use}:
        assert f"built with SMA={use or 'burst'}," in checkout.fails(
            "program", MOCK_CHAIN=ONE_BOARD, SMA=other
        )
    assert not (checkout.folder / "programmed.log").exists()
    assert checkout.run("program", MOCK_CHAIN=ONE_BOARD, SMA=use).returncode == 0


def test_settings_for_another_kind_of_link_are_refused(checkout, tmp_path):
    (tmp_path / "boards.toml").write_text('link = "gbe"')
    assert "which needs the preset gbe" in checkout.fails("build", SETTINGS=str(tmp_path / "boards.toml"))


def test_the_ip_is_generated_once_for_each_set_of_parameters(checkout):
    checkout.run("build")
    assert len(checkout.generated()) == 5
    hard_ip = checkout.folder / "ip/pcie_hip/pcie_hip.qip"
    for setting in ("=vendor_id_hwtcl=4466", "=device_id_hwtcl=20065", "=163840", "=Gen2 (5.0 Gbps)"):
        assert f"{setting}\n" in hard_ip.read_text()

    assert checkout.run("build", PCI_ID="1234:00FF", SEED="07").returncode == 0
    assert checkout.generated()[5:] == ["pcie_hip"]
    assert "=device_id_hwtcl=255\n" in hard_ip.read_text()
    assert ("SEED", "", "7") in checkout.assignments()


def test_settings_made_in_quartus_last_until_a_source_changes(checkout):
    checkout.run("build")
    with (checkout.folder / "de5net.qsf").open("a") as settings:
        settings.write("set_global_assignment -name ENABLE_SIGNALTAP ON\n")
    checkout.run("build")
    assert ("ENABLE_SIGNALTAP", "", "ON") in checkout.assignments()
    (checkout.build / "dev/rtl/link_fault/link_fault.v").write_text("// changed\n")
    checkout.run("build")
    assert (checkout.folder / "rtl/link_fault.v").read_text() == "// changed\n"


@pytest.mark.parametrize(
    ("flow", "cause"),
    [
        ("slow", "Setup 'core': -0.042 ns"),
        ("skew", "10 violated"),
        ("net", "Timing requirements not met"),
        ("renamed", "finds no *bridge|flush"),
        ("empty", "holds no slack"),
        ("unanalysed", "the timing is unknown"),
        ("unlicensed", "needs a licence"),
        ("syntax", "the compilation failed"),
    ],
)
def test_a_failed_compilation_leaves_nothing_to_load_and_keeps_the_last_good_bitstream(checkout, flow, cause):
    assert checkout.run("build").returncode == 0
    assert cause in checkout.fails("build", MOCK_FLOW=flow)
    assert "there is no" in checkout.fails("program", MOCK_CHAIN=ONE_BOARD)
    assert checkout.bitstream.with_suffix(".previous.sof").exists()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"MOCK_BROKEN_IP": "sfp_phy"}, "see ip/sfp_phy.log"),
        ({"MOCK_VERSION": "Version 23.1 SC Pro Edition"}, "needs Quartus Prime Standard"),
        ({"MOCK_VERSION": "Version 23.1std SC Lite Edition"}, "needs Quartus Prime Standard"),
        ({"SEED": "1; exec rm"}, "SEED must be"),
        ({"PCI_ID": "ffff:0001"}, "PCI_ID must be"),
        ({"PCI_ID": "1172"}, "PCI_ID must be"),
        ({"AUTONEG": "0", "PRESET": "gbe"}, "AUTONEG must be on or off"),
        ({"AUTONEG": "off"}, "only GbE negotiates"),
        ({"PCIE": "3"}, "PCIE must be gen2 or gen3"),
        ({"SMA": "trigger"}, "SMA must be one of burst, pulse, busy"),
        ({"SMA": "busy", "SMA_ACTIVE": "0"}, "SMA_ACTIVE must be high or low"),
        ({"SMA_ACTIVE": "low"}, "needs SMA=pulse or SMA=busy"),
        ({"SMA": "pulse", "PRESET": "nic"}, "has no pulses"),
    ],
)
def test_what_stops_a_build_is_named(checkout, variables, cause):
    assert cause in checkout.fails("build", **variables)
    assert not checkout.bitstream.exists()


@pytest.mark.parametrize("target", ["de5net", "program"])
def test_make_refuses_an_unknown_preset_before_it_builds_anything(target, tmp_path):
    command = ["make", target, "PRESET=big 'one' $(X)", f"BUILD={tmp_path}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode != 0 and "no preset \"big 'one' $(X)\"; choose nic, merge, full" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_no_recipe_hands_the_checkout_s_path_to_the_shell(tmp_path):
    folder = tmp_path / "Ann's checkout"
    folder.mkdir()
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        (folder / name).write_bytes((ROOT / name).read_bytes())
    targets = re.findall(r"^([a-z0-9-]+):.*## ", (ROOT / "Makefile").read_text(), re.MULTILINE)
    command = ["make", "--dry-run", "--no-print-directory", *targets]
    recipes = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert "hls2vitis" in recipes and "Ann" not in recipes
    listed = subprocess.run(["make", "-s", "help"], cwd=folder, capture_output=True, text=True).stdout
    assert re.findall(r"^  make (\S+) ", listed, re.MULTILINE) == targets


@pytest.mark.parametrize(
    ("chain", "wanted", "cable", "position"),
    [
        (ONE_BOARD + OTHER_BOARD, "", "DE5 Standard [1-4]", 2),
        (ONE_BOARD + SECOND_BOARD, "3", "DE5 Standard [2-1]", 1),
        ((ONE_BOARD + SECOND_BOARD).replace("\n", "\r\n"), "DE5 Standard [2-1]", "DE5 Standard [2-1]", 1),
    ],
)
def test_the_bitstream_goes_to_the_fpga(checkout, chain, wanted, cable, position):
    checkout.run("build")
    done = checkout.run("program", MOCK_CHAIN=chain, CABLE=wanted)
    assert done.returncode == 0 and "rescan" in done.stdout
    arguments = (checkout.folder / "programmed.log").read_text().splitlines()
    assert arguments == ["-c", cable, "-m", "jtag", "-o", f"p;output/de5net.sof@{position}"]


def test_what_stops_programming_is_named(checkout):
    assert "make de5net PRESET=merge" in checkout.fails("program")
    checkout.run("build")
    assert "jtagconfig is not on the path" in checkout.fails("program", quartus=False)
    assert "No JTAG hardware" in checkout.fails("program", MOCK_CHAIN="No JTAG hardware available\n")
    assert "no Stratix V" in checkout.fails("program", MOCK_CHAIN=OTHER_BOARD)
    assert "on cable '2'" in checkout.fails("program", MOCK_CHAIN=ONE_BOARD + OTHER_BOARD, CABLE="2")
    assert "CABLE=" in checkout.fails("program", MOCK_CHAIN=ONE_BOARD + SECOND_BOARD)
    assert not (checkout.folder / "programmed.log").exists()
    assert "could not load" in checkout.fails("program", MOCK_CHAIN=ONE_BOARD, MOCK_PROGRAMMER_STATUS="3")
    checkout.run("build", quartus=False, SEED="2")
    assert "older than its project" in checkout.fails("program", MOCK_CHAIN=ONE_BOARD)


def test_settings_that_are_not_a_file_and_a_card_with_too_much_ram_are_refused(checkout, project):
    assert "SETTINGS must be a settings file" in checkout.fails("targets", SETTINGS="no $(such) file")
    project.check_ram(2560)
    with pytest.raises(project.BoardError, match=r"about 2561 M20K blocks.*lower queue_words"):
        project.check_ram(2561)
