"""The lines of a text file, which may be compressed, with a watch on how large it turns out."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self

import pyarrow as pa

from kofn.errors import InputError, LimitError
from kofn.io.read.sizes import LONGEST_LINE, check_size
from kofn.runtime.progress import Progress

Numbered = tuple[int, str]  # Text, after the number of its first line.

_STREAMS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
COMPRESSIONS = (*_STREAMS, ".zip")
_CHECK_EVERY = 16 * 10**6
_FIRST_PIECE, _LARGEST_PIECE = 2**12, 2**18


class _SmallReads(io.FileIO):
    """Keeps a decompressor from reading far ahead, so that the position tells how much has been unpacked."""

    def read(self, size: int | None = -1) -> bytes:
        most = max(64, os.fstat(self.fileno()).st_size // 8192)
        return super().read(min(size, most) if size else size)


class Lines:
    """Numbered lines, from numbered pieces of whole lines. What is not taken by line stays in pieces."""

    def __init__(self, pieces: Iterable[Numbered]) -> None:
        self._pieces = pieces.pieces() if isinstance(pieces, Lines) else iter(pieces)
        self._lines: deque[Numbered] = deque()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Numbered:
        while not self._lines:
            number, piece = next(self._pieces)
            self._lines.extend(enumerate(io.StringIO(piece), number))
        return self._lines.popleft()

    def put_back(self, lines: list[Numbered]) -> None:
        self._lines.extendleft(reversed(lines))

    def pieces(self) -> Iterator[Numbered]:
        while piece := self._lines.popleft() if self._lines else next(self._pieces, None):
            yield piece


def read_pieces(path: str) -> Generator[Numbered]:
    """Pieces of whole lines. A stream does not state its size, so that is projected from the part read."""
    with ExitStack() as stack:
        stream, share_read = _open(path, stack)
        file = stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape"))
        progress = stack.enter_context(Progress(f"Reading {Path(path).name}, per cent", 100))
        n_lines, length, next_check = 0, 0, _CHECK_EVERY
        while piece := file.read(min(max(length, _FIRST_PIECE), _LARGEST_PIECE)):
            piece += (rest := file.readline(LONGEST_LINE))
            number, n_lines, length = n_lines + 1, n_lines + piece.count("\n"), length + len(piece)
            if length >= next_check:
                next_check, share = length + _CHECK_EVERY, share_read()
                cells = length / len(piece) * (max(map(piece.count, "\t,;| ")) + piece.count("\n"))
                check_size(path, n_bytes=length / share, n_cells=cells / share)
                if len(rest) == LONGEST_LINE:
                    raise LimitError(
                        f"{path}, line {n_lines + 1:,} is past {LONGEST_LINE:,} characters, the limit."
                    )
                progress.update(int(100 * share))
            yield number, piece


def _open(path: str, stack: ExitStack) -> tuple[IO[bytes], Callable[[], float]]:
    """The unpacked bytes, and a function for the share of them that has been read."""
    suffix, size = Path(path).suffix.lower(), os.path.getsize(path)
    if suffix == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it, and name the one to read.")
        check_size(path, n_bytes=(size := members[0].file_size))
        try:
            source: IO[bytes] = archive.open(members[0])
        except (RuntimeError, NotImplementedError) as error:
            raise InputError(f"{path} is encrypted or packed in a rare way. Unpack it first.") from error
    else:
        source = stack.enter_context(_SmallReads(path) if suffix in _STREAMS else io.FileIO(path))
    stream = _STREAMS[suffix](source) if suffix in _STREAMS else source
    return stream, lambda: source.tell() / size if size else 1.0  # A pipe has no size.


def refuse_compressed(path: str) -> None:
    """For the formats that are no stream of text."""
    if Path(path).suffix.lower() in COMPRESSIONS:
        raise InputError(f"{path} is compressed, which only text files may be. Unpack it first.")
