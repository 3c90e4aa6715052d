"""Unlabelled samples, for a saved panel to score."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from kofn.data.join.tables import match_by_id, match_itself
from kofn.data.joining import join
from kofn.data.labels import holding
from kofn.data.options import ReadOptions
from kofn.data.read.read import read_table
from kofn.data.slides import holds_slides, pool_slides
from kofn.data.sources import PathLike, Paths, name_features, named_files, read_files
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.runtime.wording import few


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
    paths: Paths,
    *,
    features: Sequence[str],
    batch: str | None = None,
    categorical: Sequence[str] = (),
    slides: PathLike | None = None,
    id_column: str | None = None,
    samples_in: str | Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    layer: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Samples:
    """Read samples that should have these `features`; each file lies the way in which it names them.

    `slides` is a table that gives each slide's patient. The other arguments are those of `load_dataset`.
    """
    options = ReadOptions(None, None, batch, id_column, categorical, ignore, layer, sheet, decimal)
    files, features = named_files(paths), list(features)
    spellings = {name for feature in features for name in (feature, feature.partition(":")[2]) if name}
    listing = None if slides is None else read_table(os.fspath(slides), options)
    read = [
        pool_slides(t, listing, options) if holds_slides(t) else t
        for t in read_files(files, samples_in, options)
    ]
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
    return Samples(X, batches, (*notes, joined.summary()))


def _naming(table: Table, spellings: set[str]) -> Table | None:
    """The table, turned so that its columns are the wanted features, if it has any."""
    wanted = {name.casefold() for name in spellings}
    found = [
        (len(wanted.intersection(name.casefold() for name in (*way.names, *way.attributes))), way)
        for way in table.orientations()
    ]
    found.sort(key=lambda pair: -pair[0])
    if len(found) > 1 and 2 * found[1][0] > found[0][0]:
        raise InputError(
            f"{table.path} names the features both in its header and in its first column. Give --samples-in "
            "rows or columns."
        )
    return found[0][1] if found[0][0] else None
