"""Unlabelled samples, for a saved panel to score."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kofn.data.join.tables import match_by_id, match_itself
from kofn.data.joining import join, summary
from kofn.data.labels import holding
from kofn.data.options import PathLike, Paths, ReadOptions
from kofn.data.read.dispatch import read_table
from kofn.data.slides import holds_slides, pool_slides
from kofn.data.sources import name_features, named_files, read_files
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.runtime.wording import few, option


@dataclass(frozen=True)
class Samples:
    """Samples without labels.

    Attributes:
        X: Samples x every feature in the files, by sample id. Wanted features that are absent stay absent.
        batches: Each sample's batch, if the files have the column that was named.
        notes: The account of the import, as lines.
    """

    X: pd.DataFrame
    batches: pd.Series | None
    notes: tuple[str, ...]


def load_samples(
    paths: Paths, *, features: Sequence[str], slides: PathLike | None = None, **keywords: Any
) -> Samples:
    """Read unlabelled samples, as `kofn predict` does. Each file lies the way in which it names the features.

    Args:
        paths: The data files.
        features: Those that the samples should have, such as `Panel.columns`.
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
    files, features, batch = named_files(paths), list(features), options.batch
    spellings = {name for feature in features for name in (feature, feature.partition(":")[2]) if name}
    listing = None if slides is None else read_table(os.fspath(slides), options)
    read = [pool_slides(t, listing, options) if holds_slides(t) else t for t in read_files(files, options)]
    tables = {
        name: way for name, table in zip(files, read, strict=True) if (way := _naming(table, spellings))
    }
    if not tables:
        held = " and ".join(few(way.names) for way in read[0].orientations())
        raise InputError(
            f"None of the features {few(features)} is in {few(files.values())}, which names {held}."
        )
    spare = {name: table for name, table in zip(files, read, strict=True) if name not in tables}
    if not any(holding(table, batch) for table in tables.values()) and (
        sheets := {name: way for name, table in spare.items() if (way := holding(table, batch))}
    ):
        name, anchor = next(iter(sheets.items()))
        del spare[name]
    else:
        anchor = next(iter(tables.values()))
    matches = {
        name: match_itself(table, options) if table is anchor else match_by_id(table, anchor, options)
        for name, table in tables.items()
    }
    joined = join(anchor, matches, options, optional=[batch, *options.categorical], numeric=spellings)
    name_features(joined.blocks, features)
    X, batches = joined.frame(), joined.origins(batch)
    notes = [*joined.notes, *(note for block in joined.blocks for note in block.notes)]
    notes += [f"Left out {table.path}, which has none of the features." for table in spare.values()]
    return Samples(X, batches, (*notes, summary(X)))


def _naming(table: Table, spellings: set[str]) -> Table | None:
    """The table, turned so that its columns are the wanted features, if it has any."""
    wanted = {name.casefold() for name in spellings}
    found = [
        (len(wanted.intersection(name.casefold() for name in (*way.names, *way.sample_facts))), way)
        for way in table.orientations()
    ]
    found.sort(key=lambda pair: -pair[0])
    if len(found) > 1 and 2 * found[1][0] > found[0][0]:
        raise InputError(
            f"{table.path} names the features both in its header and in its first column. Give "
            f"{option('samples_in', 'rows')} or {option('samples_in', 'columns')}."
        )
    return found[0][1] if found[0][0] else None
