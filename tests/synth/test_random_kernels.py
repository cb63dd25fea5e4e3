"""Random kernels against the vendor's headers. NANET_SEEDS=100 runs a longer soak."""

import os
import re

import pytest

from hls2rtl import tools
from hls2rtl.schedule import Timing
from synth.random_kernels import control_kernel, expression_kernel

SEEDS = range(*map(int, os.environ.get("NANET_SEEDS", "2").split(":")))
SEEN_BITS = 152
PRINTER = """
#include <cstdio>
#include <random>
extern "C" int __hls_difference(int high, int low) { return high - low; }
std::mt19937_64 bits;
template <class T> void randomise(T& field) {
  const unsigned style = bits() % 8;
  ap_uint<192> value = style == 0 ? -1 : style == 1 ? int(bits() % 4) : 0;
  if (style > 2) for (int i = 0; i < 3; ++i) value(64 * i + 63, 64 * i) = bits();
  if (style == 2) value[bits() % 130] = 1;
  field = T(value);
}
int main() {
  static AllSeen seen;
  for (int round = 0; round < 200; ++round) {
    Word w;
#define RANDOMISE(field) randomise(field);
    EACH_FIELD(RANDOMISE)
    evaluate(w, seen);
    for (const Seen& s : seen.all) {
      std::printf("%d %llx %llx %llx\\n", s.type.to_int(), (s.value >> 128).to_uint64(),
                  (s.value >> 64).to_uint64(), s.value.to_uint64());
    }
  }
}
"""


@pytest.mark.parametrize("seed", SEEDS)
def test_the_synthesis_headers_agree_with_the_vendors(tmp_path, seed):
    """Both run natively, which covers many more expressions than RTL has time for."""
    source, texts = expression_kernel(1000 + seed, 240)
    (tmp_path / "both.cpp").write_text(source + PRINTER)
    printed = []
    for headers in (tools.simulation_headers(), tools.PACKAGE / "include"):
        options = ["-std=c++17", "-w", "-DWITHOUT_TOP", f"-I{headers}", "-o", str(tmp_path / "both")]
        tools.run([f"clang++-{tools.LLVM_VERSION}", *options, str(tmp_path / "both.cpp")])
        printed.append(tools.run([str(tmp_path / "both")]).splitlines())
    assert len(printed[0]) == 200 * len(texts)
    differing = {
        text: (theirs, ours)
        for theirs, ours, text in zip(*printed, texts * 200, strict=True)
        if theirs != ours
    }
    assert not differing, "\n".join(f"{text}: {values}" for text, values in differing.items())


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions_have_the_vendors_values_and_types(build, seed):
    source, texts = expression_kernel(seed, 36)
    try:
        outputs = build(source, "top", timing=Timing(period_ps=8000, longest_period_ps=20_000)).run(400)
    except AssertionError as error:
        if not (words := re.findall(r"0x([0-9a-f]{64,})", str(error))):
            raise
        cpp, rtl = (
            [int(word, 16) >> SEEN_BITS * i & (1 << SEEN_BITS) - 1 for i in range(len(texts))]
            for word in words
        )
        pytest.fail(
            "\n".join(
                f"{t}: C++ {c:#x}, RTL {r:#x}" for t, c, r in zip(texts, cpp, rtl, strict=True) if c != r
            )
        )
    assert len(outputs["out"]) == 400
    assert len(set(outputs["out"])) > 390


@pytest.mark.parametrize("seed", SEEDS)
def test_control_flow_state_and_rams(build, seed):
    outputs = build(
        control_kernel(seed), "top", timing=Timing(period_ps=2500, longest_period_ps=100_000)
    ).run(1500)
    for k in range(4):
        assert len(outputs[f"second_{k}"]) == 1500
        assert len(set(outputs[f"second_{k}"])) > 50
