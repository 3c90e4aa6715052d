import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import f_classif

import kofn
from kofn.objectives.predictive import model
from kofn.objectives.predictive.expansion import expand_about
from kofn.objectives.predictive.greedy import GreedyPanel
from kofn.objectives.predictive.model import TableModel
from kofn.targets.survival.target import follow_ups


def noise(rng, n_samples=200, n_features=600, n_classes=2):
    X = pd.DataFrame(rng.normal(size=(n_samples, n_features))).add_prefix("g")
    return X, np.arange(n_samples) % n_classes


def chosen(X, y, k, **options):
    return set(kofn.SelectKofN(k, **options).fit(X, y).selection_.names)


def chosen_given(X, y, k, **facts):
    selector = kofn.SelectKofN(k, target_type="classes")
    return set(selector._search(X, y, (), (), 5, **facts).run().names)


def model_of(X, y, **options):
    return kofn.SelectKofN(1, **options).search(X, y).table.fitted(TableModel)


def correlated(rng, n_classes):
    """Signals, a root and correlations of nine features, and the loss of any of them by its definition."""
    X, y = noise(rng, 300, 9, n_classes)
    X += rng.normal(size=(300, 1)) + rng.normal(size=(n_classes, 9))[y]
    fitted = model_of(X, y)
    signals, root = fitted.signals(np.arange(9)), fitted.correlation_root(np.arange(9))
    correlations = root.astype(float) @ root.T
    np.fill_diagonal(correlations, 1)

    def loss(panel):
        own, inverse = signals[:, panel], np.linalg.inv(correlations[np.ix_(panel, panel)])
        return fitted.contrasts.loss(np.diag(own @ inverse @ own.T)[:, None])[0]

    return signals, root, correlations, fitted.contrasts.loss, loss


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_greedy_step_gives_each_larger_panels_loss(rng, n_classes):
    signals, root, _, of_distances, loss = correlated(rng, n_classes)
    panel = GreedyPanel(signals, root, of_distances, 3)
    for feature in (4, 0, 7):
        panel.add(feature)
    expected = [np.inf if new in (4, 0, 7) else loss([4, 0, 7, new]) for new in range(9)]
    assert panel.losses() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_quadratic_is_exact_within_one_swap(rng, n_classes):
    signals, _, correlations, of_distances, loss = correlated(rng, n_classes)
    hamiltonian = expand_about([1, 5, 6, 8], signals, correlations, of_distances)
    near = [list(four) for four in itertools.combinations(range(9), 4) if len({*four} & {1, 5, 6, 8}) >= 3]
    assert (len(near), hamiltonian.order) == (21, 2)
    assert [hamiltonian.energy_of(four) for four in near] == pytest.approx([loss(four) for four in near])


def test_the_lowest_energy_is_no_worse_a_panel_than_the_greedy_one(rng):
    for _ in range(10):
        signals, root, correlations, of_distances, loss = correlated(rng, 5)
        greedy = GreedyPanel(signals, root, of_distances, 4)
        for _ in range(4):
            greedy.add(int(greedy.losses().argmin()))
        problem = kofn.Problem(expand_about(greedy.members, signals, correlations, of_distances), 4)
        assert loss(list(kofn.solve(problem).selected)) <= loss(greedy.members) + 1e-9


def test_with_many_samples_the_energy_is_the_regressions_signal_to_noise(rng):
    X = rng.normal(size=(20_000, 3)) + 0.5 * rng.normal(size=(20_000, 1))
    y = X @ [0.3, -0.2, 0.1] + rng.normal(size=20_000)
    unexplained = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[1][0] / (len(y) * y.var())
    energy = kofn.SelectKofN(3, target_type="continuous").fit(X, y).selection_.energy
    assert -energy == pytest.approx(1 / unexplained - 1, rel=0.04)


