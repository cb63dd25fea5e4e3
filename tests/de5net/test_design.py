"""The project's RTL as Verilator elaborates it, against the pins, the vendor's ports and the constraints."""

import csv
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROOT, reference

HERE = Path(__file__).parent
VENDOR = ROOT / "integration/de5net/vendor"
# As derive_pll_clocks names them, but for the depths of the IP; each with the IP that makes it.
SHARED_CLOCKS = {
    "management": ("pll|ip|divclk", "management_pll"),
    "pcie": ("pcie|hip|ip|coreclkout", "pcie_hip"),
}
TEN_GBE_CLOCKS = SHARED_CLOCKS | {"core": ("sfp|phy|ip|divclk", "sfp_phy")}
GBE_CLOCKS = SHARED_CLOCKS | {"core": ("sfp|pll|ip|divclk", "core_pll")}
GBE_CLOCKS |= {f"links[{n}].rx": (f"sfp|channels[{n}].pcs|ip|clkout", "gbe_pcs") for n in range(4)}


class Design:
    """Lints the files and macros that a project's .qsf names."""

    def __init__(self, folder):
        self.folder = folder
        settings = (folder / "de5net.qsf").read_text()
        macros = [f"-D{macro}" for macro in re.findall(r'VERILOG_MACRO "(.*)"', settings)]
        files = re.findall(r"SYSTEMVERILOG_FILE (.*)", settings)
        self.ip = re.findall(r"QIP_FILE ip/(\w+)", settings)
        self.clocks = GBE_CLOCKS if "-DNANET_GBE=1" in macros else TEN_GBE_CLOCKS
        vendor = [VENDOR / "declarations.vlt", *(VENDOR / f"{name}.v" for name in self.ip)]
        verilator = ["verilator", "-Wall", "--top-module", "de5net_top", *macros, *vendor, *files]
        for mode in (["--lint-only"], ["--xml-only", "--xml-output", "design.xml"]):
            done = subprocess.run([*verilator, *mode], cwd=folder, capture_output=True, text=True)
            assert (done.returncode, done.stderr) == (0, "")
        netlist = ElementTree.parse(folder / "design.xml").find("netlist")
        self.modules = {module.get("name"): module for module in netlist.findall("module")}
        self.types = {entry.get("id"): entry for entry in netlist.find("typetable")}
        self.ports = {
            bit: variable.get("dir")
            for variable in self.modules["de5net_top"].findall("var[@dir]")
            for bit in self.bits(variable)
        }
        self.instances = dict(self.walk(self.modules["de5net_top"], ()))

    def bits(self, variable):
        name, top = variable.get("name"), self.types[variable.get("dtype_id")].get("left")
        return [name] if top is None else [f"{name}[{bit}]" for bit in range(int(top) + 1)]

    def walk(self, scope, path, prefix=""):
        """Each instance, by its path of (module, instance name)."""
        for child in scope:
            if child.tag == "begin":
                yield from self.walk(child, path, f"{prefix}{child.get('name')}.")
            elif child.tag == "instance":
                module = self.modules[child.get("defName")]
                below = (*path, (module.get("origName"), prefix + child.get("name")))
                yield below, child
                yield from self.walk(module, below)

    def module_of(self, path):
        return self.modules[self.instances[path].get("defName")]

    def registers(self, with_modules):
        """Quartus's names: a pattern may meet `instance|register`, or `module:instance|register`."""
        for path in self.instances:
            module = self.module_of(path)
            scope = "|".join(f"{kind}:{name}" if with_modules else name for kind, name in path)
            assigned = {next(step[1].iter("varref")).get("name") for step in module.iter("assigndly")}
            for variable in module.iter("var"):
                if variable.get("name") in assigned:
                    # The ends of a bus stand for all of it.
                    bits = self.bits(variable)
                    yield from (f"{scope}|{bit}" for bit in {bits[0], bits[-1]})

    def constraints(self, executable="quartus_sta", with_modules=False, without=None):
        registers = [name for name in self.registers(with_modules) if name != without]
        nodes = {
            "ports": self.ports,
            "registers": registers,
            "pins": [f"{name}|clrn" for name in registers],
            "clocks": [name for name, _ in self.clocks.values()],
        }
        (self.folder / "nodes.tcl").write_text(
            "".join(f"set nodes({kind}) {{{' '.join(names)}}}\n" for kind, names in nodes.items())
        )
        command = ["tclsh", HERE / "mock_timing_analyser.tcl", executable, "nodes.tcl", "de5net.sdc"]
        output = subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        return [line.split("\t") for line in output.splitlines()]


def named(constraint, flag):
    return set(constraint[constraint.index(flag) + 1].split()) if flag in constraint else set()


def all_named(constraints, command, flag):
    return {name for entry in constraints if entry[0] == command for name in named(entry, flag)}


# One test, because parallel workers would each elaborate the design again.
@pytest.mark.parametrize(
    "preset", ["merge", *(pytest.param(name, marks=pytest.mark.slow) for name in ("nic", "full", "gbe"))]
)
def test_the_design_fits_its_project(preset, project, write_project):
    design = Design(write_project(preset))
    check_ports_against_pins(design, project)
    check_vendor_inputs_are_driven(design)
    check_constraints_find_their_nodes(design)
    check_crossings_are_constrained(design)
    check_quartus_infers_the_rams(design)


def test_the_design_fits_its_project_with_an_output_on_the_sma(project, write_project):
    design = Design(write_project("nic", sma="busy", sma_active_low=True))
    check_ports_against_pins(design, project, "SMA_CLKOUT")
    check_constraints_find_their_nodes(design)
    check_crossings_are_constrained(design)
    sma = design.modules[design.instances[(("sma_output", "sma"),)].get("defName")]
    values = {each.get("name"): each.find("const").get("name") for each in sma.findall("var[@param]")}
    assert values == {"SHOWS_BUSY": "32'sh1", "ACTIVE_LOW": "32'sh1"}


