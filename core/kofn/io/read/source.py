"""What a reader is given."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, tee
from pathlib import Path
from typing import Self

from kofn.dataset.names import fold, fold_all
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.cells import Cells
from kofn.io.read.layout import Layout, find_layout, find_separator, split_rows
from kofn.io.read.streams import Numbered, TextFile, file_ending
from kofn.io.table import Table
from kofn.runtime.wording import few, option

WORKBOOKS = (".xlsx", ".xlsm", ".xls")

_HEAD_LINES = 10
_PIECE_SIZE = 2**18


class Source:
    """A file or folder that is to be read. Use it in a `with` block; those given to a reader are in one.

    A text file may be compressed or a pipe, and a workbook's sheet comes as lines of text too. Looking at
    `head` or `header` uses none of it up.

    Args:
        path: As the user gave it.
        options: The keywords of `kofn.load_dataset`, as attributes.
        is_sample_sheet: Whether it was given for its labels, and not for its features.
        cells: A table that is already read, such as a DataFrame's. It stands in for the text.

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
        self.path = path
        self.options = options or ReadOptions()
        self.is_sample_sheet = is_sample_sheet
        self.cells = cells
        self.is_folder = cells is None and Path(path).is_dir()
        is_file = cells is None and not self.is_folder
        self.ending = file_ending(path) if is_file else ""  # In lower case, without that of any compression.
        self._file = TextFile(path)
        self._lines: Iterator[Numbered] = self._file.lines if is_file else iter(())
        self._separator = ""
        self._header: Sequence[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.lines.close()

    def peek(self) -> Iterator[Numbered]:
        """The numbered lines that are still to be read, without using them up."""
        self._lines, copy = tee(self._lines)
        return copy

    @cached_property
    def head(self) -> list[str]:
        """The first few lines that are not blank."""
        return list(islice((line for _, line in self.peek() if not line.isspace()), _HEAD_LINES))

    @property
    def first_line(self) -> str:
        """The first that is not blank. It is empty where there is no text."""
        return self.head[0] if self.head else ""

    @cached_property
    def separator(self) -> str:
        return self._separator or find_separator(self.peek())

    @cached_property
    def header(self) -> list[str]:
        """The column names, below any titles and comments. It is empty where the file is no table."""
        if self.cells is not None:
            return self.cells.names
        if "\0" not in self.first_line:
            with suppress(InputError):
                layout = self._layout(self.peek(), self._header, is_ragged=False)
                return layout.header[layout.margin :]
        return []

    def has_columns(self, *names: str) -> bool:
        """Whether the header has all of these, in any letter case and spacing."""
        return all(map(self.spelling_of, names))

    def spelling_of(self, name: str) -> str:
        """A column's name as the header has it, such as "Num Reads" for "NumReads". Empty if it is absent."""
        return name if name in self.header else self._spellings.get(fold(name).replace(" ", ""), "")

    def lines(self, *, is_strict: bool = True) -> Iterator[Numbered]:
        """The numbered lines, once. Bytes that are not UTF-8 are an error, or else become U+FFFD."""
        errors = "strict" if is_strict else "replace"
        for number, line in self._lines:
            yield (
                number,
                line if line.isascii() else line.encode(errors="surrogateescape").decode(errors=errors),
            )

    def rows(self, *, is_strict: bool = True) -> Iterator[list[str]]:
        """The cells of each row that is not blank. What is not taken is left for `lines` or `table`."""
        for _, cells in split_rows(self.path, self.lines(is_strict=is_strict), self.separator):
            yield [cell.strip() for cell in cells]

    def part(
        self,
        lines: Iterable[Numbered] | None = None,
        *,
        separator: str = "",
        header: Sequence[str] | None = None,
    ) -> "Source":
        """A source of some of the lines, such as one section. `header` names its columns if they do not."""
        part = Source(self.path, self.options, is_sample_sheet=self.is_sample_sheet, cells=self.cells)
        part.ending = ""
        part._lines = self.peek() if lines is None else iter(lines)
        part._file = self._file if lines is None else part._file
        part._separator = separator or self._separator
        part._header = header
        return part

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
        if self.cells is not None:
            return self.cells
        is_ragged = is_ragged or file_ending(self.path) in WORKBOOKS
        layout = self._layout(self.lines(), header or self._header, is_ragged)
        self._file.piece_size = _PIECE_SIZE
        return Cells(
            self.path,
            self.options,
            layout,
            columns=columns,
            text=text,
            is_ragged=is_ragged,
            is_sample_sheet=self.is_sample_sheet,
        ).read(self._lines)

    def chosen_layer(self, layers: Sequence[str]) -> tuple[str, str]:
        """Which of a file's quantities to read, the one that `layer` names or the first, and a note."""
        wanted = self.options.layer
        found = [name for name in layers if wanted is None or fold(name) == fold(wanted)]
        if not found:
            raise InputError(
                f"{self.path} has no matrix {wanted!r}. {option('layer')} can be: {few(layers, 10)}."
            )
        chosen = wanted if wanted in found else found[0]
        others = few((name for name in layers if name != chosen), 10)
        choice = f"; {option('layer')} can choose another: {others}" if others else ""
        return chosen, f"Read the matrix {chosen}{choice}."

    @cached_property
    def _spellings(self) -> dict[str, str]:
        unspaced = (name.replace(" ", "") for name in fold_all(self.header))
        return dict(zip(unspaced, self.header, strict=True))

    def _layout(self, lines: Iterator[Numbered], header: Sequence[str] | None, is_ragged: bool) -> Layout:
        return find_layout(self.path, lines, self.separator, self.options.named, is_ragged, header)
