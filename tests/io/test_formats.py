"""Each format, written by its own library where there is one, and files that are not what they should be."""

import os
import pickle
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import kofn


def write_h5ad(table, path, store=np.asarray):
    X = table.drop(columns="label")
    obs, var = (
        table[["label"]].set_axis(table.index.astype(object)),
        pd.DataFrame(index=X.columns.astype(object)),
    )
    anndata.AnnData(
        store(X.to_numpy()), obs.astype(object), var, layers={"twice": 2 * X.to_numpy()}
    ).write_h5ad(path)


def write_zstd(table, path):
    with pa.output_stream(path, "zstd") as file:
        file.write(table.to_csv().encode())


WRITERS = {
    **dict.fromkeys(["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "T.CSV.GZ"], pd.DataFrame.to_csv),
    "t.csv.zst": write_zstd,
    "t.xlsx": pd.DataFrame.to_excel,
    "t.parquet": pd.DataFrame.to_parquet,
    "t.h5ad": write_h5ad,
    "sparse.h5ad": lambda table, path: write_h5ad(table, path, sparse.csc_matrix),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(table, is_clean, name):
    WRITERS[name](table, name)
    is_clean(kofn.load_dataset(name, target="label"))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_binary_formats_with_samples_in_columns(X, is_clean, name):
    WRITERS[name](X.T, name)
    is_clean(kofn.load_dataset(name, labels="labels.csv", target="label"))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_cut_or_empty_file_is_named(cli, table, name, kept):
    WRITERS[name](table, name)
    os.truncate(name, int(kept * os.path.getsize(name)))
    ran = cli("select", name, "--target", "label")
    assert (ran.code, ran.out) == (2, "")
    assert name in ran.err
    assert ("cut short" if kept else "is empty") in ran.err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"sample,label,a,b\ns1,x,1,2\ns2,y,3,4\ns3,x", "line 4.*cut short"),
        ("t.csv", b"sample,label,a\ns1,x,1\ns2,y,3,4\ns3,x,1\n", "line 3.*4 cells"),
        ("t.csv", b'sample,label,a\ns1,"x,1\ns2,y,3\n', "quote"),
        ("t.csv", b"sample,label,a\n", "no rows"),
        ("t.csv", b"\n \n", "empty"),
        ("t.csv", b"sample,label,a\ns1,x,low\ns2,y,high\n", "no numeric feature"),
        ("t.csv", b"<!DOCTYPE html><title>404</title>", "web page"),
        ("t.csv", b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        ("t.csv", "sample,label\ns1,l\xe9sion\n".encode("cp1252"), "UTF-8"),
        ("t.csv", "sample\tlabel\n".encode("utf-16"), "UTF-8"),
        ("t.csv.gz", b"sample,label,a\n", "gzip"),
        ("t.xlsx", b"sample,label,a\n", "not a valid xlsx"),
        ("t.parquet", b"sample,label,a\n", "not a valid parquet"),
        ("t.h5ad", b"sample,label,a\n", "not a valid h5ad"),
        ("t.rds", b"x", "not a valid rds"),
        ("t.gct", b"#1.2\n3\t2\nName\tDescription\ta\tb\ng\tna\t1\t2\n", "announces 3 rows"),
        ("t.txt", b'!Series_title\t"x"\n!series_matrix_table_begin\nID_REF\ta\tb\ng\t1\t2\n', "cut short"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(kofn.InputError, match=f"{name}.*{cause}"):
        kofn.load_dataset(name, target="label")


@pytest.mark.parametrize(("name", "cause"), [("absent.xlsx", "No such file"), (".", "folder")])
def test_a_path_that_is_no_file(name, cause):
    with pytest.raises(kofn.InputError, match=cause):
        kofn.load_dataset(name, target="label")


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize("name", ["t.pkl", "t.pkl.gz", "t.csv", "t.parquet", "t.h5ad", "t.xlsx"])
def test_nothing_is_unpickled(name):
    Path(name).write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(kofn.InputError, match=name):
        kofn.load_dataset(name, target="label")
    assert not Path("unpickled").exists()


def test_parquet_keeps_every_column_of_a_wide_table(y, rng):
    names = [f"g{number // 2}" + ".1" * (number % 2) for number in range(1100)]
    X = pd.DataFrame(rng.normal(size=(24, 1100)), pd.RangeIndex(5, 29, name="id"), names)
    X.assign(label=pd.Categorical(y)).to_parquet("t.parquet", row_group_size=10)
    dataset = kofn.load_dataset("t.parquet", target="label")
    pd.testing.assert_frame_equal(dataset.X, X.rename(str).rename_axis("sample"))
    assert dataset.y.tolist() == y.tolist()


def test_a_pipe_is_read(table, is_clean):
    source, sink = os.pipe()
    os.write(sink, table.to_csv().encode())
    os.close(sink)
    is_clean(kofn.load_dataset(f"/dev/fd/{source}", target="label"))
    os.close(source)


def test_one_workbook_holds_a_cover_the_data_and_the_labels(X, y, is_clean):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Supplementary table 2": []}).to_excel(book, sheet_name="About", index=False)
        X.T.to_excel(book, sheet_name="RNA", startrow=2, startcol=1)
        (-X).to_excel(book, sheet_name="Protein")
        y.to_excel(book, sheet_name="Clinical")
    is_clean(dataset := kofn.load_dataset("book.xlsx", labels="book.xlsx", target="label"))
    assert "Read the sheet 'RNA'" in "".join(dataset.notes)
    protein = kofn.load_dataset("book.xlsx", labels="book.xlsx", target="label", sheet="Protein")
    np.testing.assert_array_equal(protein.X, -X)
    with pytest.raises(kofn.InputError, match="no sheet 'DNA'.*'RNA'"):
        kofn.load_dataset("book.xlsx", target="label", sheet="DNA")


def test_h5ad_stays_sparse_and_gives_its_layers(table, X):
    write_h5ad(table, "t.h5ad", sparse.csr_matrix)
    assert kofn.load_dataset("t.h5ad", target="label").X.sparse.density == 1
    np.testing.assert_array_equal(kofn.load_dataset("t.h5ad", target="label", layer="twice").X, 2 * X)
    with pytest.raises(kofn.InputError, match="no matrix 'raw'.*'X', 'twice'"):
        kofn.load_dataset("t.h5ad", target="label", layer="raw")


def test_h5ad_without_its_extra_says_what_to_install(table, monkeypatch):
    write_h5ad(table, "t.h5ad")
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(kofn.InputError, match=r"\[h5ad\]"):
        kofn.load_dataset("t.h5ad", target="label")


@pytest.mark.parametrize("symbols", [("well", "ill"), ("0", "1")])
def test_gct_with_cls(X, y, is_clean, symbols):
    body = X.T.assign(Description="na")[["Description", *X.index]].to_csv(sep="\t", index_label="Name")
    Path("t.gct").write_text(f"#1.2\n5\t24\n{body}")
    labels = [symbols[label == "ill"] for label in y]
    Path("t.cls").write_text(f"24 2 1\n# well ill\n{' '.join(labels)}\n")
    is_clean(kofn.load_dataset("t.gct", labels="t.cls"))
    Path("t.cls").write_text(f"23 2 1\n# well ill\n{' '.join(labels[1:])}\n")
    with pytest.raises(kofn.InputError, match="23 samples.*24"):
        kofn.load_dataset("t.gct", labels="t.cls")


def test_gct_1_3_carries_its_own_labels(table, is_clean):
    body = table.T.assign(pathway=7)[["pathway", *table.index]].to_csv(sep="\t", index_label="id")
    Path("t.gct").write_text(f"#1.3\n5\t24\t1\t1\n{body}")
    is_clean(kofn.load_dataset("t.gct", target="label"))


def test_geo_characteristics_go_by_their_keys_not_their_lines(X, y, is_clean):
    pairs = [[f'"label: {label}"', '"age: 50"'][:: 1 if place % 3 else -1] for place, label in enumerate(y)]
    head = "".join(
        "\t".join(["!Sample_characteristics_ch1", *line]) + "\n" for line in zip(*pairs, strict=True)
    )
    body = X.T.to_csv(sep="\t", index_label="ID_REF", na_rep="null")
    Path("t.txt").write_text(
        f'!Series_title\t"x"\n{head}!series_matrix_table_begin\n{body}!series_matrix_table_end\n'
    )
    is_clean(kofn.load_dataset("t.txt", target="label"))
    with pytest.raises(kofn.InputError, match="target=. The columns are '(label|age)', '(label|age)'"):
        kofn.load_dataset("t.txt")


def test_a_list_of_mutations_becomes_indicators(y):
    Path("data_mutations.txt").write_text(
        "#version "
        "2.4\nHugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\nTP53\tMissense_Mutation\ts01\nTP53\tNonsense_Mutation\ts01\nKRAS\tMissense_Mutation\ts02\nTP53\tSilent\ts03\n"
    )
    X = kofn.load_dataset("data_mutations.txt", labels="labels.csv", target="label").X
    assert X.to_dict("index") == {
        "s01": {"KRAS": 0, "TP53": 1},
        "s02": {"KRAS": 1, "TP53": 0},
        "s03": {"KRAS": 0, "TP53": 0},
    }


@pytest.mark.parametrize("labels", [None, "book.xlsx"])
def test_a_legend_before_the_data_is_passed_over(table, is_clean, labels):
    legend = pd.DataFrame({"column": ["sample", "label", "TP53"], "meaning": ["id", "diagnosis", "log2"]})
    with pd.ExcelWriter("book.xlsx") as book:
        legend.to_excel(book, sheet_name="Legend", index=False)
        table.to_excel(book, sheet_name="Data")
    is_clean(kofn.load_dataset("book.xlsx", labels=labels, target="label"))
    with pytest.raises(kofn.InputError, match=r"has no samples.*'Legend'.*'Data'"):
        kofn.load_dataset("book.xlsx", target="label", sheet="Legend")
    with pytest.raises(kofn.InputError, match="on another sheet"):
        kofn.load_dataset("book.xlsx", target="outcome")