def test_a_number_is_not_cut_into_bins(rng):
    """All that `tail` knows lies inside the top fifth of y."""
    X, _ = noise(rng, 500, 50)
    y = X.g0.to_numpy().copy()
    y[y > 1] += 8 * (X.g1[y > 1] > 0)
    assert chosen(X.rename(columns={"g1": "tail"}), y, 2, target_type="continuous") == {"g0", "tail"}


def test_a_class_that_is_still_confused_gets_the_next_place(rng):
    X, y = noise(rng, n_classes=3)
    X.iloc[:, :10] += 4.0 * (y == 0)[:, None]
    X["g10"] += 1.5 * (y == 1)
    assert "g10" in chosen(X, y, 3)


def test_many_classes_are_all_served(rng):
    X, y = noise(rng, 640, 100, 64)
    X.iloc[:, :6] += 5.0 * (y[:, None] >> np.arange(6) & 1)
    X.iloc[:, 6:20] += 6.0 * (y % 2)[:, None]
    assert {f"g{bit}" for bit in range(1, 6)} <= chosen(X, y, 6, scan_work=0)


def both_ends(rng, y):
    return rng.normal(size=len(y)) + 3 * y * rng.choice([-1, 1], len(y))


def category(rng, y):
    return pd.Categorical(
        np.array(list("abcdef"))[2 * rng.integers(3, size=len(y)) + (y ^ (rng.random(len(y)) < 0.15))]
    )


MARKERS = {
    "abnormal at both ends": both_ends,
    "an unordered category": category,
    "a mutation": lambda rng, y: (rng.random(len(y)) < 0.03 + 0.45 * y) * 1.0,
    "in smaller units": lambda rng, y: (rng.normal(size=len(y)) + 1.2 * y) * 1e-3,
    "in a tenth of the units": lambda rng, y: (rng.normal(size=len(y)) + 1.2 * y) * 0.1,
    "in huge units": lambda rng, y: (rng.normal(size=len(y)) + 1.2 * y) * 1e200,
    "with one wild value": lambda rng, y: np.r_[1e4, rng.normal(size=len(y) - 1)] + 2 * y,
}


@pytest.mark.parametrize("kind", MARKERS)
def test_an_odd_marker_is_chosen_over_weaker_ordinary_ones(rng, kind):
    X, y = noise(rng, 300, 2000)
    X.iloc[:, :20] += 0.5 * y[:, None]
    X *= rng.lognormal(0.5, 0.3, 2000)
    assert "odd" in chosen(X.assign(odd=MARKERS[kind](rng, y)), y, 2)


def test_a_curve_is_found_for_a_number_too(rng):
    X, _ = noise(rng)
    assert chosen(X, X.g0**2 + X.g1, 2, target_type="continuous") == {"g0", "g1"}


def test_a_category_gains_nothing_by_having_many_levels(rng):
    X, y = noise(rng, 200, 20)
    X["g0"] += 0.7 * y
    wards = {f"ward{i}": pd.Categorical(rng.integers(80, size=200).astype(str)) for i in range(10)}
    assert chosen(X.assign(**wards), y, 1) == {"g0"}


def test_sparse_genes_that_differ_in_level_where_detected(rng):
    y = np.arange(4000) % 2
    X = (rng.random((4000, 500)) < 0.05) * rng.lognormal(0, 0.3, (4000, 500))
    X[:, :5] *= 1 + 4 * y[:, None]
    assert set(np.argsort(-f_classif(X, y)[0])[:5]) == set(range(5))
    assert chosen(sparse.csr_array(X), y, 5) == {f"x{i}" for i in range(5)}


def test_of_two_equal_effects_the_feature_that_varies_more_is_believed(rng):
    X, y = noise(rng, 60)
    X *= rng.lognormal(0, 0.5, 600)
    marker = rng.normal(size=60) + 2 * y
    X["g0"], X["g1"] = 0.3 * marker, marker
    faint, clear = np.abs(model_of(X, y).signals(np.arange(2))[0])
    assert faint < 0.8 * clear
    assert np.ptp(model_of(X.iloc[:, :50], y).signals(np.arange(2))) < 1e-9  # Too few to be one assay.


