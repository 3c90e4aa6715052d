"""Small exports of variants, R objects, single cells and transcripts."""

import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
from scipy import sparse

import kofn
from small_exports import NAN, holds, read, write


def test_vcf_counts_each_alternative_allele():
    header = ["##fileformat=VCFv4.2", "#CHROM|POS|ID|REF|ALT|QUAL|FILTER|INFO|FORMAT|a|b"]
    records = ["chr1|5|rs1|A|G|.|PASS|.|GT:DP|0!1:9|./.:0", "chr1|6|.|A|C,T,*|.|.|.|GT|1/2|2/2"]
    records += ["chr1|7|rs3|A|G|.|LowQual|.|GT|1/1|1/1", "chrX|8|rs4|A|G|.|PASS|.|GT|1|0/0"]
    names = holds(read(write("t.vcf", *header, *records)), "as-is", a=[1, 1, 1, 1], b=[NAN, 0, 2, 0])
    assert names == ["rs1", "1_6_A_C", "1_6_A_T", "rs4"]
    with pytest.raises(kofn.InputError, match="t.vcf is cut short"):
        read(write("t.vcf", *header, records[0][:-6]))


def test_an_r_data_frame_keeps_its_row_names_and_factors(table, is_clean):
    frame = table.astype({"label": "category"}).rename_axis(None)
    rdata.write_rds("t.rds", frame)
    rdata.write_rda("t.RData", {"study": frame}, compression="xz")
    for path in ("t.rds", "t.RData"):
        is_clean(kofn.load_dataset(path, target="label"))
    rdata.write_rds("t.rds", np.eye(3))
    with pytest.raises(kofn.InputError, match="no matrix with row and column names"):
        read("t.rds")


def test_an_r_sparse_matrix():
    """In R's serialisation, an S4 object (25) is a list of tagged slots (2), which ends with NULL (254)."""

    def ints(*numbers):
        return struct.pack(f">{len(numbers)}i", *numbers)

    def characters(text):
        return ints(0x40009, len(text)) + text.encode()

    def strings(*texts):
        return ints(16, len(texts)) + b"".join(map(characters, texts))

    slots = {
        "i": ints(13, 3, 0, 2, 1),
        "p": ints(13, 3, 0, 2, 3),
        "Dim": ints(13, 2, 3, 2),
        "Dimnames": ints(19, 2) + strings("g1", "g2", "g3") + strings("a", "b"),
        "x": ints(14, 3) + struct.pack(">3d", 1.5, 2.5, -3.5),
        "class": strings("dgCMatrix"),
    }
    listed = b"".join(ints(0x402, 1) + characters(name) + value for name, value in slots.items())
    Path("t.rds").write_bytes(b"X\n" + ints(2, 0x40000, 0x20300, 0x10319) + listed + ints(254))
    assert holds(read("t.rds"), "as-is", a=[1.5, 0, 2.5], b=[0, -3.5, 0]) == ["g1", "g2", "g3"]


