"""Small pieces of Verilog's syntax."""

import re
from collections.abc import Iterable, Mapping

from hls2rtl.netlist.bits import Bits
from hls2rtl.netlist.design import STROBE, Port, Role
from hls2rtl.netlist.graph import Graph

FIFO = "hls2rtl_fifo"
CLOCKED = {"clk": "clk", "rst": "rst"}
_GROUP = 32
_LONG_CHAIN = re.compile(r"(?<== )~?[\w\[\]:]+( [&|^] )(?:~?[\w\[\]:]+\1){63,}~?[\w\[\]:]+(?=;)")


def with_short_chains(verilog: str) -> str:
    """Brackets each long `a & b & c ...` in groups. Yosys recurses once a term, and runs out of stack."""

    def grouped(chain: re.Match[str]) -> str:
        terms = chain[0].split(operator := chain[1])
        while len(terms) > _GROUP:
            terms = [f"({operator.join(terms[at : at + _GROUP])})" for at in range(0, len(terms), _GROUP)]
        return operator.join(terms)

    return _LONG_CHAIN.sub(grouped, verilog)


def span(width: int) -> str:
    return f"[{width - 1}:0] "


def literal(value: int, width: int) -> str:
    return f"{width}'h{value:x}"


def part(name: str, start: int, width: int) -> str:
    return f"{name}[{start + width - 1}:{start}]" if width > 1 else f"{name}[{start}]"


def joined(lowest_first: Iterable[str]) -> str:
    pieces = list(lowest_first)
    return pieces[0] if len(pieces) == 1 else f"{{{', '.join(reversed(pieces))}}}"


def wiring(graph: Graph, bits: Bits) -> str:
    """An expression for wires that come straight from named nets."""
    pieces = []
    for run in graph.runs(bits):
        if run.node is None:
            pieces.append(literal(run.start, run.width))
            continue
        whole = run.width == len(run.node.bits)
        piece = "~" * run.inverted + (run.node.name if whole else part(run.node.name, run.start, run.width))
        pieces.append(piece if run.copies == 1 else f"{{{run.copies}{{{piece}}}}}")
    return joined(pieces)


def stream_declarations(name: str, width: int, is_output: bool) -> list[str]:
    forward, back = ("output", "input") if is_output else ("input", "output")
    return [
        f"{forward} wire {span(width)}{name}_data",
        f"{forward} wire {name}_valid",
        f"{back} wire {name}_ready",
    ]


def declarations(ports: Iterable[Port], outputs_as: str = "wire") -> list[str]:
    declared = []
    for port in ports:
        if port.is_stream:
            declared += stream_declarations(port.name, port.width, port.role is Role.WRITES)
        elif port.role is Role.MEMORY:
            for suffix, is_output, width in port.memory_signals():
                way = "output" if is_output else "input"
                declared.append(f"{way} wire {span(width) if width else ''}{port.name}{suffix}")
        else:
            kind = f"output {outputs_as}" if port.role is Role.OUTPUT else "input wire"
            declared.append(f"{kind} {span(port.width)}{port.name}")
            declared += [f"{kind} {port.name}{STROBE}"] * port.strobe
    return declared


def handshake(port: str, net: str) -> dict[str, str]:
    return {f"{port}_{signal}": f"{net}_{signal}" for signal in ("data", "valid", "ready")}


def stream_wires(name: str, width: int) -> list[str]:
    return [f"wire {span(width)}{name}_data;", f"wire {name}_valid, {name}_ready;"]


def instance(of: str, name: str, connections: Mapping[str, str]) -> list[str]:
    lines = ",\n".join(f"    .{port}({net})" for port, net in {**CLOCKED, **connections}.items())
    return [f"{of} {name} (", *lines.splitlines(), ");"]


def fifo(name: str, width: int, depth: int, source: str, sink: str, level: str) -> list[str]:
    connections = {**handshake("in", source), **handshake("out", sink), "level": level}
    return instance(f"{FIFO} #(.WIDTH({width}), .DEPTH({depth}))", name, connections)


def module(comment: str, name: str, ports: list[str], body: list[str]) -> str:
    header = ",\n".join(f"    {port}" for port in ["input wire clk", "input wire rst", *ports])
    inside = "".join(f"{'' if line[:1] in ('', '`') else '  '}{line}\n" for line in body)
    return f"// {comment}\nmodule {name} (\n{header}\n);\n{inside}endmodule\n"
