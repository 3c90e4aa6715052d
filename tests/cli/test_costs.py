"""Budgets from the command line, with price lists as people save them."""

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.io.prices import read_names, read_prices

PRICES = (
    "feature,cost,assay,setup\nCRP,1200.50,blood,2.1\nIL6,3,blood,2.1\nage,0.25,visit,0\nTNF,4,blood,2.1\n"
)


@pytest.fixture
def files(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = np.arange(160) % 2
    table = pd.DataFrame(rng.normal(size=(160, 4)), columns=["CRP", "IL6", "age", "TNF"])
    table.assign(dx=np.where(y, "ill", "well")).round(3).to_csv("noise.csv", index=False)
    table += np.outer(y, [2.5, 1, -1, 0])
    table.assign(dx=np.where(y, "ill", "well")).round(3).to_csv("data.csv", index=False)
    (tmp_path / "prices.csv").write_text(PRICES)
    return tmp_path


@pytest.mark.parametrize(
    "saved",
    [
        b"Price list\n\nFeature,Cost (USD),Assay,Set-up\n"
        b'crp,"$1,200.50",Blood,$2.10\n\nIl6,$3,blood,\n,,,\nAGE,$0.25,visit,\ntnf, $4 ,BLOOD,\nTotal,9,,2\n',
        "\ufeffFEATURE;PRICE;ASSAY;SETUP\r\nCRP;1.200,50 €;blood;2,10 €\r\n"
        "IL6;3 €;blood;2,1\r\nage;0,25;visit;0\r\nTNF;4,-;blood;2,1\r\n".encode(),
        "assay\tsetup\tfeature\tcost\nblood\t£2.10\tCRP\t£1 200.50\n"
        "blood\t2.1\tIL6\t3\nvisit\t0\tage\t.25\nblood\t2.1\tTNF\t4\n".encode("cp1252"),
    ],
    ids=["titled", "european", "windows"],
)
def test_a_list_as_people_save_it_gives_the_same_panel(cli, files, saved):
    (files / "saved.csv").write_bytes(saved)
    assert read_prices("saved.csv")["cost"].tolist() == [1200.5, 3, 0.25, 4]
    found = cli("select", "data.csv", "--target", "dx", "--costs", "saved.csv", "--budget", 6, "--json").json
    assert (sorted(found["features"]), found["cost"]) == (["IL6", "age"], 5.35)


def test_a_workbook_and_a_list_of_names(files):
    pd.read_csv("prices.csv").to_excel("prices.xlsx", index=False)
    assert read_prices("prices.xlsx").equals(read_prices("prices.csv"))
    (files / "only.txt").write_text("Gene\r\n# ours\r\nIL6 \r\n\r\nmean radius,\r\n")
    assert read_names("only.txt") == ["IL6", "mean radius"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('feature,cost\nCRP,"1,200"\nIL6,3\n', "decimals or for thousands"),
        ("feature,cost\nCRP,1,50\nIL6,3\n", "more cells than its header"),
        ("feature,cost\nCRP,$1\nIL6,€3\n", "one currency"),
        ("feature,cost\nCRP,ask\nIL6,3\n", "'ask' where a price belongs"),
        ("feature,cost\nCRP,(5.00)\nIL6,3\n", "negative cost for 'CRP'"),
        ("feature,cost\nCRP,\nIL6,3\nage,1\nTNF,1\n", "no price for 1 feature: 'CRP'"),
        ("feature,amount\nCRP,1\n", "columns feature and cost"),
        ("feature,cost\n", "no price for 4 features"),
        (PRICES.replace("4,blood,2.1", "4,blood,3"), "two setups"),
    ],
)
def test_a_faulty_list_gets_its_cause(cli, files, text, message):
    (files / "faulty.csv").write_text(text)
    ran = cli("select", "data.csv", "--target", "dx", "--costs", "faulty.csv", "--budget", 6)
    assert ran.code
    assert message in " ".join(ran.err.split())


def test_evaluate_says_what_more_would_buy_and_writes_an_order(cli, files):
    options = ["data.csv", "--target", "dx", "--costs", "prices.csv", "--budget", 6, "--baselines", "random"]
    ran = cli("evaluate", *options, "--sweep", "1300", "--order-table", "order.csv", "--save", "panel.json")
    assert "The next step up is a budget of 1,300.00" in ran.out
    assert "adds CRP" in " ".join(ran.out.split())
    assert "Other features would serve" not in " ".join(ran.out.split())
    order = pd.read_csv("order.csv", index_col="feature")
    assert order["cost"].sum() + order["setup"].sum() == pytest.approx(5.35)
    assert order["direction"].to_dict() == {"IL6": "higher in ill", "age": "lower in ill"}
    # The coefficients are the saved panel's change in the log odds of that class.
    samples = pd.DataFrame({"IL6": [0.0, 1, 0], "age": [0.0, 0, 1]})
    ill = kofn.load_panel("panel.json").predict(samples, check=False).probabilities["ill"].to_numpy()
    log_odds = np.log(ill / (1 - ill))
    assert order["coefficient"][["IL6", "age"]].tolist() == pytest.approx(log_odds[1:] - log_odds[0])


def test_lists_covariates_alternatives_and_build(cli, files):
    (files / "only.txt").write_text("il6\ntnf\n")
    (files / "must.txt").write_text("CRP\n")
    data = ["data.csv", "--target", "dx", "--costs", "prices.csv"]
    lists = ["--only", "only.txt", "--include-from", "must.txt", "--adjust", "age"]
    found = cli("select", *data, *lists, "-k", 2, "--alternatives", 5, "--json").json
    assert sorted(found["features"]) == ["CRP", "IL6"]
    assert [each["features"] for each in found["alternatives"]] == [["CRP", "TNF"]]
    assert cli("build", *data, "--budget", 6, "--output", "problem.json").code == 0
    problem = kofn.load_problem("problem.json")
    assert {problem.names[i] for i in kofn.solve(problem).selected} == {"IL6", "age"}
    assert cli("select", *data, "-k", 2, "--order-table", "prices.csv").code
    assert (files / "prices.csv").read_text() == PRICES


@pytest.mark.parametrize("command", ["select", "evaluate"])
def test_auto_may_choose_nothing(cli, files, command):
    options = [command, "noise.csv", "--target", "dx", "-k", "auto", "--save", "panel.json"]
    assert cli(*options, "--json").json["features"] == []
    assert "No feature was chosen" in cli(*options).out
    assert not (files / "panel.json").exists()


def test_coverage_names_the_classes_that_a_panel_confuses(cli, files, rng):
    types = np.arange(600) % 4
    means = np.zeros((4, 30))
    means[[0, 1, 2, 3, 3], [0, 1, 2, 2, 3]] = [5, 5, 5, 5, 2]
    table = pd.DataFrame(rng.normal(size=(600, 30)) + means[types]).add_prefix("g")
    table.assign(type=np.array(["B", "NK", "CD4", "CD8"])[types]).to_csv("cells.csv", index=False)
    options = ["-k", 4, "--baselines", "none", "--sweep", "none", "--json"]
    coverage = cli("evaluate", "cells.csv", "--target", "type", *options).json["coverage"]
    assert (coverage["B"]["markers"], coverage["CD4"]["nearest"]) == (["g0"], "CD8")
    assert coverage["CD4"]["distance"] == pytest.approx(2, abs=0.4)
    assert coverage["CD4"]["recall"] == pytest.approx(0.84, abs=0.08)
    assert coverage["B"]["recall"] > 0.98
