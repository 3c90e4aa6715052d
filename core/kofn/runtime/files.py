"""Output files that are written whole or not at all, and never over an input."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kofn.errors import InputError

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse, before the work starts, an output that is an input or has no folder to go in."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    _refuse_protected(path)
    if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input of this command. Choose another name for the output.")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch file that takes the place of `path` when the block succeeds.

    Args:
        path: The file to write. If it exists, it keeps its permissions.

    Raises:
        InputError: `path` is write-protected, or cannot be written.

    Example:
        >>> with kofn.replacing("out.txt") as scratch:
        ...     _ = scratch.write_text("whole")
    """
    final = Path(path).resolve()
    if final.exists() and not final.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    _refuse_protected(Path(path))
    scratch = final.with_name(f".{secrets.token_hex(4)}.{final.name}")
    try:
        if final.exists():  # Before any byte is written, so that private data is never readable by others.
            scratch.touch(0o600)
            shutil.copymode(final, scratch)
        yield scratch
        scratch.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def _refuse_protected(path: Path) -> None:
    """Renaming over a file needs no permission on it. The mode counts too, as root may write anything."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & _WRITABLE):
        raise InputError(f"Cannot write {path}: it is write-protected. Choose another name for the output.")
