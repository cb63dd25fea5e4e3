"""Our versions of AMD's headers, other than the number types."""

import subprocess
from pathlib import Path

import pytest

from hls2rtl import tools
from hls2rtl.errors import SynthesisError
from hls2rtl.frontend import clang

HERE = Path(__file__).parent


def compiled(source, program, folders, *flags, compiler="c++"):
    includes = [f"-isystem{folder}" for folder in folders]
    tools.run([compiler, "-std=c++14", "-pthread", *includes, *flags, str(source), "-o", str(program)])
    return program


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    program = tmp_path_factory.mktemp("scenes") / "scenes"
    return compiled(HERE / "library_scenes.cpp", program, tools.simulation_include_dirs(), "-Wall", "-Werror")


def test_streams_and_tasks_in_c_simulation(scenes):
    expected = {
        "chain": "30 70",
        "nested": "2: 1000 2600",
        "polling": "1 3 6 10",
        "source": "0 1 2",
        "farm": "1 4 9 4 10 18 7 16",
        "balance": "9 1 2 3 9 1 2 3",
        "blocks": "3 2 103 102 79 2 179 102",
        "failed_read": "0 7",
        "print": "HLS_PRINT: 5% HLS_PRINT: done",
        "leftover": "WARNING: the stream 'in' ends with 2 unread word(s)",
    }
    assert {scene: tools.run([str(scenes), scene]).strip() for scene in expected} == expected

    empty, stuck = run(scenes, "empty_read"), run(scenes, "deadlock")
    assert empty.returncode and "the stream 'in' is read while empty" in empty.stderr
    assert stuck.returncode and "the stream 'out' is read while empty" in stuck.stderr
    assert "deadlock; a task waits for the stream 'between', a task waits for the stream 'in'" in stuck.stderr


def test_an_empty_read_can_be_made_a_warning(tmp_path):
    (tmp_path / "a.cpp").write_text(
        "#include <hls_stream.h>\nint main() { return hls::stream<int>().read(); }"
    )
    flag = "-DALLOW_EMPTY_HLS_STREAM_READS"
    program = compiled(tmp_path / "a.cpp", tmp_path / "a", tools.simulation_include_dirs(), flag)
    assert tools.run([str(program)]).startswith("WARNING: a stream of int is read while empty")


@pytest.mark.parametrize("folders", [tools.simulation_include_dirs, tools.synthesis_include_dirs])
def test_values_over_each_set_of_number_types(tmp_path, folders):
    flags = ["-std=c++17"] if folders is tools.synthesis_include_dirs else []
    program = compiled(HERE / "library_values.cpp", tmp_path / "a", folders(), *flags, compiler=tools.clang())
    done = run(program)
    assert (done.stdout, done.returncode) == ("", 0)


def test_the_engines_quick_integers_have_amd_s_values(tmp_path):
    def values(*flags):
        folders = tools.simulation_include_dirs()
        program = compiled(HERE / "library_integers.cpp", tmp_path / "a", folders, "-O1", *flags)
        return tools.run([str(program)]).splitlines()

    plain = values()
    assert plain[0] == "-3 5" and len(set(plain)) > 1000
    assert values("-include", "hls_sim/quick_ap_int.h") == plain


@pytest.mark.parametrize(
    ("header", "statement", "reason"),
    [
        ("hls_math.h", "ap_fixed<8, 2> x = 1; x = hls::sin(x);", "does not publish.*constant table"),
        ("hls_stream.h", "hls::stream<int>().capacity();", "name the depth in a constant"),
        ("ap_axi_sdata.h", "hls::axis_data<int, AXIS_ENABLE_USER> word;", "flag and a width"),
    ],
)
def test_what_the_headers_refuse(tmp_path, header, statement, reason):
    (tmp_path / "a.cpp").write_text(f"#include <{header}>\nvoid top() {{ {statement} }}")
    with pytest.raises(SynthesisError, match=rf"(?s){reason}.*a\.cpp:2"):
        clang.compile_to_ir(clang.preprocess(tmp_path / "a.cpp", [], []), "top")


@pytest.mark.soak
def test_words_vectors_and_exact_functions_on_the_rtl(build):
    bench = build(HERE / "kernels" / "library.cpp", "lanes")
    assert len(set(bench.run()["out"])) > 100
    assert any("library.cpp" in note and "ap_wait() is not followed" in note for note in bench.result.notes)


def test_splits_merges_and_blocks_on_the_rtl(build):
    words = range(800)
    outputs = build(HERE / "kernels" / "channels.cpp", "channels").run(len(words), free=True)
    assert outputs["farmed"] == [n + 100 * (n % 3) for n in words]
    assert sorted(outputs["shared"]) == [n + 1 for n in words]
    assert outputs["reversed"] == [(n // 80 * 80 + 79 - n % 80) ^ 3 for n in words]
