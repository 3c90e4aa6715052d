"""Files that hold one sample each, as one table."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.dispatch import explaining, read_source, readers, recognises
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.runtime.progress import track
from kofn.runtime.wording import counted, few

# What the tools call their output, whatever the sample.
_TOOL_NAME = re.compile(r"(^|[._-])(quant|abundance|rsem|matrix)(\..*)?$|[._-]?ReadsPerGene\..*$")
_DEEPEST = 4


@dataclass
class OneSampleFiles:
    """The files of one reader. Only the first is kept whole."""

    reader: str
    paths: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _ids: list[str] = field(default_factory=list)
    _rows: list[np.ndarray] = field(default_factory=list)
    _first: Table | None = None

    @classmethod
    def in_folder(cls, folder: str, options: ReadOptions) -> Self | None:
        """Those below a folder, of the first reader that finds any. None if a reader takes it whole."""
        with Source(folder, options) as source:
            if not source.is_folder or any(recognises(reader, source) for reader in readers()):
                return None
        if not (found := _recognised(folder, options)):
            return None
        reader, paths = next(iter(found.items()))
        # Salmon and RSEM write a file of genes beside that of transcripts.
        paths = [path for path in paths if ".genes." in Path(path).name] or paths
        stack = cls(reader)
        for path in track(paths, f"Reading {folder}", len(paths)):
            stack.add(read_source(Source(path, options))[1][""])
        if others := sorted({path for each in found.values() for path in each} - set(paths)):
            stack.notes.append(
                f"Left out {counted(len(others), 'other file')} of one sample: {few(others, 2)}."
            )
        return stack

    def add(self, table: Table) -> None:
        first = self._first = self._first or table
        values = table.values[0]
        if table.names != first.names:
            if sorted(table.names) != sorted(set(first.names)):
                odd = sorted(set(table.names) ^ set(first.names)) or table.names
                raise InputError(
                    f"{first.path} has {len(first.names):,} features and {table.path} has "
                    f"{len(table.names):,}; they differ in {few(odd)}. One may be cut short, or made with "
                    "another reference."
                )
            values = values[pd.Index(table.names).get_indexer(first.names)]
        self.paths.append(table.path)
        self._ids.append("" if table.index is None else table.index[0])
        self._rows.append(values)

    def table(self) -> Table:
        assert self._first
        is_several = len(self.paths) > 1
        listed = [f"Each is one sample: {few(self.paths, 2)}."] if is_several else []
        file_names = np.array([Path(path).name for path in self.paths], object)
        are_named = all(self._ids) and len(set(self._ids)) == len(self._ids)
        return replace(
            self._first,
            path=counted(len(self.paths), f"{self.reader} file") if is_several else self.paths[0],
            values=np.array(self._rows),
            index=np.array(self._ids if are_named else sample_names(self.paths), object),
            sample_facts={"file": file_names} if len(set(file_names)) == len(file_names) > 1 else {},
            notes=(*listed, *self._first.notes, *self.notes),
        )


def _recognised(folder: str, options: ReadOptions) -> dict[str, list[str]]:
    """{reader: its files}, in the readers' order. Files of any other kind, such as logs, are passed over."""
    asked = [reader for reader in readers() if reader.reads_one_sample]
    found: dict[str, list[str]] = {reader.name: [] for reader in asked}
    for path in files_below(folder):
        with suppress(InputError), Source(path, options) as source, explaining(path, "table"):
            if reader := next((reader for reader in asked if recognises(reader, source)), None):
                found[reader.name].append(path)
    return {reader: paths for reader, paths in found.items() if paths}


def files_below(folder: str) -> list[str]:
    """As deep as the tools nest them, and without hidden ones."""
    patterns = ("/".join(["[!.]*"] * depth) for depth in range(1, _DEEPEST + 1))
    return [
        str(path) for pattern in patterns for path in sorted(Path(folder).glob(pattern)) if path.is_file()
    ]


def sample_names(paths: list[str]) -> list[str]:
    """The files' names without the endings that all share, or else the nearest folders that differ."""
    parts = [Path(os.path.abspath(path)).parts[::-1] for path in paths]
    pieces = [_TOOL_NAME.sub("", own[0]).split(".") for own in parts]
    while min(map(len, pieces)) > 1 and len({own[-1] for own in pieces}) == 1:
        pieces = [own[:-1] for own in pieces]
    folders = [list(level) for level in zip(*parts, strict=False)][1:]
    for names in [[".".join(own) for own in pieces], *folders]:
        if all(names) and len(set(names)) == len(names):
            return names
    return paths
