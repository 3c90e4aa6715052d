"""The one way from files to a labelled table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from kofn.data.dataset import Dataset
from kofn.data.join.patients import labels_by_sample, repeated_patients
from kofn.data.join.tables import match_by_id, match_by_position, match_itself
from kofn.data.joining import Joined, join
from kofn.data.labels import as_labels, describe_classes, holding, lists_only_labels, no_target
from kofn.data.measurements import (
    COUNT_MODES,
    check_batches,
    make_normaliser,
    modalities_of,
    screen_counts,
)
from kofn.data.options import ReadOptions
from kofn.data.read.gct import CLS_TARGET
from kofn.data.read.read import format_suffix, read_table
from kofn.data.slides import holds_slides, pool_slides
from kofn.data.sources import PathLike, Paths, name_features, named_files, read_files
from kofn.errors import InputError
from kofn.preprocess.marking import mark_raw_counts
from kofn.runtime.checks import whole_number
from kofn.runtime.wording import counted, few


def load_dataset(
    paths: Paths,
    *,
    target: str | None = None,
    labels: PathLike | None = None,
    group: str | None = None,
    batch: str | None = None,
    id_column: str | None = None,
    samples_in: str | Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    layer: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    counts: str = "auto",
    min_coverage: int | None = None,
    bins: int = 5,
    modality_bins: Mapping[str, int] | None = None,
    features: Sequence[str] | None = None,
) -> Dataset:
    """Read one or more data files and their labels, joined by sample id.

    Args:
        paths: The data files. With several, features are named "file:feature"; "NAME=PATH" names a file.
        target: The column of labels, in `labels` or else in a data file. A CLS file needs none.
        labels: A file of labels.
        group: The column of sites or patients.
        batch: The column of batches to correct for.
        id_column: The column of sample ids, in whichever files have it.
        samples_in: "rows", "columns" or "auto"; one for all data files, or one for each.
        categorical: Columns to use as unordered categories.
        ignore: Columns that are no features.
        layer: For h5ad: "X", "raw" or a layer's name.
        sheet: For xlsx; by default the first that holds a table.
        decimal: "." or ",", where the numbers do not show it.
        counts: "auto" recognises raw counts; "deseq2" and "total" state their scaling; "no" denies them.
        min_coverage: The fewest genes with more than 10 counts that a sample may have.
        bins: What `Dataset.bins` gives the modalities that have no number of their own.
        modality_bins: {modality: bins}.
        features: A first cohort's features, when this is a second. They are then named alike, and the
            columns named in `group`, `batch`, `categorical`, `ignore` and `id_column` may be absent.
    """
    if counts not in COUNT_MODES:
        raise InputError(f"--counts must be one of {', '.join(COUNT_MODES)}; got {counts!r}.")
    if min_coverage is not None:
        whole_number("--min-coverage", min_coverage, 0)
    options = ReadOptions(target, group, batch, id_column, categorical, ignore, layer, sheet, decimal)
    label_path = None if labels is None else os.fspath(labels)
    if label_path and format_suffix(label_path) == ".cls":
        options = replace(options, target=CLS_TARGET)
    optional = () if features is None else (group, batch, id_column, *options.categorical, *options.ignore)
    joined = _read_and_join(named_files(paths), label_path, samples_in, options, optional)
    name_features(joined.blocks, features)
    joined.notes += [note for block in joined.blocks for note in block.notes]
    raw_counts = screen_counts(joined, counts, min_coverage)
    if not raw_counts and features is None and (counts in ("deseq2", "total") or min_coverage):
        raise InputError(
            "--counts and --min-coverage need raw counts, and no file was taken for such: none may be "
            "negative, and most must be whole numbers."
        )

    assert options.target
    X, y = joined.frame(), as_labels(joined.fields[options.target], joined.ids, options.target)
    groups, batches = joined.origins(group), joined.origins(batch)
    notes = [*joined.notes, joined.summary(), describe_classes(y)]
    others = [(name, cells) for name, cells in joined.fields.items() if name not in options.roles]
    if groups is None and (patients := repeated_patients(others, joined.ids)) is not None:
        groups = patients
        undo = f", and --ignore {patients.name!r} leaves these out" * (patients.name in joined.fields)
        notes.append(
            f"The samples come from {counted(patients.nunique(), 'patient')} (by {patients.name!r}), so "
            f"cross-validation keeps each whole. --group names other groups{undo}."
        )
    if raw_counts:
        mark_raw_counts(X, (gene for genes in raw_counts.values() for gene in genes))
    if batches is not None and features is None:
        notes.append(check_batches(batches, y))
    modalities = [name for block in joined.blocks for name in modalities_of(block)]
    modalities += [block.name for block in joined.blocks for _ in block.categories]
    own_bins = _own_bins(joined, modalities, modality_bins or {})
    feature_facts = pd.DataFrame({"modality": modalities}, X.columns)
    if own_bins:
        feature_facts["bins"] = [own_bins.get(name, bins) for name in modalities]
    needs_normaliser = raw_counts or (batches is not None and features is None)
    return Dataset(
        X,
        y,
        pd.DataFrame(dict(others), joined.ids),
        feature_facts,
        groups,
        batches,
        make_normaliser(raw_counts, counts) if needs_normaliser else None,
        tuple(notes),
    )


def _read_and_join(
    files: dict[str, str],
    label_path: str | None,
    samples_in: str | Sequence[str] | None,
    options: ReadOptions,
    optional: Sequence[str | None],
) -> Joined:
    """Only the joined copies outlive this function, which keeps the peak of memory at twice the numbers."""
    anchor = None
    if label_path:
        listing = read_table(label_path, replace(options, is_for_labels=True))
        if (anchor := holding(listing, options.target)) is None:
            raise no_target(options.target, [listing], "")
    tables = dict(zip(files, read_files(files, samples_in, options), strict=True))
    for name, table in tables.items():
        tables[name] = pool_slides(table, anchor, options) if holds_slides(table) else table
    matches = {}
    if anchor is None:
        held = ((name, way) for name, table in tables.items() if (way := holding(table, options.target)))
        name, anchor = next(held, ("", None))
        if anchor is None:
            hint = " If the labels are in another file, give it with --labels."
            if any("--sheet" in note for table in tables.values() for note in table.notes):
                hint += " If they are on another sheet, give this file with --labels too."
            raise no_target(options.target, list(tables.values()), hint)
        if len(tables) > 1 and lists_only_labels(anchor):
            del tables[name]
        else:
            matches[name] = match_itself(anchor, options)
    elif label_path and format_suffix(label_path) == ".cls":
        name = next(iter(tables))
        matches[name] = first = match_by_position(tables[name], anchor, options)
        anchor = replace(anchor, index=first.key.ids if first.key else None)
    else:
        anchor = labels_by_sample(anchor, next(iter(tables.values())).orientations()[0], options)
    matches = {
        name: matches.get(name) or match_by_id(table, anchor, options) for name, table in tables.items()
    }
    return join(anchor, matches, options, optional=optional)


def _own_bins(joined: Joined, modalities: list[str], stated: Mapping[str, int]) -> dict[str, int]:
    if unknown := [name for name in stated if name not in modalities]:
        raise InputError(
            f"There is no modality {unknown[0]!r}; there are {few(dict.fromkeys(modalities), 10)}."
        )
    checked = {name: whole_number(f"The bins of {name}", count, 2) for name, count in stated.items()}
    return {block.name: block.bins for block in joined.blocks if block.bins} | checked
