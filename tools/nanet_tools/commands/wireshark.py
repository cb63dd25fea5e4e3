"""`nanet wireshark`: where the Wireshark dissector is, or a copy of it where Wireshark looks."""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path

from nanet.errors import tell
from nanet.files.overwriting import OutputKind, begins_with, refuse_overlap
from nanet.files.whole import whole_file
from nanet.formats.ports import Ports
from nanet_tools.options import port_options

EXAMPLES = (
    "nanet wireshark",
    "nanet wireshark --install",
    "nanet wireshark --install --settings detector.toml",
)
DISSECTOR = Path(__file__).parents[1] / "dissect" / "nanet.lua"
PERSONAL_PLUGINS = ".local/lib/wireshark/plugins"  # on Linux and macOS
INSTALLED = OutputKind(
    "a copy of this dissector",
    begins_with(b"-- Wireshark dissectors for NaNet-HLS"),
    "move it, or choose another folder",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--install",
        type=Path,
        nargs="?",
        const=Path.home() / PERSONAL_PLUGINS,
        metavar="DIR",
        help="copy it, with your settings, into DIR (default: Wireshark's personal Lua plugins)",
    )
    port_options.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    original = DISSECTOR.read_text()
    script = with_settings(original, port_options.chosen(args), port_options.menu_lines(args))
    if args.install is None:
        print(DISSECTOR)
        if script != original:
            tell(
                "warning: this copy has the default detector, ports and menu; --install writes one with yours"
            )
        return 0
    target = args.install / DISSECTOR.name
    refuse_overlap([DISSECTOR], [target])
    with whole_file(target, INSTALLED) as path:
        path.write_text(script)
    print(f"installed {target}; start Wireshark again, or choose Analyze > Reload Lua Plugins")
    return 0


def with_settings(script: str, ports: Ports, lines: Mapping[int, str] | None = None) -> str:
    shape, known = ports.shape, [((port, ""), board) for port, board in ports.boards.items()]
    found = {board: place for place, board in reversed([*known, *ports.senders.items()])}
    places = [found.get(board, (0, "")) for board in range(shape.boards)]
    boards = ", ".join(str(port) for port, _ in places)
    sources = ", ".join(f'[{board}] = "{source}"' for board, (_, source) in enumerate(places) if source)
    detector = (
        f"{{ channels_per_board = {shape.channels_per_board}, mgp_version = {shape.mgp_version}, "
        f"srs = {str(shape.srs).lower()}, sources = {{{sources}}} }}"
    )
    script = re.sub(r"(?m)^(local DETECTOR = ).*", rf"\g<1>{detector}", script)
    names = ", ".join(f'[{line}] = "{_escaped(name)}"' for line, name in (lines or {}).items())
    script = re.sub(r"(?m)^local MENU = .*", lambda _: f"local MENU = {{{names}}}", script)
    mtp, m2egp = (",".join(map(str, sorted(some))) for some in (ports.mtp, ports.m2egp))
    table = f'{{ boards = {{ {boards} }}, mtp = "{mtp}", m2egp = "{m2egp}", card = {ports.card} }}'
    return re.sub(r"(?m)^(local DEFAULT_PORTS = ).*", rf"\g<1>{table}", script)


def _escaped(text: str) -> str:
    """For a string of Lua."""
    return re.sub(rb"[^\w-]", lambda found: b"\\%03d" % found[0][0], text.encode()).decode()
