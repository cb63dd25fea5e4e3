"""The C++ structs of settings and of counters: a header for each .rdl file, with the types in it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from systemrdl.node import AddrmapNode, FieldNode, MemNode, Node, RegfileNode, RegNode
from systemrdl.source_ref import DetailedFileSourceRef, SourceRefBase

GROUP_SUFFIXES = {"dropped": "Drops", "status": "Status"}

HEADER = """// Generated from {source}. Edit that, not this.
#pragma once

{includes}
namespace nanet {{
{structs}
}}  // namespace nanet
"""
STRUCT = """
struct {name} {{
{members}}};
"""
AFTER_RESET = """
  static {name} after_reset() {{ return {reset}; }}
"""


class StructError(Exception):
    def __init__(self, node: Node, cause: str) -> None:
        super().__init__(cause)
        self.node = node


class Value(NamedTuple):
    """In C++."""

    type: str
    zero: str
    reset: str
    header: str = "common/types.hpp"


def is_one_of(kind: str, field: FieldNode) -> bool:
    """`kind` is settings or counters. A constant of the build is neither: the register file supplies it."""
    return (field.is_hw_readable or field.is_hw_writable) and field.is_sw_writable == (kind == "settings")


def header_of(source: Path) -> str:
    """As it is included, from hls/ or integration/."""
    return f"{source.parent.name}/{source.name}.hpp"


def place(reference: SourceRefBase | None) -> DetailedFileSourceRef:
    assert isinstance(reference, DetailedFileSourceRef)
    return reference


def braced(items: list[str]) -> str:
    return "{" + ", ".join(items) + "}"


def scalar(field: FieldNode) -> Value:
    reset = field.get_property("reset")
    if not isinstance(reset, int):
        raise StructError(field, f"{field.get_path()} needs a reset value")
    if field.parent.get_property("is_signed"):
        return Value(f"ap_int<{field.width}>", "0", str(reset - (reset >> field.width - 1 << field.width)))
    if field.width == 1:
        return Value("bool", "false", str(bool(reset)).lower())
    return Value(f"ap_uint<{field.width}>", "0", f"{reset:#x}")


def struct_name(node: Node, kind: str, outer: str) -> str:
    if chosen := node.get_property(f"{kind}_struct"):
        return str(chosen)
    own = (node.orig_type_name or node.inst_name).title().replace("_", "")
    if node.orig_type_name:
        return own + kind.title()
    return outer.removesuffix(kind.title()) + GROUP_SUFFIXES.get(node.inst_name, own + kind.title())


class Structs:
    def __init__(self, top: AddrmapNode | RegfileNode) -> None:
        self.in_order = ""  # every definition, each after those that it uses
        self.members: dict[str, str] = {}
        self.definitions: dict[str, str] = defaultdict(str)
        self.includes: dict[str, set[str]] = defaultdict(set)
        for kind in ("settings", "counters"):
            self._value(top, kind, "")

    def header(self, source: Path) -> str:
        own = header_of(source)
        includes = "".join(f'#include "{other}"\n' for other in sorted(self.includes[own] - {own}))
        if not includes:
            return f'#error "nothing that {source.name} defines has an address in nanet.rdl"\n'
        return HEADER.format(source=source.name, includes=includes, structs=self.definitions[own])

    def _value(self, node: Node, kind: str, outer: str) -> Value | None:
        """None if the node has nothing of that kind."""
        if isinstance(node, MemNode):
            return None
        if isinstance(node, RegNode) and [field.inst_name for field in node.fields()] == ["value"]:
            node = node.fields()[0]
        if isinstance(node, FieldNode):
            return scalar(node) if is_one_of(kind, node) else None

        name = struct_name(node, kind, outer)
        members: dict[str, list[tuple[Node, Value]]] = defaultdict(list)
        for child in sorted(node.children(unroll=True), key=lambda child: place(child.inst_src_ref).line):
            value = self._value(child, kind, "" if isinstance(node, AddrmapNode) else name)
            if value and {"on_host_link", "in_software"}.isdisjoint(child.list_properties()):
                members[re.sub(r"_\d+$", "", child.inst_name)].append((child, value))
        return self._define(node, name, kind, members)

    def _define(
        self, node: Node, name: str, kind: str, members: dict[str, list[tuple[Node, Value]]]
    ) -> Value | None:
        header = header_of(Path(place(node.def_src_ref).path))
        text, resets = "", []
        for member, elements in members.items():
            first, value = elements[0]
            zero, reset = value.zero, value.reset
            if first.get_path_segment() != member:
                for index, (element, _) in enumerate(elements):
                    if element.get_path_segment() not in (f"{member}[{index}]", f"{member}_{index}"):
                        raise StructError(
                            element,
                            f"{element.get_path()} would have to be {member}[{index}] in the C++; "
                            "number such names from 0, or end them otherwise",
                        )
                member += f"[{len(elements)}]"
                zero, reset = braced([zero] * len(elements)), braced([each.reset for _, each in elements])
            text += f"  {value.type} {member} = {zero};\n"
            resets.append(reset)
            self.includes[header].add(value.header)
        if not members:
            return None
        if name not in self.members:
            self.members[name] = text
            defaults = AFTER_RESET.format(name=name, reset=braced(resets)) if kind == "settings" else ""
            self.definitions[header] += (definition := STRUCT.format(name=name, members=text + defaults))
            self.in_order += definition
        elif self.members[name] != text:
            raise StructError(
                node, f"two different structs would be called {name}; rename one with {kind}_struct"
            )
        return Value(name, "{}", braced(resets), header)
