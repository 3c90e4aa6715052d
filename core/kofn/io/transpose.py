"""Turning a table that has its samples in columns: the columns that are no samples describe the features."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import (
    GENE_ANNOTATIONS,
    GENE_HEADERS,
    GENE_NAMES,
    ROW_NUMBERS,
    are_misspelt_numbers,
    id_rank,
    is_missing,
    is_row_counter,
)
from kofn.io.table import Table, has_fractions
from kofn.runtime.wording import few

_MOST_ROWS = 100_000  # Entrez ids, which R also writes under no header, run far higher.


def transpose(table: Table) -> Table:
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
        if name in GENE_ANNOTATIONS or (not is_number[column] and (not name or _is_text(table, column)))
    ]
    if table.index is not None or 0 in found:
        return found
    # Numbers in the first column name the features, as Entrez ids or masses do, unless it is a sample.
    is_headed_by_id = any(map(str.isdigit, table.names[0])) and id_rank(table.names[0]) is None
    is_measured = has_fractions(table.numbers(0)) or any(table.word_counts[column] for column in found)
    return found if is_headed_by_id and is_measured and not table.word_counts[0] else [0, *found]


def _is_text(table: Table, column: int) -> bool:
    if column not in table.text_columns:
        return False
    words = table.words["text"][table.words["column"] == column]
    return not are_misspelt_numbers(words.iloc[:100].tolist())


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
