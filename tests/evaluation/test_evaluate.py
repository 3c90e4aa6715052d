from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, lars_path
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kofn
from kofn.evaluation.baselines import Baselines, baselines_for
from kofn.targets.classes.logistic import C
from kofn.targets.classes.target import Classes
from reference import entropy, information

QUICK = {"k": 3, "folds": 3, "baselines": "none", "sweep": []}


def chances(evaluation):
    return evaluation.validation.predictions[0].probabilities


def unscaled_scores(evaluation):
    return evaluation.validation.predictions[0].margins[:, 0] / evaluation.panel.predictor.slope


def test_it_equals_a_scikit_learn_pipeline_on_the_same_folds(cohort):
    X, y = cohort(effect=0.8)
    result = kofn.evaluate(X, y, **QUICK | {"sweep": [2, 5]})
    classifier = LogisticRegression(C=C, class_weight="balanced", tol=1e-10)
    pipeline = make_pipeline(kofn.SelectKofN(3), StandardScaler(), classifier)
    expected = cross_val_predict(pipeline, X, y, cv=PredefinedSplit(result.folds[0]), method="predict_proba")
    expected **= result.panel.predictor.slope
    expected *= y.value_counts().sort_index().to_numpy()
    expected /= expected.sum(axis=1, keepdims=True)
    assert chances(result).to_numpy() == pytest.approx(expected, abs=1e-5)
    assert result.panel.features == kofn.SelectKofN(3).fit(X, y).selection_.names


