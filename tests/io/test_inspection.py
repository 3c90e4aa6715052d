"""`kofn inspect` and its twin."""

import pandas as pd

import kofn
from kofn.report.inspection import inspection_json, inspection_text


def test_a_table_needs_no_target(table, X):
    table.to_csv("t.csv")
    (found,) = kofn.data.inspect("t.csv").tables
    pd.testing.assert_frame_equal(found.X, X)
    assert (found.format, found.samples_in, found.measurement) == ("table", "rows", "as-is")
    assert found.sample_facts.columns.tolist() == ["label"]


def test_labels_show_where_the_samples_are_and_a_target_adds_the_join(counts):
    X, y = counts
    X.T.to_csv("counts.csv")
    y[:50].to_csv("labels.csv")
    found = kofn.data.inspect("counts.csv", labels="labels.csv", target="label")
    data, sheet = inspection_json(found)["tables"]
    assert (data["n_samples"], data["n_features"], data["measurement"]) == (60, 300, "counts")
    assert data["reasons"]["samples_in"] == "those ids are in labels.csv"
    assert (sheet["n_samples"], sheet["features"]) == (50, [])
    assert "Using 50 samples and 300 features" in inspection_text(found)


def test_the_command(cli, X):
    X[:1].T.rename_axis("gene").to_csv("one.csv")
    (found,) = cli("inspect", "one.csv", "--json").json["tables"]
    assert (found["samples"], found["features"]) == (["s00"], X.columns.tolist())
    assert "'gene' heads a column of features" in cli("inspect", "one.csv").out
