"""The .rdl beside a user's header: its registers by name, and its structs in C++."""

import functools
import re
import runpy
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from systemrdl.compiler import RDLCompiler
from systemrdl.component import Regfile
from systemrdl.messages import MessagePrinter, RDLCompileError, Severity
from systemrdl.node import Node, RegfileNode, RegNode
from systemrdl.source_ref import DetailedFileSourceRef, SourceRefBase

from nanet.errors import NanetError
from nanet.own.sockets import SOCKETS, Socket
from nanet.own.sources import checked, clean, digest_of
from nanet.registers import WORD_BYTES, Field, describe
from nanet.sources import REGISTER_MAP, ROOT

KINDS_FILE = ROOT / "hls" / "common" / "registers.rdl"
KINDS = ("setting", "tally", "gauge")
INCLUDES_THE_KINDS = re.compile(r'^[ \t]*`include\s*"(.*/)?common/registers\.rdl".*$', re.MULTILINE)
# C++'s words that SystemRDL has not reserved too.
KEYWORDS = re.compile(
    "and|asm|auto|bool|break|case|catch|char|class|const|continue|delete|do|double|else|explicit|export|"
    "extern|float|for|friend|goto|if|inline|int|long|mutable|namespace|new|not|operator|or|private|protected|"
    "public|register|return|short|signed|sizeof|static|switch|template|throw|try|typedef|typename|union|"
    "using|virtual|void|volatile|while|xor|after_reset"
)
EXAMPLE = "`setting #(.BITS(8), .RESET(5)) min_hits;` or `tally kept;`"
# For the compiler's messages that do not say what to do.
CURES = {
    r"Type '.*' is not defined": "a register is a setting, a tally or a gauge",
    r"reset value.*cannot fit": "raise BITS, or lower RESET",
    r"Parameter '.*' not found": "a setting takes BITS and RESET, and a gauge BITS",
    r"exceeds MSb of parent|Vector width must": "a setting has 1 to 64 bits, and a gauge 1 to 32",
    r"Multiple declarations of instance": "give each register a name of its own",
    r"missing|mismatched|extraneous|no viable|token recognition": (
        f"look just before that for a missing ; or a reserved word. A register is written as in {EXAMPLE}"
    ),
}


class _FirstError(MessagePrinter):
    def __init__(self) -> None:
        self.first: tuple[SourceRefBase | None, str] | None = None

    def print_message(self, severity: Severity, text: str, src_ref: SourceRefBase | None) -> None:
        if severity >= Severity.ERROR and not self.first:
            self.first = src_ref, text


class RegisterMap:
    """It has a regfile for one socket or more. Use `beside`."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.regfiles: dict[str, RegfileNode] = {}
        self.included: list[Path] = []
        with tempfile.TemporaryDirectory(prefix="nanet-") as folder:
            self._copy = Path(folder, "own.rdl")  # the compiler cannot read past a BOM
            self._compile(content)
            for name, regfile in self.regfiles.items():
                self._check(regfile, SOCKETS[name])
            self.structs = self._structs()
        self.digest = digest_of([content, *map(clean, self.included)])

    def fields(self, socket: Socket, boards: int) -> Iterator[tuple[str, Field]]:
        """Under their names on the card, in the order of their addresses."""
        regfile = self.regfiles.get(socket.name)
        for copy, (counted_as, address) in enumerate(socket.copies(boards)):
            for register in _registers(regfile) if regfile else ():
                assert regfile
                field = describe(register.fields()[0], register)
                if not (field.writable and copy):
                    name = f"{socket.name if field.writable else counted_as}.{register.get_rel_path(regfile)}"
                    yield name, field._replace(address=field.address - regfile.absolute_address + address)

    def _compile(self, content: bytes) -> None:
        text = INCLUDES_THE_KINDS.sub("", content.decode(errors="replace"))
        self._copy.write_text(text + "\n", encoding="utf-8")
        compiler = RDLCompiler(message_printer=(errors := _FirstError()))
        try:
            compiler.compile_file(str(KINDS_FILE))
            included = compiler.compile_file(str(self._copy), [str(self.path.parent)]).included_files
            self.included = sorted(map(Path, included), key=clean)
            names = [name for name in SOCKETS if isinstance(compiler.root.comp_defs.get(name), Regfile)]
            if not names:
                raise NanetError(
                    f"{self.path}: put the registers in `regfile filter {{ ... }};`, "
                    "or in one called classifier or decoder"
                )
            top = self._copy.with_name("top.rdl")
            top.write_text(f"addrmap own_top {{ {' '.join(f'{name} {name};' for name in names)} }};")
            compiler.compile_file(str(top))
            regfiles = compiler.elaborate().top.children()
        except (RDLCompileError, UnicodeDecodeError) as error:
            place, cause = errors.first or (None, str(error))
            cure = next((cure for pattern, cure in CURES.items() if re.search(pattern, cause)), "")
            cause = re.sub(r" expecting \{.*", "", cause).rstrip(".")
            raise self._refusal(place, "; ".join(filter(None, (cause, cure))), cause) from None
        self.regfiles = {each.inst_name: each for each in regfiles if isinstance(each, RegfileNode)}

    def _check(self, regfile: RegfileNode, socket: Socket) -> None:
        if regfile.size > WORD_BYTES * socket.most_registers:
            raise self._refusal(
                regfile.def_src_ref,
                f"these registers take {regfile.size // WORD_BYTES} words of 32 bits, and a {socket.name} "
                f"has {socket.most_registers}; use fewer",
            )
        for node in (regfile, *regfile.descendants()):
            if isinstance(node, RegNode | RegfileNode) and (fault := _fault(node)):
                raise self._refusal(node.inst_src_ref, fault)

    def _structs(self) -> str:
        """By the code that writes those of the card's own blocks."""
        generator = _struct_generator()
        try:
            return "".join(generator["Structs"](each).in_order for each in self.regfiles.values())
        except generator["StructError"] as error:
            raise self._refusal(error.node.inst_src_ref, str(error).removeprefix("own_top.")) from None

    def _refusal(self, place: SourceRefBase | None, cause: str, naming: str = "") -> NanetError:
        """A fault in a kind's parameters shows in the kind. The user's line is then found by `naming`."""
        if isinstance(place, DetailedFileSourceRef) and Path(place.path) == self._copy:
            return NanetError(f"{self.path}:{place.line}: {cause}")
        if isinstance(place, DetailedFileSourceRef) and Path(place.path).parent not in (
            self._copy.parent,
            KINDS_FILE.parent,
        ):
            return NanetError(f"{place.path}:{place.line}: {cause}")
        line = _line_of_wrong_parameters(self._copy.read_text(encoding="utf-8")) if naming else None
        return NanetError(f"{self.path}{f':{line}' if line else ''}: {cause}")


def _line_of_wrong_parameters(text: str) -> int | None:
    for found in re.finditer(r"\b(setting|gauge)\s*#\s*\((?:\s*\.\w+\s*\([^()]*\)\s*,?)*", text):
        given = dict(re.findall(r"\.(\w+)\s*\(\s*(0x[0-9a-fA-F]+|[1-9]\d*|0)\s*\)", found[0]))
        bits, reset = int(given.get("BITS", "1"), 0), int(given.get("RESET", "0"), 0)
        if not 1 <= bits <= (64 if found[1] == "setting" else 32) or reset >> bits:
            return text.count("\n", 0, found.start()) + 1
    return None


def _registers(regfile: RegfileNode) -> Iterator[RegNode]:
    return (node for node in regfile.descendants(unroll=True) if isinstance(node, RegNode))


def _fault(node: RegNode | RegfileNode) -> str | None:
    name = node.inst_name
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        return f"write {name} in lower case, beginning with a letter, as settings files do"
    if KEYWORDS.fullmatch(name):
        return f"{name} is a word of C++; choose another name"
    if len(node.array_dimensions or ()) > 1:
        return f"{name} has several dimensions; give it one"
    if isinstance(node, RegfileNode):
        return None
    if node.orig_type_name not in KINDS:
        return f"{name} must be a setting, a tally or a gauge, as in {EXAMPLE}"
    if (node.orig_type_name == "gauge") != _is_status(node):
        if node.orig_type_name == "gauge":
            return f"the gauge {name} would be read as a count; put it in `regfile {{ ... }} status;`"
        return f"the group status is for gauges; move {name} out of it"
    return None


def _is_status(node: Node) -> bool:
    return ".status." in node.get_path()


@functools.cache
def _struct_generator() -> dict[str, Any]:
    return runpy.run_path(str(REGISTER_MAP.with_name("register_structs.py")))


_compiled: dict[Path, RegisterMap] = {}


def beside(header: Path) -> RegisterMap | None:
    """That of my.hpp is my.rdl, if there is one."""
    path = header.resolve().with_suffix(".rdl")
    if not path.exists():
        return None
    content, known = checked(path, "SystemRDL"), _compiled.get(path)
    if not known or known.included or known.digest != digest_of([content]):
        _compiled[path] = RegisterMap(path, content)
    return _compiled[path]
