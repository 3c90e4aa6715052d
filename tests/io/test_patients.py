"""Several samples from one patient."""

import numpy as np
import pandas as pd
import pytest

import kofn

PATIENTS = [f"p{number // 3}" for number in range(24)]


def test_replicates_do_not_leak_between_folds(rng):
    values = np.repeat(rng.normal(size=(30, 40)), 4, axis=0) + rng.normal(0, 0.1, (120, 40))
    table = pd.DataFrame(values).add_prefix("g").rename_axis("sample")
    table.assign(patient=np.arange(120) // 4, label=np.arange(120) // 4 % 2).to_csv("t.csv")
    result = kofn.evaluate(kofn.load_dataset("t.csv", target="label"), k=2, baselines="none", sweep=[])
    assert (np.ptp(np.reshape(result.folds, (30, 4)), axis=1) == 0).all()


def test_patients_in_the_labels_are_groups_unless_the_user_says_otherwise(X, y):
    X.to_csv("rna.csv")
    y.to_frame().assign(Subject_ID=[None, None, *PATIENTS[2:]], site=[*"ab"] * 12)[::-1].to_csv("labels.csv")

    def groups(**options):
        return kofn.load_dataset("rna.csv", labels="labels.csv", target="label", **options).groups

    assert groups().tolist() == ["s00", "s01", *PATIENTS[2:]]
    assert set(groups(group="site")) == {"a", "b"}
    assert groups(ignore=["subject id"]) is None
    notes = kofn.load_dataset("rna.csv", labels="labels.csv", target="label").notes
    assert "ignore=['Subject_ID']" in notes[-1]


@pytest.mark.parametrize("patient", [list(range(24)), ["yes", "no"] * 12])
def test_one_sample_each_or_a_flag_makes_no_groups(table, patient):
    table.assign(patient=patient).to_csv("t.csv")
    assert kofn.load_dataset("t.csv", target="label").groups is None


def test_barcodes_tell_the_patient(table):
    ids = [f"TCGA-AB-{number // 2:04}-{number % 2}1A" for number in range(24)]
    table.set_axis(ids).to_csv("t.csv")
    assert kofn.load_dataset("t.csv", target="label").groups.tolist() == [name[:12] for name in ids]


@pytest.mark.parametrize("group", [None, "patient"])
def test_samples_take_their_patients_label(X, group):
    X.assign(patient=PATIENTS).to_csv("rna.csv")
    labels = pd.Series({f"p{number}": "ab"[number % 2] for number in range(8, 0, -1)}, name="label")
    labels.rename_axis("patient").to_csv("labels.csv")
    dataset = kofn.load_dataset("rna.csv", labels="labels.csv", target="label", group=group)
    assert dataset.X.index.tolist() == X.index[3:].tolist()
    assert dataset.X.columns.tolist() == X.columns.tolist()
    assert dataset.y.tolist() == labels[PATIENTS[3:]].tolist()
    assert dataset.groups.tolist() == PATIENTS[3:]
