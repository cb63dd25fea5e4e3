"""The `nanet` command."""

import argparse
import difflib
import importlib
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from hls2rtl.errors import SynthesisError
from nanet.errors import NanetError, tell
from nanet.shape import NA62
from nanet_tools.signals import on_request_to_end

# Each is a module of nanet_tools.commands.
COMMANDS = {
    "demo": "generate a burst, find its rings and draw them",
    "generate": "write a capture of the readout boards' packets",
    "geometry": "make a map of the tubes from NA62's RICH configuration file",
    "align": "find the boards' time offsets and hot tubes in captures",
    "run": "send captures through the simulated card",
    "plot": "draw a run's events, spectra, latency and losses",
    "score": "hold a run's rings against the truth, and give its trigger's rates and efficiencies",
    "scan": "vary a setting, and draw the trigger's turn-on and ROC curves",
    "compare": "list the differences between two runs, or a run and an M2EGP file",
    "dump": "print the packets of a capture",
    "streams": "list the card's internal streams, for --trace",
    "wireshark": "find or install the Wireshark dissector",
    "testbench": "run the testbench of a kernel of your own, on its C++ or its RTL",
    "classifier": "turn an hls4ml project into a classifier for the card",
    "simulate": "run a program of your own on the simulated card",
    "bench": "measure the card's highest rate, its latency and its scores",
    "monitor": "show the rates, drops and free buffers of running programs",
    "tap": "put the simulated card on a Linux network interface",
    "info": "list the cards in this machine, or show the state of one",
    "up": "hold a card at its addresses, so that it answers ping",
    "loopback": "test a card with its own packet generator",
    "capture": "write what a card or a network interface delivers to files",
    "tristan": "take the TRISTAN detector's data, in one of its four modes",
    "tristan-generate": "send that detector's traffic, or write a capture of it",
    "get": "read a card's registers by name",
    "set": "write a card's settings by name",
    "synth": "turn a C++ kernel into Verilog or VHDL",
    "doctor": "say which tools are missing, and how to get them",
}
EXAMPLES = (
    "nanet demo",
    "nanet generate burst.pcap --events 5000 --truth truth.jsonl",
    "nanet run burst.pcap --truth truth.jsonl --out result",
    "nanet plot result",
    "nanet run --help",
)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # So that a list such as -6,0,0,0 is a value, and not an unknown option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version  # slow, so not for every command

        print(f"nanet {version('nanet-hls')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    with on_request_to_end(_interrupt, outermost=True):
        return _status(sys.argv[1:] if argv is None else argv)


def _interrupt(_: int) -> NoReturn:
    raise KeyboardInterrupt


def _status(argv: Sequence[str]) -> int:
    try:
        try:
            args = parse(argv)
            status: int = args.run(args)
            return status
        finally:
            sys.stdout.flush()  # or a failure would show only as Python ends
    except (NanetError, SynthesisError) as error:
        tell(str(error))
    except BrokenPipeError:  # the reader has seen enough, as with `| head`
        _abandon_output()
        return 128 + 13  # as if by SIGPIPE
    except OSError as error:
        tell(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
        _abandon_output()
    except KeyboardInterrupt:
        with suppress(OSError):  # the terminal may have gone
            tell("interrupted")
        _abandon_output()
        return 130
    return 1


def _abandon_output() -> None:
    """What cannot be written would fail again as Python ends."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def parse(argv: Sequence[str], kind: type[Parser] = Parser) -> argparse.Namespace:
    """A command's arguments, with the settings file's values wherever no flag was given."""
    argv, program = list(argv), None
    if argv[:1] in (["simulate"], ["testbench"]) and "--" in argv:  # what follows is another program's
        cut = argv.index("--")
        argv, program = argv[:cut], argv[cut + 1 :]
    name = argv[0] if argv else None
    parser, command = _parsers(name, kind)
    if not argv:
        parser.print_help()
        parser.exit(2)
    args = parser.parse_args(argv)
    if program is not None:
        args.program = program
    has_flags = any(key in args for key in ("port", "decoder", "assignments"))
    # The doctor reads the file itself, to report on it.
    if command and (args.settings or has_flags) and name != "doctor":
        from nanet_tools.options import settings_options

        settings_options.apply(args, command, argv)
    return args


def _parsers(chosen: str | None, kind: type[Parser] = Parser) -> tuple[Parser, Parser | None]:
    """The whole one, and the chosen command's. A command pays for no other's imports."""
    parser = kind(prog="nanet", description="The NaNet trigger card, in C simulation and on RTL.")
    parser.add_argument("--version", action=Version, nargs=0, help="print the version")
    _add_examples(parser, EXAMPLES)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    if chosen and chosen not in COMMANDS and not chosen.startswith("-"):
        near = difflib.get_close_matches(chosen, COMMANDS, n=1)
        parser.error(f"there is no command {chosen!r}" + (f"; the nearest is {near[0]}" if near else ""))
    if chosen and chosen.partition("=")[0] == "--settings":
        parser.error("--settings goes after the command")
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
    if chosen not in COMMANDS:
        return parser, None
    command = commands.choices[chosen]
    module = importlib.import_module(f"nanet_tools.commands.{chosen.replace('-', '_')}")
    command.add_argument(
        "--settings",
        type=lambda text: Path(text) if text else None,
        default=os.environ.get("NANET_SETTINGS"),
        metavar="FILE.toml",
        help="your detector's settings, which flags override (default: $NANET_SETTINGS)",
    )
    module.add_arguments(command)
    command.add_argument("--version", action=Version, nargs=0, help="print the version")
    _add_examples(command, getattr(module, "EXAMPLES", ()))
    command.set_defaults(run=module.run, from_file=frozenset(), shape=NA62)
    return parser, command


def _add_examples(parser: argparse.ArgumentParser, examples: Sequence[str]) -> None:
    if examples:
        parser.epilog = "\n  ".join(["examples:", *examples])
        parser.formatter_class = argparse.RawDescriptionHelpFormatter
