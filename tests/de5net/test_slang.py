"""A second reader of each preset: slang, which follows the standard more strictly than Verilator."""

import re
import shlex

import pytest
from pyslang.driver import CommandLineOptions, Driver

from support import ROOT

VENDOR = ROOT / "integration/de5net/vendor"
# Quartus Standard's SystemVerilog is that of 2005. slang's oldest is 2017, but it can use older keywords.
LANGUAGES = {
    "SYSTEMVERILOG_FILE": ["--std", "1800-2017", "--map-keyword-version", "1800-2005+/.../*.v"],
    "VERILOG_FILE": ["--std", "1364-2005"],
}
# Every other warning is an error.
ALLOWED = [
    # Outputs and bits that nothing needs.
    *(
        "empty-output-connection",
        "unconnected-output-port",
        "unused-but-set-net",
        "unused-net",
        "unused-port",
    ),
    # Generated code relies on precedence, and multiplies operands of two widths into a plain vector.
    *("bitwise-op-parentheses", "arith-op-mismatch", "sign-conversion"),
]


def elaborates(folder):
    """Takes the top, the macros, the files and their language from the .qsf. Complaints go to stderr."""
    settings = (folder / "de5net.qsf").read_text()
    kinds, files = zip(*re.findall(r"-name (\w*VERILOG_FILE) (.*)", settings), strict=True)
    (kind,) = set(kinds)
    arguments = [
        *("slang", "--top", re.search(r"TOP_LEVEL_ENTITY (\w+)", settings)[1], *LANGUAGES[kind]),
        *("-Weverything", "-Werror", *(f"-Wno-{warning}" for warning in ALLOWED)),
        *("--suppress-warnings", f"{VENDOR}/"),  # the declarations have no bodies
        *(f"-D{macro}" for macro in re.findall(r'VERILOG_MACRO "(.*)"', settings)),
        *(folder / name for name in files),
        *(VENDOR / f"{name}.v" for name in re.findall(r"QIP_FILE ip/(\w+)", settings)),
    ]
    slang = Driver()
    slang.addStandardArgs()
    assert slang.parseCommandLine(shlex.join(map(str, arguments)), CommandLineOptions())
    assert slang.processOptions() and slang.parseAllSources()
    return slang.runFullCompilation(quiet=True)


def test_every_preset_elaborates(project, write_project):
    for preset in project.PRESETS.keys() - {"gbe"}:
        assert elaborates(write_project(preset)), preset


def test_an_output_on_the_sma_elaborates(write_project):
    assert elaborates(write_project("nic", sma="busy"))


@pytest.mark.slow
def test_the_preset_with_gbe_elaborates(write_project):
    assert elaborates(write_project("gbe"))


@pytest.mark.slow
def test_gen3_elaborates(write_project):
    assert elaborates(write_project("nic", pcie="gen3"))


@pytest.fixture
def smallest_with(write_project):
    def write(file, addition):
        folder = write_project("nic")
        path = folder / f"rtl/{file}.v"
        before, end, after = path.read_text().rpartition("endmodule")
        path.write_text(f"{before}{addition}\n{end}{after}")
        return folder

    return write


@pytest.mark.parametrize(
    ("file", "addition", "complaint"),
    [
        ("de5net_top", "assign late = 0; wire late;", "before its declaration|redefinition"),
        ("link_fault", "wire net; always @(posedge clk) net <= 1;", "cannot assign to a net"),
        ("card_x1_raw", "wire [1:0] pair = 0; wire third = pair[2];", "cannot refer to element 2"),
        ("host_link", "reg twice; assign twice = 0; always @* twice = clk;", "continuous and procedural"),
        ("i2c_master", "let both(a, b) = a && b;", "expected"),  # of 2009
        ("sfp_link", "absent part ();", "unknown module"),
    ],
)
def test_a_fault_is_found(smallest_with, capfd, file, addition, complaint):
    assert not elaborates(smallest_with(file, addition))
    assert re.search(rf"{file}\.v:.*error: .*({complaint})", capfd.readouterr().err)


def test_the_language_is_the_one_that_the_project_declares(smallest_with):
    folder = smallest_with("de5net_top", "wire logic zero = 0;")
    settings = folder / "de5net.qsf"
    assert elaborates(folder)
    settings.write_text(settings.read_text().replace("SYSTEMVERILOG_FILE", "VERILOG_FILE"))
    assert not elaborates(folder)
