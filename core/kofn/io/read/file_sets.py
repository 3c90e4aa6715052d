"""Files that each hold one sample or one plate, as one table."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd

from kofn.dataset.sample_ids import sample_names
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.dispatch import read_table, readers, recognises
from kofn.io.read.source import Source
from kofn.io.read.streams import explaining
from kofn.io.table import Table
from kofn.matrices.frames import NOT_MEASURED, is_not_measured
from kofn.model.reader import Reader
from kofn.runtime.progress import track
from kofn.runtime.wording import counted, few

_DEEPEST = 4


def is_stacked(reader: Reader) -> bool:
    return reader.reads_one_sample or reader.unlisted is not None


class Stack:
    """The tables of one reader. Those that list the same features as the first share its names."""

    def __init__(self, reader: Reader, first: Table) -> None:
        self.reader = reader
        self.tables = [first]

    @classmethod
    def in_folder(cls, folder: str, options: ReadOptions) -> Self | None:
        """The files below a folder, of the first reader that finds any. None if a reader takes it whole."""
        source = Source(folder, options)
        if not source.is_folder or any(recognises(reader, source) for reader in readers().values()):
            return None
        if not (found := _recognised(folder, options)):
            return None
        reader, paths = next(iter(found.items()))
        # Salmon and RSEM write a file of genes beside that of transcripts.
        paths = [path for path in paths if ".genes." in Path(path).name] or paths
        stack = cls(reader, read_table(paths[0], options))
        for path in track(paths[1:], f"Reading {folder}", len(paths) - 1):
            with Source(path, options) as source, explaining(path, f"{reader.name} file"):
                stack.add(replace(cast(Table, reader.read(source)), path=path))
        if others := sorted({path for each in found.values() for path in each} - set(paths)):
            stack.tables[0].notes += (f"Left out {counted(len(others), 'other file')}: {few(others, 2)}.",)
        return stack

    def add(self, table: Table) -> None:
        first = self.tables[0]
        if table.names == first.names:
            table = replace(table, names=first.names, feature_facts=first.feature_facts)
        elif self.reader.unlisted is None and sorted(table.names) != sorted(set(first.names)):
            odd = sorted(set(table.names) ^ set(first.names)) or table.names
            raise InputError(
                f"{first.path} has {len(first.names):,} features and {table.path} has "
                f"{len(table.names):,}; they differ in {few(odd)}. One may be cut short, or made with "
                "another reference."
            )
        self.tables.append(table)

    def table(self) -> Table:
        first, paths = self.tables[0], [table.path for table in self.tables]
        values, features = self._aligned()
        samples = pd.concat([pd.DataFrame(table.sample_facts, table.index) for table in self.tables])
        if not self.reader.reads_one_sample:  # A sample's targets may be spread over several plates.
            values = _mean_by_sample(values, samples.index)
            if len(paths) > 1:
                samples["plate"] = np.repeat(sample_names(paths), [len(each.rows) for each in self.tables])
            samples = samples.groupby(level=0, sort=False).first()
        else:
            if "" in samples.index or samples.index.has_duplicates:
                samples.index = sample_names(paths)
            if len({Path(path).name for path in paths}) == len(paths) > 1:
                samples["file"] = [Path(path).name for path in paths]
        table = Table.from_matrix(
            values, samples.index, features.index, sample_facts=samples, feature_facts=features
        )
        is_several = len(paths) > 1
        notes = (f"The first file is {first.path}.", *first.notes)
        if not self.reader.reads_one_sample:
            notes = tuple(f"{each.path}: {' '.join(each.notes)}" for each in self.tables)
        return replace(
            table,
            path=counted(len(paths), f"{self.reader.name} file") if is_several else first.path,
            files=tuple(paths),
            measurement=first.measurement,
            notes=notes if is_several else first.notes,
            format=first.format,
            evidence=first.evidence,
        )

    def _aligned(self) -> tuple[np.ndarray, pd.DataFrame]:
        """All the values, and the facts of the features that any table lists."""
        first = self.tables[0]
        if all(table.names is first.names for table in self.tables):
            return np.vstack([table.values for table in self.tables]), pd.DataFrame(
                first.feature_facts, first.names
            )
        places, names = pd.factorize(np.concatenate([np.array(table.names, object) for table in self.tables]))
        starts = np.cumsum([len(table.names) for table in self.tables])[:-1]
        parts = []
        for table, own in zip(self.tables, np.split(places, starts), strict=True):
            parts.append(np.full((len(table.values), len(names)), self.reader.unlisted, float))
            parts[-1][:, own] = table.values
        facts = pd.concat(
            [pd.DataFrame(table.feature_facts, range(len(table.names))) for table in self.tables]
        )
        return np.vstack(parts), facts[~pd.Index(places).duplicated()].set_axis(names)


def _mean_by_sample(values: np.ndarray, samples: pd.Index) -> np.ndarray:
    means = pd.DataFrame(values).groupby(samples, sort=False).mean()
    is_on_no_plate = pd.DataFrame(is_not_measured(values)).groupby(samples, sort=False).all()
    return np.where(is_on_no_plate, NOT_MEASURED, means)


def _recognised(folder: str, options: ReadOptions) -> dict[Reader, list[str]]:
    """{reader: its files}, in the readers' order. Files of any other kind, such as logs, are passed over."""
    found: dict[Reader, list[str]] = {reader: [] for reader in readers().values() if is_stacked(reader)}
    for path in files_below(folder):
        with suppress(InputError), Source(path, options) as source, explaining(path, "table"):
            if reader := next((reader for reader in found if recognises(reader, source)), None):
                found[reader].append(path)
    return {reader: paths for reader, paths in found.items() if paths}


def files_below(folder: str) -> list[str]:
    """As deep as the tools nest them, and without hidden ones."""
    patterns = ("/".join(["[!.]*"] * depth) for depth in range(1, _DEEPEST + 1))
    return [str(path) for each in patterns for path in sorted(Path(folder).glob(each)) if path.is_file()]
