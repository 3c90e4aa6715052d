"""Joining the data files to the table that lists the samples, and saying who was left out."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from kofn.dataset.feature_names import Features
from kofn.dataset.names import fold, is_missing, spelt_one_way
from kofn.dataset.renaming import named_like, prefixes_for
from kofn.errors import InputError
from kofn.io.events import usable_times
from kofn.io.features import Block, take_categories, take_features
from kofn.io.join.patients import patient_columns
from kofn.io.join.sheets import sample_facts, sheet_columns
from kofn.io.join.tables import Match
from kofn.io.labels import LabelStyle, as_labels, label_style
from kofn.io.misspellings import no_such_column
from kofn.io.options import ReadOptions
from kofn.io.table import Table
from kofn.matrices.frames import column_arrays, to_frame
from kofn.runtime.wording import counted, few


@dataclass
class Joined:
    """The samples that every file has.

    Attributes:
        fields: {name: text for each sample} for the target, the group and the batch, and any patients.
        sample_facts: The other columns that describe the samples.
        notes: The account so far.
        styles: What each of `fields`' own file says about how to read it.
        files: Those that were read.
    """

    ids: pd.Index
    blocks: list[Block]
    fields: dict[str, np.ndarray]
    sample_facts: pd.DataFrame
    notes: list[str]
    styles: dict[str, LabelStyle] = field(default_factory=dict)
    files: tuple[Path, ...] = ()

    def labels(self, name: str) -> pd.Series:
        return as_labels(self.fields[name], self.ids, name, self.styles[name])

    def features(self, wanted: Features | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The values and the facts of the features: under their files' names, or under the `wanted` ones."""
        if wanted is None:
            prefixes = {block.name: f"{block.name}:" if len(self.blocks) > 1 else "" for block in self.blocks}
        else:
            prefixes = prefixes_for(
                wanted, {block.name: block.facts.set_axis(block.names) for block in self.blocks}
            )
        for block in self.blocks:
            block.prefix = prefixes[block.name]
            block.name = block.prefix[:-1] or block.name
        X, facts = self._frame(), self._feature_facts()
        if wanted is not None:
            X, facts, notes = named_like(wanted, X, facts)
            self.notes += notes
        return X, facts

    def origins(self, name: str | None) -> pd.Series | None:
        """A column of sites or batches. Any text is a name here, NA too."""
        if name not in self.fields:
            return None
        if (blank := self.fields[name] == "").any():
            self.notes.append(f"{name!r} is empty for {few(self.ids[blank])}; these count as one, '(none)'.")
        return spelt_one_way(pd.Series(np.where(blank, "(none)", self.fields[name]), self.ids, name=name))

    def _frame(self) -> pd.DataFrame:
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

    def _feature_facts(self) -> pd.DataFrame:
        """A row for each column of `_frame`."""
        parts = [block.facts.assign(modality=block.modalities) for block in self.blocks if block.names]
        parts += [
            pd.DataFrame({"modality": [b.name] * len(b.categories), "ambiguous": False})
            for b in self.blocks
            if b.categories
        ]
        facts = pd.concat(parts).astype(object)
        names = [block.prefix + name for block in self.blocks for name in block.names]
        facts.index = pd.Index([*names, *(name for block in self.blocks for name in block.categories)])
        facts.insert(0, "modality", facts.pop("modality"))
        facts = facts.where(facts.notna() & (facts != ""), None)
        return facts.assign(ambiguous=facts["ambiguous"].eq(True))


def summary(X: pd.DataFrame) -> str:
    """The size of a table, and its gaps."""
    is_sparse = any(isinstance(kind, pd.SparseDtype) for kind in set(X.dtypes))
    if is_sparse:
        stored = (getattr(cells, "sp_values", cells) for cells in column_arrays(X))
        missing = sum(int(np.count_nonzero(cells != cells)) for cells in stored)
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
    sheets: list[Match],
    options: ReadOptions,
    *,
    optional: Collection[str | None] = (),
    numeric: Collection[str] = (),
) -> Joined:
    """Join each modality and each further sheet by its match. Columns named in `optional` may be absent."""
    if all(match.table is not anchor for match in matches.values()):
        key = next((match.anchor_key for match in matches.values() if match.anchor_key), None)
        sheets = [Match(anchor, key, None, np.arange(len(anchor.rows))), *sheets]
    sources = [*sheets, *sorted(matches.values(), key=lambda match: match.table is not anchor)]
    holders = _holders(sources, options, optional)
    fields = {name: cells for name, holder in holders.items() if (cells := holder.field(name)) is not None}
    fields |= {
        name: _merged(name, sheets) for name, holder in holders.items() if any(holder is s for s in sheets)
    }
    fields |= usable_times(fields, options)
    rows, dropped = _shared_rows(anchor, list(matches.values()), fields, options)
    ids, notes = _ids(next(iter(matches.values())), rows), []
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
                *(_column(table, name) for name, holder in holders.items() if holder.table is table),
                *(other.keys[-1].column for other in sheets if other.anchor is table),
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
    for sheet in sheets:
        used = [name for name, holder in holders.items() if holder is sheet or name in sheet.table.names]
        held = "labels" if options.target in used else few(used) or "facts"
        listed = len(set(sheet.key.ids)) if sheet.key and sheet.key.is_of_patients else len(sheet.table.rows)
        notes.append(
            f"Read {sheet.table.path}: {held} for {counted(listed, 'sample')}."
            if sheet.table is anchor
            else f"Read {sheet.table.path}: {held} for {(sheet.positions[rows] >= 0).sum():,} of the "
            f"samples; {sheet.how}."
        )
        for name, cells in take_categories(sheet.table, sheet.table.rows, options).items():
            if not any(name in block.categories for block in blocks):
                blocks[0].categories[name] = np.append(cells, np.array([None]))[sheet.positions[rows]]
    for source in sources:
        for name in patient_columns(source.table, options):
            if name not in fields and (cells := source.field(name)) is not None:
                fields[name] = cells
    described = [(match, block.described) for match, block in zip(matches.values(), blocks, strict=True)]
    described += [(sheet, sheet_columns(sheet.table, blocks)) for sheet in sheets]
    facts = sample_facts(described, rows, ids, options)
    fields = {name: cells[rows] for name, cells in fields.items()}
    styles = {name: label_style(holder.table, name, options) for name, holder in holders.items()}
    return Joined(ids, blocks, fields, facts, notes + dropped, styles)


