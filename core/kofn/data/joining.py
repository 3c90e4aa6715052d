"""Joining the data files to the table that lists the samples, and saying who was left out."""

import os
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kofn.data.events import usable_times
from kofn.data.features import Block, take_categories, take_features
from kofn.data.join.facts import sample_facts, sheet_columns
from kofn.data.join.patients import patient_columns
from kofn.data.join.tables import Match
from kofn.data.misspellings import no_such_column, spelt_one_way
from kofn.data.names import fold, is_missing
from kofn.data.options import ReadOptions
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.matrices.frames import to_frame
from kofn.runtime.wording import counted, few


@dataclass
class Joined:
    """The samples that every file has.

    Attributes:
        fields: {name: text for each sample} for the target, the group and the batch, and any patients.
        sample_facts: The other columns that describe the samples.
        notes: The account so far.
    """

    ids: pd.Index
    blocks: list[Block]
    fields: dict[str, np.ndarray]
    sample_facts: pd.DataFrame
    notes: list[str]

    def keep(self, kept: np.ndarray) -> None:
        self.ids = self.ids[kept]
        self.fields = {name: cells[kept] for name, cells in self.fields.items()}
        for block in self.blocks:
            block.values = block.values[np.flatnonzero(kept)]
            block.categories = {name: cells[kept] for name, cells in block.categories.items()}

    def origins(self, name: str | None) -> pd.Series | None:
        """A column of sites or batches. Any text is a name here, NA too."""
        if name not in self.fields:
            return None
        if (blank := self.fields[name] == "").any():
            self.notes.append(f"{name!r} is empty for {few(self.ids[blank])}; these count as one, '(none)'.")
        return spelt_one_way(pd.Series(np.where(blank, "(none)", self.fields[name]), self.ids, name=name))

    def frame(self) -> pd.DataFrame:
        """The features: each file's numbers, and then the categories, which keep their bare names."""
        parts = [
            to_frame(b.values, self.ids, [b.prefix + name for name in b.names])
            for b in self.blocks
            if b.names
        ]
        for block in self.blocks:
            if block.categories:
                parts.append(pd.DataFrame(block.categories, self.ids).astype("category"))
        X = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)
        if X.columns.has_duplicates:
            raise InputError(f"More than one file has the features {few(X.columns[X.columns.duplicated()])}.")
        return X

    def feature_facts(self) -> pd.DataFrame:
        """A row for each column of `frame`."""
        parts = [block.facts.assign(modality=block.modalities) for block in self.blocks if block.names]
        parts += [
            pd.DataFrame({"modality": [b.name] * len(b.categories)}) for b in self.blocks if b.categories
        ]
        facts = pd.concat(parts).astype(object)
        names = [block.prefix + name for block in self.blocks for name in block.names]
        facts.index = pd.Index([*names, *(name for block in self.blocks for name in block.categories)])
        facts.insert(0, "modality", facts.pop("modality"))
        return facts.where(facts.notna() & (facts != ""), None)


def summary(X: pd.DataFrame) -> str:
    """The size of a table, and its gaps."""
    is_sparse = any(isinstance(kind, pd.SparseDtype) for kind in set(X.dtypes))
    if is_sparse:
        missing = sum(int(pd.isna(getattr(c.array, "sp_values", c.array)).sum()) for _, c in X.items())
    else:
        missing = int(np.count_nonzero(X.isna()))
    share = f" ({missing / X.size:.2%})" if missing else ""
    return (
        f"Using {counted(len(X), 'sample')} and {counted(X.shape[1], 'feature')}, with "
        f"{counted(missing, 'missing cell')}{share}."
    )


def join(
    anchor: Table,
    matches: dict[str, Match],
    options: ReadOptions,
    *,
    optional: Collection[str | None] = (),
    numeric: Collection[str] = (),
) -> Joined:
    """Join by the `matches` of each modality. Columns named in `optional` may be absent."""
    first = next(iter(matches.values()))
    sources = [Match(anchor, None, None, np.arange(len(anchor.rows))), *matches.values()]
    fields, holders = {}, {}
    for name in (*options.roles, *options.categorical, *options.ignore, *filter(None, [options.id_column])):
        found = next(((s.table, cells) for s in sources if (cells := s.field(name)) is not None), None)
        if found and name in options.roles:
            holders[name], fields[name] = found
        elif not found and name not in optional and not any(_is_row(s.table, name) for s in sources):
            raise no_such_column(name, [source.table for source in sources])

    fields |= usable_times(fields, options)
    rows, dropped = _shared_rows(anchor, list(matches.values()), fields, options)
    ids, notes = _ids(first, rows), []
    blocks: list[Block] = []
    for modality, match in matches.items():
        table = match.table
        block = take_features(
            table,
            modality,
            table.rows[match.positions[rows]],
            ids,
            options,
            key_column=match.key.column if match.key else None,
            role_columns=[
                c
                for name, held in holders.items()
                if held is table and (c := _column(table, name)) is not None
            ],
            numeric=numeric,
        )
        block.categories = {
            n: c for n, c in block.categories.items() if not any(n in b.categories for b in blocks)
        }
        if not block.names and not block.categories:
            raise InputError(" ".join([f"{table.path} has no numeric feature.", *table.notes, *block.notes]))
        blocks.append(block)
        notes.append(
            f"Read {table.path}: {counted(len(table.rows), 'sample')} in {table.samples_in}, "
            f"{counted(len(block.names) + len(block.categories), 'feature')}"
            + (f"; {match.how}." if match.how else ".")
        )
        notes += [f"  {note}" for note in (*table.notes, *block.notes)]
        block.notes = []
    sheets = [] if any(match.table is anchor for match in matches.values()) else sources[:1]
    if sheets:
        held = "labels" if options.target else "batches"
        notes.append(f"Read {anchor.path}: {held} for {counted(len(anchor.rows), 'sample')}.")
        for name, cells in take_categories(anchor, anchor.rows[rows], options).items():
            if not any(name in block.categories for block in blocks):
                blocks[0].categories[name] = cells
    for source in sources:
        for name in patient_columns(source.table, options):
            if name not in fields and (cells := source.field(name)) is not None:
                fields[name] = cells
    described = [(match, block.described) for match, block in zip(matches.values(), blocks, strict=True)]
    described += [(sheet, sheet_columns(sheet.table, blocks)) for sheet in sheets]
    facts = sample_facts(described, rows, ids, options)
    return Joined(ids, blocks, {name: cells[rows] for name, cells in fields.items()}, facts, notes + dropped)


