"""`nanet testbench`: the testbench of any kernel of the user's, on its C++ or its RTL."""

import argparse
import hashlib
import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hls2rtl.cli import add_source_options
from hls2rtl.testbench import build
from hls2rtl.testbench.libraries import locked
from hls2rtl.testbench.run import PATIENCE_CLOCKS, STALL_PERCENT, Program
from hls2rtl.testbench.sources import Sources
from nanet.errors import NanetError
from nanet.own.kernels import OwnKernels
from nanet.own.sockets import SOCKETS
from nanet.sources import ROOT, build_folder
from nanet_sim.building.installation import require_rtl_extra
from nanet_sim.building.register_headers import write_register_headers

EXAMPLES = (
    "nanet testbench fir_test.cpp --kernel fir.cpp --top fir --engine verilator",
    "nanet testbench fir_test.cpp --kernel fir.cpp --top fir --engine verilator --stalls 0 -- input.dat",
    "nanet testbench filter_tb.cpp --filter filter.hpp",
    "nanet testbench decoder_tb.cpp --decoder decoder.hpp --engine verilator --only '*refused*'",
)
_DUT_HEADER = "/common/testbench.hpp"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("benches", nargs="+", type=Path, metavar="BENCH", help="C++ or C with a main(), or doctest cases")
    add("--kernel", action="append", type=Path, default=[], metavar="FILE", help="a file to synthesise")
    add("--top", metavar="NAME", help="the kernel's function, or its struct with a step()")
    for name, socket in SOCKETS.items():
        add(f"--{name}", type=Path, metavar="FILE.hpp", help=f"or the header that defines {socket.struct}")
    add(
        "--engine",
        choices=("csim", "verilator"),
        default="csim",
        help="the C++, or its RTL under random stalls and held against the C++ (default: csim)",
    )
    add_source_options(parser)
    add(
        "--stalls",
        type=_number(0, 95),
        default=STALL_PERCENT,
        metavar="PERCENT",
        help=f"of clocks in which each port of the RTL is held up (default: {STALL_PERCENT})",
    )
    add(
        "--patience",
        type=_number(1000, 10**15),
        default=PATIENCE_CLOCKS,
        metavar="CLOCKS",
        help=f"without progress, after which the RTL counts as hung (default: {PATIENCE_CLOCKS})",
    )
    add("--only", metavar="PATTERN", help="run the doctest cases of these names; * is any text")
    add("--json", action="store_true", help="print the outcome as JSON")
    parser.set_defaults(program=[])
    parser.usage = (
        "%(prog)s BENCH... (--kernel FILE... --top NAME | --decoder, --filter or --classifier FILE.hpp) "
        "[options] [-- ARGUMENTS]"
    )


def _number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return parse


def run(args: argparse.Namespace) -> int:
    """The settings may give the headers, so argparse cannot check this."""
    headers = OwnKernels.named_in(vars(args)).headers()
    flagged = {name: header for name, header in headers.items() if name not in args.from_file}
    if not (args.kernel or args.top):
        if len(chosen := flagged or headers) != 1:
            raise NanetError(
                "name what is under test with --kernel and --top, or with --decoder, --filter or --classifier"
                + "; a bench tests one of them" * bool(chosen)
            )
        return _run_own(args, chosen)
    if flagged:
        raise NanetError(f"give --kernel and --top, or --{next(iter(flagged))}, but not both")
    if not (args.kernel and args.top):
        raise NanetError("--kernel and --top go together")
    return _run_kernel(args)


def _run_own(args: argparse.Namespace, header: dict[str, Path]) -> int:
    from nanet_sim.building.build import build_bench

    if len(args.benches) > 1 or args.include_dirs or args.defines or args.handshake:
        raise NanetError(
            f"--{next(iter(header))} takes one bench, and no -I, -D or --handshake; use --kernel and --top"
        )
    program = Program(build_bench(args.benches[0], OwnKernels(**header), args.engine, args.shape))
    return _run(program, args, is_doctest=True)


def _run_kernel(args: argparse.Namespace) -> int:
    cache = build_folder() / "testbench"
    files = [file.resolve() for file in (*args.benches, *args.kernel)]
    name = hashlib.sha256(repr((files, args.top, args.engine)).encode(errors="replace")).hexdigest()[:16]
    folder = cache / "benches" / name
    with locked(folder):
        sources = _sources(args, folder)
        if args.engine == "csim":
            program = build.on_cpp(sources, folder, cache)
        else:
            program = _on_rtl(sources, args, folder, cache)
        return _run(program, args, is_doctest=sources.includes("/doctest/doctest.h"))


