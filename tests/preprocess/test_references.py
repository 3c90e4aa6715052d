import numpy as np
import pandas as pd
import pytest

import kofn

STABLE = {"g117", "g118", "g119"}
MEASURES = {
    "counts": lambda X, rng: pd.DataFrame(rng.poisson(2**X), X.index, X.columns),
    "abundances": lambda X, rng: 2**X,
    "as-is": lambda X, rng: X,
    "ct": lambda X, rng: 34 - X,
}


def at_any_input(X, rng, spread=1.5):
    return X.add(rng.normal(0, spread, len(X)), axis=0)


@pytest.mark.parametrize("kind", MEASURES)
def test_one_patient_is_scored_from_the_panel_and_its_references_at_any_input(logs, load, rng, kind):
    (X, y), (new, truth) = logs(), logs(300, seed=1)
    dataset = load(MEASURES[kind](at_any_input(X, rng, 0.5), rng), y, measurement=kind)
    kofn.fit_panel(dataset, k=3, references=3).save("panel.json")
    panel = kofn.load_panel("panel.json")
    assert (set(panel.features), set(panel.references)) == ({"g0", "g1", "g2"}, STABLE)
    assert len(panel.columns) == 6
    assert "relative to the mean log of g11" in panel.stored.preprocessing.normaliser.describe()[0]
    few = MEASURES[kind](at_any_input(new, rng), rng)[panel.columns]
    found = panel.predict(few)
    ideal = (new[panel.features].mean(axis=1) > 8.75) == (truth == "ill")
    assert (found.predicted == truth).mean() > ideal.mean() - 0.03
    patient = few.iloc[0] * 37.5 if kind in ("counts", "abundances") else few.iloc[0] + 4
    np.testing.assert_allclose(panel.predict(patient).probabilities, found.probabilities[:1])
    with pytest.raises(kofn.InputError, match="lack 1 of the panel's 6 features"):
        panel.predict(few.iloc[:, :5])
    few.iloc[0, -1] = np.nan
    assert "not scored: a reference feature" in panel.predict(few).remarks.iloc[0]


def test_a_panel_from_counts_scores_ct_values_after_calibration(cli, logs, rng):
    (X, y), (new, truth) = logs(), logs(160, seed=1)
    MEASURES["counts"](at_any_input(X, rng, 0.5), rng).join(y).to_csv("counts.csv")
    options = ["--target", "label", "-k", 3, "--references", 3, "--folds", 2, "--sweep", "none"]
    result = cli("evaluate", "counts.csv", *options, "--baselines", "none", "--save", "p.json", "--json").json
    assert set(result["references"]) == STABLE
    columns = result["features"] + result["references"]
    cycles = 34 - at_any_input(new, rng)[columns] + rng.normal(0, 2, 6)  # Each primer pair has an offset.
    cycles[:60].to_csv("cohort.csv")
    cycles[60:].to_csv("new.csv")
    arguments = ["predict", "p.json", "new.csv", "--calibrate", "cohort.csv", "--json"]
    assert "--measurement ct" in cli(*arguments).err
    called = [row["predicted"] for row in cli(*arguments, "--measurement", "ct").json["predictions"]]
    assert (truth[60:] == called).mean() > 0.82


def test_references_reach_a_second_cohort_and_respect_include_and_exclude(logs, rng):
    (X, y), (second, truth) = logs(), logs(200, seed=1)
    second = at_any_input(second, rng).drop(columns="g119") + rng.normal(0, 2, 119)
    options = {"k": 4, "references": 2, "folds": 2, "sweep": [], "baselines": "none"}
    result = kofn.evaluate(at_any_input(X, rng), y, external=(second, truth), **options)
    assert (set(result.panel.references), result.balanced_accuracy > 0.82) == ({"g117", "g118"}, True)
    panel = kofn.fit_panel(X, y, k=2, references=1, include=["g117"], exclude=["g118"])
    assert panel.references == ["g119"]


def test_references_need_measured_amounts(logs):
    X, y = logs(width=8)
    with pytest.raises(kofn.InputError, match="codes"):
        kofn.fit_panel((X > 8).astype(int), y, k=1, references=1)
    with pytest.raises(kofn.InputError, match="there are 8"):
        kofn.fit_panel(X, y, k=1, references=9)


def test_one_unlogged_column_does_not_get_the_logs_beside_it_logged_again(rng):
    table = pd.DataFrame(rng.normal(8, 1, (120, 12))).add_prefix("g")
    table["label"] = np.where(table.g0 > 8, "ill", "well")
    table["CRP"] = rng.lognormal(2, 1.5, 120)
    panel = kofn.fit_panel(kofn.load_dataset(table, target="label"), k=2, include=["g0", "CRP"], references=2)
    kinds = panel.stored.preprocessing.kinds
    assert (kinds["g0"], kinds["CRP"]) == ("as-is", "abundances")
