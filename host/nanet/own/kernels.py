"""The kernels that a card is built round."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nanet.own import register_maps
from nanet.own.sockets import SOCKETS
from nanet.own.sources import Source, digest_of
from nanet.registers import Field


class OwnKernels(NamedTuple):
    """The header for each socket. It is false if all are empty."""

    decoder: Path | None = None
    filter: Path | None = None
    classifier: Path | None = None

    @classmethod
    def named_in(cls, values: Mapping[str, Any]) -> "OwnKernels":
        """By the settings' keys. A built-in decoder is none."""
        return cls(**{name: values[name] for name in SOCKETS if isinstance(values.get(name), Path)})

    def __bool__(self) -> bool:
        return any(self)

    def headers(self) -> dict[str, Path]:
        return {name: Path(header) for name, header in self._asdict().items() if header}

    def fields(self, boards: int) -> dict[str, Field]:
        """Their registers, under names such as `filter.min_hits` and `decoder[2].markers`."""
        return {
            register: field
            for name, header in self.headers().items()
            if (registers := register_maps.beside(header))
            for register, field in registers.fields(SOCKETS[name], boards)
        }

    def digest(self) -> str:
        """Of the headers, all that they include, and their .rdl files. It is empty for no kernels."""
        parts = []
        for name, header in self.headers().items():
            source, registers = Source(header), register_maps.beside(header)
            parts.append(f"{name} {source.digest} {registers.digest if registers else ''}".encode())
        return digest_of(parts) if parts else ""

    def in_words(self) -> str:
        return " and ".join(f"the {name} {header}" for name, header in self.headers().items())


NO_KERNELS = OwnKernels()
