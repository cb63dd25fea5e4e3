"""A build folder round the user's kernels, which may lie anywhere."""

import hashlib
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from nanet.binding.build_folder import STEP, BuildError, BuildFolder
from nanet.errors import NanetError
from nanet.own import generated
from nanet.own.kernels import OwnKernels
from nanet.own.sockets import DECODER, SOCKETS
from nanet.own.sources import Source
from nanet.shape import Shape

DIAGNOSTIC_LINES = 12
STRUCTS = "|".join(socket.struct for socket in SOCKETS.values())


class OwnFolder(BuildFolder):
    """One for each set of headers and of options, under `root`. See cmake/own_kernels.cmake.

    A `bench` is for the only kernel.
    """

    def __init__(
        self,
        root: Path,
        configuration: str,
        options: Sequence[str],
        own: OwnKernels,
        shape: Shape,
        bench: Source | None,
    ) -> None:
        self._sources = {name: Source(header) for name, header in own.headers().items()}
        self._files = generated.headers(own, shape) | {"own_sources.sha256": own.digest()}
        self._bench, self._has_sorters = bench, bool(shape.sorter_places)
        quick = os.environ.get("NANET_QUICK_BUILD", "") not in ("", "0")
        fitted = (f"-D{SOCKETS[name].macro}=ON" for name in self._sources)
        options = [*options, *fitted, f"-DNANET_QUICK_BUILD={quick:d}"]
        paths = [source.path for source in self._sources.values()]
        key = hashlib.sha256(repr((paths, options)).encode()).hexdigest()[:8]
        label = "-".join(re.sub(r"[^A-Za-z0-9]+", "_", path.stem)[:40] for path in paths)
        super().__init__(root / "own" / f"{label}-{configuration}-{key}", options)

    def build(self, target: str, *beside: str) -> None:
        for name, text in self._files.items():
            self._write(name, text)
        for stale in self.path.glob("*.rdl.hpp"):
            if stale.name not in self._files:
                stale.unlink()
        if self._bench or not (self.path / "own_bench.cpp").exists():
            self._write("own_bench.cpp", self._bench_source())
        try:
            super().build(target, *beside)
        except BuildError as error:
            raise NanetError(self._explain(error)) from None

    def _bench_source(self) -> str:
        """The header comes first, so that a bench cannot quietly test another."""
        name = next(iter(self._sources))
        # A decoder's ports go by the detector, of which its bench need not be told.
        header = f"user_{name}.hpp" if name == DECODER.name else f"own_{name}.hpp"
        return f'#include "{header}"\n' + (self._bench.inclusion() if self._bench else "")

    def _write(self, name: str, text: str) -> None:
        path, content = self.path / name, os.fsencode(text)
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)

    def _explain(self, error: BuildError) -> str:
        """The first complaint of the compiler or of synthesis, without the commands round it."""
        lines = error.output.splitlines()
        first = next((n for n, line in enumerate(lines) if re.search(r"error: |^hls2rtl: ", line)), None)
        if first is None:
            return str(error)
        shown = list(
            itertools.takewhile(
                lambda line: not (STEP.match(line) or line.startswith(("ninja:", "FAILED:"))),
                lines[first : first + DIAGNOSTIC_LINES],
            )
        )
        if known := self._known_mistake(next((line for line in shown if "error: " in line), "")):
            return known
        sources = [self._bench] if self._bench else list(self._sources.values())
        blamed = [source for source in sources if str(source.path) in shown[0]] or sources
        paths = " with ".join(str(source.path) for source in blamed)
        return "\n".join([f"{paths} did not build (all messages are in {error.log}):", *shown])

    def _known_mistake(self, cause: str) -> str | None:
        if found := re.search(rf"user_\w+\.hpp:\d+:.*?\b({STRUCTS})\b", cause):
            struct, path = found[1], self._sources[found[1].lower()].path
            return f"{path} must define `struct {struct}`, or `using {struct} = YourKernel;`"
        if found := re.search(rf"({STRUCTS}) needs void step\([^()]*\)", cause):
            struct, source = found[1], self._sources[found[1].lower()]
            because = "with sorter_places, " * (self._has_sorters and struct == DECODER.struct)
            return f"{source.place_of_step(struct)}: {because}{found[0]}"
        if found := re.search(rf"(.+?:\d+):\d+: .*error: .*?\b({STRUCTS})(Settings|Counters)\b", cause):
            place, struct, kind = found.groups()
            kernel = self._sources.get(struct.lower())
            if kernel and f"struct {struct}{kind} " not in "".join(self._files.values()):
                return (
                    f"{place}: there is no {struct}{kind}; for that, {kernel.path.with_suffix('.rdl')} needs "
                    f"a {'setting' if kind == 'Settings' else 'tally'} "
                    f"in `regfile {struct.lower()} {{ ... }};`"
                )
        if found := re.search(r"(.+?:\d+):\d+: fatal error: '?(.*\.rdl\.hpp)", cause):
            wanted = " or ".join(str(each.path.with_suffix(".rdl")) for each in self._sources.values())
            return (
                f"{found[1]}: there is no {found[2]}; such a header is made from {wanted}, and named after it"
            )
        if self._bench and (found := re.search(rf"redefinition of .(struct )?({STRUCTS})\b", cause)):
            return (
                f"{self._bench.path} includes a {found[2]} of its own: "
                f"either it is not {next(iter(self._sources.values())).path}, or that lacks `#pragma once`"
            )
        if "doctest/doctest.h" in cause:
            return "a testbench needs doctest's header: install doctest-dev with apt, or doctest with brew"
        return None
