import itertools
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, lasso_path
from sklearn.metrics import balanced_accuracy_score, mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import kofn
from instances import DATA
from kofn import images
from kofn.images.pool import PixelPool
from reference import needs_data

SELECTING = ["repick", "diagnostic", "qubo", "anneal", "greedy", "random", "grid", "lasso"]


def bits(a, b):
    return mutual_info_score(a, b) / np.log(2)


@pytest.mark.parametrize("method", SELECTING)
@pytest.mark.parametrize("kind", [{}, {"colour": True, "labels": 3}], ids=["grey", "colour multi-label"])
def test_every_method_takes_k_pixels_that_vary_and_repeats(make_set, method, kind):
    train = make_set(**kind).train
    options = {"solver": "tabu"} if method in ("qubo", "anneal") else {}
    mask = images.choose_mask(train, 4, method, **options)
    assert len(mask.pixels) == 4
    assert not mask.to_array()[0].any()
    assert mask == images.choose_mask(train, 4, method, **options)


@pytest.mark.parametrize("method", ["repick", "qubo", "greedy", "random", "grid", "lasso"])
@pytest.mark.parametrize("k", [1, 5, 6])
def test_k_may_reach_every_pixel_that_varies(rng, method, k):
    values = np.zeros((30, 3, 3), np.uint8)
    values[:, 1:] = rng.integers(256, size=(30, 2, 3))
    train = images.Images(values, rng.integers(2, size=30))
    pixels = images.choose_mask(train, k, method).pixels
    assert len(pixels) == k
    assert min(pixels) >= 3
    with pytest.raises(kofn.InputError, match="k = 7.*only 6 vary"):
        images.choose_mask(train, 7, method)


def test_the_grid_is_even(rng):
    mask = images.choose_mask(images.Images(rng.random((3, 28, 28))), 25, "grid")
    assert mask.positions.tolist() == [*map(list, itertools.product((2, 8, 14, 19, 25), repeat=2))]


@pytest.mark.parametrize("labels", [1, 3])
def test_the_qubo_is_relevance_against_redundancy(make_set, labels):
    train = make_set(labels=labels).train
    problem = images.pixel_qubo(train, 4)
    chosen = [0, 7, 33, 69]
    codes = kofn.discretize(train.values[:, [int(problem.names[i]) for i in chosen], 0], bins=5).T
    relevance = sum(bits(code, label) for code in codes for label in train.labels.T)
    redundancy = sum(bits(a, b) for a, b in itertools.permutations(codes, 2))
    assert problem.n == 70
    assert problem.hamiltonian.energy_of(chosen) == pytest.approx(redundancy - relevance)


def test_anneal_hands_over_the_best_of_each_block_and_the_strongest_couplings(make_set, register):
    seen = []

    class Spy(kofn.Solver):
        name = "spy"

        def solve(self, problem, *, time_limit, seed):
            seen.append(problem)
            return kofn.Answer(range(problem.k))

    register(solvers=[Spy])
    train = make_set(size=(18, 18)).train
    mask = images.choose_mask(train, 9, "anneal", solver="spy")
    assert seen[0].n == 81
    assert seen[0].hamiltonian.count_terms()[2] == 2000
    codes = kofn.discretize(train.values[:, 18:36, 0], bins=5).T
    relevance = np.array([bits(code, train.labels[:, 0]) for code in codes]).reshape(9, 2)
    assert list(mask.pixels) == list(18 + 2 * np.arange(9) + relevance.argmax(axis=1))


