import numpy as np
import pandas as pd
import pytest

import kofn

MARKERS = ["g0", "g1", "g2"]


def external(X, y, second, **options):
    options = {"k": 3, "include": MARKERS, "folds": 2, "sweep": [], "baselines": "none"} | options
    return kofn.evaluate(X, y, external=second, **options)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda X: X, "left as it is"),
        (lambda X: 0.69 * X + 3, "in all features alike"),
        (lambda X: X.assign(g0=3 * X.g0), "exceptions are 'g0'"),
    ],
    ids=["none", "another log base", "one assay"],
)
def test_a_screening_cohort_is_aligned_only_where_its_scale_differs(logs, change, said):
    first, (X, y) = logs(200, 30), logs(1000, 30, seed=1, share=0.04)
    result = external(*first, (change(X), y))
    assert said in " ".join(result.external.notes)
    unaligned = external(*first, (X, y), align=False)
    calls = [each.external.predictions[0].predicted for each in (result, unaligned)]
    assert (calls[0] == calls[1]).mean() > 0.97


def test_an_older_cohort_is_not_made_younger(logs, rng):
    def aged(seed, youngest, oldest):
        X, age = logs(150, 20, seed, effect=0)[0], rng.uniform(youngest, oldest, 150)
        X[MARKERS] += age[:, None] / 5
        return X, age

    first, second = aged(0, 20, 80), aged(1, 60, 90)
    assert external(*first, second).r2 == external(*first, second, align=False).r2 > 0.8


def test_an_external_cohort_of_ct_values_is_asked_about(logs):
    first, (X, y) = logs(width=30), logs(width=30, seed=1)
    with pytest.raises(kofn.InputError, match="external_measurement='ct'"):
        external(*first, (35 - X, y))
    assert external(*first, (35 - X, y), external_measurement="ct").balanced_accuracy > 0.8
    assert (
        external(*first, (X + 20, y)).balanced_accuracy > 0.8
    )  # The features' levels rise with the first's.


def test_a_second_cohort_is_preprocessed_as_the_first_where_that_suits_it(logs, load):
    (X, y), (second, truth) = logs(width=30), logs(width=30, seed=1)
    first = load(np.exp2(X), y, measurement="abundances")
    scores = [external(first, None, (values, truth)) for values in (np.exp2(second), second - 8)]
    assert "left as it is" in " ".join(scores[0].external.notes)
    assert scores[1].balanced_accuracy == pytest.approx(scores[0].balanced_accuracy, abs=0.03)


def test_training_samples_are_found_under_other_ids_and_on_another_scale(logs):
    (X, y), (fresh, truth) = logs(), logs(seed=1)
    again = (X.rename(index="new {}".format), y.rename(index="new {}".format))
    with pytest.raises(kofn.InputError, match="only samples that the first cohort has"):
        external(X, y, (2 * again[0] + 1, again[1]))
    mixed = pd.concat([again[0][:10], fresh]), pd.concat([again[1][:10], truth])
    assert external(X, y, (2 * mixed[0] + 1, mixed[1])).external.truth.index.equals(fresh.index)


def test_genes_are_found_under_another_version_of_their_ids(logs, load):
    def named(X, version):
        return (2**X).round().rename(columns=lambda name: f"ENSG{int(name[1:]):011}.{version}")

    (X, y), (second, truth) = logs(), logs(seed=1)
    first, other = load(named(X, 1), y), load(named(second, 2), truth)
    result = external(first, None, other, include=[0, 1, 2])
    assert result.balanced_accuracy > 0.8
    result.panel.save("panel.json")
    assert (kofn.load_panel("panel.json").predict(other).predicted == truth).mean() > 0.8
