"""An hls4ml project's C++ as one header that reads no file, and leaves nothing in the global namespace."""

import re
from pathlib import Path

from nanet.errors import NanetError
from nanet_tools.networks.project import WRITE_AGAIN, Project, read_text

NAMESPACE = "hls4ml_project"

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(<[^>\n]+>|"[^"\n]+").*$', re.MULTILINE)
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
# AMD's headers, which hls4ml names in quotes and the card's builds have their own of.
_VENDOR = re.compile(r"(ap_|hls_|utils/x_hls_)\w+\.h")

_HEADER = """\
// The hls4ml project `{name}`, with each of its files in the place of its #include.
#pragma once
#pragma GCC system_header

{includes}

// As synthesis sees it, a project has its weights in the source, and does not read them from files.
{hide_macros}
#define __SYNTHESIS__

// With no name, two networks in one program share neither weights nor tables.
namespace {namespace} {{
namespace {{
{body}
}}  // namespace
}}  // namespace {namespace}

{restore_macros}
"""


def amalgam(project: Project) -> str:
    files = _Files(project.source.parent)
    body = files.expanded(project.source)
    macros = sorted({"__SYNTHESIS__", *_DEFINE.findall(body)})
    return _HEADER.format(
        name=project.name,
        namespace=NAMESPACE,
        body=body,
        includes="\n".join(f"#include <{name}>" for name in sorted(files.outside)),
        hide_macros="\n".join(f'#pragma push_macro("{macro}")\n#undef {macro}' for macro in macros),
        restore_macros="\n".join(f'#pragma pop_macro("{macro}")' for macro in macros),
    )


class _Files:
    def __init__(self, firmware: Path) -> None:
        self.outside: set[str] = set()  # headers that must come before the namespace
        self._firmware = firmware
        self._seen: set[Path] = set()

    def expanded(self, path: Path) -> str:
        """Nothing the second time, as under its include guard."""
        if path.resolve() in self._seen:
            return ""
        self._seen.add(path.resolve())
        text = read_text(path)
        if path.parent.name == "weights" and not re.search(r"= *\{.*\};.*#endif\s*$", text, re.DOTALL):
            raise NanetError(f"{path} holds no whole array of weights; {WRITE_AGAIN}")
        return _INCLUDE.sub(lambda found: self._included(path, found[1]), text)

    def _included(self, includer: Path, spelling: str) -> str:
        name = spelling[1:-1]
        if spelling.startswith("<") or _VENDOR.fullmatch(name):
            self.outside.add(name)
            return ""
        beside = includer.parent / name
        in_firmware = self._firmware / name
        text = self.expanded(in_firmware if in_firmware.is_file() and not beside.is_file() else beside)
        return text and f"// Begin {spelling}\n{text}\n// End {spelling}"
