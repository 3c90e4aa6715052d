"""What every reader returns: cells under a header, which can be turned to put the samples in rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import (
    GENE_ANNOTATIONS,
    GENE_HEADERS,
    GENE_NAMES,
    ROW_NUMBERS,
    are_misspelt_numbers,
    as_text,
    fold,
    fold_all,
    id_rank,
    is_missing,
    is_row_counter,
)
from kofn.errors import InputError
from kofn.runtime.wording import few

Orientation = Literal["rows", "columns"]

# A table with more columns than this holds measurements, and their text is not worth its memory.
MOST_FACTS = 1000
WRITE_A_NUMBER = "Write a plain number, with no unit or thousands separator, or leave the cell empty"
_MOST_ROWS = 100_000  # Entrez ids, which R also writes under no header, run far higher.


def word_list(rows: Any = (), columns: Any = (), text: Any = ()) -> pd.DataFrame:
    cells = pd.arrays.ArrowExtensionArray(
        text if isinstance(text, pa.ChunkedArray) else pa.array(text, pa.string())
    )
    return pd.DataFrame(
        {"row": np.asarray(rows, np.int32), "column": np.asarray(columns, np.int32), "text": cells}
    )


@dataclass
class Table:
    """What a `kofn.Reader` returns: one file's cells. Make one with `from_matrix` or `Source.table`.

    Numbers are held as numbers, and text only where it is, or may be, needed.

    Attributes:
        names: The header, one name for each column of `values`.
        values: The numbers; NaN for a missing cell or a word. An array, or a sparse matrix.
        words: The row, column and text of each cell that is neither a number nor missing.
        typed_columns, typed_rows: The text as typed of those that may describe samples, where 02 is not 2.
        index: Each row's id, where the format or the orientation gives one.
        sample_facts: {name: text for each row}, which the format keeps apart from the measurements.
        feature_facts: {name: text for each column}, such as "symbol" and "entrez". "code" says what a
            column of codes measures, such as a mutation, so that the audit takes it for no recoded label.
        measurement: "counts", "intensities", "abundances", "ct" or "as-is", where the format says.
        skipped: Rows that are no samples.
        samples_in: Where the samples are in the file, once that is known.
        decimal: The decimal mark, where the file shows one.
        categorical: The columns that the format declares to be categories of text.
        files: Those that it was read from, where that is not just `path`.
        other_sheets: The sheets of a workbook that were not read.
        bins: The number of bins that this kind of data calls for.
        notes: Lines for the account of the import.
        format, evidence: The name of the reader that took the file, and why it did.

    Example:
        >>> table = kofn.Table.from_matrix([[7, 0]], ["s1"], ["TP53", "MYC"], measurement="counts")
        >>> table.field("MYC").tolist()
        ['0']
    """

    path: str
    names: list[str]
    values: Any
    words: pd.DataFrame = field(default_factory=word_list)
    typed_columns: dict[int, Any] = field(default_factory=dict)
    typed_rows: dict[int, Any] = field(default_factory=dict)
    index: np.ndarray | None = None
    sample_facts: dict[str, np.ndarray] = field(default_factory=dict)
    feature_facts: dict[str, np.ndarray] = field(default_factory=dict)
    measurement: str | None = None
    skipped: tuple[int, ...] = ()
    samples_in: Orientation | None = None
    decimal: str | None = None
    categorical: frozenset[str] = frozenset()
    files: tuple[str, ...] = ()
    other_sheets: tuple[str, ...] = ()
    bins: int | None = None
    notes: tuple[str, ...] = ()
    format: str = ""
    evidence: str = ""

    @classmethod
    def from_matrix(
        cls,
        values: Any,
        samples: Any,
        features: Any,
        *,
        sample_facts: Any = None,
        feature_facts: Any = None,
        measurement: str | None = None,
        notes: Iterable[str] = (),
        samples_in: Orientation = "rows",
    ) -> "Table":
        """A table whose format says which side the samples are on.

        Args:
            values: Samples x features; anything that NumPy takes, or a sparse matrix. NaN is missing.
            samples: The samples' ids.
            features: The features' names.
            sample_facts: A DataFrame or a dict of columns that describe the samples, such as the label.
            feature_facts: The same for the features. "symbol", "entrez" and "ensembl" help to find them.
            measurement: "counts", "intensities", "abundances", "ct" or "as-is"; None if it is not known.
            notes: Lines for the account of the import.
            samples_in: How the file had them, for the account.

        Raises:
            InputError: The sizes do not agree.
        """
        values = checked_sparse(values) if sparse.issparse(values) else np.asarray(values)
        if values.dtype.kind != "f" or values.dtype.itemsize < 4:
            values = values.astype(float)
        ids, names = as_text(samples), as_text(features).tolist()
        if values.shape != (len(ids), len(names)):
            raise InputError(f"{len(ids):,} samples and {len(names):,} features do not fit {values.shape}.")
        return cls(
            "",
            names,
            values,
            index=ids,
            sample_facts=_facts(sample_facts, len(ids)),
            feature_facts=_facts(feature_facts, len(names)),
            measurement=measurement,
            categorical=categorical_columns(sample_facts),
            samples_in=samples_in,
            notes=tuple(notes),
        )

    @cached_property
    def rows(self) -> np.ndarray:
        """The positions of the samples."""
        return np.delete(np.arange(self.values.shape[0]), self.skipped)

    @property
    def is_sample_sheet(self) -> bool:
        """Whether it only describes samples."""
        return not self.names

    @cached_property
    def folded(self) -> list[str]:
        return fold_all(self.names)

    @cached_property
    def word_counts(self) -> np.ndarray:
        return np.bincount(self.words["column"], minlength=len(self.names))

    @cached_property
    def text_columns(self) -> list[int]:
        """Those that hold words in most rows."""
        return np.flatnonzero(2 * self.word_counts > len(self.rows)).tolist()

    @cached_property
    def id_ranks(self) -> dict[int, int]:
        """{column: `id_rank`}, for those whose header announces ids. In a turned table, genes have none."""
        ranks = {column: id_rank(self.names[column]) for column in sorted(self.typed_columns)}
        return {column: rank for column, rank in ranks.items() if rank is not None}

    def is_text(self, column: int) -> bool:
        """Whether it holds words in most rows, and they are no misspelt numbers."""
        if column not in self.text_columns:
            return False
        words = self.words["text"][self.words["column"] == column]
        return not are_misspelt_numbers(words.iloc[:100].tolist())

    def numbers(self, column: int) -> np.ndarray:
        part = self.values[:, [column]]
        return (part.toarray() if sparse.issparse(part) else part).ravel()

    def text(self, column: int) -> np.ndarray:
        """A column's cells as text, for every row."""
        if column in self.typed_columns:
            if not isinstance(cells := self.typed_columns[column], np.ndarray):
                # Through pandas, equal cells share one string. The first column seldom has any.
                cells = cells.to_pandas(deduplicate_objects=column > 0).to_numpy(object)
                self.typed_columns[column] = cells
            return cells
        cells, words = as_text(self.numbers(column)), self.words[self.words["column"] == column]
        cells[words["row"].to_numpy()] = words["text"].to_numpy(object)
        return cells

    def find(self, name: str) -> int | None:
        """The column with this name, or else with this name in another case or spacing."""
        wanted = fold(name)
        found = [column for column, folded in enumerate(self.folded) if folded == wanted] if name else []
        found = [column for column in found if self.names[column] == name] or found
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename all but one.")
        return found[0] if found else None

    def column(self, name: str) -> int:
        """As `find`, for a column that must be there."""
        if (column := self.find(name)) is None:
            raise InputError(f"There is no column {name!r} in {self.path}.")
        return column

    def matrix(self, columns: list[int]) -> np.ndarray:
        """A copy of these columns, in which every cell must be a number or missing."""
        if self.word_counts[columns].any():
            words = self.words[self.words["column"].isin(columns)]
            row, column, text = words.iloc[0][["row", "column", "text"]]
            raise InputError(
                f"{self.path}: cannot read {text[:60]!r} as a number, in {self.names[column]!r}, "
                f"row {row + 1:,} below the header. {WRITE_A_NUMBER}."
            )
        return self.values.take(columns, axis=1)

    def field(self, name: str) -> np.ndarray | None:
        """The text of the sample fact or the column with this name."""
        if name in self.sample_facts:
            return self.sample_facts[name]
        if name not in self.names:
            for fact, cells in self.sample_facts.items():
                if fold(fact) == fold(name):
                    return cells
        return None if (column := self.find(name)) is None else self.text(column)

    def is_same_file(self, other: "Table") -> bool:
        """Whether the two are one table, whichever way each lies."""
        return self.path == other.path and self.values.size == other.values.size

    def as_sample_sheet(self) -> "Table":
        """With every column as a fact about the samples, and no features."""
        facts = {name: self.text(column) for column, name in enumerate(self.names) if name}
        return replace(
            self,
            names=[],
            values=self.values[:, :0],
            words=word_list(),
            typed_columns={},
            sample_facts=self.sample_facts | facts,
            samples_in=self.samples_in or "rows",
        )

    def orientations(self) -> list["Table"]:
        """The ways in which the table can have its samples in rows."""
        return [self] if self.samples_in else self._both_ways

    @cached_property
    def _both_ways(self) -> list["Table"]:
        if len(self.names) == 1 and self.index is None:
            return [self.oriented("rows")]
        return [self.oriented("rows"), self.oriented("columns")]

    def oriented(self, samples_in: Orientation) -> "Table":
        if self.samples_in not in (None, samples_in):
            raise InputError(
                f"The format of {self.path} puts samples in {self.samples_in}, not {samples_in}."
            )
        if self.samples_in or samples_in == "rows":
            return replace(self, samples_in=samples_in)
        return _transpose(self)


