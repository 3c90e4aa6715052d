"""Any other file: a plain table, as cBioPortal, Xena and LinkedOmics publish them, or else a refusal."""

from kofn.errors import InputError
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader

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


class PlainTable(Reader):
    """CSV and TSV under any name, with samples in rows or in columns."""

    name = "table"

    def recognises(self, source: Source) -> bool:
        return not source.is_folder

    def evidence(self, source: Source) -> str:
        return "no other format fits"

    def read(self, source: Source) -> Table:
        if source.ending in _REFUSED:
            raise InputError(f"{source.path} {_REFUSED[source.ending]}.")
        start = source.first_line.lstrip('" ').lower()
        if "\0" in start:
            raise InputError(f"{source.path} is binary or UTF-16, not UTF-8 text. Save it as 'CSV UTF-8'.")
        for starts, kind in _NOT_TABLES.items():
            if start.startswith(starts):
                raise InputError(f"{source.path} is {kind}.")
        return source.table()
