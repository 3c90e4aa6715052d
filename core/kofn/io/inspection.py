"""What would be read from some files and why, without a target and with nothing selected."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.dataset import Dataset
from kofn.dataset.measurements import with_measurements
from kofn.dataset.names import GENE_ANNOTATIONS, UNNAMED_RANK, id_rank
from kofn.errors import InputError
from kofn.io.join.joined import join
from kofn.io.join.keys import own_key
from kofn.io.join.tables import best_match, match_itself
from kofn.io.labels import holding, lists_only_labels
from kofn.io.loading import load_dataset
from kofn.io.options import Paths, ReadOptions
from kofn.io.slides import pooled
from kofn.io.sources import read_study
from kofn.io.table import Table
from kofn.runtime.wording import option


@dataclass(frozen=True)
class InspectedTable:
    """One table of a file, as it would be read.

    Attributes:
        format: The name of the reader that took it.
        samples_in: "rows" or "columns".
        X: Samples x features, before any join or preprocessing. A sample sheet has no features.
        sample_facts: The columns that describe the samples, any of which can be the target.
        feature_facts: As those of a `Dataset`.
        measurement: The kind of most features; None for a sample sheet, or where kofn would ask.
        reasons: Why, for "format", "samples_in" and "measurement".
        notes: What was chosen, left out or set aside.
    """

    path: str
    format: str
    samples_in: str
    X: pd.DataFrame
    sample_facts: pd.DataFrame
    feature_facts: pd.DataFrame
    measurement: str | None
    reasons: dict[str, str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Inspection:
    """What `inspect` found.

    Attributes:
        tables: The data files' tables, and then the sample sheets.
        notes: With a target, the account of joining them.
    """

    tables: tuple[InspectedTable, ...]
    notes: tuple[str, ...] = ()


def inspect(paths: Paths, **keywords: Any) -> Inspection:
    """Say what would be read from these files and why, as `kofn inspect` does. It needs no target.

    Args:
        paths: The data files, as for `kofn.load_dataset`.
        **keywords: Those of `kofn.load_dataset`. With `target`, the files are also joined.

    Raises:
        InputError: A file cannot be read.

    Example:
        >>> genes = pd.DataFrame({"gene": ["TP53", "MYC"], "a": [7.5, -1], "b": [3.1, 2]})
        >>> genes.to_csv("t.csv", index=False)
        >>> (table,) = kofn.data.inspect("t.csv").tables
        >>> table.samples_in, table.X.columns.tolist(), table.measurement
        ('columns', ['TP53', 'MYC'], 'as-is')
    """
    options = ReadOptions(**keywords)
    study = read_study(paths, options)
    tables = {name: pooled(table, study.sheets, options) for name, table in study.modalities.items()}
    sheets = [holding(sheet, options.target) or sheet.orientations()[0] for sheet in study.sheets]
    ways = {name: _orientation(table, sheets, options) for name, table in tables.items()}
    inspected = [_inspect_table(name, way, reason, options) for name, (way, reason) in ways.items()]
    for sheet in sheets:
        inspected.append(_inspect_sheet(sheet, "it is a sample sheet", options))
    notes = load_dataset(paths, **keywords).notes if options.target else ()
    return Inspection(tuple(inspected), notes)


def _orientation(table: Table, sheets: list[Table], options: ReadOptions) -> tuple[Table, str]:
    """The table with its samples in rows, and what shows where they are."""
    if table.samples_in:
        return table, option("samples_in") if options.samples_in else "the format says so"
    if way := holding(table, options.target):
        return way, f"that is where {options.target!r} is"
    for sheet in sheets:
        if match := best_match(table, sheet, options):
            return match.table, f"those ids are in {sheet.path}"
    ways = table.orientations()
    corner = table.names[0]
    if table.folded[0] in GENE_ANNOTATIONS and id_rank(corner) != UNNAMED_RANK:
        return ways[-1], f"{corner!r} heads a column of features"
    has_sample_columns = 0 in table.id_ranks.values() or len(table.text_columns) > 1
    likeliest = ways[0] if has_sample_columns else max(ways, key=lambda way: len(way.names))
    return likeliest, f"a guess; the ids of the labels or {option('samples_in')} will settle it"


def _inspect_table(name: str, table: Table, side_reason: str, options: ReadOptions) -> InspectedTable:
    if table.is_sample_sheet or (table.samples_in == "rows" and lists_only_labels(table, options)):
        return _inspect_sheet(table, side_reason, options)
    alone = replace(options, target=None, event=None, follow_up=None)
    if options.target and table.field(options.target) is not None:
        alone = replace(alone, ignore=[*options.ignore, options.target])
    absent = [*alone.roles, *alone.categorical, *alone.ignore, alone.id_column]
    joined = join(table, {name: match_itself(table, alone)}, [], alone, optional=absent)
    X, facts = joined.features(None)
    dataset = Dataset(X, pd.Series(0, X.index), joined.sample_facts, facts)
    dataset, kind, kind_reason = _measured(dataset, name, options)
    notes = [note.strip() for note in (*joined.notes[1:], *dataset.notes)]
    reasons = {"format": table.evidence, "samples_in": side_reason, "measurement": kind_reason}
    return InspectedTable(
        table.path,
        table.format,
        table.samples_in or "rows",
        X,
        joined.sample_facts,
        dataset.feature_facts,
        kind,
        reasons,
        tuple(notes),
    )


def _measured(dataset: Dataset, name: str, options: ReadOptions) -> tuple[Dataset, str | None, str]:
    """The dataset with its kinds of measurement, the commonest kind, and who says so."""
    stated = options.measurement
    if stated is not None and not isinstance(stated, str):
        stated = {key: kind for key, kind in stated.items() if key == name or key in dataset.X}
    try:
        measured = with_measurements(
            dataset, measurement=stated, counts=options.counts, min_coverage=options.min_coverage
        )
    except InputError as question:
        return dataset, None, str(question)
    kind = measured.feature_facts["measurement"].fillna("as-is").mode()[0]
    if stated or options.counts != "auto":
        return measured, kind, option("measurement" if stated else "counts")
    is_declared = dataset.feature_facts["measurement"].notna().any()
    return measured, kind, "the format says so" if is_declared else "judged from the values"


def _inspect_sheet(table: Table, side_reason: str, options: ReadOptions) -> InspectedTable:
    key = own_key(table, options)
    ids = pd.Index(key.ids if key else np.arange(1, len(table.rows) + 1))
    facts = {name: cells[table.rows] for name, cells in table.as_sample_sheet().sample_facts.items()}
    return InspectedTable(
        table.path,
        table.format,
        table.samples_in or "rows",
        pd.DataFrame(index=ids),
        pd.DataFrame(facts, ids),
        pd.DataFrame(),
        None,
        {"format": table.evidence, "samples_in": side_reason},
        table.notes,
    )
