"""Choosing the reader for a path."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kofn.errors import InputError, PluginError
from kofn.io.options import ReadOptions
from kofn.io.read.source import Source
from kofn.io.read.streams import explaining
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.plugins.registry import registry


def readers() -> dict[str, Reader]:
    """By name, in the order in which they are asked."""
    return {reader.name: reader() for reader in registry().usable("reader")}


def read_source(source: Source) -> dict[str, Table]:
    """The source's tables by name. A lone table's name is empty."""
    path = source.path
    with source, explaining(path, "table"):
        if source.cells is None and not Path(path).stat().st_size and Path(path).is_file():
            raise InputError(f"{path} is empty.")
        reader = next((reader for reader in readers().values() if recognises(reader, source)), None)
        if reader is None and not source.is_folder:
            raise PluginError(f"No reader takes {path}. `kofn plugins` says which failed to load, and why.")
        if reader is None:
            raise InputError(
                f"{path} is a folder, in which kofn finds no cBioPortal study, 10x run or per-sample files. "
                "Give the files themselves."
            )
        evidence = reader.evidence(source)
        with explaining(path, f"{reader.name} file"):
            read = reader.read(source)
    tables = dict(read) if isinstance(read, Mapping) else {"": read}
    if not tables or not all(isinstance(table, Table) for table in tables.values()):
        raise PluginError(f"The reader {reader.name!r} must return a kofn.Table; got {type(read).__name__}.")
    for name, table in tables.items():
        if name or not table.format:  # A workbook only wraps another format.
            tables[name] = replace(table, path=table.path or path, format=reader.name, evidence=evidence)
    return tables


def read_table(path: str, options: ReadOptions, *, is_sample_sheet: bool = False) -> Table:
    """The one table of a file."""
    tables = read_source(Source(path, options, is_sample_sheet=is_sample_sheet))
    if len(tables) > 1:
        raise InputError(f"{path} holds several tables. Give the one file that you want.")
    return tables.popitem()[1]


def recognises(reader: Reader, source: Source) -> bool:
    try:
        return reader.recognises(source)
    except (AttributeError, LookupError, NameError, TypeError) as error:
        raise PluginError(f"The reader {reader.name!r} failed on {source.path}: {error!r}.") from error
