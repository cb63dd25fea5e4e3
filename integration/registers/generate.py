"""Writes what is derived from the register map.

generate.py structs DIR   for each x/y.rdl, x/y.rdl.hpp: its structs of settings and of counters
generate.py headers DIR   those, nanet_registers.h (addresses) and the register file's table and banks
generate.py names FILE    libnanet's table of every field by name
generate.py page FILE.md  the reference page

A further argument is the card's number of boards, 4 if absent. The table of names is for every number.
"""

import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from register_page import page
from register_structs import StructError, Structs, header_of, is_one_of
from systemrdl.compiler import RDLCompiler
from systemrdl.messages import RDLCompileError
from systemrdl.node import AddrmapNode, FieldNode, Node, RegfileNode, RegNode

HERE = Path(__file__).resolve().parent
WORD_BITS = 32
USUAL_BOARDS, POSSIBLE_BOARDS = 4, range(2, 17)

TABLE = """// Generated from nanet.rdl: which bits of which register each setting and counter has.
#pragma once

namespace nanet {{

template <class Settings, class Visitor>
void visit_settings(Settings& settings, Visitor& visitor) {{
{settings}
}}

template <class Counters, class Visitor>
void visit_counters(Counters& counters, Visitor& visitor) {{
{counters}
}}

/// Whether a card with these bits in build.features has the block at an address.
constexpr bool is_fitted(unsigned address, unsigned features) {{
{fitted}
  return true;
}}

/// The pages that the host link answers, on its own clock.
template <class Counters, class Visitor>
void visit_host_link(Counters& host_link, Visitor& visitor) {{
{host_link}
}}

}}  // namespace nanet
"""

BANKS = """// Generated from nanet.rdl: a bank of counters for each stretch of addresses.
#pragma once

#include "counter_bank.hpp"

namespace nanet {{

template <unsigned Links, unsigned Features>
struct CounterBanks {{
{members}
  hls::stream<RegisterInquiry> chain[{links}];

  void step(hls::stream<RegisterInquiry>& in, hls::stream<RegisterInquiry>& out,
            const CardCounters& counters) {{
#pragma HLS DATAFLOW
{calls}
  }}
}};

}}  // namespace nanet
"""

RING_SETTINGS = """
/// For the software's ring finder.
struct RingRegisters {{
  int {members};

  template <class Get>
  static RingRegisters from(const Get& get) {{
    return {{{values}}};
  }}
}};
"""


def write_if_changed(path: Path, text: str) -> None:
    """So that an edit of one block rebuilds no other."""
    if not path.is_file() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def fields(node: Node) -> Iterator[FieldNode]:
    """Those of the registers, and not of memories."""
    for child in node.children(unroll=True):
        if isinstance(child, RegNode):
            yield from child.fields()
        elif isinstance(child, RegfileNode):
            yield from fields(child)


def name_of(field: FieldNode) -> str:
    return field.get_path().partition(".")[2].removesuffix(".value")


