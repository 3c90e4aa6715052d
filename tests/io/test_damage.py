"""Damaged files give an error that names them, and never a crash or a long wait."""

import gzip
import re
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
from scipy import sparse

import kofn

MTX = b"%%MatrixMarket matrix coordinate integer general\n"


@pytest.mark.parametrize("store", [sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(("part", "value"), [("indices", 10**9), ("indices", -5), ("indptr", 10**6)])
def test_a_sparse_index_outside_the_matrix(store, part, value):
    anndata.AnnData(store(np.ones((4, 4)))).write_h5ad("cells.h5ad")
    with h5py.File("cells.h5ad", "r+") as file:
        file[f"X/{part}"][2] = value
    with pytest.raises(kofn.InputError, match="cells.h5ad is cut short, damaged"):
        kofn.data.inspect("cells.h5ad")


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [
        (MTX + b"%", b" ", "header past.*the limit"),
        (MTX, b"%\n", "header past.*the limit"),
        (MTX + b"1 1 1\n1 1 5\n", b"\n", "more than its 1 entries.*the limit"),
        (MTX + b"1 1 1999999999\n", b"1 1 5\n", "entries can fill"),
        (MTX + b"1 1 1\n7 1 5\n", b"", "damaged"),
    ],
)
def test_a_matrix_that_is_not_what_its_header_says(start, filler, cause):
    Path("matrix.mtx.gz").write_bytes(gzip.compress(start) + gzip.compress(filler * 10**6) * 5000)
    Path("barcodes.tsv").write_text("AA\n")
    Path("features.tsv").write_text("g1\n")
    with pytest.raises(kofn.KofnError, match=f"matrix.mtx.gz.*{cause}"):
        kofn.data.inspect(".")


@pytest.mark.parametrize(
    ("name", "start"), [("t.rds", b"X\n"), ("t.biom.gz", b"{"), ("t.vcf.gz", b"##fileformat=VCFv4.2\n")]
)
def test_the_limit_holds_for_every_compressed_format(name, start):
    Path(name).write_bytes(gzip.compress(start) + gzip.compress(b" " * 10**7) * 2000)
    with pytest.raises(kofn.LimitError, match=f"{re.escape(name)}.*the limit"):
        kofn.data.inspect(name)
