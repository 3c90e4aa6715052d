"""From what the user names, be it files, folders or objects in memory, to modalities and sample sheets."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kofn.errors import InputError
from kofn.io.options import Paths, ReadOptions
from kofn.io.read.dispatch import read_source
from kofn.io.read.objects import object_table
from kofn.io.read.one_sample import OneSampleFiles
from kofn.io.read.source import Source, file_ending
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
                f"Two files would give their features the name {name!r}. Name each, as in rna=FILE."
            )
        self.modalities[name] = table


def named_files(paths: Paths) -> dict[str, str]:
    """{path as it was given: the path without any NAME= before it}."""
    return {os.fspath(path): _split_name(os.fspath(path))[1] for path in _several(paths)}


def read_study(paths: Paths, options: ReadOptions) -> Study:
    study, given = Study(), _given(paths)
    for sheet in _several(options.labels):
        study.sheets += _read(study, sheet, "labels", options, is_sample_sheet=True)[1].values()
    stacks: dict[str, OneSampleFiles] = {}
    for (name, thing), way in track(zip(given, _ways(len(given), options), strict=True), "Files", len(given)):
        if isinstance(thing, str) and (stack := OneSampleFiles.in_folder(thing, options)):
            study.add(name or _stem(thing), stack.table())
            study.files += map(Path, stack.paths)
            continue
        reader, tables = _read(study, thing, name or "data", options)
        if reader and reader.reads_one_sample:
            if (name := name or reader.name) not in stacks:
                study.add(name, tables[""])  # It holds the place.
            stacks.setdefault(name, OneSampleFiles(reader.name)).add(tables[""])
            continue
        for part, table in tables.items():
            if part and table.is_sample_sheet:
                study.sheets.append(table)
            else:
                own = "_".join(filter(None, [name, part])) or (_stem(thing) if reader else "data")
                study.add(own, table if way == "auto" else table.oriented(way))
    study.modalities |= {name: stack.table() for name, stack in stacks.items()}
    if not study.modalities:
        raise InputError("Name at least one data file.")
    study.files = list(dict.fromkeys(study.files))
    return study


def _read(
    study: Study, thing: Any, name: str, options: ReadOptions, is_sample_sheet: bool = False
) -> tuple[Any, dict[str, Table]]:
    """The reader, which an object in memory lacks, and the tables."""
    if not isinstance(thing, str | os.PathLike):
        table = object_table(thing, name, options)
        if table.samples_in is None:
            source = Source(table.path, options, is_sample_sheet=is_sample_sheet, cells=table)
            return None, read_source(source)[1]
        return None, {"": table}
    reader, tables = read_source(Source(os.fspath(thing), options, is_sample_sheet=is_sample_sheet))
    study.files += [Path(path) for table in tables.values() for path in table.files or [table.path]]
    return reader, tables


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