def test_features_are_chosen_for_what_they_add_to_a_covariate(rng):
    X, _ = noise(rng, 400)
    age = rng.normal(size=400)
    y = 2 * age + X.g0 + X.g1 + rng.normal(size=400) > 0
    X.iloc[:, 2:12] = age[:, None] + 0.5 * X.iloc[:, 2:12]
    X["g12"] = 3 * age + 1
    assert not chosen(X, y, 2) <= {"g0", "g1"}
    assert chosen_given(X, y, 2, covariates=np.c_[age, 2 * age]) == {"g0", "g1"}


def test_features_must_work_within_every_cohort(rng):
    X, _ = noise(rng, 450)
    cohorts = np.arange(450) % 3
    y = rng.random(450) < np.array([0.2, 0.5, 0.8])[cohorts]
    X[["g0", "g1"]] += 0.8 * y[:, None]
    X["g2"] += 6 * y * (cohorts == 1)
    X = (X + 5 * rng.normal(size=(3, 600))[cohorts]) * np.array([1, 40, 0.1])[cohorts, None]
    assert set(kofn.fit_panel(X, y, cohorts=cohorts, k=2).features) == {"g0", "g1"}


def test_survival_follows_the_hazard_and_not_the_censoring(rng):
    X, _ = noise(rng, 300)
    X.iloc[:, 100:250] += 1.5 * rng.normal(size=(300, 1))
    death, end = rng.exponential(np.exp(-0.8 * X.g0)), 1.5 * np.exp(X.g1)
    selection = (
        kofn.SelectKofN(1, target_type="survival")
        .fit(X, follow_ups(np.minimum(death, end), death < end))
        .selection_
    )
    assert (selection.names, selection.features[0].relevance, selection.notes) == (["g0"], None, ())


def test_correlations_of_a_tall_table_come_from_some_of_its_samples(rng, monkeypatch):
    X, y = noise(rng, 3000, 4, 3)
    X["g1"] += X.g0
    fitted = model_of(X, y)
    whole = fitted.correlation_root(np.arange(4))
    monkeypatch.setattr(model, "_MOST_CELLS", 4000)
    part = fitted.correlation_root(np.arange(4))
    assert part.shape == (4, 1000)
    assert part @ part.T == pytest.approx(whole @ whole.T, abs=0.1)


def test_the_panel_and_its_energy_do_not_depend_on_threads(rng):
    X, y = noise(rng, 700, 3100, 3)
    one, four = (kofn.SelectKofN(5, n_jobs=jobs).fit(X, y).selection_ for jobs in (1, 4))
    assert (one.features, one.energy) == (four.features, four.energy)


def test_the_default_and_what_its_proof_covers(rng):
    X, y = noise(rng)
    selection = kofn.SelectKofN(4, include=["g9"]).fit(X, y).selection_
    assert len(selection.candidates) == 17
    assert "among 17 candidates screened from 600" in selection.proof
    assert "quadratic approximation" in selection.proof
    for options in ({"estimator": "blend"}, {"objective_options": {"alpha": (1, 0, 0)}}):
        assert kofn.SelectKofN(**options).resolved_parts()["objective"] == "entropy-cubo"


def test_each_cause_gets_a_place_before_the_strongest_gets_two(rng):
    X, _ = noise(rng, 400, 2000)
    causes = rng.normal(size=(400, 3))
    X.iloc[:, :24] = causes.repeat(8, axis=1) + 0.45 * X.iloc[:, :24]
    assert {int(name[1:]) // 8 for name in chosen(X, causes @ [1.5, 1, 1] > 0, 3)} == {0, 1, 2}


def test_a_table_of_constants_still_gives_k_columns():
    assert len(chosen(np.ones((10, 5)), np.arange(10) % 2, 2)) == 2
