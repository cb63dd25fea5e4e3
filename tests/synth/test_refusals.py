"""What cannot be built is refused by name, at the line marked HERE."""

import pytest

from hls2rtl.errors import SynthesisError
from hls2rtl.synthesis import synthesise

PRELUDE = """#include <ap_int.h>
#include <hls_stream.h>
#include <cstdio>
using Word = ap_uint<32>;
using Stream = hls::stream<Word>;
void pass(Stream& in, Stream& out) { Word x; if (in.read_nb(x)) out.write(x); }
void count(Word& total) { ++total; }
void serial(Stream& out) { static Word next = 0; out.write(next++); }
int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
"""

KERNELS = {
    "loop on data": ("while (x > 1) x = x[0] ? Word(x + 3) : Word(x >> 1);  // HERE", "cannot be unrolled"),
    "endless loop": ("for (unsigned char i = 0; i < 300; ++i) x = ~x;  // HERE", "cannot be unrolled"),
    "number as pointer": (
        "x = *reinterpret_cast<int*>(x.to_uint64());  // HERE",
        "pointer cannot be resolved",
    ),
    "heap": ("int* p = new int(x);  // HERE\n x = *p;", "heap"),
    "printing": ('std::printf("%d", x.to_int());  // HERE', "printf"),
    "float": ("x = x.to_int() * 0.5f;  // HERE", "floating point"),
    "two writes": (
        "if (x[0]) out.write(1);\n if (x[1]) out.write(2);  // HERE\n return;",
        "writes out twice",
    ),
    "two reads": ("in.read_nb(x);  // HERE", "reads in twice"),
    "static from data": ("static Word first = x;  // HERE\n x = first;", "must be a constant"),
    "long feedback": (
        "static Word s = 3;\n s = s * s * s * s * x / (x + 1);  // HERE\n x = s;",
        "II = 1 is missed.*through s",
    ),
    "pointer chase": (
        "static ap_uint<12> ram[4096], at;\n ram[x & 4095] = x >> 12;\n at = ram[at];  // HERE\n x = at;",
        "II = 1 is missed: the RAM ram",
    ),
    "two RAM writes": (
        "static Word ram[4096];\n ram[x & 4095] = 1;\n ram[x >> 20] = 2;  // HERE\n x = ram[5];",
        "write the RAM ram at two addresses",
    ),
    "slower II": ("#pragma HLS PIPELINE II=2  // HERE", "only II = 1"),
    "own stream": ("static Stream own;\n own.write(x);", "own is not an argument"),
    "kept pointer": (
        "static Word a, b, *p = &a;\n ++*p; x = a; p = x[0] ? &a : &b;",
        "pointer cannot be resolved",
    ),
    "recursion": ("x = factorial(x);", "recursion"),
    "latency": ("#pragma HLS LATENCY max=1\n x = x * x * x * x;", "latency of 1 is missed"),
}
REGIONS = {
    "two writers": ("pass(in, out);\n serial(out);  // HERE", "writes out, and so does serial"),
    "shared static": ("static Stream s;\n serial(s); pass(s, in); serial(out);", "share the state next"),
    "no reader": ("static Stream s;\n pass(in, s);", "s has no reader"),
    "logic": ("Word x;\n if (in.read_nb(x)) out.write(x);  // HERE", "only wires kernels together"),
    "condition": ("if (in.size() > 0) pass(in, out);  // HERE", "every clock"),
    "two drivers": ("static Word total;\n count(total);\n count(total);  // HERE", "write total"),
    "forgetful wire": ("Word total = 0;\n count(total);  // HERE", "afresh"),
    "depth": ("static Stream s;\n#pragma HLS STREAM variable=s depth=0  // HERE", "depth must be from 1"),
}


def refusal(tmp_path, source, top="mine"):
    path = tmp_path / "my kernel.cpp"
    path.write_text(source)
    with pytest.raises(SynthesisError) as raised:
        synthesise(path, top, tmp_path / "out")
    assert not list(tmp_path.glob("out/*.v"))
    if "// HERE" in source:
        line = source[: source.index("// HERE")].count("\n") + 1
        assert f"{path}:{line}:" in str(raised.value)
    return raised


@pytest.mark.parametrize(("body", "reason"), KERNELS.values(), ids=KERNELS)
def test_kernel(tmp_path, body, reason):
    start = "void mine(Stream& in, Stream& out) {\nWord x;\nif (!in.read_nb(x)) return;\n"
    kernel = f"{start}{body}\nout.write(x);\n}}\n"
    refusal(tmp_path, PRELUDE + kernel).match(f"kernel mine: .*{reason}")


@pytest.mark.parametrize(("body", "reason"), REGIONS.values(), ids=REGIONS)
def test_region(tmp_path, body, reason):
    region = f"void mine(Stream& in, Stream& out) {{\n#pragma HLS DATAFLOW\n{body}\n}}\n"
    refusal(tmp_path, PRELUDE + region).match(f"kernel mine: .*{reason}")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("void mine(Stream& in, Stream& out) { out.write(in.read()); }  // HERE", "use read_nb"),
        ("void mine(Stream& out) { if (!out.full()) out.write(1); }  // HERE", "watch size"),
        ("void mine(Word& x) { x(7, 0) |= Word(1); }  // HERE", "whole value"),
        ("void mine(ap_uint<65> x, bool& y) { y = x.nand_reduce(); }  // HERE", "wrong beyond 64 bits"),
        ("void mine(Stream in[2], Stream& out) { pass(in[1], out); }", r"declare it as T \(&in\)\[N\]"),
        ("void mine(Word clk, Word& y) { y = clk; }  // HERE", "two ports would be named clk"),
        ("Word mine(Word x) { return x; }  // HERE", "must return void"),
        ("void mine(Word& y) { y = nothing; }  // HERE", "undeclared identifier 'nothing'"),
        ("void other() {}", "mine is not one function"),
        ("#include <ap_fixed.h>", "ap_fixed cannot be synthesised"),
    ],
)
def test_file(tmp_path, source, reason):
    refusal(tmp_path, f"{PRELUDE}{source}\n").match(reason)


def test_the_innermost_kernel_is_named(tmp_path):
    source = """struct Inner { void step(Word& y) { y = y.to_int() * 1.5; } };  // HERE
void mine(Word& y) {
#pragma HLS DATAFLOW
  static Inner inner;
  inner.step(y);
}
"""
    refusal(tmp_path, PRELUDE + source).match("kernel Inner: floating point")


def test_a_top_is_a_name_and_not_code(tmp_path):
    refusal(tmp_path, PRELUDE, top="pass>(); } void x() { y<z").match("is not the name of a function")