def test_nothing_is_fitted_on_a_held_out_sample(counts, saved):
    X, y = counts()
    batches = pd.Series(np.arange(60) // 20, X.index, name="run")
    dataset = kofn.load_dataset(saved("counts.csv", X, y, batches), target="label", batch="run")
    before = kofn.evaluate(dataset, **QUICK)
    changed, *others = np.flatnonzero(before.folds[0] == 0)
    spoilt = dataset.X.copy()
    spoilt.iloc[changed] = spoilt.iloc[changed].to_numpy()[::-1] + 50
    after = kofn.evaluate(replace(dataset, X=spoilt), **QUICK)
    is_same = np.isclose(unscaled_scores(after), unscaled_scores(before), rtol=1e-12)
    assert is_same[others].all()
    assert not np.delete(is_same, [changed, *others]).any()
    assert sorted(before.panel.features) == ["g0", "g1", "g2"]


def test_library_size_does_not_pose_as_biology(counts, saved):
    X, _ = counts(100)
    X = X.iloc[:, 3:]
    y = (X.sum(axis=1) > X.sum(axis=1).median()).rename("label")
    X = X.loc[:, X.mean() > 100].reindex(columns=X.columns, fill_value=0)
    path = saved("counts.csv", X, y)
    normalised, raw = (
        kofn.evaluate(kofn.load_dataset(path, target="label", counts=mode), **QUICK)
        for mode in ("total", "no")
    )
    assert normalised.balanced_accuracy < 0.65 < 0.85 < raw.balanced_accuracy


def test_patients_kept_whole_remove_a_leak(rng):
    patients = np.arange(120) // 6
    X, y = rng.normal(size=(20, 40))[patients] + rng.normal(0, 0.05, (120, 40)), patients % 2
    leaky, whole = (
        kofn.evaluate(X, y, groups=groups, classifier="svc", **QUICK) for groups in (np.arange(120), patients)
    )
    assert whole.balanced_accuracy < 0.75 < 0.9 < leaky.balanced_accuracy
    assert whole.n_groups == 20


@pytest.mark.parametrize("classifier", ["logistic", "svc"])
def test_a_class_of_one_sample_is_left_out_of_the_scores(cohort, classifier):
    X, y = cohort()
    y.iloc[0] = "odd"
    result = kofn.evaluate(X, y, classifier=classifier, **QUICK | {"baselines": "lasso"})
    assert list(result.validation.scores.recall) == ["ill", "well"]
    assert result.validation.truth.index.equals(y.index[1:])
    assert result.balanced_accuracy > 0.8


def test_baselines_sweep_stability_and_null(cohort):
    X, y = cohort(width=20)
    X["twin"] = X.g0 * 2
    result = kofn.evaluate(X, y, k=3, folds=3, sweep=[1, 6, 12], include=["g0"], permutations=9)
    baselines = result.validation.baselines
    assert tuple(baselines) == baselines_for(Classes.of(y))
    for scores in baselines.values():
        lead = scores.lead["balanced_accuracy"].value
        assert lead == pytest.approx(result.balanced_accuracy - scores.headline.value)
    curve, sweep = result.sweep.curves["kofn"], result.sweep
    assert curve[3] == result.validation.scores.headline
    enough = max(each.value for each in curve.values()) - curve[sweep.best_k].standard_error
    assert 1 < sweep.smallest_k == min(k for k in (1, 3, 6, 12) if curve[k].value >= enough)
    stability = result.stability
    assert (stability.frequency["g0"], sum(stability.frequency.values())) == pytest.approx((1, 3))
    assert stability.stand_ins["g0"][0].name == "twin"
    assert (result.null.p_value, np.mean(result.null.scores)) == pytest.approx((0.1, 0.5), abs=0.07)


def test_baselines_choose_as_their_definitions_say(cohort):
    X, y = cohort(effect=0.9, width=10)
    labels = Classes.of(y)
    baselines = Baselines(kofn.SelectKofN(4).search(X, y), labels, 0)
    codes = kofn.discretize(X).T
    relevance = [information([column], y) for column in codes]

    def redundancy(j, picks):
        return np.mean([entropy(codes[j]) + entropy(codes[p]) - entropy(codes[j], codes[p]) for p in picks])

    def dominance(j, picks):
        rest = set(range(10)) - set(picks)
        return sum(
            int(relevance[j] > relevance[i]) - int(redundancy(j, picks) > redundancy(i, picks)) for i in rest
        )

    rules = {
        "mutual-information": lambda j, picks: relevance[j],
        "mrmr": lambda j, picks: relevance[j] - redundancy(j, picks),
        "jmi": lambda j, picks: sum(information([codes[j], codes[p]], y) for p in picks),
        "mifs-nd": dominance,
    }
    for name, rule in rules.items():
        picks = [int(np.argmax(relevance))]
        while len(picks) < 4:
            picks.append(max((rule(j, picks), relevance[j], j) for j in range(10) if j not in picks)[2])
        assert baselines.panels(name, [4], 4) == {4: [picks]}, name
    scaled = StandardScaler().fit_transform(X)
    entered = lars_path(scaled, labels.values - labels.values.mean(), method="lasso")[1]
    assert set(baselines.panels("lasso", [4], 4)[4][0]) == set(entered[:4])
    importances = ExtraTreesClassifier(random_state=0).fit(scaled, labels.values).feature_importances_
    assert baselines.panels("extra-trees", [4], 4)[4][0] == np.argsort(-importances)[:4].tolist()


def test_a_continuous_target_gets_r2(cohort, rng, tmp_path):
    X, _ = cohort(effect=0)
    y = X.g1 - X.g7 + rng.normal(0, 0.3, len(X))
    other, _ = cohort(effect=0, seed=1)
    result = kofn.evaluate(X, y, k=2, folds=3, sweep=[1], external=(other * 9, other.g1 - other.g7))
    assert (sorted(result.panel.features), result.balanced_accuracy) == (["g1", "g7"], None)
    assert min(result.r2, result.cross_validation.scores.headline.value) > 0.9
    kofn.write_report(result, tmp_path / "report.html")
    assert "Measured against predicted" in (tmp_path / "report.html").read_text()


def test_a_curved_boundary_points_to_the_svc(rng):
    X = rng.normal(size=(200, 2))
    validation = kofn.evaluate(X, np.hypot(*X.T) > 1.2, **QUICK | {"k": 2}).validation
    assert validation.classifiers["svc"].headline.value > 0.9
    assert "classifier='svc'" in " ".join(validation.notes)


def test_sparse_input_scores_as_dense(rng):
    X = (rng.random((150, 300)) < 0.04).astype(float)
    y = rng.random(150) < 0.5
    X[:, 7] = y & (rng.random(150) < 0.8)
    options = QUICK | {"k": 1, "folds": 2, "baselines": "all-features, lasso"}
    dense, thin = (kofn.evaluate(form, y, **options) for form in (X, sparse.csr_matrix(X)))
    assert dense.panel.features == thin.panel.features == ["x7"]
    assert dense.validation.baselines == thin.validation.baselines
    assert chances(dense).equals(chances(thin))


def test_an_external_cohort_with_another_scale_other_genes_and_another_mix(cohort):
    X, y = cohort()
    other, labels = cohort(300, seed=1, shares=[0.15, 0.85])
    other = np.exp(other.drop(columns=["g0", "g3"])).rename(columns=str.upper).assign(extra=1.0)
    labels = labels.str.upper().mask(np.arange(300) < 4, "unknown")
    result = kofn.evaluate(X, y, external=(other, labels), **QUICK | {"k": 4})
    assert sorted(result.panel.features) == ["g1", "g2", "g4", "g5"]
    assert result.balanced_accuracy == result.external.scores.headline.value > 0.93
    notes = " ".join(result.external.notes)
    for words in ("10 of the 12 features", "leave out 4 samples", "aligned", "No label"):
        assert words in notes
    relabelled = kofn.evaluate(
        X, y, external=(other, labels.iloc[[*range(4), *range(299, 3, -1)]]), **QUICK | {"k": 4}
    )
    assert chances(relabelled).equals(chances(result))
    assert kofn.evaluate(X, y, external=(other, labels), align=False, **QUICK).balanced_accuracy < 0.9


def test_a_scheduler_and_the_thread_count_change_nothing(cli, cohort, saved):
    from distributed import LocalCluster

    arguments = [saved("t.csv", *cohort(effect=1)), "--target", "label", "-k", 2, "--sweep", "none", "--json"]
    arguments += ["--folds", 2, "--permutations", 1, "--baselines", "random,extra-trees"]
    local = cli("evaluate", *arguments, "--jobs", 2).json
    with LocalCluster(
        n_workers=2, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = cli("evaluate", *arguments, "--scheduler", cluster.scheduler_address).json
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 4
    assert remote | {"details": None} == local | {"details": None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--folds", 1], "folds must be"),
        (["--baselines", "boruta"], "mifs-nd"),
        (["--sweep", "2..4"], "--sweep takes"),
        (["--sweep", "2-40"], "from 1 to 12"),
        (["--classifier", "forest"], "logistic or svc"),
        (["-k", 13], "k = 13"),
        (["--save", "same", "--report", "same"], "its own file"),
        (["--report", "t.csv"], "is an input"),
        (["--report", "r.pdf"], "ends in .html"),
        (["--predictions", "p.xlsx"], "ends in .csv"),
        (["--external", "foreign.csv", "--predictions", "foreign.csv"], "is an input"),
        (["--external", "foreign.csv"], "share no feature"),
        (["--external", "unlabelled.csv"], "--external-labels"),
        (["--external-labels", "t.csv"], "with --external"),
    ],
)
def test_a_mistake_exits_with_2_and_a_message(cli, cohort, saved, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    X, y = cohort()
    saved("foreign.csv", X.add_prefix("other_"), y)
    saved("unlabelled.csv", X)
    ran = cli("evaluate", saved("t.csv", X, y), "--target", "label", *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_training_samples_are_not_scored_as_external(cohort):
    (X, y), (other, labels) = cohort(), cohort(seed=1, n=40)
    result = kofn.evaluate(X, y, external=(pd.concat([X[:30], other]), [*y[:30], *labels]), **QUICK)
    assert result.external.truth.index.tolist() == other.index.tolist()
    assert "Left out 30 external samples" in result.external.notes[0]
    with pytest.raises(kofn.InputError, match="only samples that the first cohort has too"):
        kofn.evaluate(X, y, external=(X, y), **QUICK)
    numbered_alike = kofn.evaluate(X, y, external=(other.set_axis(X.index[:40]), labels.to_numpy()), **QUICK)
    assert len(numbered_alike.external.truth) == 40


def test_external_labels_of_1_and_0_are_true_and_false(cohort):
    first, second = cohort(classes=("TRUE", "FALSE")), cohort(classes=(1, 0), seed=1)
    assert kofn.evaluate(*first, external=second, **QUICK).balanced_accuracy > 0.9
