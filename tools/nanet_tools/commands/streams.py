"""`nanet streams`: the names that `--trace` takes."""

import argparse
import json
import re
from typing import TYPE_CHECKING

from nanet.settings.card_setup import Setup
from nanet.units import MAX_LINKS
from nanet_tools.options import card_options

if TYPE_CHECKING:
    from nanet_sim.engines.trace_layout import CardStream

EXAMPLES = (
    "nanet streams",
    "nanet streams event_merger",
    "nanet streams 'ring_reco.*' --engine verilator --json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("patterns", nargs="*", metavar="STREAM", help="a stream or a block; * is any text (default: all)")
    card_options.add_engine(parser)
    add("--links", type=int, choices=(1, MAX_LINKS), default=1, help="of the card (default: 1)")
    add("--json", action="store_true", help="print each field's width too, as JSON")


def run(args: argparse.Namespace) -> int:
    from nanet_sim.card import Card
    from nanet_sim.engines import tracing

    setup = Setup.from_values(vars(args))
    with Card(
        args.engine, links=args.links, shape=setup.shape, link=setup.link, **setup.own._asdict()
    ) as card:
        streams = tracing.select(tracing.streams_of(card.engine, card.on_rtl), args.patterns or ["*"])
    if args.json:
        print(json.dumps([_described(stream) for stream in streams], indent=2))
        return 0
    column = max(len(stream.name) for stream in streams)
    for stream in streams:
        fields = dict.fromkeys(re.sub(r"\[\d+\]", "[]", field.name) for field in stream.fields)
        print(f"{stream.name:<{column}}  {' '.join(fields)}".rstrip())
    return 0


def _described(stream: "CardStream") -> dict[str, object]:
    ends = {"writer": stream.writer, "reader": stream.reader} if stream.writer or stream.reader else {}
    return {"name": stream.name, **ends, "fields": {field.name: field.width for field in stream.fields}}
