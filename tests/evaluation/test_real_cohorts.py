"""Runs on real cohorts that other pipelines get wrong."""

import numpy as np
import pandas as pd
import pytest

import kofn
from instances import DATA
from kofn.dataset.dataset import group_numbers
from kofn.dataset.folds import make_folds
from kofn.targets.classes.target import Classes
from reference import needs_data

pytestmark = needs_data

# None of these changes the panel or its external score.
QUICK = ["--target", "label", "--folds", 2, "--sweep", "none", "--baselines", "none", "--json"]


def table(name):
    return DATA / "tables" / f"{name}.csv.gz"


def test_shuffled_labels_score_chance(rng):
    golub = kofn.load_dataset(table("golub"), target="label")
    result = kofn.evaluate(golub.X, rng.permutation(golub.y), folds=3, sweep=[], baselines="none")
    assert result.balanced_accuracy == pytest.approx(0.5, abs=0.14)


@pytest.mark.parametrize(
    ("first", "second", "least"),
    [
        ("pair_er_vdx", "pair_er_nki", 0.85),
        ("pair_msi_tcga", "pair_msi_cptac", 0.90),
        ("tcga_crc_counts", "cptac_colon_rna", 0.60),
    ],
)
def test_a_panel_carries_to_a_second_cohort(cli, first, second, least):
    result = cli("evaluate", table(first), "--external", table(second), *QUICK).json
    assert result["balanced_accuracy"] >= least
    assert set(result["features"]) <= set(pd.read_csv(table(second), nrows=0).columns)
    assert "aligned" in " ".join(result["external"]["notes"])


def test_one_class_or_one_patient_needs_a_reference_and_then_scores_as_in_any_batch(cli, saved, tmp_path):
    panel, reference = tmp_path / "panel.json", table("pair_msi_cptac")
    assert cli("select", table("pair_msi_tcga"), "--target", "label", "--save", panel).code == 0
    cptac = pd.read_csv(reference, index_col=0)
    msi = cptac[cptac.pop("label") == "MSI"]
    everyone = cli("predict", panel, reference, "--calibrate", reference, "--json").json["predictions"]
    expected = [row for row in everyone if row["sample"] in msi.index]
    assert np.mean([row["predicted"] == "MSI" for row in expected]) >= 0.85
    for batch in (msi[:1], msi):
        path = saved("batch.csv", batch)
        refused = cli("predict", panel, path)
        assert (refused.code, refused.out, "--calibrate" in refused.err) == (2, "", True)
        scored = cli("predict", panel, path, "--calibrate", reference, "--json").json
        assert scored["predictions"] == expected[: len(batch)]
    assert "looks like one class" in cli("predict", panel, path, "--calibrate", path).err

    tcga, loaded = kofn.load_dataset(table("pair_msi_tcga"), target="label"), kofn.load_panel(panel)
    own_scale = loaded.predict(tcga.X[tcga.y == "MSI"]).probabilities
    assert own_scale.equals(loaded.predict(tcga.X).probabilities[tcga.y == "MSI"])


def test_the_site_called_na_is_a_site():
    dataset = kofn.load_dataset(table("tcga_pancan_mut"), target="label", group="site")
    groups = group_numbers(dataset.groups)
    folds = make_folds(Classes.of(dataset.y), groups, 5, 1, 0)
    is_na = (dataset.groups == "NA").to_numpy()
    assert (len(groups), groups.max() + 1, is_na.sum(), len(set(folds.numbers[0, is_na]))) == (
        8948,
        623,
        7,
        1,
    )
    assert "Only one group has the class 'LAML'" in folds.notes[0]
