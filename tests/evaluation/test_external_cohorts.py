import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.stats.meta_analysis import combine_effects

import kofn
from kofn.evaluation.pooling import pool
from kofn.targets.classes.target import Classes
from kofn.targets.kinds import scorer_for
from kofn.targets.scorer import Estimate

QUICK = {"k": 3, "sweep": [], "baselines": "random", "mixed": True}
QUICK_FLAGS = ["--target", "label", "-k", 3, "--sweep", "none", "--baselines", "random", "--mixed"]


@pytest.fixture(scope="module")
def studies(cohort):
    """A first cohort, and three more that differ in their scale and in how well the markers do."""
    made = [cohort(n=90, effect=effect, seed=seed) for seed, effect in enumerate([1.5, 0.3, 1.0, 1.6])]
    return [(X * scale, y) for (X, y), scale in zip(made, [1, 1, 1.5, 2], strict=True)]


def test_the_pooled_auc_and_its_heterogeneity_are_those_of_statsmodels(studies):
    first, *others = studies
    result = kofn.evaluate(*first, external=dict(zip("abc", others, strict=True)), **QUICK)
    aucs = [test.scores.metrics["auc"] for test in result.externals.values()]
    values, errors = np.transpose([(auc.value, auc.standard_error) for auc in aucs])
    theirs = combine_effects(special.logit(values), (errors / (values * (1 - values))) ** 2, method_re="dl")
    pooled, spread = result.external.scores.metrics["auc"], result.external.heterogeneity["auc"]
    expected = special.expit([theirs.mean_effect_re, *theirs.conf_int()[1]])
    assert [pooled.value, pooled.low, pooled.high] == pytest.approx(expected)
    assert [spread.i_squared, spread.tau_squared, spread.q] == pytest.approx(
        [theirs.i2, theirs.tau2, theirs.q]
    )
    assert spread.p_value == pytest.approx(theirs.test_homogeneity().pvalue)
    assert (list(result.externals), result.auc) == (["a", "b", "c"], pooled.value)
    assert "pooled over 3 external cohorts" in result.verdict.words

    for test, (X, _) in zip(result.externals.values(), others, strict=True):
        scored = result.panel.predict(X, calibrate=X, mixed=True).probabilities
        np.testing.assert_array_equal(test.predictions[0].probabilities, scored)


def test_perfect_and_constant_scores_can_be_pooled():
    perfect, good = Estimate(1, 0.85, 1, 0), Estimate(0.8, 0.7, 0.88, 0.04)
    assert pool([perfect, perfect], is_share=True)[0].value == 1
    assert 0.8 < pool([perfect, good], is_share=True)[0].value < 1
    mean = pool([Estimate(0.5, 0.3, 0.7, 0), good], is_share=True)[0]
    assert mean.low < 0.55 < mean.value < 0.8
    assert pool([Estimate(0, 0, 0, 0), good])[1].i_squared > 0.9


@pytest.mark.parametrize("shift", [0.0, 1.0])
def test_the_pooled_interval_holds_the_true_auc(rng, shift):
    truth = special.ndtr(shift / np.sqrt(2))
    labels = np.arange(50) % 2
    scorer = scorer_for(Classes(labels, [0, 1]), None, None, 0)

    def one_cohort():
        stated = special.expit(rng.normal(shift * labels))
        return scorer.scores([np.column_stack([1 - stated, stated, stated > 0.5])]).metrics["auc"]

    pooled = [pool([one_cohort() for _ in range(3)], is_share=True)[0] for _ in range(120)]
    assert np.mean([each.low <= truth <= each.high for each in pooled]) >= 0.9


def test_files_are_told_apart_as_cohorts_or_modalities(cli, studies, saved, tmp_path):
    def split(name, X, y):
        return saved(f"{name}_rna.csv", X.iloc[:, :6], y), saved(f"{name}_dna.csv", X.iloc[:, 6:])

    first, a, b = (split(name, *study) for name, study in zip("xab", studies, strict=False))
    arguments = ["evaluate", *first, *QUICK_FLAGS, "--external", a[0], "--external", a[1]]
    one = cli(*arguments, "--json").json
    assert "externals" not in one
    arguments += ["--external", b[0], "--external", b[1]]
    two = cli(*arguments, "--json", "--predictions", tmp_path / "p.csv").json
    assert two["externals"]["a_rna"] == one["external"]
    assert list(two["external"]["cohorts"]) == ["a_rna", "b_rna"]
    assert two["auc"] == two["external"]["auc"]["value"]
    assert pd.read_csv(tmp_path / "p.csv")["cohort"].value_counts().to_dict() == {"a_rna": 90, "b_rna": 90}
    rows = [line.split()[0] for line in cli(*arguments).out.splitlines() if line]
    assert {"a_rna", "b_rna", "pooled"} <= set(rows)


def test_a_panel_holds_only_what_every_cohort_measures_and_no_sample_counts_twice(cohort):
    (X, y), (A, a), (B, b) = (cohort(n=60, width=40, seed=seed) for seed in range(3))
    B, b = pd.concat([B, A[:10]]).drop(columns="g3"), pd.concat([b, a[:10]])
    result = kofn.evaluate(X, y, external=[(A.drop(columns="g0"), a), (B, b)], **QUICK | {"k": 5})
    assert not {"g0", "g3"} & set(result.panel.features)
    assert result.externals["cohort 2"].losses == {"that another cohort has too": 10}
    assert len(result.external.truth) == 120


def test_added_value_is_judged_in_all_the_cohorts(studies):
    first, *others = studies
    pooled = kofn.evaluate(*first, external=others, adjust=["g11"], **QUICK).external
    p_values = [test.added_p_value for test in pooled.each.values()]
    assert np.log(pooled.added_p_value) == pytest.approx(np.log(stats.combine_pvalues(p_values).pvalue))
    gains = [test.added_value["auc"].difference.value for test in pooled.each.values()]
    assert min(gains) < pooled.added_value["auc"].difference.value < max(gains)


def test_an_error_names_its_cohort(studies):
    first, fine, (X, y), _ = studies
    with pytest.raises(kofn.InputError, match=r"In 'small': .* 20 samples"):
        kofn.evaluate(*first, external={"fine": fine, "small": (X[:9], y[:9])}, **QUICK)
    with pytest.raises(kofn.InputError, match="list or a mapping"):
        kofn.evaluate(*first, external=[], **QUICK)
