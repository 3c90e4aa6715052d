"""Samples and features are never paired by position, and never merged."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.data import load_samples
from kofn.dataset.feature_names import find_features, locate


def load(paths="rna.csv", labels="labels.csv", **options):
    return kofn.load_dataset(paths, labels=labels, target="label", **options)


@pytest.mark.parametrize("header", ["", "X", "index", "Unnamed: 0.1"])
@pytest.mark.parametrize("ids", ["sample", "tube"])
def test_row_numbers_that_filtering_left_yield_to_real_ids(X, y, header, ids):
    X.rename_axis(ids).reset_index().drop([0, 5]).to_csv("rna.csv", index_label=header)
    y[::-1].rename_axis(ids).reset_index().drop([0, 5]).to_csv("labels.csv", index_label=header)
    assert load().y.to_dict() == y.drop(["s00", "s05", "s23", "s18"]).to_dict()


def test_two_real_keys_that_disagree_are_asked_about(X, y):
    patients = [f"p{number}" for number in range(24)]
    X.assign(patient=patients).to_csv("rna.csv")
    y.to_frame().assign(patient=patients).to_csv("labels.csv")
    assert load().y.to_dict() == y.to_dict()
    y.to_frame().assign(patient=["p1", "p0", *patients[2:]]).to_csv("labels.csv")
    with pytest.raises(kofn.InputError, match="'sample' or by 'patient'.*2 samples.*id_column"):
        load()
    assert load(id_column="sample").y.to_dict() == y.to_dict()


@pytest.mark.parametrize(
    ("in_data", "in_labels"), [("Area: {}.raw", "{}"), ("{}", "{}_S1_L001"), ("run7-{}", "{}")]
)
def test_a_fixed_prefix_or_suffix_does_not_stop_a_join(X, y, is_clean, in_data, in_labels):
    X.rename(in_data.format).T.to_csv("rna.csv")
    y.rename(in_labels.format)[::-1].to_csv("labels.csv")
    is_clean(load(), ids=False)


@pytest.mark.parametrize("ids", [lambda n: f"{n // 2}x_{'TN'[n % 2]}", lambda n: f"gene_{n + 3}"])
def test_an_affix_that_means_something_is_not_cut(X, y, ids):
    X.set_axis([ids(n) for n in range(24)]).to_csv("rna.csv")
    suffix = "x" if "x" in ids(0) else ""
    y.set_axis([f"{n}{suffix}" for n in range(24)]).to_csv("labels.csv", index_label="id")
    with pytest.raises(kofn.InputError, match="no sample id in common"):
        load()


@pytest.mark.parametrize(
    "classes", [["4,0", "4,1", "5"], ["01", "1", "2"], ["1.1", "1.10", "2"], ["007", "008", "9"]]
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_labels_that_only_look_like_numbers_stay_text(X, classes, separator):
    X.to_csv("rna.csv")
    pd.Series(classes * 8, X.index, name="label").to_csv("labels.csv", sep=separator)
    assert load().y.tolist() == classes * 8


def test_labels_are_numbers_where_the_file_shows_it(X):
    doses = [0.5, 1, 2.5] * 8
    X.assign(label=doses).to_csv("rna.csv", sep=";", decimal=",")
    assert load(labels=None).y.tolist() == doses
    X.assign(label=["1", "1.0", "0", "0.0"] * 6).to_csv("rna.csv")
    assert load(labels=None).y.tolist() == [1, 1, 0, 0] * 6
    assert (
        load(X.assign(label=pd.Categorical(["4.1", "4.2"] * 12)), labels=None).y.tolist()
        == ["4.1", "4.2"] * 12
    )


@pytest.mark.parametrize(
    ("wanted", "offered"),
    [
        ("ENSG00000141510.7", "ENSG00000141510.18"),
        ("ENSG00000141510.7", "ENSG00000141510"),
        ("rna:NM_000546.5", "rna:NM_000546.6"),
        ("HLA-A", "HLA.A"),
        ("1007_s_at", "X1007_s_at"),
        ("CD4+ T (%)", "CD4..T...."),
        ("TP53|7157", "tp53"),
        ("TP53|7157", "7157"),
        ("ENSG00000141510.7|TP53", "TP53"),
    ],
)
def test_one_feature_under_another_tools_spelling(wanted, offered):
    assert find_features([wanted, "MYC"], ["MYC", offered]) == {0: [1], 1: [0]}
    assert find_features([offered], [wanted]) == {0: [0]}


@pytest.mark.parametrize(
    ("wanted", "offered"),
    [
        (["ENSG00000141510.7"], ["ENSG00000141510.8", "ENSG00000141510.9"]),
        (["ENSG00000182378.14"], ["ENSG00000182378.15_PAR_Y"]),
        (["CD4+"], ["CD4-"]),
        (["CD4"], ["CD4-"]),
        (["miR-1-2"], ["miR-12"]),
        (["AC004.1"], ["AC004.2"]),
        (["DUPA|5004"], ["DUPA|5009"]),
        (["DUPA"], ["DUPA|5004", "DUPA|5009"]),
        (["rna:TP53"], ["mut:TP53"]),
        (["k__Bacteria|p__A"], ["k__Bacteria|p__B"]),
    ],
)
def test_two_features_are_never_taken_for_one(wanted, offered):
    assert find_features(wanted, offered) == {}


def write_genes(X, path, symbols, order=slice(None), **ids):
    about = pd.DataFrame({"Hugo_Symbol": symbols, **ids})
    pd.concat([about, X.T.reset_index(drop=True)], axis=1)[order].to_csv(path, index=False)


def test_an_id_tells_repeated_symbols_apart_in_any_order(X, y, cli):
    X = X.assign(MYC=X.MYC + 20 * (y == "ill"))
    genes = {"symbols": ["A", "DUP", "B", "DUP", "C"], "Entrez_Gene_Id": [None, 2, 3, 4, 5]}
    write_genes(X, "rna.csv", **genes)
    write_genes(X, "new.csv", order=slice(None, None, -1), **genes)
    cli("select", "rna.csv", "--labels", "labels.csv", "--target", "label", "-k", 1, "--save", "panel.json")
    assert kofn.load_panel("panel.json").features == ["DUP|4"]
    cli("predict", "panel.json", "new.csv", "--output", "calls.csv")
    assert pd.read_csv("calls.csv")["predicted"].tolist() == y.tolist()
    write_genes(X, "new.csv", order=slice(3, None), **genes)
    assert load_samples("new.csv", features=["DUP|2", "DUP|4"]).X.to_dict() == {
        "DUP|4": X.MYC.to_dict(),
        "C": X.ABL1.to_dict(),
    }


def test_repeats_that_nothing_tells_apart_are_never_matched(X, y):
    write_genes(X, "rna.csv", ["A", "DUP", "B", "DUP", "C"])
    facts = load().feature_facts
    assert facts.index[facts["ambiguous"]].tolist() == ["DUP", "DUP (2)"]
    assert load(features=facts).X.columns.tolist() == ["A", "B", "C"]
    assert "DUP" not in load_samples("rna.csv", features=["A", "DUP"]).X
    as_stored_at_first = pd.DataFrame({"by_order": True}, ["DUP (2)"])
    assert load_samples("rna.csv", features=as_stored_at_first).X["DUP (2)"].equals(X.MYC)


@pytest.fixture
def probes(X, y):
    """Five probes, of which the first, second and fourth measure TP53, and the second is the brightest."""
    X = X.set_axis([f"{number}_at" for number in range(5)], axis=1).fillna(5) + np.array([0, 9, 0, 0, 0])
    X.T.to_csv("rna.csv")
    Path("GPL1.txt").write_text(
        '#ID = Probe\n#Gene Symbol = 5" ends\nID\tTitle\tGene Symbol\tENTREZ_GENE_ID\n'
        '0_at\t5" end\tTP53\t7157\n'
        "1_at\tp53\tTP53\t7157\n2_at\tboth\tMYC /// MYCN\t4609 /// 4613\n3_at\tp53\tTP53\t7157\n4_at\tnone\n"
    )
    return X


def test_include_takes_a_genes_brightest_probe_and_exclude_takes_all(probes):
    facts = load(annotation="GPL1.txt").feature_facts
    assert facts["symbol"].tolist() == ["TP53", "TP53", "MYC /// MYCN", "TP53", None]
    assert locate(facts, ["tp53", "3_at"], "include") == [1, 3]
    assert locate(facts, "TP53", "exclude") == [0, 1, 3]
    with pytest.raises(kofn.InputError, match="'MYC', which is not a feature"):
        locate(facts, "MYC", "include")


def test_a_gene_is_the_mean_of_its_probes_on_another_platform_only(probes, X):
    new = load_samples("rna.csv", features=["TP53", "MYC"], annotation="GPL1.txt").X
    np.testing.assert_allclose(new["TP53"], probes.iloc[:, [0, 1, 3]].mean(axis=1))
    assert "MYC" not in new
    facts = load(annotation="GPL1.txt").feature_facts
    assert load(X, features=facts).X[["0_at", "3_at"]].eq(X.TP53, axis=0).all(axis=None)
    assert (
        "0_at" not in load(probes.drop(columns="0_at"), features=facts.iloc[[0, 1]], annotation="GPL1.txt").X
    )


@pytest.mark.parametrize("header", ["", "gene,name\n"])
def test_any_two_columns_map_ids_to_symbols(X, y, header):
    ids = [f"ENSG0000000000{number}" for number in range(5)]
    X.set_axis([f"{name}.3" for name in ids], axis=1).to_csv("rna.csv")
    Path("map.csv").write_text(header + "".join(f"{a},{b}\n" for a, b in zip(ids, X.columns, strict=True)))
    facts = load(annotation="map.csv").feature_facts
    assert facts["symbol"].tolist() == X.columns.tolist()
    assert locate(facts, ["KRAS", ids[4]], "include") == [2, 4]
    np.testing.assert_array_equal(load(X.iloc[:, ::-1], features=facts).X[facts.index], X)
    with pytest.raises(kofn.InputError, match="lists none of the features"):
        load(X.add_prefix("x"), annotation="map.csv")


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_one_patient_with_no_header_is_read_whole(X, style):
    X.iloc[0].to_csv("smith.csv", header=False, **style)
    assert load_samples("smith.csv", features=["TP53"]).X.to_dict("index") == {"smith": X.iloc[0].to_dict()}
    X[:2].T.to_csv("two.csv", header=False, **style)
    with pytest.raises(kofn.InputError, match="no header.*'TP53'"):
        load_samples("two.csv", features=["TP53", "MYC", "KRAS"])


def test_values_outcomes_and_patients_in_a_file_each(X, y, is_clean):
    X.rename_axis("ID").to_csv("rna.csv")
    pd.Series(np.arange(24) // 3, X.index.rename("ID"), name="Id")[::-1].to_csv("patients.csv")
    for data, sheets in [
        ("rna.csv", ["patients.csv", "labels.csv"]),
        (["patients.csv", "rna.csv"], "labels.csv"),
    ]:
        is_clean(dataset := load(data, sheets, group="Id"))
        assert dataset.groups.tolist() == [str(number // 3) for number in range(24)]


def test_labels_reach_the_samples_through_another_sheet(X):
    X.T.to_csv("rna.csv")
    pd.Series([f"m{number // 4}" for number in range(24)], X.index, name="cage").to_csv("samples.csv")
    pd.DataFrame({"cage": [f"m{n}" for n in range(6)], "label": [*"ab"] * 3})[::-1].to_csv(
        "labels.csv", index=False
    )
    assert load(labels=["labels.csv", "samples.csv"]).y.tolist() == [*"aaaabbbb"] * 3
    numbered = load(
        X.assign(mouse=np.arange(24) // 4 + 7), pd.Series([*"ab"] * 3, pd.RangeIndex(7, 13, name="mouse"))
    )
    assert (numbered.y.tolist(), numbered.X.shape) == ([*"aaaabbbb"] * 3, (24, 5))


def test_numbers_that_two_files_give_their_rows_or_probes_match_nothing(X, y):
    genes = X.T.rename_axis("gene").reset_index()
    genes[1:].to_csv("rna.csv")
    assert load().X.columns.tolist() == X.columns[1:].tolist()
    first = pd.DataFrame({"symbol": ["TP53", "MYC"]}, ["1", "2"])
    assert find_features(first, pd.DataFrame({"symbol": ["ALK", "TP53"]}, ["1", "7"])) == {0: [1]}


def test_row_numbers_do_not_stand_in_for_ids_that_fail_to_match(X, y):
    X.reset_index()[2:].to_csv("rna.csv")
    for labels in (y.rename("GSM{}".format).rename_axis("gsm").reset_index(), y.reset_index(drop=True)):
        labels[::-1].to_csv("labels.csv")
        with pytest.raises(kofn.InputError, match="no sample id in common"):
            load()


def test_sheets_may_share_out_the_labels_but_not_disagree(X, y, is_clean):
    is_clean(load(X.T, [y[10:], y[:15]]))
    with pytest.raises(kofn.InputError, match="disagree about 'label' for 5 samples"):
        load(X, [y[10:], y[:15].str.upper()])
