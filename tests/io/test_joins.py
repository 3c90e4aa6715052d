from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.data import load_samples


def load(*paths, **options):
    return kofn.load_dataset(paths or "rna.csv", labels="labels.csv", target="label", **options)


@pytest.fixture
def mutations(X, rng):
    X.to_csv("rna.csv")
    frame = pd.DataFrame(rng.integers(2, size=(24, 2)), X.index, ["TP53", "APC"])
    frame[:1:-1].T.to_csv("mut.tsv.gz", sep="\t")
    return frame


def test_files_are_modalities_joined_by_id(X, y, mutations):
    dataset = load("rna.csv", "mut.tsv.gz", modality_bins={"rna": 3})
    expected = pd.concat([X.add_prefix("rna:"), mutations.add_prefix("mut:")], axis=1)[2:].astype(float)
    pd.testing.assert_frame_equal(dataset.X, expected)
    assert dataset.y.to_dict() == y[2:].to_dict()
    assert dataset.modalities == ("rna",) * 5 + ("mut",) * 2
    assert dataset.bins == (3,) * 5 + (5,) * 2
    assert load("rna.csv", "dna=mut.tsv.gz").X.columns[-1] == "dna:APC"


def test_the_account_comes_before_the_result_and_adds_up(cli, X, y):
    X.drop("s00").assign(remark="fine").rename({"s01": "other"}).to_csv("rna.csv")
    y.mask(y.index == "s02", "NA").to_csv("labels.csv")
    ran = cli("select", "rna.csv", "--labels", "labels.csv", "--target", "label", "-k", 2, "--json")
    sizes = y[3:].value_counts()
    assert ran.json["classes"] == sizes.to_dict()
    assert ran.err.splitlines()[:8] == [
        "Read rna.csv: 23 samples in rows, 5 features; joined by sample.",
        "  Set aside as text (--categorical makes one a feature): 'remark'.",
        "Read labels.csv: labels for 24 samples.",
        "Dropped 1 sample of rna.csv, not in labels.csv: 'other'.",
        "Dropped 2 samples of labels.csv, not in rna.csv: 's00', 's01'.",
        "Dropped 1 sample with no label: 's02'.",
        "Using 21 samples and 5 features, with 1 missing cell (0.95%).",
        f"Classes in 'label': {', '.join(f'{name} {size}' for name, size in sizes.items())}.",
    ]


@pytest.mark.parametrize("beside", ["nothing", "row numbers", "dates"])
def test_no_ids_in_common_shows_a_few_from_each_side(X, y, beside):
    dates = {"seen": [f"2020-01-{day + 1:02}" for day in range(24)]} if beside == "dates" else {}
    for path, frame in [("rna.csv", X.rename(lambda name: f"GSM{name[1:]}")), ("labels.csv", y.to_frame())]:
        frame.assign(**dates).reset_index().to_csv(path, index=beside == "row numbers")
    with pytest.raises(kofn.InputError, match="no sample id in common.*'GSM00'.*'s00'"):
        load()


def test_position_joins_only_where_neither_file_has_ids(X, y, is_clean):
    y.to_csv("labels.csv", index=False)
    X.to_csv("rna.csv", index=False)
    is_clean(dataset := load(), ids=False)
    assert "by position" in dataset.notes[0]
    X.to_csv("rna.csv")
    with pytest.raises(kofn.InputError, match="no ids"):
        load()


@pytest.mark.parametrize("where", ["rows", "columns", "labels", "one file"])
def test_repeated_sample_ids_are_an_error(X, y, table, where):
    twice = {"s05": "s04"}
    {"rows": X.rename(twice), "columns": X.rename(twice).T}.get(where, X).to_csv("rna.csv")
    if where == "labels":
        y.rename(twice).to_csv("labels.csv")
    table.rename(twice).to_csv("table.csv")
    with pytest.raises(kofn.InputError, match="repeats the sample ids 's04'"):
        kofn.load_dataset("table.csv", target="label") if where == "one file" else load()


def test_a_square_table_needs_its_orientation_stated(y, rng):
    square = pd.DataFrame(rng.normal(size=(24, 24)), y.index, y.index)
    square.to_csv("rna.csv")
    with pytest.raises(kofn.InputError, match="samples_in='rows'"):
        load()
    np.testing.assert_allclose(load(samples_in="columns").X, square.T)
    np.testing.assert_allclose(load(samples_in="rows").X, square)


@pytest.mark.parametrize(
    ("in_data", "in_labels"),
    [
        ("X{}.a", "{}-A"),
        ("{:04}", "{}"),
        ("bam/S{}.sorted.bam", "S{}"),
        ("TCGA-AB-{:04}-01A-11R", "TCGA-AB-{:04}"),
        ("TCGA.AB.{:04}.01A", "TCGA-AB-{:04}-01"),
    ],
)
def test_ids_that_another_program_respelt(X, y, is_clean, in_data, in_labels):
    X.set_axis([in_data.format(n) for n in range(1, 25)]).T.to_csv("rna.csv")
    y.set_axis([in_labels.format(n) for n in range(1, 25)])[::-1].to_csv("labels.csv", index_label="id")
    is_clean(load(), ids=False)


def test_normal_tissue_does_not_take_its_patients_label(X, y):
    X.set_axis([f"TCGA-AB-{n // 2:04}-{'01' if n % 2 else '11'}" for n in range(24)]).to_csv("rna.csv")
    y.set_axis([f"TCGA-AB-{n:04}" for n in range(24)]).to_csv("labels.csv", index_label="patient")
    np.testing.assert_array_equal(load().X, X[1::2])


def test_a_file_of_labels_may_stand_among_the_data_files(X, is_clean):
    X.T.to_csv("rna.csv")
    is_clean(kofn.load_dataset(["labels.csv", "rna.csv"], target="label"))


def test_a_copy_of_the_label_in_the_data_is_no_feature(X, y, is_clean):
    X.assign(Label=(y == "ill").astype(int)).to_csv("rna.csv")
    is_clean(load())


def test_groups_and_categories_come_from_the_file_of_labels(X, y):
    X.to_csv("rna.csv")
    y.to_frame().assign(patient=np.arange(24) // 2, sex=["f", "m"] * 12)[::-1].to_csv("labels.csv")
    dataset = load(group="patient", categorical=["sex"])
    assert dataset.groups.tolist() == [str(n // 2) for n in range(24)]
    assert dataset.X["sex"].tolist() == ["f", "m"] * 12


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "lable"], "Error: There is no column 'lable' in table.csv. Did you mean 'label'?\n"),
        (["--target", "outcome"], "give it with --labels"),
        ([], "--target. The columns are 'sample', 'label'"),
        (["--target", "label", "--group", "site"], "no column 'site'"),
        (["--target", "label", "--samples-in", "diagonal"], "rows, columns or auto"),
        (["--target", "label", "--modality-bins", "rna=3"], "no modality 'rna'"),
        (["--target", "label", "--modality-bins", "3"], "NAME=N"),
        (["--target", "label", "--categorical", "label"], "cannot be a feature"),
        (["--target", "label", "--min-coverage", "5"], "need raw counts"),
        (["table.csv", "--target", "label"], "given twice"),
    ],
)
def test_a_mistake_in_the_options(cli, table, flags, message):
    table.to_csv("table.csv")
    ran = cli("select", "table.csv", *flags)
    assert ran.code == 2
    assert message in ran.err


def test_new_samples_lie_the_way_in_which_they_name_the_features(X):
    X[:1].T.rename(str.lower).to_csv("patient.csv")
    samples = load_samples("patient.csv", features=["MYC", "TP53"])
    assert samples.X[["MYC", "TP53"]].to_dict() == X[:1][["MYC", "TP53"]].to_dict()
    with pytest.raises(kofn.InputError, match="None of the features 'BRCA1'"):
        load_samples("patient.csv", features=["BRCA1"])


def test_new_files_take_the_modality_whose_features_they_hold(X, mutations):
    Path("rna.csv").rename("second.csv")
    new = load_samples(["mut.tsv.gz", "second.csv"], features=["rna:MYC", "rna:TP53", "mut:TP53"]).X
    assert new.loc["s09", ["rna:TP53", "mut:TP53"]].tolist() == [X.TP53["s09"], mutations.TP53["s09"]]


def test_new_samples_take_their_batches_from_a_sample_sheet(X):
    X.T.to_csv("rna.csv")
    pd.Series([*"ab"] * 12, X.index, name="run")[::-1].to_csv("sheet.csv")
    samples = load_samples(["rna.csv", "sheet.csv"], features=["TP53"], batch="run")
    assert samples.X.index.tolist() == X.index.tolist()
    assert samples.batches.tolist() == [*"ab"] * 12
    assert "Left out" not in "".join(samples.notes)


def test_a_bare_name_finds_the_feature_of_one_modality(y, mutations):
    dataset = load("rna.csv", "mut.tsv.gz")
    selector = kofn.SelectKofN(k=1, include=["APC"]).fit(dataset.X, dataset.y)
    assert selector.get_feature_names_out().tolist() == ["mut:APC"]
    with pytest.raises(kofn.InputError, match="'rna:TP53' or 'mut:TP53'"):
        kofn.SelectKofN(k=1, exclude=["TP53"]).fit(dataset.X, dataset.y)


def test_every_column_that_describes_the_samples_is_a_fact_as_typed(X, y):
    plates = ["007", "A1", "B1", "NA"] * 6
    X.assign(plate=plates, batch=["01", "1"] * 12, Total=X.sum(axis=1), remark="x").to_csv("rna.csv")
    sheet = y.to_frame().assign(dose=["1.50", "", "TRUE"] * 8, plate=plates, remark="y", ward="w", note="n")
    sheet[::-1].to_csv("labels.csv")
    assert load(group="ward", ignore=["note"]).sample_facts.to_dict("list") == {
        "plate": ["007", "A1", "B1", None] * 6,
        "batch": ["01", "1"] * 12,
        "remark": ["x"] * 24,
        "dose": ["1.50", None, "TRUE"] * 8,
        "remark (labels.csv)": ["y"] * 24,
    }


def test_facts_may_run_along_rows_and_are_never_features_too(X, y, table):
    table.assign(plate=["007", "A1", "B1"] * 8).T.to_csv("rna.csv")
    y.to_frame().assign(dose="1.50").T.to_csv("labels.csv")
    assert load().sample_facts.iloc[0].to_dict() == {"plate": "007", "dose": "1.50"}
    assert kofn.load_dataset("rna.csv", labels="rna.csv", target="label").sample_facts.shape == (24, 1)
