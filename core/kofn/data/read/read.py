"""Choosing the reader for a file, and naming the file in whatever goes wrong."""

import lzma
import zipfile
import zlib
from contextlib import closing
from itertools import chain
from pathlib import Path

from kofn.data.options import ReadOptions
from kofn.data.read.delimited import read_delimited
from kofn.data.read.gct import read_cls, read_gct
from kofn.data.read.geo import read_series_matrix
from kofn.data.read.maf import is_mutation_list, mutation_indicators
from kofn.data.read.text import COMPRESSIONS, read_lines
from kofn.data.table import Table
from kofn.errors import InputError, KofnError, LimitError

_BINARY = {".xlsx": "xlsx", ".xlsm": "xlsx", ".parquet": "Parquet", ".pq": "Parquet", ".h5ad": "h5ad"}
_REFUSED = {
    **dict.fromkeys(
        (".pkl", ".pickle", ".joblib", ".pt", ".pth"),
        "is a pickle, which can run code when it is opened, so kofn never opens one. Export CSV or Parquet",
    ),
    **dict.fromkeys(
        (".xls", ".ods", ".numbers"), "is a spreadsheet that kofn cannot read. Save it as xlsx or CSV"
    ),
    **dict.fromkeys((".rds", ".rdata", ".rda"), "is an R object. Export it with write.csv"),
    **dict.fromkeys((".tar", ".tgz"), "is an archive. Unpack it, and name the files to read"),
    **dict.fromkeys(
        (".npz", ".npy", ".mtx", ".h5", ".loom", ".mat"),
        "is in a format that kofn cannot read. Save it as h5ad, Parquet or CSV",
    ),
}
_NOT_TABLES = {
    ("<!doctype", "<html", "<?xml"): "a web page or XML, not a table. The download may have failed",
    ("version https://git-lfs",): "a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
    ('{"', "[{", "{\n"): "JSON, not a table",
    ("%pdf",): "a PDF, not a table",
    ("^database", "^series"): "a GEO SOFT file. Download the series matrix instead",
}


def format_suffix(path: str) -> str:
    """The suffix under that of any compression."""
    name = Path(path.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix


def read_table(path: str, options: ReadOptions) -> Table:
    suffix = format_suffix(path)
    if suffix in _REFUSED:
        raise InputError(f"{path} {_REFUSED[suffix]}.")
    try:
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Name the files in it that are to be read.")
        if not Path(path).stat().st_size and Path(path).is_file():
            raise InputError(f"{path} is empty.")
        table = (
            _read_binary(path, _BINARY[suffix], options) if suffix in _BINARY else _read_text(path, options)
        )
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. If it is a table, save it as 'CSV UTF-8'; if it is compressed, xlsx, "
            "Parquet or h5ad, its name must end accordingly."
        ) from error
    except EOFError as error:
        raise InputError(f"{path} is cut short: its compressed data ends early. Fetch it again.") from error
    except (OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {path}: {cause}.") from error
        raise InputError(f"{path} is cut short, damaged or not packed as its name says ({error}).") from error
    except MemoryError as error:
        raise LimitError(f"{path} does not fit in memory, at 8 bytes a cell.") from error
    return mutation_indicators(table) if is_mutation_list(table) else table


def _read_text(path: str, options: ReadOptions) -> Table:
    with closing(read_lines(path)) as numbered:
        first = next(((number, line) for number, line in numbered if line.strip()), (1, ""))
        start, lines = first[1].lstrip('" ').lower(), chain([first], numbered)
        if "\0" in start:
            raise InputError(f"{path} is binary or UTF-16, not UTF-8 text. Save it as 'CSV UTF-8'.")
        for starts, kind in _NOT_TABLES.items():
            if start.startswith(starts):
                raise InputError(f"{path} is {kind}.")
        if format_suffix(path) == ".cls":
            return read_cls(path, lines)
        if start.split()[:1] in (["#1.2"], ["#1.3"]):
            return read_gct(path, lines, options)
        if start.startswith(("!series_", "!sample_")):
            return read_series_matrix(path, lines, options)
        return read_delimited(path, lines, options)


def _read_binary(path: str, kind: str, options: ReadOptions) -> Table:
    if Path(path).suffix.lower() in COMPRESSIONS:
        raise InputError(f"{path} is a compressed {kind} file. Unpack it first.")
    if kind == "xlsx":
        from kofn.data.read.workbook import read_workbook as read
    elif kind == "Parquet":
        from kofn.data.read.parquet import read_parquet as read
    else:
        from kofn.data.read.h5ad import read_h5ad as read
    try:
        return read(path, options)
    except (KofnError, MemoryError, PermissionError):
        raise
    except Exception as error:  # These libraries raise almost any type on a damaged file.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{path} is cut short, damaged or no {kind} file ({cause}).") from error
