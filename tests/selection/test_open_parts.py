"""What a third party's objective or estimator is given, and the one way in."""

import inspect
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest, SelectorMixin, f_classif

import kofn
from kofn.cli.search_options import PanelOptions, RunOptions
from reference import DATA, needs_data


def linear(scores):
    return kofn.Hamiltonian(len(scores), [(kofn.all_subsets(len(scores), 1), -np.asarray(scores, float))])


class Spread(kofn.Objective):
    name, needs_labels = "spread", False

    def build(self, candidates):
        return linear(candidates.values.std(axis=0))


class Recorder(kofn.Objective):
    name = "recorder"

    def build(self, candidates):
        self.seen = candidates
        return linear(np.arange(candidates.n))


@pytest.fixture
def wide(rng):
    y = np.arange(80) % 2
    X = rng.normal(size=(80, 400))
    X[:, :150] += y[:, None]
    X[:, -3:] *= 10
    return pd.DataFrame(X).add_prefix("g"), y


@pytest.mark.parametrize("objective", [Spread(), "reconstruction"])
def test_an_objective_without_labels_is_not_screened_by_them(wide, objective):
    X, y = wide
    labelled, bare = (
        kofn.SelectKofN(3, objective=objective).fit(X, labels).selection_ for labels in (y, None)
    )
    assert sorted(labelled.names) == sorted(bare.names) == ["g397", "g398", "g399"]
    assert labelled.candidates == bare.candidates


def test_reconstruction_explains_the_whole_table_and_not_only_its_pool(rng):
    factors = rng.normal(size=(200, 3))
    X = np.repeat(factors, [150, 100, 2], axis=1) + rng.normal(0, 0.5, (200, 252))
    X[:, -2:] *= 3
    selection = kofn.SelectKofN(2, objective="reconstruction", pool_size=12).fit(X).selection_
    chosen = sorted(feature.index for feature in selection.features)
    assert chosen[0] < 150 <= chosen[1] < 250
    centred = X - X.mean(axis=0)
    left = np.linalg.lstsq(centred[:, chosen], centred)[1].sum()
    assert -selection.energy == pytest.approx(1 - left / (centred**2).sum(), abs=1e-4)


def test_screening_asks_the_objective_and_drops_copies(wide):
    class FromTheEnd(Recorder):
        def screen(self, screening):
            self.included = [screening.names[place] for place in screening.included]
            return reversed(range(screening.n))

    X, y = wide
    objective = FromTheEnd()
    kofn.SelectKofN(2, objective=objective, pool_size=4, include=["g5"]).fit(X.assign(g398=2 * X.g399), y)
    assert (objective.seen.names, objective.included) == (["g5", "g396", "g397", "g399"], ["g5"])


def test_a_ranking_out_of_range_is_the_plugins_fault(wide):
    class Astray(Recorder):
        def screen(self, screening):
            return [screening.n]

    with pytest.raises(kofn.PluginError, match="from 0 to 399"):
        kofn.SelectKofN(2, objective=Astray()).fit(*wide)


def test_candidates_give_names_the_raw_target_groups_and_covariates(rng, tmp_path):
    table = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "b", "level"]).assign(ward=list("xyz") * 20)
    table.to_csv(tmp_path / "t.csv", index_label="sample")
    dataset = kofn.load_dataset(tmp_path / "t.csv", target="level", group="ward")
    covariates = pd.DataFrame({"age": np.arange(60.0), "sex": list("fm") * 30}, dataset.X.index)
    objective = Recorder()
    kofn.SelectKofN(1, objective=objective).fit(replace(dataset, covariates=covariates))
    seen = objective.seen
    assert seen.names == ["a", "b"]
    assert seen.target.values == pytest.approx(table.level.to_numpy())
    assert seen.y.tolist() == pd.qcut(table.level, 5, labels=False).tolist()
    assert seen.groups.tolist() == [0, 1, 2] * 20
    assert seen.covariates.tolist() == [[age, age % 2] for age in range(60)]


def test_an_estimator_registers_through_its_hook(register, wide):
    class Last(kofn.Estimator):
        name = "last"

        def estimate(self, candidates):
            self.n = candidates.n
            return self

        def about_label(self, order):
            return kofn.all_subsets(self.n, order).sum(axis=1).astype(float)

    register(estimators=[Last])
    X, y = wide
    assert kofn.available("estimator") == ["binned", "blend", "last"]
    assert sorted(kofn.SelectKofN(2, estimator="last").fit(X.iloc[:, :6], y).selection_.names) == ["g4", "g5"]
    assert kofn.solve(kofn.build_problem(X.iloc[:, :6], y, 2, estimator="last")).selected == (4, 5)


def test_any_scikit_learn_selector_is_a_baseline_fitted_inside_the_folds(wide):
    sizes = []

    class Anova(SelectorMixin, BaseEstimator):
        def fit(self, X, y):
            sizes.append(len(X))
            self.scores_ = f_classif(X, y)[0]
            return self

        def _get_support_mask(self):
            return self.scores_ >= np.sort(self.scores_)[-3]

    baselines = ["random", {"anova": SelectKBest(k=3), "own": Anova()}]
    selector = kofn.SelectKofN(3, pool_size=10)
    result = kofn.evaluate(*wide, selector=selector, folds=4, sweep=[1], baselines=baselines)
    found = result.validation.baselines
    assert (list(found), sizes) == (["random", "anova", "own"], [60] * 4)
    assert found["anova"] == found["own"]
    assert list(result.sweep.curves) == ["kofn", "random"]
    assert not hasattr(selector, "selection_")
    with pytest.raises(kofn.InputError, match="get_support"):
        kofn.evaluate(*wide, baselines={"forest": object()})


def test_the_command_line_has_the_selectors_defaults():
    given = PanelOptions().selector(RunOptions()).get_params()
    defaults = {name: one.default for name, one in inspect.signature(kofn.SelectKofN).parameters.items()}
    assert {name: value or None for name, value in given.items()} == {
        name: value or None for name, value in defaults.items()
    }


@needs_data
def test_the_command_and_the_selector_give_one_panel_from_raw_counts(cli):
    path = DATA / "tables" / "tcga_crc_counts.csv.gz"
    dataset = kofn.load_dataset(path, target="label")
    selector = kofn.SelectKofN(k=10).fit(dataset)
    assert (
        cli("select", path, "--target", "label", "-k", 10, "--json").json["features"]
        == selector.selection_.names
    )
    assert set(dataset.X.columns[selector.get_support()]) == set(selector.selection_.names)
    assert selector.transform(dataset).to_numpy().max() < 20