def categorical_columns(frame: Any) -> frozenset[str]:
    kinds = frame.dtypes.items() if isinstance(frame, pd.DataFrame) else ()
    return frozenset(
        str(name)
        for name, kind in kinds
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind == "O"
    )


def checked_sparse(values: Any) -> sparse.csr_array:
    """SciPy trusts the indices that a file gave it, and a wrong one would crash the interpreter."""
    if hasattr(values, "check_format"):
        if (np.diff(values.indptr) < 0).any():
            raise ValueError("the sparse matrix's row pointers fall")
        values.check_format(full_check=True)
    return sparse.csr_array(values)


def _facts(columns: Any, length: int) -> dict[str, np.ndarray]:
    facts = {str(name): as_text(cells) for name, cells in ({} if columns is None else columns).items()}
    if misfits := [name for name, cells in facts.items() if len(cells) != length]:
        raise InputError(f"The facts {few(misfits)} must have {length:,} values each.")
    return facts


def has_fractions(numbers: np.ndarray) -> bool:
    return bool((np.floor(numbers) < numbers).any())


def _transpose(table: Table) -> Table:
    """Turn a table that has its samples in columns. The columns that are no samples describe the features."""
    skipped = _annotations(table)
    names, source = _row_names(table, skipped)
    aside = [table.names[column] for column in skipped if column != source and table.names[column]]
    notes = [f"Set aside, as they describe features: {few(aside, 5)}."] if aside else []
    return replace(
        table,
        names=names,
        values=table.values.T,
        words=table.words.rename(columns={"row": "column", "column": "row"}),
        typed_columns=table.typed_rows,
        typed_rows={},
        feature_facts=_feature_facts(table, skipped, source),
        index=np.array(table.names, object),
        skipped=tuple(skipped),
        samples_in="columns",
        notes=(*table.notes, *notes),
    )


