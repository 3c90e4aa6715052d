"""k="auto": its power and its false discoveries over many studies, and the panel of no features."""

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.selection.evidence import marginal_p_values


def picks(X, y, **options):
    selection = kofn.SelectKofN("auto", scan_work=0, **options).search(X, y).run(list_copies=False)
    return np.array([feature.index for feature in selection.features], int)


def test_it_finds_the_markers_and_little_noise(rng):
    y = np.arange(200) % 2
    panels = [
        picks(rng.normal(size=(200, 2000)) + 0.8 * np.outer(y, np.arange(2000) < 10), y) for _ in range(15)
    ]
    assert np.mean([np.sum(panel < 10) for panel in panels]) >= 8
    assert np.mean([np.mean(panel >= 10) for panel in panels]) <= 0.1


def test_redundant_markers_are_dropped_without_letting_noise_in(rng):
    y = np.arange(200) % 2
    panels = []
    for _ in range(15):
        X = rng.normal(size=(200, 1000))
        X[:, :200] = 0.6 * X[:, :200] + (rng.normal(size=200) + 1.5 * y)[:, None]
        panels.append(picks(X, y))
    assert np.mean(list(map(len, panels))) < 5
    assert np.mean([np.mean(panel >= 200) for panel in panels]) <= 0.1


def null_study(kind, rng, n=120, width=300):
    X, y, more = rng.normal(size=(n, width)), np.arange(n) % 2, {}
    if kind == "sparse, with a rare class":
        X, y = X * (rng.random(X.shape) < 0.04), np.arange(n) < 10
    elif kind == "heavy tails":
        X, y = rng.standard_t(2, X.shape), rng.lognormal(0, 1.5, n)
    elif kind == "five classes":
        y = np.arange(n) % 5
    elif kind == "survival":
        y = np.rec.fromarrays([rng.random(n) < 0.3, rng.exponential(size=n)], names="event,time")
    elif kind == "repeated patients":
        more["groups"] = np.arange(n) // 4
        X, y = X + 2 * rng.normal(size=(n, width))[more["groups"]], more["groups"] % 2
    elif kind == "a confounder":
        age = y + rng.normal(size=n)
        X, more["adjust"] = X + age[:, None], pd.DataFrame({"age": age})
    return X, y, more


@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "sparse, with a rare class",
        "heavy tails",
        "five classes",
        "survival",
        "repeated patients",
        "a confounder",
    ],
)
def test_small_p_values_are_no_commoner_on_noise_than_they_say(kind, rng):
    from kofn.panel.procedure import as_study

    p_values = []
    for _ in range(4):
        X, y, more = null_study(kind, rng, width=5000)
        dataset = as_study(X, y, more.get("groups"), more.get("adjust"), None)
        search = kofn.SelectKofN(1).search(kofn.Dataset(**vars(dataset) | {"findings": ()}))
        p_values += marginal_p_values(search.table).tolist()
    assert np.mean(np.array(p_values) < 1e-3) < 1.7e-3


def test_pure_noise_gets_no_panel(rng):
    assert sum(len(picks(*null_study("plain", rng)[:2])) > 0 for _ in range(60)) <= 6


def test_it_keeps_an_interaction_and_a_marker_that_is_abnormal_at_both_ends(rng):
    X = pd.DataFrame(rng.normal(size=(500, 30))).add_prefix("g")
    assert set(kofn.SelectKofN("auto").fit(X, (X.g0 > 0) ^ (X.g1 > 0)).selection_.names) == {"g0", "g1"}
    assert kofn.SelectKofN("auto").fit(X, X.g2.abs() > 0.7).selection_.names == ["g2"]


def test_a_budget_and_include_hold_beside_it(rng):
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 100)) + np.outer(y, np.arange(100) < 5)
    panel = picks(X, y, costs=np.r_[np.full(5, 10), np.ones(95)], budget=35, include=[99])
    assert sorted(panel < 5) == [False, True, True, True]
    assert 99 in panel


def test_a_model_of_no_features_predicts_the_mix_of_classes(rng, tmp_path):
    X, y = rng.normal(size=(80, 20)), np.arange(80) < 20
    model = kofn.PanelModel(k="auto").fit(X, y)
    assert model.panel_.features == []
    assert model.predict_proba(X) == pytest.approx(np.tile([0.75, 0.25], (80, 1)))
    with pytest.raises(kofn.InputError, match="no panel to save"):
        model.panel_.save(tmp_path / "panel.json")


@pytest.mark.parametrize("more", [{}, {"cohorts": np.arange(90) // 30}], ids=["folds", "cohorts"])
def test_a_fold_may_choose_nothing(more):
    y = np.arange(90) % 2
    for seed in range(30):
        X = np.random.default_rng(seed).normal(size=(90, 20))
        X[:, 0] += 0.65 * y
        if len(picks(X, y)):
            result = kofn.evaluate(X, y, k="auto", sweep=[], baselines="random", **more)
            if result.panel.features and [] in result.stability.panels:
                break
    assert [] in result.stability.panels
    assert 0.4 < result.auc < 0.8
