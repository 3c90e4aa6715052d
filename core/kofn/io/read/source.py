"""What a reader is given."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, count, islice
from pathlib import Path
from typing import Self

from kofn.dataset.names import fold, fold_all
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.delimited import find_header, read_delimited
from kofn.io.read.text import COMPRESSIONS, Lines, Numbered, read_pieces
from kofn.io.table import Table
from kofn.runtime.wording import few, option

_HEAD_LINES = 10


class Source:
    """A file or folder that is to be read. Use it in a `with` block; those given to a reader are in one.

    A text file may be compressed or a pipe. Looking at `head` or `header` uses none of it up.

    Args:
        path: As the user gave it.
        options: The keywords of `kofn.load_dataset`, as attributes.
        is_sample_sheet: Whether it was given for its labels, and not for its features.
        cells: A table that is already read, such as a workbook's sheet. It stands in for the text.

    Example:
        >>> with kofn.Source("counts.tsv.gz") as source:
        ...     source.ending
        '.tsv'
    """

    def __init__(
        self,
        path: str,
        options: ReadOptions | None = None,
        *,
        is_sample_sheet: bool = False,
        cells: Table | None = None,
    ) -> None:
        self.path, self.options, self.is_sample_sheet = path, options or ReadOptions(), is_sample_sheet
        self.cells = cells
        self._pieces = read_pieces(path)
        self._unread = Lines(self._pieces)
        self._seen: list[Numbered] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pieces.close()

    @property
    def is_folder(self) -> bool:
        return self.cells is None and Path(self.path).is_dir()

    @property
    def ending(self) -> str:
        """In lower case, and without that of any compression."""
        return file_ending(self.path) if self.cells is None and not self.is_folder else ""

    @cached_property
    def head(self) -> list[str]:
        """The first few lines that are not blank."""
        return list(islice((line for _, line in self._peek() if not line.isspace()), _HEAD_LINES))

    @property
    def first_line(self) -> str:
        """The first that is not blank. It is empty where there is no text."""
        return self.head[0] if self.head else ""

    @cached_property
    def header(self) -> list[str]:
        """The column names, below any titles and comments. It is empty where the file is no table."""
        if self.cells is not None:
            return self.cells.names
        with suppress(InputError):
            if "\0" not in self.first_line:
                return find_header(self, self._peek())
        return []

    def has_columns(self, *names: str) -> bool:
        """Whether the header has all of these, in any letter case and spelling of spaces."""
        return all(fold(name) in self._folded_header for name in names)

    def lines(self, *, is_strict: bool = True) -> Lines:
        """The numbered lines, once. Bytes that are not UTF-8 are an error, or else become U+FFFD."""
        errors = "strict" if is_strict else "replace"
        return Lines(
            (number, text if text.isascii() else text.encode(errors="surrogateescape").decode(errors=errors))
            for number, text in chain(self._seen, self._unread.pieces())
        )

    def table(
        self,
        *,
        columns: Collection[str] | None = None,
        text: Collection[str] = (),
        header: Sequence[str] | None = None,
        is_ragged: bool = False,
    ) -> Table:
        """The cells under the header, whatever the separator, decimal mark and spelling of missing cells.

        Args:
            columns: Those that are needed, if the file has them. The others may be left unread.
            text: Those that are needed as they were typed, and not as numbers.
            header: The names of the columns, for a file that has none.
            is_ragged: Whether rows may leave off their last empty cells.
        """
        return self.cells or read_delimited(
            self, self.lines(), columns=columns, text=text, header=header, is_ragged=is_ragged
        )

    def chosen_layer(self, layers: Sequence[str]) -> tuple[str, str]:
        """Which of a file's quantities to read, the one that `layer` names or the first, and a note."""
        return chosen_layer(self.path, layers, self.options.layer)

    @cached_property
    def _folded_header(self) -> set[str]:
        return set(fold_all(self.header))

    def _peek(self) -> Iterator[Numbered]:
        if self.cells is not None or self.is_folder:
            return
        for place in count():
            if place == len(self._seen):
                if (numbered := next(self._unread, None)) is None:
                    return
                self._seen.append(numbered)
            yield self._seen[place]


def chosen_layer(path: str, layers: Sequence[str], wanted: str | None) -> tuple[str, str]:
    found = [name for name in layers if wanted is None or fold(name) == fold(wanted)]
    if not found:
        raise InputError(
            f"{path} has no matrix {wanted!r}. {option('layer')} can be: {few(layers, 10) or 'none'}."
        )
    chosen = wanted if wanted in found else found[0]
    others = few((name for name in layers if name != chosen), 10)
    return chosen, f"Read the matrix {chosen}" + (
        f"; {option('layer')} chooses among the others: {others}." if others else "."
    )


def file_ending(path: str) -> str:
    name = Path(path.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix
