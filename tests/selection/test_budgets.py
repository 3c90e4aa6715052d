"""Budgets, set-ups, quotas, lists and alternatives."""

import itertools

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn import InputError, SelectKofN
from kofn.objectives.predictive.worth import Worth


def study(seed, shifts, n_features, n_samples=300):
    rng = np.random.default_rng(seed)
    y = np.arange(n_samples) % 2
    X = rng.normal(size=(n_samples, n_features))
    X[:, : len(shifts)] += np.outer(y, shifts)
    return pd.DataFrame(X).add_prefix("g"), y


def price_list(X, seed):
    rng = np.random.default_rng(seed)
    assays = np.arange(X.shape[1]) % 3
    return pd.DataFrame(
        {
            "feature": X.columns,
            "cost": rng.lognormal(1.5, 0.8, X.shape[1]).round(2),
            "assay": np.array(["rna", "protein", "image"])[assays],
            "setup": np.array([0, 6.5, 11])[assays],
        }
    )


def bill(prices, names):
    rows = prices[prices["feature"].isin(names)]
    return rows["cost"].sum() + rows.groupby("assay")["setup"].first().sum()


def count(prices, names, assay):
    return (prices["feature"].isin(names) & (prices["assay"] == assay)).sum()


def chosen(X, y, k=10, **options):
    return SelectKofN(k, scan_work=0, **options).fit(X, y).selection_


def test_panels_keep_their_limits_and_match_brute_force():
    hits = 0
    for seed in range(20):
        X, y = study(seed, np.linspace(0.9, 0.2, 8), 10)
        X += 0.5 * np.random.default_rng(seed).normal(size=(len(X), 1))
        prices, budget = price_list(X, seed), 24 + seed
        selector = SelectKofN(5, costs=prices, budget=budget, quota={"protein": (1, 2)}, scan_work=0)
        search = selector.search(X, y)
        selection = search.run()
        costs, assays, setups = (prices[name].to_numpy() for name in ("cost", "assay", "setup"))
        allowed = [
            panel
            for size in range(1, 6)
            for panel in map(list, itertools.combinations(range(10), size))
            if costs[panel].sum() + sum(set(setups[panel])) <= budget
            and 1 <= sum(assays[panel] == "protein") <= 2
        ]
        own = sorted(feature.index for feature in selection.features)
        assert own in allowed
        assert selection.cost == pytest.approx(bill(prices, selection.names))
        hits += own == min(allowed, key=Worth(search.table, np.arange(10), is_sceptical=True).loss)
    assert hits >= 19


def test_odd_limits_are_kept_or_refused_as_brute_force_says(rng):
    X, y = study(0, [1, 1, 0.8, 0.8], 6, 80)
    assays = np.array(list("aabbbc"))
    subsets = [list(each) for size in range(1, 7) for each in itertools.combinations(range(6), size)]
    for _ in range(150):
        costs = rng.choice([0, 0.1, 1, 2.5, 7], 6)
        setups = rng.choice([0, 3], 3)[[0, 0, 1, 1, 1, 2]]
        budget = rng.choice([None, 0, 1, 3.1, 6, 30])
        k = int(rng.integers(1, 6))
        least = int(rng.integers(3))
        most = least + int(rng.integers(2))
        include = rng.choice(6, rng.integers(min(k, 2) + 1), replace=False).tolist()
        allowed = {
            frozenset(X.columns[panel])
            for panel in subsets
            if set(include) <= set(panel)
            and least <= sum(assays[panel] == "b") <= most
            and (len(panel) == k if budget is None else len(panel) <= k)
            and (
                budget is None
                or costs[panel].sum() + sum(dict(zip(assays[panel], setups[panel], strict=True)).values())
                <= budget + 1e-9
            )
        }
        prices = pd.DataFrame({"cost": costs, "assay": assays, "setup": setups}, X.columns)
        options = {"costs": prices, "budget": budget, "quota": {"b": (least, most)}, "include": include}
        if not allowed:
            with pytest.raises(InputError):
                chosen(X, y, k, **options)
            continue
        selection = chosen(X, y, k, alternatives=3, **options)
        panels = {frozenset(selection.names), *(frozenset(each.features) for each in selection.alternatives)}
        assert panels <= allowed
        assert len(panels) == min(4, len(allowed))


@pytest.mark.parametrize(("cheap", "dear", "wins"), [(0.9, 1.1, "cheap"), (0.5, 1.6, "dear")])
def test_three_cheap_markers_against_one_dear_one_among_cheap_noise(cheap, dear, wins):
    costs = np.r_[30, 10, 10, 10, np.full(996, 3)]
    expected = {"g1", "g2", "g3"} if wins == "cheap" else {"g0"}
    panels = [
        chosen(*study(seed, [dear, cheap, cheap, cheap], 1000), costs=costs, budget=30) for seed in range(10)
    ]
    assert sum(set(panel.names) == expected for panel in panels) >= 9


def test_cheap_markers_are_not_lost_behind_a_thousand_dear_ones():
    X, y = study(0, np.r_[np.full(5, 0.8), np.full(1000, 0.9)], 2000, 200)
    selection = chosen(X, y, costs=np.r_[np.full(5, 2), np.full(1995, 10)], budget=10)
    assert set(selection.names) == {"g0", "g1", "g2", "g3", "g4"}


def test_a_set_up_that_no_one_marker_pays_for_is_shared():
    X, y = study(0, [0.7] * 6 + [1.2] * 3, 40)
    assays = ["plex"] * 6 + [f"single {i}" for i in range(34)]
    costs = pd.DataFrame({"cost": [1] * 6 + [60] * 34, "assay": assays, "setup": [100] + [0] * 39}, X.columns)
    selection = chosen(X, y, costs=costs, budget=110)
    assert (sorted(selection.names), selection.cost) == ([f"g{i}" for i in range(6)], 106)


def test_the_cheaper_of_two_copies_is_bought_and_the_other_stands_in():
    X, y = study(0, [1.5, 0.8], 20)
    X["cheap"] = X["g0"]
    selection = chosen(X, y, 2, costs=dict.fromkeys(X, 5) | {"cheap": 1}, budget=10, alternatives=1)
    assert set(selection.names) == {"cheap", "g1"}
    stand_in = next(each for each in selection.replacements if each.feature == "cheap")
    assert (stand_in.stand_in, stand_in.cost) == ("g0", 10)
    assert stand_in.lost == pytest.approx(0, abs=1e-4)


def test_decimals_add_up_to_the_budget():
    X, y = study(0, [1, 1], 2)
    assert chosen(X, y, costs=[0.1, 0.2], budget=0.3).cost == 0.3
    assert chosen(X, y, costs=[0, 0.2], budget=0).names == ["g0"]


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "tabu"},
        {"solver": "anneal"},
        {"solver": "exact", "sparsifier": "truncate", "sparsifier_options": {"keep": 10}},
        {"objective": "mrmr"},
        {"objective": "entropy-cubo"},
        {"objective": "reconstruction"},
        {"include": ["g20"]},
    ],
    ids=str,
)
def test_every_part_keeps_the_limits(options):
    X, y = study(1, np.linspace(1, 0.4, 9), 30)
    prices = price_list(X, 1)
    selection = chosen(X, y, 6, costs=prices, budget=40, quota="protein=2:3", alternatives=3, **options)
    panels = [selection.names, *(each.features for each in selection.alternatives)]
    assert len({frozenset(panel) for panel in panels}) == 4
    for panel in panels:
        assert bill(prices, panel) <= 40
        assert len(panel) <= 6
        assert 2 <= count(prices, panel, "protein") <= 3
        assert set(options.get("include", ())) <= set(panel)


def test_a_solver_that_knows_no_constraints_cannot_overspend():
    class Everything(kofn.Solver):
        name = "everything"

        def solve(self, problem, *, time_limit, seed):
            return kofn.Answer(range(problem.k or problem.n))

    X, y = study(1, [1, 1, 1], 12)
    prices = price_list(X, 1)
    assert bill(prices, chosen(X, y, costs=prices, budget=20, solver=Everything()).names) <= 20


def test_a_large_panel_says_which_picks_the_solver_did_not_see():
    X, y = study(0, np.full(80, 0.8), 200)
    prices = price_list(X, 0)
    selection = chosen(X, y, 60, costs=prices, budget=120, alternatives=2)
    assert 110 < bill(prices, selection.names) <= 120
    assert f"given the first {selection.n_settled} greedy picks" in selection.proof
    assert all(bill(prices, each.features) <= 120 for each in selection.alternatives)


def test_a_quota_without_a_budget_fills_k_from_the_modalities():
    X, y = study(0, np.full(8, 1.0), 40)
    tables = {"rna": X.iloc[:, :20].assign(y=y), "protein": X.iloc[:, 20:]}
    dataset = kofn.load_dataset(tables, target="y")
    for quota in (["Protein=2:"], {"rna": (None, 3)}):
        names = SelectKofN(5, quota=quota).fit(dataset).selection_.names
        assert sorted(name.partition(":")[0] for name in names) == ["protein"] * 2 + ["rna"] * 3


@pytest.mark.parametrize(("budget", "is_bought"), [(21, True), (19, False)])
def test_an_interaction_is_reserved_only_within_the_budget(budget, is_bought):
    X, _ = study(0, [], 30, 600)
    y = (X["g0"] > 0) ^ (X["g1"] > 0)
    selection = SelectKofN(4, costs=[10, 10] + [1] * 28, budget=budget).fit(X, y).selection_
    assert selection.cost <= budget
    assert ({"g0", "g1"} <= set(selection.names)) == is_bought


def test_references_are_paid_for():
    X, y = study(0, [1.5] * 4, 60)
    X = (X + 8).assign(steady=8 + X["g59"] / 50)
    costs = dict.fromkeys(X, 4) | {"steady": 30}
    panel = kofn.fit_panel(X, y, costs=costs, budget=20, references=2, draft=True)
    assert (len(panel.features), len(panel.references)) == (3, 2)
    assert panel.stored.selection.cost == 20
    assert kofn.order_table(panel)["feature"].tolist() == panel.features + panel.references


def test_only_needs_prices_for_its_own_features():
    X, y = study(0, [2, 1, 1], 10)
    selection = chosen(X, y, only=["G1", "g2"], include="g9", costs={"g1": 1, "g2": 1, "g9": 1}, budget=9)
    assert set(selection.names) == {"g1", "g2", "g9"}


@pytest.mark.parametrize("objective", ["predictive", "mrmr"])
def test_alternatives_are_the_next_best_and_change_nothing(objective):
    X, y = study(3, np.linspace(1, 0.3, 8), 10)
    search = SelectKofN(3, objective=objective, alternatives=5, scan_work=0).search(X, y)
    selection = search.run()
    assert selection.names == chosen(X, y, 3, objective=objective).names
    loss = search.problem().hamiltonian.energy_of
    if objective == "predictive":
        loss = Worth(search.table, np.arange(10), is_sceptical=False).loss
    ranked = sorted(map(list, itertools.combinations(range(10), 3)), key=loss)
    assert [each.features for each in selection.alternatives] == [tuple(X.columns[p]) for p in ranked[1:6]]


def test_a_stand_in_is_the_feature_that_says_the_same():
    X, y = study(0, np.linspace(1.5, 0.8, 3), 500)
    X["echo"] = X["g1"] + np.random.default_rng(1).normal(0, 0.8, len(X))
    replacements = {each.feature: each for each in chosen(X, y, 3, alternatives=1).replacements}
    assert replacements["g1"].stand_in == "echo"
    assert 0 < replacements["g1"].lost < replacements["g1"].lost_without


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": None}, "needs the features' prices"),
        ({"costs": {"g0": 1, "g1": 2}}, "no price for 2 features: 'g2', 'g3'"),
        ({"costs": {"g0": 1, "TP53": 2}}, "'TP53', which is not a feature"),
        ({"costs": {"g0": 1, "G0": 2}}, "two prices"),
        ({"costs": [1, -2, 3, 4]}, "negative cost for 'g1'"),
        ({"costs": [1, 2]}, "4 numbers"),
        ({"only": ["g7"]}, "only= names 'g7'"),
        ({"budget": 1}, "budget of 1: the cheapest costs 2,"),
        ({"budget": -1}, "from 0 up"),
        ({"budget": 6, "include": ["g2", "g3"]}, "cheapest costs 19,"),
        ({"budget": 18, "quota": "b=2:"}, "cheapest costs 19,"),
        ({"quota": "c=1:"}, "no assay of these features. Theirs are 'a', 'b'"),
        ({"quota": "b=3:"}, "'b' needs 3 more, and there are 2"),
        ({"quota": "b=2:1"}, "at least 2"),
        ({"quota": "b"}, "ASSAY=MIN:MAX"),
        ({"quota": ["a=2:", "b=2:"]}, "1 more than k"),
        ({"quota": "b=:0", "budget": None}, "1 fewer than k"),
        ({"quota": "b=:1", "include": ["g2", "g3"]}, "more features of 'b'"),
    ],
)
def test_errors_name_the_cause(options, message):
    X, y = study(0, [1], 4, 40)
    costs = pd.DataFrame({"cost": [2, 3, 4, 5], "assay": list("aabb"), "setup": [0, 0, 10, 10]}, X.columns)
    with pytest.raises(InputError, match=message):
        chosen(X, y, 3, **{"costs": costs, "budget": 50} | options)


def outcomes(kind, signal, rng):
    noisy = signal + rng.normal(size=len(signal))
    if kind == "survival":
        return np.rec.fromarrays([rng.random(len(noisy)) < 0.8, np.exp(-noisy)], names="event,time")
    return pd.qcut(noisy, 3, labels=list("abc")).astype(str) if kind == "classes" else noisy


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
def test_each_fold_and_each_budget_of_a_sweep_keeps_its_limits(kind, rng):
    X, _ = study(0, [], 12, 150)
    y = outcomes(kind, X.iloc[:, :4].sum(axis=1).to_numpy(), rng)
    costs = dict.fromkeys(X, 10)
    result = kofn.evaluate(X, y, costs=costs, budget=20, sweep=[10, 45], folds=3, baselines="random")
    assert all(len(panel) == 2 for panel in result.stability.panels)
    steps = result.sweep.budgets
    assert [step.cost for step in steps.values()] == [10, 20, 40]
    assert steps[20].scores.headline == result.validation.scores.headline
    assert steps[10].scores.headline.value < steps[45].scores.headline.value


def test_baselines_keep_the_budget_too():
    from kofn.evaluation.baselines import Baselines

    X, y = study(0, np.linspace(1, 0.4, 9), 30)
    prices = price_list(X, 0)
    search = SelectKofN(costs=prices, budget=30, quota="image=1:").search(X, y)
    for name in ("random", "lasso", "mrmr", "mifs-nd"):
        for panel in Baselines(search, search.target, 0).panels(name, [3], 3)[3]:
            assert bill(prices, X.columns[panel]) <= 30
            assert count(prices, X.columns[panel], "image") >= 1


def test_a_price_list_in_utf16_is_refused_with_the_cause(tmp_path):
    X, y = study(0, [1], 2)
    (tmp_path / "prices.txt").write_text("feature\tcost\ng0\t1\ng1\t2\n", encoding="utf-16")
    with pytest.raises(InputError, match="UTF-16"):
        SelectKofN(costs=tmp_path / "prices.txt", budget=2).fit(X, y)