def _holders(
    sources: list[Match], options: ReadOptions, optional: Collection[str | None]
) -> dict[str, Match]:
    """The first source that has each role's column. Every other column that is named must be somewhere."""
    holders = {}
    for name in (*options.roles, *options.categorical, *options.ignore, *filter(None, [options.id_column])):
        having = [source for source in sources if source.table.field(name) is not None]
        if name != options.target:  # A gene may be spelt as the target is, and a sheet's label is not.
            having.sort(key=lambda source: name not in (*source.table.sample_facts, *source.table.names))
        if having and name in options.roles:
            holders[name] = having[0]
        elif not having and name not in optional and not any(_is_row(s.table, name) for s in sources):
            raise no_such_column(name, [source.table for source in sources])
    return holders


def _merged(name: str, sheets: list[Match]) -> np.ndarray:
    """A column that several sheets may each have a part of."""
    exact = [sheet for sheet in sheets if name in (*sheet.table.sample_facts, *sheet.table.names)]
    parts = [(sheet, cells) for sheet in exact or sheets if (cells := sheet.field(name)) is not None]
    first, merged = parts[0]
    for sheet, cells in parts[1:]:
        if (torn := ~is_missing(merged) & ~is_missing(cells) & (merged != cells)).any():
            raise InputError(
                f"{first.table.path} and {sheet.table.path} disagree about {name!r} for "
                f"{counted(torn.sum(), 'sample')}, such as {merged[torn][0]!r} and {cells[torn][0]!r}."
            )
        merged = np.where(is_missing(merged) & (cells != ""), cells, merged)
    return merged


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
            "another file. List the file with one row for each sample first."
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
        raise InputError(f"None of the {is_shared.sum():,} joined samples has a label in {options.target!r}.")
    rows = np.flatnonzero(is_shared & is_labelled)
    rows = rows[np.argsort(positions[rows, 0], kind="stable")]
    key = next((match.anchor_key for match in matches if match.anchor_key), None)
    names = key.ids if key else np.array([f"row {row + 1}" for row in range(len(positions))], object)
    is_repeat = pd.DataFrame(positions[rows]).duplicated().to_numpy()
    if is_repeat.any():
        for name, cells in fields.items():
            is_alike = pd.DataFrame(positions[rows]).assign(cell=cells[rows]).duplicated().to_numpy()
            if (torn := is_repeat & ~is_alike).any():
                raise InputError(f"{anchor.path} gives {few(names[rows[torn]])} more than one {name!r}.")

    notes = []
    gone: set[str] = set()

    def dropped(lost: np.ndarray, reason: str) -> None:
        """A sample is counted once, for its first reason, so that the report's flow of samples adds up."""
        if distinct := [name for name in dict.fromkeys(lost) if name not in gone]:
            gone.update(distinct)
            notes.append(f"Dropped {counted(len(distinct), 'sample')} {reason}: {few(distinct)}.")

    remaining = np.ones(len(positions), bool)
    for match in matches:
        ours, theirs = os.path.basename(match.table.path), os.path.basename(anchor.path)
        if match.key:
            unmatched = np.delete(match.key.ids, match.positions[match.positions >= 0])
            dropped(unmatched, f"of {ours}, not in {theirs}")
        dropped(names[remaining & (match.positions < 0)], f"of {theirs}, not in {ours}")
        remaining &= match.positions >= 0
    dropped(pd.Index(names[is_shared & ~is_labelled]).difference(names[rows]), "with no label")
    return rows[~is_repeat], notes
