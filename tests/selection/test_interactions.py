import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

import kofn
from kofn.information.synergy import BitLayout, synergies_above
from kofn.selection.interactions import scan
from planted import parity_table


def scanned(X, y):
    return scan(kofn.SelectKofN(1).search(X, y).table, np.arange(X.shape[1]), 1e9)


def parts(selection):
    return [feature for feature in selection.features if feature.name.startswith("part")]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("order", "n_features"), [(2, 2000), (3, 200)])
@pytest.mark.parametrize("n_markers", [0, 20])
def test_a_planted_interaction_is_chosen(order, n_features, n_markers, binary):
    X, y = parity_table(order, n_features, n_markers, binary, seed=order + n_markers)
    selection = kofn.SelectKofN(10 if n_markers else order).fit(X, y).selection_
    assert len(parts(selection)) == order
    others = [name for name in selection.names if not name.startswith("part")]
    assert all(name.startswith("marker") for name in others)
    assert f"pairs of all {n_features:,}" in selection.notes[0]
    reserved = any(feature.reserved for feature in selection.features)
    assert reserved == ("given their places" in selection.notes[-1]) == ("reserved" in selection.proof)
    assert sorted(selection.interactions[0]) == [f"part{i}" for i in range(order)]


def test_synergy_matches_scikit_learn(rng):
    X = rng.integers(2, size=(700, 8))
    y = (X[:, 0] ^ X[:, 1]) + 2 * (X[:, 2] ^ X[:, 3] ^ X[:, 4])

    def bits(columns):
        return mutual_info_score(X[:, list(columns)] @ 2 ** np.arange(len(columns)), y) / np.log(2)

    found = {one.columns: one.synergy for one in scanned(X, y).found}
    splits = [bits({2, 3, 4} - {one}) + bits([one]) for one in (2, 3, 4)]
    apart = max(*splits, sum(bits([one]) for one in (2, 3, 4)))
    expected = {(0, 1): bits((0, 1)) - bits([0]) - bits([1]), (2, 3, 4): bits((2, 3, 4)) - apart}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("n_samples", "n_classes"), [(40, 2), (40, 5), (600, 2), (600, 5)])
def test_noise_has_no_interactions(rng, n_samples, n_classes):
    X, y = rng.normal(size=(n_samples, 150)), np.arange(n_samples) % n_classes
    assert scanned(X, y).found == ()


def test_the_budget_limits_the_reach_and_zero_is_no_scan():
    X, y = parity_table(3, 200, 20, True, seed=0)
    assert "triples of the" in kofn.SelectKofN(10, scan_work=1e6).fit(X, y).selection_.notes[0]
    for options in ({"scan_work": 0}, {"estimator": "binned"}):
        selection = kofn.SelectKofN(10, **options).fit(X, y).selection_
        assert (selection.notes, parts(selection)) == ((), [])
    with pytest.raises(kofn.KofnError, match="scan_work"):
        kofn.SelectKofN(scan_work=-1).fit(X, y)


def test_two_interactions_both_get_places_and_an_echo_gets_none(rng):
    X, y = parity_table(3, 120, 20, False, seed=1)
    first = rng.normal(size=1000)
    agrees = (first > 0) ^ (y == 1) ^ (rng.random(1000) < 0.05)
    X = X.assign(a=first, b=np.where(agrees, 1, -1) * rng.random(1000))
    X = X.assign(echo=X["part0"] + 0.5 * rng.normal(size=1000))
    names = kofn.SelectKofN(10).fit(X, y).selection_.names
    assert {"a", "b", "part0", "part1", "part2"} <= set(names)
    assert "echo" not in names


@pytest.mark.parametrize(
    "options", [{"include": ["part0"]}, {"strategy": "groups", "pool_size": 30}, {"objective": "mrmr"}]
)
def test_interactions_survive_other_settings(options):
    X, y = parity_table(3, 100, 20, True, seed=2)
    assert len(parts(kofn.SelectKofN(6, **options).fit(X, y).selection_)) == 3


def test_an_excluded_member_is_never_chosen():
    X, y = parity_table(2, 50, 5, True, seed=3)
    assert "part0" not in kofn.SelectKofN(4, exclude=["part0"]).fit(X, y).selection_.names


def test_a_sweep_gives_the_panels_of_separate_fits():
    X, y = parity_table(3, 120, 20, False, seed=4, n_samples=400)
    search = kofn.SelectKofN(8).search(X, y)
    for k in (8, 2, 5):
        assert search.with_params(k=k).run().features == kofn.SelectKofN(k).search(X, y).run().features


def test_every_column_of_a_table_too_wide_for_the_objective(rng):
    X = pd.DataFrame(rng.normal(size=(30, 500))).add_prefix("g")
    selection = (
        kofn.SelectKofN(500, objective="entropy-cubo", scan_work=0).fit(X, np.arange(30) % 2).selection_
    )
    assert (len(selection.names), selection.energy, selection.status) == (500, None, "optimal")


def test_repeated_samples_of_a_patient_count_once(rng):
    patients = np.arange(60).repeat(3)
    X = rng.normal(size=(60, 300))[patients] + 0.1 * rng.normal(size=(180, 300))
    frame, y = pd.DataFrame(X).add_prefix("g"), pd.Series(patients % 2)
    assert kofn.SelectKofN(3).fit(frame, y).selection_.interactions
    dataset = kofn.load_dataset(frame.assign(label=y, patient=patients), target="label", group="patient")
    assert kofn.SelectKofN(3).fit(dataset).selection_.interactions == ()


def test_too_few_samples_for_any_interaction_to_pass_are_not_scanned(rng):
    found = scanned(rng.normal(size=(24, 3000)), np.arange(24) % 2)
    assert 0 < found.pair_reach < 1000


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("rule", [np.logical_xor, np.logical_and])
def test_the_first_look_misses_no_pair_that_brute_force_passes(rng, rule, n_classes):
    X = rng.random((600, 70)) < rng.uniform(0.2, 0.5, 70)
    y = np.where(rng.random(600) < 0.1, rng.integers(n_classes, size=600), rule(X[:, 3], X[:, 68]))
    alone = [kofn.mutual_information(column, y) for column in X.T]
    synergy = kofn.mutual_information(X[:, [3, 68]], y) - alone[3] - alone[68]
    groups, found = synergies_above(layout := BitLayout(y), layout.packed(X.T), 2, 0.95 * synergy)
    assert (groups.tolist(), found.tolist()) == ([[3, 68]], [pytest.approx(synergy)])


def test_a_place_that_would_go_to_noise_goes_to_an_echo_of_an_interaction(rng):
    X, y = parity_table(2, 100, 0, False, seed=5)
    X = X.assign(echo=X["part0"] + 0.6 * rng.normal(size=1000))
    features = kofn.SelectKofN(3).fit(X, y).selection_.features
    assert {f.name for f in features if f.reserved} == {"part0", "part1", "echo"}
