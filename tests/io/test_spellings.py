"""One table, as people, spreadsheets and other programs save it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.io.read import cells as blocks


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


SPELLINGS = {
    "plain": lambda t: t.to_csv(),
    "semicolons": lambda t: t.to_csv(sep=";"),
    "semicolons and decimal commas": lambda t: t.to_csv(sep=";", decimal=","),
    "tabs and decimal commas": lambda t: t.to_csv(sep="\t", decimal=","),
    "quoted decimal commas": lambda t: t.to_csv(decimal=","),
    "tabs": lambda t: t.to_csv(sep="\t"),
    "spaces": lambda t: t.to_csv(sep=" ", na_rep="NA"),
    "byte-order mark": lambda t: "\ufeff" + t.to_csv(),
    "crlf": lambda t: t.to_csv(lineterminator="\r\n"),
    "cr": lambda t: t.to_csv(lineterminator="\r"),
    "no last newline": lambda t: t.to_csv().rstrip("\n"),
    "title": lambda t: "Expression, second run\n\n" + t.to_csv(),
    "padded title": lambda t: "Expression" + "," * (t.shape[1]) + "\n" + t.to_csv(),
    "comments": lambda t: "# made in R\n# on Monday\n" + t.to_csv(),
    "sep line": lambda t: "sep=;\n" + t.to_csv(sep=";"),
    "empty rows": lambda t: each_line(t.to_csv(), lambda line: f"{line}\n\n{',' * t.shape[1]}"),
    "empty first column": lambda t: each_line(t.to_csv(), lambda line: "," + line),
    "trailing separator": lambda t: each_line(t.to_csv(), lambda line: line + ","),
    "spaces around cells": lambda t: t.to_csv().replace(",", " , "),
    "letter case": lambda t: t.to_csv().replace("label", "LABEL").replace("sample", " Sample "),
    "unnamed ids": lambda t: t.to_csv(index_label=""),
    "R's short header": lambda t: t.to_csv(sep="\t", index_label=False, na_rep="NA"),
    "unnamed row numbers": lambda t: t.reset_index().to_csv(),
    "all quoted": lambda t: t.to_csv(quoting=1),
    "exponents": lambda t: t.to_csv(float_format="%.8E"),
    "n/a": lambda t: t.to_csv(na_rep="n/a"),
    "ids last": lambda t: t.assign(**{t.index.name: t.index}).to_csv(index=False),
}


def load(text, **options):
    Path("data.csv").write_bytes(text.encode())
    return kofn.load_dataset("data.csv", target="label", **options)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_samples_in_rows(table, is_clean, spelling):
    is_clean(load(SPELLINGS[spelling](table)))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_samples_in_columns(X, is_clean, spelling):
    is_clean(load(SPELLINGS[spelling](X.T.rename_axis("gene")), labels="labels.csv"))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_of_labels(X, y, is_clean, spelling):
    Path("labels.csv").write_bytes(SPELLINGS[spelling](y[::-1].to_frame().assign(age=41.5)).encode())
    is_clean(load(X.to_csv(), labels="labels.csv"))


def test_a_row_of_labels_above_the_genes(table, is_clean):
    is_clean(load(table.T.to_csv()))


def test_masses_in_the_first_column_name_the_features(X, y):
    text = X.T.set_axis([100.5, 101.25, 180.06, 203.5, 301.1]).to_csv(index_label="m/z")
    assert load(text, labels="labels.csv").X["180.06"].equals(X["KRAS"])


def test_a_spreadsheet_total_is_no_feature(X, is_clean):
    dataset = load(X.assign(Total=X.sum(axis=1)).T.to_csv(), labels="labels.csv")
    is_clean(dataset)
    assert "  Set aside as the sum of the others: 'Total'." in dataset.notes
    assert "Total" in load(X.assign(Total=X.MYC * 9).to_csv(), labels="labels.csv").X


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize("word", ["high", "#DIV/0!", "1.2.3", "<0.5", "12%"])
def test_a_stray_word_names_its_cell(X, y, word, is_turned):
    cells = X.astype(object)
    cells.loc["s07", "MYC"] = word
    with pytest.raises(kofn.InputError, match=f"data.csv.*'{re.escape(word)}'.*'MYC'.*'s07'"):
        load((cells.T if is_turned else cells).to_csv(), labels="labels.csv")


def test_a_sample_with_the_other_decimal_mark_is_not_lost(X, y):
    cells = X.map(lambda value: str(value).replace(".", ","))
    cells.loc["s07"] = X.loc["s07"].astype(str)
    with pytest.raises(kofn.InputError, match="'s07'"):
        load(cells.T.to_csv(sep="\t"), labels="labels.csv")


def test_a_comma_that_may_mark_thousands_is_asked_about(y):
    text = y.to_frame().assign(reads=[f"{1001 + number:,}" for number in range(24)]).to_csv(sep="\t")
    with pytest.raises(kofn.InputError, match="'1,001'.*decimals or thousands"):
        load(text)
    assert load(text, decimal=",").X["reads"].iloc[0] == 1.001


@pytest.mark.parametrize("separator", ["\t", ","])
def test_points_that_may_mark_thousands_are_asked_about(rng, X, y, separator):
    reads = pd.DataFrame(rng.integers(10, 3000, X.shape), X.index, X.columns)
    text = reads.map(lambda count: f"{count:_}".replace("_", ".")).assign(label=y).to_csv(sep=separator)
    with pytest.raises(kofn.InputError, match="decimals or thousands"):
        load(text)
    assert load(text, decimal=".", counts="no").X.max(axis=None) < 1000

    logs = (reads / 1000 + 1).map("{:.3f}".format).assign(age=[str(40 + number) for number in range(24)])
    logs.iloc[0, 0] = "0"
    for frame in (logs, logs.T):
        assert load(frame.to_csv(sep=separator), labels="labels.csv").X.shape == (24, 6)


def test_repeated_genes_are_kept_apart_and_reported(table, X):
    dataset = load(table.to_csv().replace("EGFR", "TP53"))
    np.testing.assert_array_equal(dataset.X[["TP53", "TP53 (2)"]], X[["TP53", "EGFR"]])
    assert any("repeated" in note and "'TP53'" in note for note in dataset.notes)


def test_text_is_set_aside_unless_it_is_named_as_categorical(table, is_clean):
    text = table.assign(sex=["f", "m", "NA"] * 8, remark='said "no",\nthen left').to_csv()
    is_clean(dataset := load(text))
    assert any("Set aside as text" in note and "'sex', 'remark'" in note for note in dataset.notes)
    sex = load(text, categorical=["sex"], ignore=["MYC"]).X
    assert "MYC" not in sex
    assert sex["sex"].value_counts().to_dict() == {"f": 8, "m": 8}


@pytest.mark.parametrize("header", ["Sample ID", "Case No.", "anything"])
def test_numeric_ids_and_groups_are_never_features(table, is_clean, header):
    table = table.assign(centre=["NA", "02", "2"] * 8).set_axis(pd.Index(range(101, 125), name=header))
    is_clean(dataset := load(table.to_csv(), group="centre"), ids=False)
    assert dataset.groups.tolist() == ["NA", "02", "2"] * 8


@pytest.mark.parametrize("slip", ["Ill", "ill.", "\uff49ll"])
def test_one_class_in_two_spellings_is_refused(table, slip):
    with pytest.raises(kofn.InputError, match="differ only in"):
        load(table.to_csv().replace("ill", slip, 1))


def test_accents_in_either_form_are_one_class(table):
    text = table.to_csv().replace("ill", "le\u0301sion", 1).replace("ill", "l\xe9sion")
    assert load(text).y.value_counts().to_dict() == {"l\xe9sion": 12, "well": 12}


def test_a_table_of_many_blocks_keeps_every_cell(rng):
    values = rng.integers(-99, 99, (300, 1500)).astype(float)
    values[200:] /= 8  # The decimal mark first shows in the second block.
    values[rng.random(values.shape) < 0.01] = np.nan
    table = pd.DataFrame(values).add_prefix("g").assign(label=["a", "b"] * 150)
    text = table.to_csv(sep=";", decimal=",", float_format="%g", na_rep="NA", index=False)
    np.testing.assert_array_equal(load(text).X, values)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_irregular_lines_far_down_read_as_they_do_near_the_top(rng, monkeypatch, separator):
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTERS", 1500)
    monkeypatch.setattr("kofn.io.read.source._PIECE_SIZE", 300)
    monkeypatch.setattr(blocks, "_CHARACTERS_FOR_A_COLUMN", 1)
    values = rng.normal(size=(400, 3)).round(3)
    values[[150, 333], 1] = np.nan
    remarks = np.where(np.arange(400) % 7 == 0, 'said "no",\nthen left', "fine")
    table = pd.DataFrame(values).add_prefix("g").assign(label=["a", "b"] * 200, remark=remarks)
    text = table.rename("s{}".format).to_csv(sep=separator, na_rep=" n/A")
    for row, line in [(90, separator * 5), (200, "# second run"), (301, "")]:
        text = text.replace(f"\ns{row}{separator}", f"\n{line}\ns{row}{separator}")
    dataset = load(text)
    np.testing.assert_array_equal(dataset.X, values)
    assert dataset.sample_facts["remark"].tolist() == remarks.tolist()
    with pytest.raises(kofn.InputError, match="'12%'.*'g0'.*'s250'"):
        load(text.replace(f"s250{separator}{values[250, 0]}", f"s250{separator}12%"))
    with pytest.raises(kofn.InputError, match="line 463.*cut short"):
        load(text + "s400")


def test_a_well_without_a_ct_is_missing_but_a_class_of_that_name_stays(table):
    table = table.replace({"label": {"ill": "Undetermined"}})
    dataset = load(table.to_csv(na_rep="Undetermined"))
    assert (dataset.X.isna().sum().sum(), set(dataset.y)) == (1, {"Undetermined", "well"})
