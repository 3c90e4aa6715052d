"""Problems in files: which format a file has, and the way to and from its text."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kofn.errors import InputError, LimitError
from kofn.model.formats.lp import read_lp, write_lp
from kofn.model.formats.mps import read_mps, write_mps
from kofn.model.formats.opb import read_opb, write_opb
from kofn.model.formats.stored import read_stored, write_stored
from kofn.model.formats.triples import read_gset, read_mdplib, read_qs, read_qubo, write_qubo
from kofn.model.problem import Problem
from kofn.runtime.files import replacing
from kofn.runtime.wording import option

MAX_BYTES = 500_000_000
MAX_LINES = 20_000_000
_CHUNK = 1 << 24

_READERS: dict[str, Callable[[str], Problem]] = {
    "lp": read_lp,
    "mps": read_mps,
    "opb": read_opb,
    "qs": read_qs,
    "qubo": read_qubo,
    "gset": read_gset,
    "mdplib": read_mdplib,
}
_WRITERS: dict[str, Callable[[Problem], Iterator[str]]] = {
    "lp": write_lp,
    "mps": write_mps,
    "opb": write_opb,
    "qubo": write_qubo,
}
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def load_problem(path: str | os.PathLike[str], format: str | None = None) -> Problem:
    """Read a problem from kofn's own JSON, or from a format in which others publish them.

    Args:
        path: The file. One in another's format may be compressed, and then ends in .gz, .xz or .bz2.
        format: "lp", "mps", "opb", "qs", "qubo", "gset", "mdplib" or "json". By default the ending says.

    Returns:
        The problem. A maximum is stored negated, with `maximise` set.

    Raises:
        InputError: If the file is damaged, or has a variable or a constraint that a problem cannot hold.
        LimitError: If it is too large.

    Example:
        >>> _ = Path("path.txt").write_text("3 2\\n1 2 1\\n2 3 4\\n")
        >>> problem = load_problem("path.txt", format="gset")
        >>> problem.value_of(problem.hamiltonian.energy([0, 1, 0]))
        5.0
    """
    path = Path(path)
    format = format_of(path, format)
    try:
        with path.open("rb") as file:
            is_json = file.read(100).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")
        if is_json or format == "json":
            return read_stored(path)
        if format is None:
            raise InputError(
                f"{path} is not a kofn-problem file, and its ending names no other format. Give one of "
                f"{', '.join(_READERS)}, as in {option('format', 'gset')}."
            )
        _check_size(path)
        with _opener(path)(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    try:
        return _READERS[format](text)
    except (InputError, LimitError) as error:
        raise type(error)(f"Cannot read {path} as {format}. {error}") from error


def save_problem(problem: Problem, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write a problem, by default so that `load_problem` gives it back bit for bit.

    Args:
        problem: What to write.
        path: The file. A format other than JSON is compressed if the name ends in .gz, .xz or .bz2.
        format: "lp", "mps", "opb", "qubo" or "json". By default the ending says, and any other is JSON.

    Raises:
        InputError: If the format cannot hold the problem, or the file cannot be written.

    Example:
        >>> save_problem(kofn.Problem(kofn.Hamiltonian.from_binary({(0,): 3, (0, 1): -2}), k=1), "pair.opb")
        >>> print(*Path("pair.opb").read_text().splitlines()[1:])
        min: +3 x1 -2 x1 x2 ; +1 x1 +1 x2 = 1 ;
    """
    if not isinstance(problem, Problem):
        raise InputError(f"save_problem needs a kofn.Problem; got {type(problem).__name__}.")
    path = Path(path)
    format = format_of(path, format) or "json"
    if format == "json":
        write_stored(problem, path)
        return
    if format not in _WRITERS:
        raise InputError(f"kofn reads {format}, but writes only json, {', '.join(_WRITERS)}.")
    with replacing(path) as scratch, _opener(path)(scratch, "wt", encoding="ascii", newline="\n") as file:
        file.writelines(_WRITERS[format](problem))


def _check_size(path: Path) -> None:
    """Unpack the file piece by piece, so that refusing it takes no memory."""
    size = lines = 0
    with _opener(path)(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            lines += max(chunk.count(b"\n"), chunk.count(b"\r"))
            if size > MAX_BYTES or lines > MAX_LINES:
                raise LimitError(
                    f"{path} holds more text than the limit of {MAX_BYTES:,} bytes and {MAX_LINES:,} lines."
                )


def _opener(path: Path) -> Callable[..., Any]:
    return _OPENERS.get(path.suffix.lower(), open)


def format_of(path: Path, given: str | None = None) -> str | None:
    """The one that is given, or else the one that the ending names, if any."""
    known = [*_READERS, "json"]
    if given is not None and str(given).lower() not in known:
        raise InputError(f"The format must be one of {', '.join(known)}; got {given!r}.")
    unpacked = Path(path.stem) if path.suffix.lower() in _OPENERS else path
    format = (given or unpacked.suffix[1:]).lower()
    return format if format in known else None
