"""What every reader returns: cells under a header, which can be turned to put the samples in rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from kofn.dataset.names import (
    as_text,
    fold,
    fold_all,
    id_rank,
)
from kofn.errors import InputError
from kofn.runtime.wording import few

Orientation = Literal["rows", "columns"]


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
    format: str = "table"
    evidence: str = "it was given in memory"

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
        values = sparse.csr_array(values) if sparse.issparse(values) else np.asarray(values)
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
        if len(words := self.words[self.words["column"].isin(columns)]):
            row, column, text = words.iloc[0][["row", "column", "text"]]
            raise InputError(
                f"{self.path}: cannot read {text[:60]!r} as a number, in {self.names[column]!r} of the row "
                f"{self.text(0)[row][:60]!r}. Correct it or leave it empty."
            )
        return self.values[:, columns]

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
        return [
            self.oriented("rows"),
            *([self.oriented("columns")] if len(self.names) > 1 or self.index is not None else []),
        ]

    def oriented(self, samples_in: Orientation) -> "Table":
        if self.samples_in not in (None, samples_in):
            raise InputError(
                f"The format of {self.path} puts samples in {self.samples_in}, not {samples_in}."
            )
        if self.samples_in or samples_in == "rows":
            return replace(self, samples_in=samples_in)
        from kofn.io.transpose import transpose

        return transpose(self)


def categorical_columns(frame: Any) -> frozenset[str]:
    kinds = frame.dtypes.items() if isinstance(frame, pd.DataFrame) else ()
    return frozenset(
        str(name)
        for name, kind in kinds
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind == "O"
    )


def _facts(columns: Any, length: int) -> dict[str, np.ndarray]:
    facts = {str(name): as_text(cells) for name, cells in ({} if columns is None else columns).items()}
    if misfits := [name for name, cells in facts.items() if len(cells) != length]:
        raise InputError(f"The facts {few(misfits)} must have {length:,} values each.")
    return facts


def has_fractions(numbers: np.ndarray) -> bool:
    return bool((np.floor(numbers) < numbers).any())
