"""Opening a file that may be compressed, within the limits on size. docs/limits.md states them."""

import bz2
import gzip
import importlib
import io
import lzma
import os
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from kofn.errors import InputError, KofnError, LimitError
from kofn.runtime.progress import Progress

Numbered = tuple[int, str]  # A line, after its number.

MOST_BYTES = 16 * 10**9
MOST_BYTES_IN_MEMORY = 2 * 10**9  # For the formats whose libraries make a Python object of each cell.
MOST_CELLS = 2 * 10**9
LONGEST_LINE = 64 * 10**6

_UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
COMPRESSIONS = (*_UNPACKERS, ".zip")
_CHECK_EVERY = 16 * 10**6


def check_size(path: str, *, n_bytes: float = 0, n_cells: float = 0, most_bytes: int = MOST_BYTES) -> None:
    if n_bytes > most_bytes:
        size = f"{n_bytes / 1e9:,.1f} GB or more when unpacked; the limit is {most_bytes / 1e9:.0f} GB"
    elif n_cells > MOST_CELLS:
        size = f"{n_cells / 1e9:,.1f} billion cells or more; the limit is {MOST_CELLS / 1e9:.0f} billion"
    else:
        return
    raise LimitError(f"{path} is too large: {size}. Export fewer samples or features.")


class _SmallReads(io.FileIO):
    """Keeps a decompressor from reading far ahead, so that the position tells how much has been unpacked."""

    def read(self, size: int | None = -1) -> bytes:
        most = max(64, os.fstat(self.fileno()).st_size // 8192)
        return super().read(min(size, most) if size else size)


class _Limited(io.RawIOBase):
    """A file's unpacked bytes. A stream does not state its size, so that is projected from the part read."""

    def __init__(self, path: str, packing: str, is_text: bool, stack: ExitStack) -> None:
        self.path = path
        self.is_text = is_text
        self.file, self.size = _open_packed(path, packing, stack)
        self.unpacked = _UNPACKERS[packing](self.file) if packing in _UNPACKERS else self.file
        self.progress = stack.enter_context(Progress(f"Reading {Path(path).name}, per cent", 100))
        self.n_bytes = self.line_start = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self.unpacked.read(min(len(buffer), _CHECK_EVERY))
        buffer[: len(piece)] = piece
        if (line_end := max(piece.rfind(b"\n"), piece.rfind(b"\r"))) >= 0:
            self.line_start = self.n_bytes + line_end
        self.n_bytes += len(piece)
        if self.is_text and self.n_bytes - self.line_start > LONGEST_LINE:
            raise LimitError(f"{self.path} has a line past {LONGEST_LINE:,} characters, the limit.")
        if self.n_bytes % _CHECK_EVERY < len(piece):
            self._check(piece)
        return len(piece)

    def _check(self, piece: bytes) -> None:
        share = self.file.tell() / self.size if self.size else 1.0  # A pipe has no size.
        n_bytes = self.n_bytes / share
        if self.is_text:
            cells_in_piece = max(map(piece.count, b"\t,;| ")) + piece.count(b"\n")
            check_size(self.path, n_bytes=n_bytes, n_cells=n_bytes * cells_in_piece / len(piece))
        else:
            check_size(self.path, n_bytes=n_bytes, most_bytes=MOST_BYTES_IN_MEMORY)
        self.progress.update(int(100 * share))


def _open_packed(path: str, packing: str, stack: ExitStack) -> tuple[IO[bytes], int]:
    """The file and its size; for a zip archive, those of its one member."""
    if packing != ".zip":
        file = _SmallReads(path) if packing in _UNPACKERS else io.FileIO(path)
        return stack.enter_context(file), os.path.getsize(path)
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = [each for each in archive.infolist() if not each.is_dir() and "__MACOSX" not in each.filename]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files. Unpack it, and name the one to read.")
    check_size(path, n_bytes=members[0].file_size)
    try:
        return archive.open(members[0]), members[0].file_size
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(
            f"{path} is encrypted, or compressed in a way that kofn cannot read. Unpack it first."
        ) from error


@contextmanager
def unpacked(path: str, *, is_text: bool = True, packing: str = "") -> Iterator[IO[bytes]]:
    """Every reader opens a stream through this. `packing` is an ending, by default the file's own."""
    with ExitStack() as stack:
        yield io.BufferedReader(_Limited(path, packing or Path(path).suffix.lower(), is_text, stack))


class TextFile:
    """A file's numbered lines. Bytes that are not UTF-8 come as surrogates, to be refused or replaced.

    Attributes:
        piece_size: Once this is set, `lines` gives pieces of many whole lines, which is far faster.
    """

    def __init__(self, path: str) -> None:
        self.piece_size = 0
        self.lines = self._read(path)

    def _read(self, path: str) -> Generator[Numbered]:
        with unpacked(path) as binary:
            file = io.TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape")
            number = 1
            for line in file:
                yield number, line
                number += 1
                if self.piece_size:
                    break
            while piece := file.read(self.piece_size) + file.readline():
                yield number, piece
                number += piece.count("\n")


def file_ending(path: str) -> str:
    name = Path(path.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix


def library_for(path: str, module: str, extra: str = "") -> Any:
    """The library that opens this file itself, and so cannot take it compressed."""
    if Path(path).suffix.lower() in COMPRESSIONS:
        raise InputError(f"{path} is compressed, and kofn unpacks only text files. Unpack it first.")
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = f'pip install ".[{extra}]"' if extra else "pip install ."
        raise InputError(f"Reading {path} needs {module}: run `{command}` in a clone of kofn.") from error


@contextmanager
def explaining(path: str, kind: str) -> Iterator[None]:
    """Names the file in whatever goes wrong while it is read."""
    try:
        yield
    except KofnError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. If it is a table, save it as 'CSV UTF-8'; if it is compressed, xlsx, "
            "Parquet or h5ad, give it that file ending."
        ) from error
    except EOFError as error:
        raise InputError(f"{path} is cut short: its compressed data ends early. Fetch it again.") from error
    except MemoryError as error:
        raise LimitError(f"{path} does not fit in memory, at 8 bytes a cell.") from error
    except Exception as error:  # Libraries raise almost any type on a damaged file.
        if isinstance(error, OSError) and error.errno and error.filename:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        fault = (
            "not compressed as its name says"
            if Path(path).suffix.lower() in COMPRESSIONS
            else f"not a valid {kind}"
        )
        raise InputError(f"{path} is cut short, damaged or {fault} ({cause}).") from error
