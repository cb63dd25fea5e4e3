"""Names, hierarchy, the cache and refusals."""

import random
import re
import subprocess
import sys

import pytest

from hls2rtl.errors import SynthesisError
from rtl2vhdl.convert import convert
from support import ROOT, nanet
from vhdl.simulators import Module, differences

AWKWARD = ["in", "Signal", "data", "Data", "_x", "x_", "a__b", "plus", "std_ulogic", "work", "time", "a$b"]
HARMLESS = ["now", "rtl", "top", "table", "changed_at", "inputs", "boolean", "natural", "unsigned"]

HIERARCHY = """
module top (input wire clk, input wire [7:0] a, output wire [7:0] y, output wire [3:0] z);
  wire [7:0] between;
  first one (.clk(clk), .a(a), .y(between), .spare());
  entity #(.N(8)) two (.clk(clk), .a({between[3:0], between[7:4]}), .y(y));
  entity #(.N(4)) three (.clk(clk), .a(4'd9), .y(z));
endmodule
// Adds a constant.
module first (input wire clk, input wire [7:0] a, output wire [7:0] y, output wire spare);
  entity #(.N(8)) inner (.clk(clk), .a(a + 8'd3), .y(y));
  assign spare = 1;
endmodule
module entity #(parameter N = 1) (input wire clk, input wire [N-1:0] a, output reg [N-1:0] y);
  always @(posedge clk) y <= ~a;
endmodule
"""


def agrees_with_icarus(module):
    clocks = module.random_clocks(random.Random(1), 30)
    got = module.in_ghdl(clocks)
    return differences(got, module.in_icarus(clocks)) == [] and "X" not in "".join(got[-1].values())


def test_ports_keep_their_names_and_inner_names_are_made_legal(tmp_path):
    names = [f"\\{name} " for name in AWKWARD + HARMLESS]
    ports = "".join(f"input wire [2:0] {name}, " for name in names)
    inner = ["out", "Process", "DATA", "_y", "y__", "y_", "choose", "NOW", "ns", "result_", "true"]
    body = "".join(
        f"reg [2:0] {name}; always @(posedge clk) {name} <= {before} + {port};\n"
        for name, before, port in zip(inner, ["3'd1", *inner], names, strict=False)
    )
    result = f"assign result = {' ^ '.join([*inner, *names])};"
    module = Module(
        tmp_path, f"module top (input wire clk, {ports}output wire [2:0] result);\n{body}{result}\nendmodule"
    )
    declared = re.findall(r"^    (\S+) : in ", module.vhdl, re.MULTILINE)
    assert declared == ["clk", *(f"\\{name}\\" for name in AWKWARD), *HARMLESS]
    assert agrees_with_icarus(module)


def test_the_hierarchy_is_kept(tmp_path):
    module = Module(tmp_path, HIERARCHY)
    entities = re.findall(r"^entity (\S+) is", module.vhdl, re.MULTILINE)
    assert entities == ["entity_n_8", "first", "entity_n_4", "top"]
    assert "-- Adds a constant.\n" in module.vhdl
    assert agrees_with_icarus(module)


def test_only_what_an_edit_touches_is_converted_again(tmp_path):
    source = tmp_path / "top.v"

    def converted(text):
        source.write_text(text)
        return convert(source).converted

    assert converted(HIERARCHY) == ["first", "top"]
    assert converted(HIERARCHY) == []
    assert converted(HIERARCHY.replace("8'd3", "8'd4")) == ["first"]
    assert converted(HIERARCHY.replace("~a", "-a")) == ["first", "top"]
    edited = HIERARCHY.replace("4'd9", "4'd8")
    assert converted(edited) == ["top"]
    fresh = convert(source, tmp_path / "fresh.vhd", tmp_path / "empty")
    assert (tmp_path / "top.vhd").read_text() == fresh.vhdl.read_text()

    for entry in (tmp_path / "cache").iterdir():
        entry.write_text("{damaged")
    assert converted(edited) == ["first", "top"]


RAM = "reg [3:0] m[0:15]; always @(posedge clk) "


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("always @* y = a / b;", r"module top: Yosys's cell \$div cannot"),
        ("always @(posedge clk or posedge a[0]) if (a[0]) y <= 0; else y <= b;", r"\$adff"),
        ("always @* if (a[0]) y = b;", r"\$dlatch"),
        ("wire gated = clk & a[0]; always @(posedge gated) y <= b;", "clock of y does not come straight"),
        (f"{RAM} m[a] <= b; always @* y = m[b];", "RAM m is read other than straight into a register"),
        (f"{RAM} begin m[a][1:0] <= b; y <= m[b]; end", "RAM m is written in parts"),
        ("wire [3:0] x = x + a; always @* y = x;", "has a loop"),
        ("absent it (.a(a));", "absent"),
        ("always @* y = a +;", "syntax error"),
    ],
)
def test_what_cannot_be_converted_is_refused_and_the_old_file_stays(tmp_path, body, cause):
    ports = "input wire clk, input wire [3:0] a, input wire [3:0] b, output reg [3:0] y"
    (tmp_path / "top.v").write_text(f"module top ({ports});\n{body}\nendmodule\n")
    (tmp_path / "top.vhd").write_text("old")
    with pytest.raises(SynthesisError, match=cause):
        convert(tmp_path / "top.v")
    assert (tmp_path / "top.vhd").read_text() == "old"


def test_a_file_without_a_module_is_refused(tmp_path):
    (tmp_path / "top.v").write_bytes(bytes(range(256)))
    with pytest.raises(SynthesisError, match="does not begin with a module"):
        convert(tmp_path / "top.v")


@pytest.mark.parametrize(("options", "name"), [([], "timing"), (["--name", "my top"], "my_top")])
def test_nanet_synth_writes_vhdl(tmp_path, options, name):
    source = ROOT / "tests/synth/kernels/timing.cpp"
    assert nanet("synth", source, "--top", "timing", "--out", tmp_path, "--vhdl", *options) == 0
    assert f"\nentity {name} is\n" in (tmp_path / f"{name}.vhd").read_text()


def test_vhdl_that_someone_wrote_is_not_replaced(tmp_path):
    (tmp_path / "top.v").write_text(HIERARCHY)
    (tmp_path / "top.vhd").write_text("entity mine is end;\n")
    done = subprocess.run(
        [sys.executable, "-m", "rtl2vhdl", tmp_path / "top.v"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "top.vhd is not VHDL that rtl2vhdl wrote" in done.stderr
    assert (tmp_path / "top.vhd").read_text() == "entity mine is end;\n"