def visits(field: FieldNode, root: str) -> Iterator[str]:
    """One call for each word that the field has bits in."""
    member = re.sub(r"_(\d+)\b", r"[\1]", name_of(field))
    for word in range(field.low // WORD_BITS, field.high // WORD_BITS + 1):
        low = max(field.low, word * WORD_BITS)
        bits = min(field.high + 1, (word + 1) * WORD_BITS) - low
        piece = f"Piece<{field.width}, {low - field.low}, {low % WORD_BITS}, {bits}>"
        yield f"  visitor({root}.{member}, {piece}{{{field.parent.absolute_address + 4 * word:#06x}}});"


def conditions(node: Node) -> tuple[int, int]:
    """The bits of build.features that a card must have, and must lack, to have a node's block."""
    while not isinstance(node.parent, AddrmapNode):
        assert node.parent
        node = node.parent

    def mask(condition: str) -> int:
        if not isinstance(node, RegfileNode) or not (name := node.get_property(condition)):
            return 0
        assert node.parent
        feature = node.parent.find_by_path(f"build.features.{name}")
        if not isinstance(feature, FieldNode):
            raise SystemExit(f"{node.inst_name} is {condition} {name}, which is no bit of build.features")
        return 1 << feature.low

    return mask("only_with"), mask("only_without")


def fitted_rules(blocks: list[RegfileNode]) -> Iterator[str]:
    for block in blocks:
        needed, excluded = conditions(block)
        if needed | excluded:
            within = f"address - {block.absolute_address:#06x} < {block.size:#x}"
            yield f"  if ({within}) return (features & {needed | excluded:#x}) == {needed:#x};"


def table(blocks: list[RegfileNode]) -> str:
    calls: dict[str, list[str]] = {"settings": [], "counters": [], "host_link": []}
    for block, kind in itertools.product(blocks, ("settings", "counters")):
        root = "host_link" if block.get_property("on_host_link") else kind
        calls[root] += [
            call for field in fields(block) if is_one_of(kind, field) for call in visits(field, root)
        ]
    calls["fitted"] = list(fitted_rules(blocks))
    return TABLE.format_map({root: "\n".join(lines) for root, lines in calls.items()})


def banks(blocks: list[RegfileNode]) -> str:
    on_core = [block for block in blocks if not block.get_property("on_host_link")]
    starts = {"first": 0} | {
        b.inst_name: b.absolute_address for b in on_core if b.get_property("starts_bank")
    }
    last = on_core[-1].absolute_address + on_core[-1].size
    end = min((block.absolute_address for block in blocks if block.absolute_address >= last), default=last)
    spans = zip(starts, itertools.pairwise([*starts.values(), end]), strict=True)
    members = [
        f"  CounterBank<Links, Features, {low:#06x}, {high:#06x}> {name}_bank;" for name, (low, high) in spans
    ]
    chain = [f"chain[{link}]" for link in range(len(starts) - 1)]
    hops = zip(starts, ["in", *chain], [*chain, "out"], strict=True)
    calls = [f"    {name}_bank.step({before}, {after}, counters);" for name, before, after in hops]
    return BANKS.format(members="\n".join(members), links=len(chain), calls="\n".join(calls))


def write_structs(top: AddrmapNode, folder: Path) -> None:
    structs = Structs(top)
    for source in [*HERE.glob("*.rdl"), *HERE.parents[1].glob("hls/*/*.rdl")]:
        write_if_changed(folder / header_of(source), structs.header(source))


def write_headers(top: AddrmapNode, folder: Path) -> None:
    from peakrdl_cheader.exporter import CHeaderExporter

    write_structs(top, folder)
    CHeaderExporter().export(top, str(folder / "nanet_registers.h"), reuse_typedefs=False)
    blocks = [block for block in top.children(unroll=True) if isinstance(block, RegfileNode)]
    blocks = [block for block in blocks if not block.get_property("in_software")]
    write_if_changed(folder / "register_table.hpp", table(blocks))
    write_if_changed(folder / "counter_banks.hpp", banks(blocks))


def describe(field: FieldNode) -> str:
    """The members of a Field of host/libnanet/src/fields.hpp, but for its last."""
    register, reset = field.parent, field.get_property("reset")
    place = f"{register.absolute_address:#06x}, {register.size * 8 // WORD_BITS}, {field.low}, {field.width}"
    kind = f"{field.is_sw_writable}, {bool(register.get_property('is_signed'))}".lower()
    features = ", ".join(map(hex, conditions(field)))
    return f'"{name_of(field)}", {place}, {reset if isinstance(reset, int) else 0:#x}, {kind}, {features}'


def write_names(map_for: Callable[[int], AddrmapNode], path: Path) -> None:
    """A field has a row for each place and reset value that it can have, with the cards that it is for."""
    top = map_for(USUAL_BOARDS)
    cards: dict[str, int] = defaultdict(int, dict.fromkeys(map(describe, fields(top)), 0))
    for boards in POSSIBLE_BOARDS:
        for field in fields(map_for(boards)):
            cards[describe(field)] |= 1 << boards
    lines = ["// Generated from nanet.rdl.", "inline constexpr Field kFields[] = {"]
    lines += [*(f"    {{{row}, {mask:#x}}}," for row, mask in cards.items()), "};"]
    for entry in ("geometry.tube[0]", "mask.channel[0]"):
        first = top.find_by_path(entry)
        assert isinstance(first, RegNode)
        for field in first.fields():
            name = f"k{first.inst_name.title()}{field.inst_name.title()}"
            lines.append(f"inline constexpr Field {name} = {{{describe(field)}, ~0U}};")
        channels = first.n_elements
    lines.append(f"inline constexpr uint32_t kChannelsInPage = {channels};")
    ring = [name for f in fields(top) if f.is_sw_writable and (name := name_of(f)).startswith("ring_reco.")]
    members = ", ".join(re.sub(r"\W", "_", name.partition(".")[2]) for name in ring)
    lines.append(RING_SETTINGS.format(members=members, values=", ".join(f'get("{name}")' for name in ring)))
    path.write_text("\n".join(lines), encoding="utf-8")


def write_page(top: AddrmapNode, path: Path) -> None:
    write_if_changed(path, page(top))


def main() -> None:
    writers = {"structs": write_structs, "headers": write_headers, "page": write_page}
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in (*writers, "names"):
        raise SystemExit(__doc__)
    compiler = RDLCompiler()

    def map_for(boards: int) -> AddrmapNode:
        return compiler.elaborate(parameters={"BOARDS": boards}).top

    try:
        compiler.compile_file(str(HERE / "nanet.rdl"))
        if sys.argv[1] == "names":
            write_names(map_for, Path(sys.argv[2]))
        else:
            writers[sys.argv[1]](
                map_for(int(sys.argv[3]) if sys.argv[3:] else USUAL_BOARDS), Path(sys.argv[2])
            )
    except RDLCompileError:
        sys.exit(1)  # it has said where, and why
    except (OSError, StructError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