@pytest.mark.slow
def test_the_design_fits_its_project_with_gen3(write_project):
    design = Design(write_project("nic", pcie="gen3"))
    assert "pcie_reconfig_driver" in design.ip
    check_vendor_inputs_are_driven(design)
    check_constraints_find_their_nodes(design)
    check_crossings_are_constrained(design)
    check_quartus_infers_the_rams(design)


def check_ports_against_pins(design, project, *further_outputs):
    signals = [signal for signal, _, _ in project.pins()]
    assert sorted(design.ports) == sorted(signal for signal in signals if not signal.endswith("(n)"))
    driven = {re.sub(r"^SFP[A-D]|\[\d\]", "", port) for port, way in design.ports.items() if way != "input"}
    assert driven == {
        *("CLOCK_SCL", "CLOCK_SDA", "FAN_CTRL", "LED", "LED_BRACKET", "PCIE_TX_p"),
        *("_RATESEL", "_TXDISABLE", "_TX_p", *further_outputs),
    }
    from_pins = all_named(design.constraints(), "set_false_path", "-from")
    assert ("SMA_CLKOUT" in from_pins) == (design.ports["SMA_CLKOUT"] == "input")


def check_vendor_inputs_are_driven(design):
    """The lint has shown that every wire has a driver."""
    vendor = [path for path in design.instances if path[-1][0] in design.ip]
    assert {path[-1][0] for path in vendor} == set(design.ip)
    for path in vendor:
        inputs = {port.get("name") for port in design.module_of(path).findall("var[@dir='input']")}
        connected = {port.get("name") for port in design.instances[path].findall("port") if len(port)}
        assert inputs and inputs - connected == set(), path


def check_constraints_find_their_nodes(design):
    for with_modules in (False, True):
        constraints = design.constraints(with_modules=with_modules)
        assert [entry for entry in constraints if entry[0] == "post_message" or "" in entry] == []
    instances = {"|".join(name for _, name in path): path[-1][0] for path in design.instances}
    for clock, owner in design.clocks.values():
        assert instances[clock.rsplit("|", 2)[0]] == owner

    complaints = [entry for entry in design.constraints(without="bridge|flush") if entry[0] == "post_message"]
    assert [entry[-1] for entry in complaints] == ["de5net.sdc finds no *bridge|flush"]
    assert not any(entry[0] == "set_net_delay" for entry in design.constraints("quartus_map"))


def check_crossings_are_constrained(design):
    constraints = design.constraints()
    assert all_named(constraints, "set_clock_groups", "-group") == {
        design.clocks["management"][0],
        "pcie_reference",
    }
    scopes = {"|".join(name for _, name in path): path for path in design.instances}

    def holders(names):
        return {name.removesuffix("|clrn").rpartition("|")[0] for name in names if "|" in name}

    def instances_of(*modules):
        return {scope for scope, path in scopes.items() if path[-1][0] in modules}

    # Nothing but a crossing is let off its timing, and no false path covers a bus.
    relaxed = all_named(constraints, "set_max_delay", "-to")
    assert holders(relaxed) == instances_of("synchroniser", "crossing_fifo")
    assert holders(all_named(constraints, "set_false_path", "-to")) == instances_of("reset_synchroniser")
    assert all_named(constraints, "set_false_path", "-from") <= set(design.ports)

    for fifo in instances_of("crossing_fifo"):
        clock = design.instances[scopes[fifo]].find("port[@name='in_clk']/varref").get("name")
        clock = {"clk": "core", "rx_clk": f"{fifo.partition('.')[0]}.rx"}.get(
            clock, clock.removesuffix("_clk")
        )
        data = [entry for entry in constraints if f"{fifo}|out_data[0]" in named(entry, "-to")]
        assert [named(entry, "-from") for entry in data] == [{design.clocks[clock][0]}] * 2
        for side in ("write", "read"):
            commands = {
                entry[0]
                for entry in constraints
                if f"{fifo}|{side}_gray[0]" in named(entry, "-from")
                and holders(named(entry, "-to")) == {f"{fifo}|{side}_sync"}
            }
            assert commands == {"set_max_skew", "set_net_delay"}


def check_quartus_infers_the_rams(design):
    """It takes a multiplexer in front of a RAM's read register for a read with no clock, and uses logic."""
    text = "".join(path.read_text() for path in design.folder.glob("rtl/*.v"))
    reads = re.findall(r"^\s*\w+_q(?:_\d+)? <= (.*);", text, re.MULTILINE)
    assert reads and [read for read in reads if "?" in read] == []
    # Quartus knows this promise only as a style.
    promises = re.findall(r"\(\*[^*]*no_rw_check[^*]*\*\)", text)
    assert promises and [promise for promise in promises if "ramstyle" not in promise] == []


def test_no_pin_is_used_twice(project):
    places = [pin for _, pin, _ in project.pins()]
    assert len(places) == len(set(places)) > 80


def test_the_pins_are_the_boards(project):
    with reference("board/de5net_pins.csv").open(newline="") as file:
        board = {tuple(row) for row in csv.reader(file)}
    # The one departure from the board's list: the standard of the PCIe lanes. pins.toml says why.
    lanes = {row for row in board if row[0].startswith(("PCIE_RX", "PCIE_TX"))}
    board = board - lanes | {(signal, pin, "1.5-V PCML") for signal, pin, _ in lanes}
    ours = set(project.pins())
    assert ours <= board
    signals = {signal for signal, _, _ in ours}
    assert {row for row in board if row[0].removesuffix("(n)") in signals} == ours
