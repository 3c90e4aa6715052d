"""Small files that unpack to 100 GB are refused by a process that may not grow by even 1 GB."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kofn
from kofn.io.read import streams

UNPACKED = 100 * 10**9
HEADER = ("label" + "".join(f",g{number}" for number in range(499)) + "\n").encode()
ROWS = (b"0," * 499 + b"0\n") * 4_000
CAPPED = """
import resource, sys
import anndata, openpyxl, pyarrow.parquet, kofn
load = kofn.load_dataset
held = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (held + 10**9, held + 10**9))
for path in sys.argv[1:]:
    try:
        load(path, target="label")
    except kofn.LimitError as error:
        print(error)
"""


def write_stream(path, compress):
    """Compressed streams may follow one another, so one is made and repeated."""
    Path(path).write_bytes(compress(HEADER) + compress(ROWS) * (UNPACKED // len(ROWS)))


def write_zip(path, member):
    """Deflating 100 GB takes minutes, so this holds the start of it under the whole's size."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, HEADER + ROWS)
        archive.getinfo(member).file_size = UNPACKED


def write_parquet(path, column, n_groups):
    """One group of rows, which the footer lists again and again."""
    pq.write_table(pa.table({"label": column}), path, row_group_size=len(column), store_schema=False)
    footer, group = pq.read_metadata(path), pq.read_metadata(path)
    for _ in range(n_groups - 1):
        footer.append_row_groups(group)
    footer.write_metadata_file(listing := pa.BufferOutputStream())
    Path(path).write_bytes(Path(path).read_bytes() + listing.getvalue().to_pybytes())


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_small_files_that_unpack_to_100_gb_are_refused_under_a_memory_cap():
    write_stream("t.csv.gz", gzip.compress)
    write_stream("t.csv.bz2", lambda rows: bz2.compress(rows, 1))
    write_stream("t.csv.xz", lambda rows: lzma.compress(rows, preset=1))
    write_stream("t.csv.zst", lambda rows: pa.compress(rows, "zstd", asbytes=True))
    write_stream("one-line.csv.zst", lambda rows: pa.compress(b"0" * len(rows), "zstd", asbytes=True))
    write_zip("t.csv.zip", "t.csv")
    write_zip("t.xlsx", "xl/sharedStrings.xml")
    with h5py.File("t.h5ad", "w") as file:
        file.create_dataset("X", (125_000, 100_000), float, compression="gzip")
    write_parquet("rows.parquet", pa.array(np.zeros(5_000_000)), 2500)
    write_parquet("text.parquet", pa.DictionaryArray.from_arrays(np.zeros(10**5, "i4"), ["x" * 10**6]), 1)
    paths = sorted(os.listdir())
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, timeout=300)
    for path in paths:
        os.remove(path)
    assert done.returncode == 0, done.stderr
    for path, message in zip(paths, done.stdout.splitlines(), strict=True):
        assert message.startswith(path)
        assert "the limit" in message


def test_the_limit_is_on_size_and_not_on_how_well_a_file_compresses(monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(HEADER + ROWS[:2_000_000]))
    monkeypatch.setattr(streams, "_CHECK_EVERY", 200_000)
    monkeypatch.setattr(streams, "MOST_CELLS", 1_500_000)
    assert kofn.load_dataset("t.csv.gz", target="label").X.shape == (2000, 499)
    monkeypatch.setattr(streams, "MOST_CELLS", 700_000)
    with pytest.raises(kofn.LimitError, match="cells"):
        kofn.load_dataset("t.csv.gz", target="label")
