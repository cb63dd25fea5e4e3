"""Writes files and results that appear whole or not at all."""

import errno
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nanet.errors import NanetError, tell
from nanet.files.overwriting import OutputKind, refuse_foreign

OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`. Parents made for it are removed again if they stay empty."""
    made = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".nanet-", dir=parent))
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise NanetError(f"cannot write in {parent}: {reason}") from error
    try:
        yield scratch
    except OSError as error:
        if error.errno not in OUT_OF_ROOM:
            raise
        raise NanetError(f"cannot write in {parent}: {error.strerror}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        for folder in made:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def whole_file(path: Path, kind: OutputKind) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    refuse_foreign(path, kind)
    if path.exists() and not target.is_file():  # a pipe, a device or a file with no name cannot be replaced
        yield path
        return
    before = _state(target)
    with _scratch_folder(target.parent) as scratch:
        yield scratch / target.name
        _to_disk(scratch / target.name)
        if _state(target) != before:
            refuse_foreign(path, kind)
        (scratch / target.name).replace(target)


@contextmanager
def whole_result(
    folder: Path,
    kind: OutputKind,
    names: Iterable[str],
    seal: str,
    further_names: Callable[[], Iterable[str]] = tuple,
    irreplaceable: Callable[[], bool] = bool,
) -> Iterator[Path]:
    """Gives a folder to write to, whose files replace the earlier result in `folder` if the block succeeds.

    A result is the files called `names`, and what `further_names` gives at the end; others are left alone.
    The file `seal` is the first to go and the last to come, so a folder that has it holds one whole result.
    An earlier result that is `irreplaceable` moves to a folder of its own inside.
    """
    others = [name for name in names if name != seal]
    before = {folder / name: _state(folder / name) for name in (seal, *others)}
    for path in before:
        _refuse_in_result(path, kind)
    with _scratch_folder(folder) as scratch:
        yield scratch
        try:
            for path in (path for path, state in before.items() if _state(path) != state):
                _refuse_in_result(path, kind)
        except NanetError as error:  # what a live card delivered cannot be had again
            saved = scratch.replace(folder / scratch.name.removeprefix("."))
            raise NanetError(f"{error}. It came during the run, whose result is in {saved}") from error
        every = (seal, *others, *further_names())
        new = [name for name in reversed(every) if (scratch / name).exists()]
        old = [name for name in every if (folder / seal).exists() or name in new]
        for name in new:
            _to_disk(scratch / name)
        keeps = irreplaceable()
        aside = _new_numbered_folder(folder, "earlier") if keeps else Path(tempfile.mkdtemp(dir=scratch))
        _move_all_or_none(
            [(folder / name, aside / name) for name in old if os.path.lexists(folder / name)]
            + [(scratch / name, folder / name) for name in new]
        )
        if keeps:
            tell(f"the earlier capture cannot be had again, so it is kept in {aside}")


def _new_numbered_folder(parent: Path, stem: str) -> Path:
    folders = (parent / f"{stem}-{number}" for number in itertools.count(1))
    folder = next(folder for folder in folders if not os.path.lexists(folder))
    folder.mkdir()
    return folder


def _refuse_in_result(path: Path, kind: OutputKind) -> None:
    refuse_foreign(path, kind)
    if os.path.lexists(path) and (path.is_symlink() or not path.is_file()):
        raise NanetError(f"{path} is a link, a pipe or a device, so it is not replaced; {kind.cure}")


def _state(path: Path) -> tuple[int, ...] | None:
    """It changes with the file, which then needs a second look."""
    with suppress(OSError):
        about = path.lstat()
        return about.st_ino, about.st_size, about.st_mtime_ns
    return None


def _to_disk(path: Path) -> None:
    """Some file systems tell only now that they are full."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _move_all_or_none(moves: Iterable[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:  # Ctrl-C too
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise
