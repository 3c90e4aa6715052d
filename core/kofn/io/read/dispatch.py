"""Choosing the reader for a path, and naming the path in whatever goes wrong."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kofn.errors import InputError, KofnError, LimitError, PluginError
from kofn.io.options import ReadOptions
from kofn.io.read.source import Source
from kofn.io.read.text import COMPRESSIONS
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.plugins.registry import registry


def readers() -> list[Reader]:
    """In the order in which they are asked."""
    return [reader() for reader in registry().usable("reader")]


def read_source(source: Source) -> tuple[Reader, dict[str, Table]]:
    """The reader that recognises the source, and its tables by name. A lone table's name is empty."""
    path = source.path
    with source, explaining(path, "table"):
        if source.cells is None and not Path(path).stat().st_size and Path(path).is_file():
            raise InputError(f"{path} is empty.")
        reader = next((reader for reader in readers() if recognises(reader, source)), None)
        if reader is None and not source.is_folder:
            raise PluginError(f"No reader takes {path}. `kofn plugins` says which failed to load, and why.")
        if reader is None:
            raise InputError(
                f"{path} is a folder, and neither a study nor a set of files with one sample each. "
                "Name the files in it that are to be read."
            )
        with explaining(path, f"{reader.name} file"):
            read = reader.read(source)
    tables = dict(read) if isinstance(read, Mapping) else {"": read}
    if not tables or not all(isinstance(table, Table) for table in tables.values()):
        raise PluginError(f"The reader {reader.name!r} must return a kofn.Table; got {type(read).__name__}.")
    if isinstance(read, Table) and read.samples_in is None and source.cells is None and reader.endings:
        # A workbook or a Parquet file may hold any of the layouts that a text file can.
        cells = replace(read, path=path)
        return read_source(Source(path, source.options, is_sample_sheet=source.is_sample_sheet, cells=cells))
    found: dict[str, Any] = {"format": reader.name, "evidence": reader.evidence(source)}
    return reader, {name: replace(table, path=table.path or path, **found) for name, table in tables.items()}


def read_table(path: str, options: ReadOptions, *, is_sample_sheet: bool = False) -> Table:
    """The one table of a file."""
    tables = read_source(Source(path, options, is_sample_sheet=is_sample_sheet))[1]
    if len(tables) > 1:
        raise InputError(f"{path} holds several tables. Name the file in it that is meant.")
    return tables.popitem()[1]


def recognises(reader: Reader, source: Source) -> bool:
    try:
        return reader.recognises(source)
    except (AttributeError, LookupError, NameError, TypeError) as error:
        raise PluginError(f"The reader {reader.name!r} failed on {source.path}: {error!r}.") from error


@contextmanager
def explaining(path: str, kind: str) -> Iterator[None]:
    try:
        yield
    except KofnError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. If it is a table, save it as 'CSV UTF-8'; if it is compressed, xlsx, "
            "Parquet or h5ad, its name must end accordingly."
        ) from error
    except EOFError as error:
        raise InputError(f"{path} is cut short: its compressed data ends early. Fetch it again.") from error
    except MemoryError as error:
        raise LimitError(f"{path} does not fit in memory, at 8 bytes a cell.") from error
    except Exception as error:  # Libraries raise almost any type on a damaged file.
        if isinstance(error, OSError) and error.errno and error.filename:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        if Path(path).suffix.lower() in COMPRESSIONS:
            raise InputError(
                f"{path} is cut short, damaged or not packed as its name says ({cause})."
            ) from error
        raise InputError(f"{path} is cut short, damaged or no {kind} ({cause}).") from error
