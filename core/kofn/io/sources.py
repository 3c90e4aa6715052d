"""From what the user names, be it files, folders or objects in memory, to modalities and sample sheets."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from kofn.errors import InputError
from kofn.io.annotation import annotated
from kofn.io.options import Paths, ReadOptions
from kofn.io.read.cbioportal import Clinical
from kofn.io.read.dispatch import read_source, readers
from kofn.io.read.file_sets import Stack, is_stacked
from kofn.io.read.frames import frame_table
from kofn.io.read.single_cell import anndata_table
from kofn.io.read.source import Source
from kofn.io.read.streams import explaining, file_ending
from kofn.io.table import Table
from kofn.runtime.checks import as_list
from kofn.runtime.progress import track
from kofn.runtime.wording import counted, few, option


@dataclass
class Study:
    """All that was read.

    Attributes:
        modalities: The tables that were given for their features, by name.
        sheets: Those that were given for what they say about the samples.
        files: Every file that was read.
    """

    modalities: dict[str, Table] = field(default_factory=dict)
    sheets: list[Table] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def add(self, name: str, table: Table) -> None:
        if name in self.modalities:
            raise InputError(
                f"Two data files are both called {name!r}. Give each its own name, as in rna=FILE."
            )
        self.modalities[name] = table


def named_files(paths: Paths) -> dict[str, str]:
    """{path as it was given: the path without any NAME= before it}."""
    return {os.fspath(path): _split_name(os.fspath(path))[1] for path in _several(paths)}


def read_study(paths: Paths, options: ReadOptions, *, needs_annotation: bool = True) -> Study:
    """With `needs_annotation`, an annotation that names none of the features is an error."""
    study, given = Study(), _given(paths)
    for sheet in _several(options.labels):
        study.sheets += _read(study, sheet, "labels", options, is_sample_sheet=True).values()
    stacks: dict[str, Stack] = {}
    for (name, thing), way in track(zip(given, _ways(len(given), options), strict=True), "Files", len(given)):
        is_path = isinstance(thing, str)
        if is_path and (stack := Stack.in_folder(thing, options)):
            study.add(name or _stem(thing), stack.table())
            study.files += [Path(table.path) for table in stack.tables]
            continue
        for part, table in _read(study, thing, name or "data", options).items():
            reader = readers().get(table.format)
            if is_path and reader and is_stacked(reader):
                if (own := name or reader.name) in stacks:
                    stacks[own].add(table)
                else:
                    study.add(own, table)  # It holds the place.
                    stacks[own] = Stack(reader, table)
            elif (part and table.is_sample_sheet) or (
                table.format == Clinical.name and not name and study.modalities
            ):
                study.sheets.append(table)
            else:
                own = "_".join(filter(None, [name, part])) or (_stem(thing) if is_path else "data")
                study.add(own, table if way == "auto" else table.oriented(way))
    if not study.modalities:
        raise InputError("Name at least one data file.")
    study.modalities |= {name: stack.table() for name, stack in stacks.items()}
    study.modalities = annotated(study.modalities, options, needs_annotation)
    study.files = list(dict.fromkeys(study.files))
    return study


def _read(
    study: Study, thing: Any, name: str, options: ReadOptions, is_sample_sheet: bool = False
) -> dict[str, Table]:
    """`name` is what the account calls an object in memory."""
    if isinstance(thing, str | os.PathLike):
        tables = read_source(Source(os.fspath(thing), options, is_sample_sheet=is_sample_sheet))
        study.files += [Path(path) for table in tables.values() for path in table.files or [table.path]]
        return tables
    kind = type(thing).__name__
    source = Source(f"{name} ({kind})", options, is_sample_sheet=is_sample_sheet)
    if isinstance(thing, pd.Series):
        thing = thing.to_frame(options.target if thing.name is None else thing.name)
    with explaining(source.path, "table"):
        if isinstance(thing, pd.DataFrame):
            table = frame_table(source, thing)
        elif hasattr(thing, "obs_names") and hasattr(thing, "layers"):
            table = anndata_table(source, thing.to_memory() if thing.isbacked else thing)
        else:
            raise InputError(f"{name} must be a path, a DataFrame or an AnnData object; got {kind}.")
    return {"": replace(table, path=source.path, format=table.format or kind, evidence="it is in memory")}


def _several(things: Any) -> list[Any]:
    """A frame, a series or an AnnData object is one thing."""
    return [things] if hasattr(things, "shape") and hasattr(things, "to_frame") else as_list(things)


def _given(paths: Paths) -> list[tuple[str | None, Any]]:
    """Each path or object, after the name that the user gave it, if any."""
    pairs = paths.items() if isinstance(paths, Mapping) else [(None, path) for path in _several(paths)]
    given = []
    for name, thing in pairs:
        own, thing = _split_name(os.fspath(thing)) if isinstance(thing, str | os.PathLike) else (None, thing)
        given.append((name or own, thing))
    files = [thing for _, thing in given if isinstance(thing, str)]
    if len(set(map(os.path.realpath, files))) < len(files):
        raise InputError(f"One file is given twice among {few(files, 5)}.")
    return given


def _split_name(path: str) -> tuple[str | None, str]:
    named = None if os.path.exists(path) else re.fullmatch(r"([\w-]+)=(.+)", path)
    return (named[1], os.path.expanduser(named[2])) if named else (None, path)


def _stem(path: str) -> str:
    name, ending = Path(os.path.abspath(path)).name, "" if os.path.isdir(path) else file_ending(path)
    return (name[: name.lower().rindex(ending)] if ending else name).replace(":", "_")


def _ways(n_files: int, options: ReadOptions) -> list[Any]:
    stated = as_list(options.samples_in) or ["auto"]
    if len(stated) not in (1, n_files) or not set(stated) <= {"auto", "rows", "columns"}:
        raise InputError(
            f"{option('samples_in')} is rows, columns or auto, given once or once for each of "
            f"{counted(n_files, 'file')}; got {few(stated, 5)}."
        )
    return stated * (n_files // len(stated))
