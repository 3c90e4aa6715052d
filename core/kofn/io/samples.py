"""Unlabelled samples, for a saved panel to score."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.feature_names import Features, find_features, names_of
from kofn.dataset.names import is_heading, kept_apart
from kofn.dataset.renaming import by_modality
from kofn.errors import InputError
from kofn.io.join.joined import join, summary
from kofn.io.join.sheets import sheet_matches
from kofn.io.join.tables import match_by_id, match_itself
from kofn.io.labels import holding
from kofn.io.options import PathLike, Paths, ReadOptions
from kofn.io.read.dispatch import read_table
from kofn.io.read.layout import has_numbers
from kofn.io.slides import pooled
from kofn.io.sources import read_study
from kofn.io.table import Table
from kofn.runtime.wording import few, option


@dataclass(frozen=True)
class Samples:
    """Samples without labels.

    Attributes:
        X: Samples x every feature in the files, by sample id. Wanted features that are absent stay absent.
        batches: Each sample's batch, if the files have the column that was named.
        notes: The account of the import, as lines.
        feature_facts: As those of a `Dataset`.

    Example:
        >>> kofn.data.load_samples(pd.DataFrame({"TP53": [7.5]}, ["a"]), features=["TP53"]).X.shape
        (1, 1)
    """

    X: pd.DataFrame
    batches: pd.Series | None
    notes: tuple[str, ...]
    feature_facts: pd.DataFrame


def load_samples(
    paths: Paths, *, features: Features, slides: PathLike | None = None, **keywords: Any
) -> Samples:
    """Read unlabelled samples, as `kofn predict` does. Each file lies the way in which it names the features.

    Args:
        paths: The data files.
        features: Those that the samples should have, as names, or as a frame of their facts.
        slides: A table that gives each slide's patient.
        **keywords: Those of `kofn.load_dataset` that say how to read a file.

    Raises:
        InputError: A file cannot be read, or has none of the features.

    Example:
        >>> pd.Series({"tp53": 7.5}, name="patient 1").to_csv("new.csv")
        >>> kofn.data.load_samples("new.csv", features=["TP53"]).X.to_dict()
        {'TP53': {'patient 1': 7.5}}
    """
    options = ReadOptions(features=features, **keywords)
    study = read_study(paths, options)
    listing = [] if slides is None else [read_table(os.fspath(slides), options, is_sample_sheet=True)]
    read = {name: pooled(table, listing, options) for name, table in study.modalities.items()}
    ways = {name: table.orientations() for name, table in read.items()}
    wanted = by_modality(features)
    tables = {name: way for name, each in ways.items() if (way := _naming(each, wanted))}
    if not tables:
        held = " and ".join(few(way.names) for way in next(iter(ways.values())))
        raise InputError(
            f"None of the features {few(names_of(features))} is in "
            f"{few(table.path for table in read.values())}, which names {held}."
        )
    spare = [table for name, table in read.items() if name not in tables]
    sheets = [sheet for sheet in (*study.sheets, *spare) if _is_needed(sheet, tables.values(), options)]
    anchor = next(iter(tables.values()))
    matches = {
        name: match_itself(table, options) if table is anchor else match_by_id(table, anchor, options)
        for name, table in tables.items()
    }
    joined = join(
        anchor,
        matches,
        sheet_matches(sheets, anchor, list(matches.values()), options),
        options,
        optional=[options.batch, *options.categorical],
        numeric={name for part in wanted.values() for name in part.index},
    )
    (X, facts), batches = joined.features(features), joined.origins(options.batch)
    unused = [table.path for table in spare if all(table is not sheet for sheet in sheets)]
    notes = [*joined.notes, *(f"Left out {path}, which has none of the features." for path in unused)]
    return Samples(X, batches, (*notes, summary(X)), facts)


def _is_needed(sheet: Table, tables: Collection[Table], options: ReadOptions) -> bool:
    """Whether it has the batch or a category, and no data file does."""
    names = [name for name in (options.batch, *options.categorical) if holding(sheet, name)]
    return any(not any(holding(table, name) for table in tables) for name in names)


def _naming(ways: list[Table], wanted: dict[str, pd.DataFrame]) -> Table | None:
    """The orientation in which a table's columns are the wanted features, if it has any."""
    found = sorted(((_count_found(wanted, way), way) for way in ways), key=lambda pair: -pair[0])
    count, way = found[0]
    if len(found) > 1 and 2 * found[1][0] > count:
        raise InputError(
            f"{way.path} names the features both in its header and in its first column. Give "
            f"{option('samples_in', 'rows')} or {option('samples_in', 'columns')}."
        )
    if count and way.samples_in == "columns" and way.index is not None:
        _require_header(way.path, way.index[0], way.index[way.rows], wanted)
    return way if count else None


def _require_header(path: str, corner: str, ids: np.ndarray, wanted: dict[str, pd.DataFrame]) -> None:
    """Without one, the first feature's values would pass for the samples' ids."""
    if not all(has_numbers([name]) for name in ids) or is_heading(corner):
        return
    if not all(map(str.isdecimal, ids)) or any(find_features(part, [corner]) for part in wanted.values()):
        raise InputError(
            f"{path} has no header: its first line holds the values of {corner!r}. Add a line that names the "
            "samples."
        )


def _count_found(wanted: dict[str, pd.DataFrame], table: Table) -> int:
    offered = pd.DataFrame(table.feature_facts, kept_apart(table.names)[0])
    offered = pd.concat([offered, pd.DataFrame(index=list(table.sample_facts))])
    return max(len(find_features(part, offered)) for part in wanted.values())