def test_anneal_runs_on_the_simulated_annealer_with_the_linear_penalty(data):
    mask = images.choose_mask(data.train, 3, "anneal", solver_options={"reads": 20})
    assert mask.details["solver"] == "dwave-anneal"
    assert mask.details["solver_details"]["constraint"] == "linear"
    assert len({(row // 2, column // 2) for row, column in mask.positions}) == 3


def test_lasso_takes_the_first_pixels_on_scikit_learns_path(data):
    X, y = scale(data.train.scaled()), data.train.labels[:, 0]
    path = lasso_path(X, y - y.mean(), alphas=np.geomspace(0.5, 0.025, 100), tol=1e-8, max_iter=10_000)[1]
    entered = np.flatnonzero(path.any(axis=1))
    assert len(entered) > 3
    assert images.choose_mask(data.train, len(entered), "lasso").pixels == tuple(entered)


@pytest.mark.parametrize("colour", [False, True])
def test_scores_are_scikit_learns(make_set, colour):
    data = make_set(colour=colour)
    mask = images.Mask([12, 43, 77], 8, 10)
    known, new = (
        part.values[:, mask.pixels].reshape(len(part), -1) / 255 for part in (data.train, data.test)
    )
    rebuilt = Ridge(0.1).fit(known, data.train.scaled()).predict(new).clip(0, 1)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(known, data.train.labels[:, 0])
    run = images.score_mask(data, mask)
    assert run.mse == pytest.approx(np.mean((rebuilt - data.test.scaled()) ** 2))
    assert run.accuracy == model.score(new, data.test.labels[:, 0])
    assert run.balanced_accuracy == balanced_accuracy_score(data.test.labels[:, 0], model.predict(new))
    np.testing.assert_allclose(run.reconstruct(data.test).reshape(50, -1), rebuilt, atol=1e-12)


@pytest.mark.parametrize("decoder", ["ridge", pytest.param("conv", marks=pytest.mark.torch)])
def test_a_decoder_sees_only_the_mask(data, rng, decoder):
    mask = images.Mask([12, 43, 77], 8, 10)
    run = images.score_mask(data, mask, decoder=decoder)
    scrambled = rng.integers(256, size=(50, 8, 10))
    scrambled[:, mask.to_array()] = data.test.values[:, mask.pixels, 0]
    np.testing.assert_array_equal(run.reconstruct(images.Images(scrambled)), run.reconstruct(data.test))
    assert run.mse == images.score_mask(data, mask, decoder=decoder).mse
    assert run.mse < np.mean((data.test.scaled() - data.train.mean.ravel()) ** 2)


@pytest.mark.torch
def test_the_convolutional_decoder_has_the_papers_layers(data):
    from kofn.images.networks import ConvDecoder

    layers = [type(layer).__name__ for layer in ConvDecoder(4, data.train).layers]
    assert layers == ["Linear", "ReLU", "Unflatten", "ConvTranspose2d", "ReLU", "ConvTranspose2d", "Sigmoid"]


@pytest.mark.torch
def test_compressing_methods_have_no_mask_and_learn(make_set):
    data = make_set(colour=True)
    found = images.compare_methods(data, 2, ["spca", "autoencoder", "grid"], runs=1)
    assert [runs[0].mask for runs in found.runs.values()][:2] == [None, None]
    assert found.summary("spca")[0] < found.summary("grid")[0]
    assert found.summary("autoencoder")[0] < np.mean((data.test.scaled() - data.train.mean.ravel()) ** 2)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_reconstruction_objective_is_the_explained_variance(rng, k):
    X = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 6)) + rng.normal(size=(60, 6))
    energy = kofn.build_problem(X, k=k, objective="reconstruction").hamiltonian
    for subset in map(list, itertools.combinations(range(6), k)):
        left = X - LinearRegression().fit(X[:, subset], X).predict(X[:, subset])
        assert energy.energy_of(subset) == pytest.approx(
            left.var(axis=0).sum() / X.var(axis=0).sum() - 1, 1e-4
        )


def test_the_reconstruction_objective_takes_one_of_each_group_without_labels(rng):
    X = rng.normal(size=(200, 5)).repeat(4, axis=1) + 0.1 * rng.normal(size=(200, 20))
    X = np.c_[X, np.ones(200), X[:, 0]]
    chosen = kofn.solve(kofn.build_problem(X, k=5, objective="reconstruction")).selected
    assert sorted(column % 21 // 4 for column in chosen) == [0, 1, 2, 3, 4]
    panel = kofn.SelectKofN(k=5, objective="reconstruction").fit(X).get_support(indices=True)
    assert sorted(panel % 21 // 4) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("colour", [False, True])
def test_a_steps_energy_is_the_gain_over_the_kept_pixels(make_set, colour):
    moments = PixelPool(make_set(colour=colour).train).moments
    kept, new = np.array([3, 40]), np.array([10, 25, 60])
    gain = moments.explained(np.r_[kept, new][None]) - moments.explained(kept[None])
    assert moments.given(kept, new).explained(np.arange(3)[None]) == pytest.approx(gain)
    alone = moments.explained(np.r_[kept, 10][None]) - moments.explained(kept[None])
    assert moments.gains(kept)[10] == pytest.approx(alone[0])


def test_repick_needs_no_labels_and_takes_a_qubo_solver(data, register):
    class Quadratic(kofn.Solver):
        name, max_order = "quadratic", 2

        def solve(self, problem, *, time_limit, seed):
            assert (problem.n, problem.k) == (16, 2)
            return kofn.Answer(kofn.solve(problem, "exact").selected)

    register(solvers=[Quadratic])
    details = images.choose_mask(
        images.Images(data.train.values.reshape(-1, 8, 10)), 5, solver="quadratic"
    ).details
    assert details["explained"] > details["explained_by_greedy"]


def test_large_images_offer_one_pixel_of_each_block(rng, monkeypatch):
    monkeypatch.setattr("kofn.images.pool.MAX_VALUES", 50)
    data = images.ImageSet(*(images.Images(rng.random((20, 21, 21))) for _ in range(2)))
    found = images.compare_methods(data, 4, "greedy")
    assert (found.pool.block, len(found.pool)) == (3, 49)
    assert (found.first.mask.positions % 3 == 1).all()


@needs_data
@pytest.mark.parametrize("name", ["breastmnist", "pneumoniamnist_balanced_subset", "mnist5k"])
def test_the_default_mask_beats_the_grid_and_greedy_on_real_images(name):
    data = images.load_images(DATA / "images" / f"{name}.npz")
    found = images.compare_methods(data, 25, ["repick", "greedy", "grid"], runs=1)
    repick, greedy, grid = (runs[0].mse for runs in found.runs.values())
    assert repick < min(0.82 * grid, greedy)


def test_the_diagnostic_mask_finds_a_faint_spot_that_tells_the_label():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    values = 0.5 + 0.03 * rng.normal(size=(600, 8, 8))
    values[:, :, :4] += 0.07 * rng.normal(size=(600, 4, 1)).repeat(2, axis=1)
    values[:, 6, 6] += 0.1 * labels
    data = images.ImageSet(
        images.Images(values[:400], labels[:400]), images.Images(values[400:], labels[400:])
    )
    runs = images.compare_methods(data, 4, ["diagnostic", "repick"], runs=1).runs
    assert runs["diagnostic"][0].accuracy > 0.9 > 0.6 > runs["repick"][0].accuracy
    with pytest.raises(kofn.InputError, match="diagnostic needs training images of at least two classes"):
        images.choose_mask(images.Images(values), 4, "diagnostic")


def test_the_stored_mask_opens():
    mask = images.load_mask(Path(__file__).parents[1] / "stored" / "mask-v1.json")
    assert mask == images.Mask([1, 6, 11], 3, 4, "repick")
