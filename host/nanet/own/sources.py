"""The user's files: which there are, and a digest that does not depend on where they lie."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from nanet.errors import NanetError
from nanet.sources import ROOT

MAX_SOURCE_BYTES = 1 << 24
INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)', re.MULTILINE)
INCLUDE_FOLDERS = (ROOT / "hls", ROOT / "integration")


def clean(path: Path) -> bytes:
    """Its content, without what an editor may add."""
    try:
        return path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    except OSError as error:
        raise NanetError(f"{path}: {error.strerror}") from None


def folder_advice(folder: Path) -> str:
    """To end the refusal of a folder where a kernel's header was expected."""
    if (folder / "firmware").is_dir():
        return "; `nanet classifier` turns an hls4ml project into the header that --classifier takes"
    header = min(folder.glob("*.hpp"), default=None)
    return f"; name the header itself, such as {header}" if header else ""


def checked(path: Path, language: str) -> bytes:
    """The same, of a file that the user has named."""
    if path.is_dir():
        raise NanetError(f"{path}: a folder, not a file{folder_advice(path)}")
    if not path.is_file():
        raise NanetError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > MAX_SOURCE_BYTES:
        raise NanetError(f"{path}: over {MAX_SOURCE_BYTES >> 20} MiB, so hardly {language}")
    if b"\0" in (content := clean(path)):
        raise NanetError(f"{path}: not {language} in UTF-8, which is what compilers read")
    return content


def digest_of(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()


class Source:
    """A C++ file of the user's."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        if re.search(r'["\r\n]', str(self.path)):
            raise NanetError(f"{str(path)!r}: C++ cannot include a path with a double quote or a line break")
        self._content = checked(path, "C++")
        self.digest = digest_of(self._with_all_that_it_includes())

    def inclusion(self) -> str:
        """With its digest, since a file that was copied or unpacked may be older than the last build."""
        return f'#include "{self.path}"  // {self.digest}\n'

    def place_of_step(self, struct: str) -> str:
        """As FILE:LINE. It is that of the struct itself if no step() follows."""
        found = re.search(rb"\b(?:struct|class|using)\s+%b\b" % struct.encode(), self._content)
        if not found:
            return str(self.path)
        step = re.compile(rb"\bstep\s*\(").search(self._content, found.end())
        line = self._content.count(b"\n", 0, (step or found).start()) + 1
        return f"{self.path}:{line}"

    def _with_all_that_it_includes(self) -> Iterator[bytes]:
        """Also what an #if leaves out. The system's headers and the generated ones are not found."""
        seen, waiting = {self.path}, [self.path]
        while waiting:
            path = waiting.pop()
            yield (content := clean(path))
            for quoted, bracketed in INCLUDE.findall(content):
                folders = (path.parent, *INCLUDE_FOLDERS) if quoted else INCLUDE_FOLDERS
                candidates = (folder / os.fsdecode(quoted or bracketed) for folder in folders)
                found = next((each.resolve() for each in candidates if os.path.isfile(each)), None)  # noqa: PTH113
                if found and found not in seen:
                    seen.add(found)
                    waiting.append(found)