def _sources(args: argparse.Namespace, folder: Path) -> Sources:
    """With what a kernel in the card's own style needs."""
    sources = Sources(args.benches, args.kernel, args.top, [*args.include_dirs, ROOT / "hls"], args.defines)
    if sources.includes(".rdl.hpp"):
        registers = write_register_headers(folder / "registers", args.kernel)
        sources = replace(sources, include_dirs=[*sources.include_dirs, registers])
    return sources


def _on_rtl(sources: Sources, args: argparse.Namespace, folder: Path, cache: Path) -> Program:
    require_rtl_extra("--engine verilator")
    from hls2rtl.backend.call_control import has_handshake
    from hls2rtl.backend.port_header import is_steppable
    from hls2rtl.backend.top_ports import top_ports

    built = build.rtl(sources, folder, cache, handshake=args.handshake)
    for note in built.notes:
        print(f"note: {note}", file=sys.stderr)
    top = built.top
    is_stepped = any(each.is_this for each in top.parameters) and not has_handshake(top)
    if (
        sources.includes(_DUT_HEADER)
        and is_stepped
        and all(is_steppable(top, each) for each in top_ports(top))
    ):
        return build.on_twin(
            replace(sources, defines=[*sources.defines, "NANET_COSIM"]), built, folder, cache
        )
    return build.on_rtl(sources, built, folder, cache)


def _run(program: Program, args: argparse.Namespace, is_doctest: bool) -> int:
    bench = args.benches[0]
    if args.only and not is_doctest:
        raise NanetError(f"--only chooses among doctest cases, and {bench} has none")
    arguments = [*(_doctest_arguments(program, args) if is_doctest else []), *args.program]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        arguments += ["--reporters=xml", f"--out={report}"] * (is_doctest and args.json)
        output = sys.stderr.buffer if args.json else None
        verdict = program.run(arguments, stall_percent=args.stalls, patience=args.patience, output=output)
        if not args.kernel and verdict.status and verdict.status < 0:
            raise NanetError(f"{bench} was ended by a signal: {signal.strsignal(-verdict.status)}")
        if args.json:
            outcome = {"engine": args.engine, "passed": verdict.passed}
            if args.kernel:
                outcome |= {"failures": verdict.failures, **asdict(verdict)}
            if is_doctest:
                outcome["cases"] = _all_cases(
                    report, bench, ran_to_its_end=(verdict.status or 0) >= 0 and not verdict.hang
                )
            print(json.dumps(outcome, indent=2))
        elif args.kernel:
            print("\n".join(verdict.lines()))
    return int(not verdict.passed)


def _doctest_arguments(program: Program, args: argparse.Namespace) -> list[str]:
    arguments = ["--no-intro"]
    if args.only:  # to doctest, a bare comma parts two patterns
        arguments.append("--test-case=" + args.only.replace("\\", "\\\\").replace(",", "\\,"))
    listed = subprocess.run(
        [program.path, *arguments, "--count", "--no-colors"], capture_output=True, check=False
    )
    if b"filters: 0\n" in listed.stdout:  # doctest would call that a success
        raise NanetError(
            f"{args.benches[0]} has no TEST_CASE" + (f" named {args.only!r}" if args.only else "")
        )
    return arguments


def _all_cases(report: Path, bench: Path, ran_to_its_end: bool) -> list[dict[str, Any]]:
    try:
        return list(_cases(report))
    except ElementTree.ParseError:
        if ran_to_its_end:
            raise NanetError(f"{bench} exited in the middle of a case") from None
        return []


def _cases(report: Path) -> Iterator[dict[str, Any]]:
    """From doctest's XML, which lists only the checks that failed."""
    for case in ElementTree.parse(report).iter("TestCase"):
        if (outcome := case.find("OverallResultsAsserts")) is None:
            continue  # skipped
        messages = [
            f"{part.get('filename')}:{part.get('line')}: {_text(part)}"
            for part in case.iter()
            if part.tag in ("Expression", "Message")
        ]
        messages += map(_text, case.findall("Exception"))
        passed = outcome.get("test_case_success") == "true"
        yield {"name": case.get("name"), "passed": passed, "messages": messages}


def _text(part: ElementTree.Element) -> str:
    return "; ".join(filter(None, map(str.strip, part.itertext())))