def _annotations(table: Table) -> list[int]:
    """The columns that are no samples."""
    is_number = ~np.isnan(table.values[:200]).all(axis=0)
    found = [
        column
        for column, name in enumerate(table.folded)
        if name in GENE_ANNOTATIONS or (not is_number[column] and (not name or table.is_text(column)))
    ]
    if table.index is not None or 0 in found:
        return found
    # Numbers in the first column name the features, as Entrez ids or masses do, unless it is a sample.
    is_headed_by_id = any(map(str.isdigit, table.names[0])) and id_rank(table.names[0]) is None
    is_measured = has_fractions(table.numbers(0)) or any(table.word_counts[column] for column in found)
    return found if is_headed_by_id and is_measured and not table.word_counts[0] else [0, *found]


def _numbers_rows(table: Table, column: int) -> bool:
    """Whether it holds row numbers, which filtering may have left with gaps."""
    if not ROW_NUMBERS.fullmatch(table.folded[column]) or table.word_counts[column]:
        return is_row_counter(table.text(column))
    return bool(np.all(table.numbers(column) < _MOST_ROWS)) and not has_fractions(table.numbers(column))


def _row_names(table: Table, annotations: list[int]) -> tuple[list[str], int | None]:
    """The features' names, and the column that gave them."""
    if table.index is not None:
        return table.index.tolist(), None
    if not annotations:
        return [""] * len(table.rows), None
    sources = [column for column in annotations if table.folded[column] in GENE_NAMES] + annotations[:2]
    has_better = len(annotations) > 1 and 2 * len(set(table.text(annotations[1]))) > len(table.rows)
    if has_better and annotations[0] == 0 and _numbers_rows(table, 0):
        sources.remove(0)
    names = table.text(sources[0]).copy()
    for column in sources[1:]:
        if (gaps := is_missing(names)).any():
            names[gaps] = table.text(column)[gaps]
    return names.tolist(), sources[0]


def _feature_facts(table: Table, annotations: list[int], source: int | None) -> dict[str, np.ndarray]:
    """The genes' symbols and ids; and, where symbols are the names, the first column as each one's `id`."""
    columns = [column for column in annotations if column != source or table.folded[column] in GENE_HEADERS]
    facts = gene_facts({table.names[column]: table.text(column) for column in columns})
    for column in annotations[:1]:
        if column != source and not _numbers_rows(table, column) and pd.Index(table.text(column)).is_unique:
            facts["id"] = table.text(column)
    return facts
