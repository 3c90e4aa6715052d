import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import kofn
from kofn import SelectKofN


def planted(rng, n_features=12, n_samples=400):
    """Columns g0, g1 and g2 decide the label."""
    X = pd.DataFrame(rng.normal(size=(n_samples, n_features))).add_prefix("g")
    return X, (X.g0 + X.g1 + X.g2 > 0).astype(int)


def panel(X, y, k=3, **options):
    return SelectKofN(k, **options).fit(X, y).get_support(indices=True).tolist()


@parametrize_with_checks([SelectKofN(k=1), SelectKofN(k=2, objective="mrmr", solver="tabu")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("objective", ["entropy-cubo", "mrmr", "miqubo", "full-qubo"])
@pytest.mark.parametrize("strategy", ["pool", "groups"])
def test_planted_features_are_found_in_wide_data(rng, objective, strategy):
    X, y = planted(rng, 150)
    selector = SelectKofN(3, objective=objective, strategy=strategy, pool_size=20).fit(X.iloc[:, ::-1], y)
    assert sorted(selector.selection_.names) == ["g0", "g1", "g2"]
    assert len(selector.selection_.candidates) <= 20
    assert "optimal among" in selector.selection_.proof
    assert "from 150 features" in selector.selection_.proof


def test_the_output_matches_the_problem(rng):
    X, y = planted(rng)
    selection = SelectKofN(4, estimator="binned").fit(X, y).selection_
    terms = kofn.build_problem(X, y, k=4).hamiltonian.binary_terms()
    chosen = sorted(feature.index for feature in selection.features)
    by_panel = {
        four: sum(terms[t] for t in itertools.combinations(four, 3))
        for four in itertools.combinations(range(12), 4)
    }
    assert selection.energy == pytest.approx(by_panel[tuple(chosen)]) == pytest.approx(min(by_panel.values()))
    for feature in selection.features:
        own = sum(terms[t] for t in itertools.combinations(chosen, 3) if feature.index in t) / 3
        assert feature.share == pytest.approx(own / selection.energy)
        assert feature.relevance == pytest.approx(
            kofn.mutual_information(kofn.discretize(X[feature.name]), y)
        )


def test_grouping_uses_the_given_solver_on_every_group(rng, register):
    sizes = []

    class Recording(kofn.Solver):
        name = "recording"

        def solve(self, problem, *, time_limit, seed):
            sizes.append(problem.n)
            return kofn.Answer(kofn.solve(problem, "tabu").selected)

    register(solvers=[Recording])
    assert panel(*planted(rng, 52), solver="recording", strategy="groups", pool_size=10) == [0, 1, 2]
    assert sizes == [10] * 5 + [10, 7] + [6]


@pytest.mark.parametrize("options", [{}, {"pool_size": 6}, {"pool_size": 6, "strategy": "groups"}], ids=str)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_one_of_two_copies_is_taken_and_the_other_listed(rng, noise, options):
    X, y = planted(rng)
    y = (3 * X.g0 + X.g1 + X.g2 > 0).astype(int)
    X["twin"] = -X.g0 + noise * rng.normal(size=len(X))
    features = SelectKofN(4, **options).fit(X, y).selection_.features
    (taken,) = [feature for feature in features if feature.name in ("g0", "twin")]
    assert {taken.name, *taken.interchangeable} == {"g0", "twin"}
    assert all(not feature.interchangeable for feature in features if feature is not taken)


def test_constants_come_last_and_copies_before_them(rng):
    X, y = planted(rng, 3)
    X = X.assign(flat=1.0, empty=np.nan, twin=X.g0)[["flat", "empty", "g0", "g1", "g2", "twin"]]
    assert [panel(X, y, k) for k in (3, 4, 6)] == [[2, 3, 4], [2, 3, 4, 5], [0, 1, 2, 3, 4, 5]]


def test_rare_mutations_and_rare_labels(rng):
    X = (rng.random((3000, 20)) < 0.01).astype(np.uint8)
    X[:, 0] = 0
    assert panel(X, X[:, 3] | X[:, 7], 2) == [3, 7]
    assert 0 not in panel(X, np.arange(3000) < 3, 10)


def test_gaps_tell_nothing_about_the_label(rng):
    X, y = planted(rng, n_samples=1000)
    X.loc[y == 1, "g5"] = np.nan
    X.loc[rng.random(1000) < 0.1, "g0"] = np.nan
    assert panel(X, y) == [0, 1, 2]
    relevance = {f.name: f.relevance for f in SelectKofN(12).fit(X, y).selection_.features}
    assert relevance["g5"] < 0.02


def test_infinity_is_refused_by_name_unless_excluded(rng):
    X, y = planted(rng)
    X.loc[3, "g7"] = -np.inf
    with pytest.raises(kofn.InputError, match="'g7'.*infinite"):
        panel(X, y)
    assert panel(X, y, exclude=["g7"]) == [0, 1, 2]


def test_the_spelling_of_labels_changes_nothing(rng):
    X, y = planted(rng, 120, 60)
    spellings = [y, y == 0, y.map({0: "well", 1: "ill"}), list(y * 1.0), y.astype("category"), y.to_frame()]
    assert len({tuple(panel(X, labels, 5, pool_size=20)) for labels in spellings}) == 1


def test_a_continuous_target_is_binned_and_ids_are_refused(rng):
    X, _ = planted(rng)
    for y in (X.g0 + X.g1, (50 + 10 * (X.g0 + X.g1)).round().astype(int)):
        with pytest.warns(UserWarning, match="is continuous"):
            selection = SelectKofN(2).fit(X, y).selection_
        assert sorted(selection.names) == ["g0", "g1"]
        assert (selection.target.kind, len(selection.target.counts)) == ("continuous", 5)
    for ids in (
        np.arange(400),
        np.arange(400) // 2 + 1000,
        [f"P{i}" for i in range(400)],
        [f"P{i % 350}" for i in range(400)],
    ):
        with pytest.raises(kofn.InputError, match="sample ids"):
            panel(X, ids)
    assert panel(X, X.g4.rank(), 1, target_type="continuous") == [4]
    assert len(SelectKofN(1).fit(X, np.arange(400) % 33).selection_.target.counts) == 33


def test_pure_noise_gives_k_columns_and_finite_scores(rng):
    selection = SelectKofN(5, pool_size=25).fit(rng.random((40, 200)), np.arange(40) % 2).selection_
    assert len(set(selection.names)) == 5
    assert np.isfinite([[selection.energy, f.relevance, f.share] for f in selection.features]).all()


def test_every_container_gives_the_same_panel(rng):
    X = rng.integers(5, size=(150, 100)) * (rng.random((150, 100)) < 0.5)
    y = X[:, 3] + X[:, 70] > 2
    frozen = X.astype(float)
    frozen.flags.writeable = False
    frame = pd.DataFrame(X)
    containers = [
        X, frozen, X.astype(np.float32, order="F"), X.tolist(), sparse.csr_matrix(X), sparse.coo_array(X),
        frame.astype("category"),
        frame.astype(str).astype(pd.CategoricalDtype(list("01234"), ordered=True)), frame.astype("Int64"),
        frame.astype(pd.SparseDtype(int, 0)),
    ]  # fmt: skip
    assert len({tuple(panel(container, y, 5, pool_size=20)) for container in containers}) == 1


def test_sparse_input_is_never_made_dense(rng):
    X = sparse.random_array((3000, 8000), density=0.005, rng=rng, format="csr")
    y = np.arange(3000) % 2
    panel(X[:, :200], y, pool_size=20)
    tracemalloc.start()
    try:
        panel(X, y, pool_size=20)
        assert tracemalloc.get_traced_memory()[1] < 3000 * 8000 * 8 / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("options", [{}, {"pool_size": 8}, {"pool_size": 8, "strategy": "groups"}], ids=str)
def test_the_rest_is_chosen_around_an_included_feature(rng, options):
    X = pd.DataFrame(rng.integers(2, size=(600, 30))).add_prefix("g").rename(columns={"g9": "age"})
    y = 2 * (X.age ^ X.g20) + X.g4
    selection = SelectKofN(3, include=["age"], **options).fit(X, y).selection_
    assert {f.name: f.included for f in selection.features} == {"age": True, "g20": False, "g4": False}
    assert panel(X, y, include=[1, 2, "age"], **options) == [1, 2, 9]


def test_a_sparsified_answer_is_scored_on_the_original(rng):
    X, y = planted(rng)
    selector = SelectKofN(5, estimator="binned", sparsifier="truncate", sparsifier_options={"keep": 3}).fit(
        X, y
    )
    selection = selector.selection_
    assert selection.energy == pytest.approx(
        kofn.build_problem(X, y, 5).hamiltonian.energy(selector.get_support())
    )
    assert selection.energy < selection.sparsified_energy
    assert "sparsified" in selection.proof


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 13}, "k = 13 of only 12"),
        ({"k": 0}, "at least 1"),
        ({"k": 1, "include": [0, 1]}, "2 features.*k = 1"),
        ({"include": ["g1"], "exclude": [1]}, "Both.*g1"),
        ({"include": "g1x"}, "Did you mean 'g1'"),
        ({"include": [12]}, "0 to 11"),
        ({"k": 12, "exclude": [0]}, "k = 12 of the 11"),
        ({"k": 5, "pool_size": 4}, "pool_size"),
        ({"strategy": "all"}, "pool.*groups"),
        ({"solver_options": {"depth": 1}}, "no option 'depth'"),
        ({"sparsifier_options": {"keep": 1}}, "No sparsifier"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_named(rng, options, message):
    with pytest.raises(kofn.KofnError, match=message):
        SelectKofN(**options).fit(*planted(rng))


def test_bad_data_is_named(rng):
    X, y = planted(rng)
    for bad_X, bad_y, message in [
        (X, y * 0, "1 class.*400"),
        (X, y[:10], "400 samples.*10 labels"),
        (X, y.where(y.index > 1), "missing.*2 of 400"),
        (X.assign(note="text"), y, "'note' is not numeric"),
    ]:
        with pytest.raises(kofn.InputError, match=message):
            panel(bad_X, bad_y)


def test_outputs_agree_inside_a_parallel_grid_search(rng):
    X, y = planted(rng)
    pipeline = make_pipeline(SelectKofN(), LogisticRegression())
    search = GridSearchCV(pipeline, {"selectkofn__k": [1, 2, 3]}, n_jobs=2, cv=3).fit(X, y)
    selector = search.best_estimator_[0]
    assert (
        list(selector.get_feature_names_out())
        == list(X.columns[selector.get_support()])
        == ["g0", "g1", "g2"]
    )
    np.testing.assert_array_equal(selector.transform(X), X[["g0", "g1", "g2"]])


def test_the_panel_does_not_depend_on_n_jobs(rng):
    X, y = planted(rng, 300, 50)
    assert panel(X, y, 6, pool_size=30, n_jobs=1) == panel(X, y, 6, pool_size=30, n_jobs=4)


def test_numbered_classes_stay_classes_however_many(rng):
    for y in (np.arange(400) % 60, 1 + np.arange(56) % 14):
        assert SelectKofN(1).fit(rng.random((len(y), 3)), y).selection_.target.kind == "classes"


def test_text_columns_can_be_excluded(rng):
    X, y = planted(rng)
    ids = [f"P{i}" for i in range(400)]
    assert panel(X.assign(id=ids, ward=pd.Categorical(ids)), y, exclude=["id", "ward"]) == [0, 1, 2]


def test_copies_are_found_through_their_gaps(rng):
    X, y = planted(rng)
    X = X.assign(twin=X.g0).mask(rng.random((400, 13)) < 0.08)
    (taken,) = [f for f in SelectKofN(5).fit(X, y).selection_.features if f.name in ("g0", "twin")]
    assert {taken.name, *taken.interchangeable} == {"g0", "twin"}


def test_near_copies_both_stay_if_the_label_is_their_difference(rng):
    X = rng.normal(size=(1000, 10))
    y = X[:, 1] > 0
    X[:, 1] = X[:, 0] + 0.28 * X[:, 1]
    assert panel(X, y, 2) == [0, 1]


def test_masked_cells_are_missing(rng):
    X, y = planted(rng)
    hidden = np.ma.array(X.assign(g5=y), mask=np.tile(np.arange(12) == 5, (400, 1)))
    assert panel(hidden, y) == [0, 1, 2]


@pytest.mark.parametrize(
    ("settings", "size"),
    [({"k": 3}, 6), ({"k": 3, "include": [0]}, 7), ({"k": 8}, 10), ({"k": 3, "pool_size": 12}, 12)],
)
def test_a_small_solver_gets_a_pool_that_it_can_take(rng, settings, size):
    class Small(kofn.Solver):
        def default_pool_size(self):
            return 6

        def solve(self, problem, *, time_limit, seed):
            return kofn.Answer(range(problem.k))

    X = rng.normal(size=(80, 30))
    assert len(kofn.SelectKofN(solver=Small(), **settings).fit(X, X[:, 5] > 0).selection_.candidates) == size
