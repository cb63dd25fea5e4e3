"""What an hls4ml project's top function takes and gives."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from nanet.errors import NanetError

CONFIG = "hls4ml_config.yml"
MAX_FILE_BYTES = 1 << 26
WRITE_AGAIN = "write the project again with hls4ml's model.write()"

_NAME = r"[A-Za-z_]\w*"
_NUMBER_TYPE = re.compile(
    r"ap_(?P<unsigned>u?)(?:int<(?P<bits>\d{1,4})>"
    r"|fixed<(?P<width>\d{1,4}),(?P<whole>-?\d{1,3})(?:,AP_\w+(?:,(?P<overflow>AP_\w+)(?:,\d+)?)?)?>)"
)
_ARRAY_TYPE = re.compile(r"nnet::array<(.*),([\d*]+)>")
_STREAM_PORT = re.compile(rf"hls::stream<({_NAME})> *&({_NAME})")
_ARRAY_PORT = re.compile(rf"({_NAME}) +({_NAME})\[([\d* ]+)\]")


class Precision(NamedTuple):
    spelling: str
    lowest: float
    highest: float
    step: float
    saturates: bool

    def holds(self, lowest: float, highest: float) -> bool:
        return self.lowest <= lowest and highest <= self.highest


class Port(NamedTuple):
    type: str  # its name in the project
    shape: tuple[int, ...]
    precision: Precision

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Project(NamedTuple):
    folder: Path
    name: str
    namespace: str
    streams: bool
    input: Port
    output: Port

    @property
    def source(self) -> Path:
        return self.folder / "firmware" / f"{self.name}.cpp"


def read_text(path: Path) -> str:
    if not path.is_file():
        raise NanetError(f"{path} is missing; {WRITE_AGAIN}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise NanetError(f"{path}: over {MAX_FILE_BYTES >> 20} MiB, which no network on the card needs")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise NanetError(f"{path}: not text in UTF-8; {WRITE_AGAIN}") from None


def read_project(folder: Path) -> Project:
    config = _read_config(folder)
    path, name = folder / CONFIG, config.get("ProjectName")
    writer = config.get("WriterConfig")
    namespace = writer.get("Namespace", "null") if isinstance(writer, dict) else "null"
    if not all(isinstance(each, str) and re.fullmatch(_NAME, each, re.ASCII) for each in (name, namespace)):
        raise NanetError(f"{path}: ProjectName and any Namespace must be names that C++ accepts")
    if str(backend := config.get("Backend")).lower() != "vitis":
        raise NanetError(f"{path}: the backend is {backend}; convert the model with backend='Vitis'")

    shapes = [_only_shape(path, config, role) for role in ("Input", "Output")]
    header = folder / "firmware" / f"{name}.h"
    if not (top := re.search(rf"\bvoid\s+{name}\s*\(([^()]*)\)\s*;", read_text(header))):
        raise NanetError(f"{header} does not declare {name}(); {WRITE_AGAIN}")
    arguments = [argument.strip() for argument in top[1].split(",")]
    if len(arguments) != len(shapes):
        raise NanetError(
            f"{header}: {name}() has {len(arguments)} arguments, and the card connects one input and one "
            "output; if the others are weights, leave out BramFactor"
        )
    streams = config.get("IOType") == "io_stream"
    ports = (_port(header, *each, streams) for each in zip(arguments, shapes, strict=True))
    return Project(folder, str(name), "" if namespace == "null" else namespace, streams, *ports)


def _read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    if not folder.is_dir():
        cause = "is not a folder" if folder.exists() else "does not exist"
        raise NanetError(f"{folder} {cause}; give the output_dir of an hls4ml model")
    if not path.is_file():
        raise NanetError(f"{folder} has no {CONFIG}; give the output_dir of an hls4ml model, after write()")
    try:
        # This loader makes only text, lists and mappings, whatever tags the file has for its Keras model.
        config = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        config = None
    if not isinstance(config, dict):
        raise NanetError(f"{path} is damaged; {WRITE_AGAIN}")
    return config


def _only_shape(path: Path, config: dict[str, Any], role: str) -> tuple[int, ...]:
    shapes = config.get(f"{role}Shapes")
    if not (isinstance(shapes, dict) and shapes):
        raise NanetError(f"{path} has no {role}Shapes; {WRITE_AGAIN}, in release 1.3")
    if len(shapes) > 1:
        raise NanetError(
            f"{path}: the network has {len(shapes)} {role.lower()} layers, and the card connects one; "
            "make them one in the model"
        )
    (shape,) = shapes.values()
    if not (isinstance(shape, list) and shape and all(re.fullmatch(r"[1-9]\d{0,8}", str(n)) for n in shape)):
        raise NanetError(f"{path}: {role}Shapes is damaged; {WRITE_AGAIN}")
    return tuple(map(int, shape))


def _port(header: Path, argument: str, shape: tuple[int, ...], streams: bool) -> Port:
    mismatch = NanetError(f"{header}: `{argument}` is not what {CONFIG} describes; {WRITE_AGAIN}")
    if not (declared := (_STREAM_PORT if streams else _ARRAY_PORT).fullmatch(argument)):
        raise mismatch
    defines = header.with_name("defines.h")
    if not (defined := re.search(rf"^\s*typedef (.+) {declared[1]};", read_text(defines), re.MULTILINE)):
        raise NanetError(f"{defines} does not define {declared[1]}; {WRITE_AGAIN}")
    spelling = "".join(defined[1].split())
    if streams:
        array = _ARRAY_TYPE.fullmatch(spelling)
        if not (array and (length := _product(array[2])) and math.prod(shape) % length == 0):
            raise mismatch
        spelling = array[1]
    elif _product(declared[3]) != math.prod(shape):
        raise mismatch
    return Port(declared[1], shape, _precision(spelling, f"{defines}: {declared[1]}"))


def _product(text: str) -> int:
    return math.prod(map(int, re.findall(r"\d{1,9}", text)))


def _precision(spelling: str, what: str) -> Precision:
    found = _NUMBER_TYPE.fullmatch(spelling)
    width = int(found["bits"] or found["width"]) if found else 0
    if not (found and 1 <= width <= 512):
        raise NanetError(f"{what} is {spelling}, and the card needs fixed point, such as ap_fixed<16,6>")
    whole = int(found["whole"] or width)
    step, end = 2.0 ** (whole - width), 2.0 ** (whole - (not found["unsigned"]))
    saturates = found["overflow"] in ("AP_SAT", "AP_SAT_SYM")
    return Precision(spelling, 0 if found["unsigned"] else -end, end - step, step, saturates)