@pytest.mark.parametrize(("module", "path", "extra"), [("rdata", "t.rds", "rds"), ("xlrd", "t.xls", "xls")])
def test_a_missing_library_gives_the_command_that_installs_it(monkeypatch, module, path, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(kofn.InputError, match=rf"pip install \".\[{extra}\]"):
        read(write(path, "x"))


def write_10x(path, counts, version=3):
    lists = {"features/id": [b"g1", b"g2"], "features/name": [b"CD3E", b"CD19"]}
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group.update(data=counts.data, indices=counts.indices, indptr=counts.indptr, barcodes=[b"AA", b"CC"])
        group.update(
            lists if version == 3 else dict(zip(["genes", "gene_names"], lists.values(), strict=True))
        )
    return path


def test_10x_as_hdf5_of_either_version_alone_or_in_a_folder():
    counts = sparse.csr_array([[5, 0], [1, 7]])
    Path("geo").mkdir()
    for name, version in [("p", 2), ("q", 3)]:
        table = read(write_10x(f"geo/{name}_filtered_feature_bc_matrix.h5", counts, version))
        holds(table, "counts", AA=[5, 0], CC=[1, 7])
        assert table.feature_facts["symbol"].tolist() == ["CD3E", "CD19"]
    write_10x("geo/p_raw_feature_bc_matrix.h5", counts)
    assert read("geo").X.index.tolist() == ["p_AA", "p_CC", "q_AA", "q_CC"]


def test_10x_lists_that_r_put_in_quotes():
    write("run/matrix.mtx", "%%MatrixMarket matrix coordinate integer general", "1 2 2", "1 1 5", "1 2 7")
    write("run/barcodes.tsv", '"AA"', '"CC"')
    write("run/features.tsv", '"g1"|"CD3E"|"Gene Expression"')
    assert holds(read("run"), "counts", AA=[5], CC=[7]) == ["g1"]


def gencode(transcript, gene):
    return f"ENST0000000000{transcript}.1!ENSG0000000000{gene}.2!-!-!G{gene}-201!G{gene}!1500!protein_coding!"


@pytest.fixture
def quants():
    for name, reads in [("a", [10, 20, 40]), ("b", [1, 2, 4])]:
        rows = (f"{gencode(t, t // 2)}|9|8|1.5|{count}" for t, count in enumerate(reads))
        write(f"quants/{name}/quant.sf", "Name|Length|EffectiveLength|TPM|NumReads", *rows)
    return "quants"


def test_gencodes_names_give_the_transcript_its_gene_and_its_symbol(quants):
    facts = read(quants).feature_facts
    assert facts.loc["ENST00000000002.1", ["ensembl", "symbol"]].tolist() == ["ENSG00000000001.2", "G1"]
    stored = gencode(2, 1).replace("!", "|")
    new = kofn.data.load_samples(write("new.tsv", "transcript|n", "ENST00000000002.4|5"), features=[stored])
    assert new.X.to_dict() == {stored: {"n": 5}}


@pytest.mark.parametrize("header", [[], ["transcript_id|gene_id|gene_name"]])
@pytest.mark.parametrize("n_columns", [2, 3])
def test_a_map_sums_transcripts_to_genes(quants, header, n_columns):
    rows = [*header, *(f"ENST0000000000{t}|ENSG0000000000{t // 2}|G{t // 2}" for t in range(3))]
    genes = write("tx2gene.tsv", *("|".join(row.split("|")[:n_columns]) for row in rows))
    table = read(quants, annotation=genes)
    assert holds(table, "counts", a=[30, 40], b=[3, 4]) == ["ENSG00000000000", "ENSG00000000001"]
    assert ("symbol" in table.feature_facts) == (n_columns == 3)


@pytest.mark.parametrize(
    "bam",
    ["star/{}Aligned.sortedByCoord.out.bam", "{}_Aligned.out.bam", "{}/Aligned.out.bam", "/x/{}.sorted.bam"],
)
@pytest.mark.parametrize("about", ["|Chr|Start|End|Strand|Length", ""])
def test_featurecounts_columns_join_to_their_samples(bam, about):
    header = f"Geneid{about}|{bam.format('S01')}|{bam.format('S02')}"
    path = write("counts.txt", header, *(f"g{n}{'|1|5|9|+|5' if about else ''}|3{n}|4{n}" for n in range(2)))
    dataset = kofn.load_dataset(path, labels=pd.Series({"S02": "ill", "S01": "well"}), target="dx")
    assert (dataset.y.tolist(), dataset.X["g1"].tolist()) == (["well", "ill"], [31, 41])


@pytest.mark.parametrize(
    "lines",
    [
        ["Genes|N.Sequences|/x/a.mzML|/x/b.mzML", "ALB|3|500|600"],
        [
            "PG.Genes|EG.PrecursorId|[1] a.raw.EG.TotalQuantity (Settings)|[2] b.raw.EG.TotalQuantity",
            "X|ALB|500|600",
        ],
        [
            "Accession|Abundances (Grouped): a|Abundances (Grouped): b|Abundances (Grouped) CV [%]: a",
            "ALB|500|600|3",
        ],
    ],
)
def test_other_levels_of_the_same_programs(lines):
    assert holds(read(write("t.tsv", *lines)), "intensities", a=[500], b=[600]) == ["ALB"]


def test_a_column_of_ones_own_among_the_samples_can_be_ignored():
    header = "database_identifier|metabolite_identification|score|a|b"
    path = write("m_maf.tsv", header, "|urea|7|500|600", "|valine|8|700|800", "|serine|low|1|2")
    options = {"labels": pd.Series({"a": "ill", "b": "well"}), "target": "dx"}
    with pytest.raises(kofn.InputError, match="'low'.*'score'"):
        kofn.load_dataset(path, **options)
    assert kofn.load_dataset(path, ignore=["score"], **options).X.shape == (2, 3)