def _column(table: Table, name: str) -> int | None:
    """The column that gave this field, unless a sample fact did."""
    is_fact = name in table.sample_facts or (
        name not in table.names and fold(name) in map(fold, table.sample_facts)
    )
    return None if is_fact else table.find(name)


def _is_row(table: Table, name: str) -> bool:
    """Whether this heads a column of the file that became a row when the table was turned."""
    return table.index is not None and fold(name) in map(fold, table.index[list(table.skipped)])


def _ids(match: Match, rows: np.ndarray) -> pd.Index:
    if match.key is None:
        return pd.Index(match.positions[rows] + 1, name="row")
    names = match.key.ids[match.positions[rows]]
    ids = pd.Index(
        [name or f"row {place + 1}" for name, place in zip(names, match.positions[rows], strict=True)]
    )
    if ids.has_duplicates:
        raise InputError(
            f"{few(ids[ids.duplicated()].unique())} in {match.table.path} each belong to several samples of "
            "another file. Give first the file that has a row for each sample."
        )
    return ids.rename("sample")


def _shared_rows(
    anchor: Table, matches: list[Match], fields: dict[str, np.ndarray], options: ReadOptions
) -> tuple[np.ndarray, list[str]]:
    """The anchor's labelled samples that every file has, in the first file's order, and notes on the rest."""
    positions = np.column_stack([match.positions for match in matches])
    is_shared = (positions >= 0).all(axis=1)
    is_labelled = ~is_missing(fields[options.target]) if options.target else np.ones(len(positions), bool)
    if not len(positions):
        raise InputError(" ".join([f"{anchor.path} has no samples, only text.", *anchor.notes]))
    if not is_shared.any():
        shown = [
            f"{m.table.path} has {few(m.key.ids[m.positions[m.positions >= 0]])}" for m in matches if m.key
        ]
        raise InputError(f"No sample is in every file: {'; '.join(shown)}.")
    if not (is_shared & is_labelled).any():
        raise InputError(
            f"None of the {is_shared.sum():,} joined samples has a label in {options.target!r} of "
            f"{anchor.path}."
        )
    rows = np.flatnonzero(is_shared & is_labelled)
    rows = rows[np.argsort(positions[rows, 0], kind="stable")]
    key = next((match.anchor_key for match in matches if match.anchor_key), None)
    names = key.ids if key else np.array([f"row {row + 1}" for row in range(len(positions))], object)
    is_repeat = pd.DataFrame(positions[rows]).duplicated().to_numpy()
    for name, cells in fields.items() if is_repeat.any() else ():
        is_alike = pd.DataFrame(positions[rows]).assign(cell=cells[rows]).duplicated().to_numpy()
        if (torn := is_repeat & ~is_alike).any():
            raise InputError(f"{anchor.path} gives {few(names[rows[torn]])} more than one {name!r}.")

    notes = []

    def dropped(lost: np.ndarray, reason: str) -> None:
        if distinct := list(dict.fromkeys(lost)):
            notes.append(f"Dropped {counted(len(distinct), 'sample')} {reason}: {few(distinct)}.")

    remaining = np.ones(len(positions), bool)
    for match in matches:
        ours, theirs = os.path.basename(match.table.path), os.path.basename(anchor.path)
        if match.key:
            unmatched = np.delete(match.key.ids, match.positions[match.positions >= 0])
            dropped(unmatched, f"of {ours}, not in {theirs}")
        dropped(names[remaining & (match.positions < 0)], f"of {theirs}, not in {ours}")
        remaining &= match.positions >= 0
    dropped(np.setdiff1d(names[is_shared & ~is_labelled], names[rows]), "with no label")
    return rows[~is_repeat], notes
