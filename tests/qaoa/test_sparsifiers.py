import numpy as np
import pytest

import kofn
from reference import all_bits, energies, random_terms

SPINS = {(): 2.0, (0,): 0.01, (0, 1): -3.0, (1, 2): 0.6, (2, 3): -0.2, (0, 1, 3): 1.0, (0, 2, 3): -0.9}


def thinned(terms, seed=0, **options):
    problem = kofn.Problem(kofn.Hamiltonian.from_spin(terms), k=2)
    return kofn.sparsify(problem, "random-tail", seed=seed, **options).hamiltonian.spin_terms()


def test_random_tail_keeps_large_terms_and_is_unbiased():
    draws = [thinned(SPINS, seed, threshold=1.0) for seed in range(600)]
    for term, weight in SPINS.items():
        seen = np.array([draw.get(term, 0.0) for draw in draws])
        if len(term) < 2 or abs(weight) >= 1:
            assert (seen == weight).all()
        else:
            assert set(seen) == {0.0, np.sign(weight)}
            assert seen.mean() == pytest.approx(weight, abs=0.07)


@pytest.mark.parametrize(("keep", "count"), [(0, 0), (1, 1), (7, 7), (0.2, 7), (1.0, 35), (99, 35)])
def test_random_tail_leaves_as_many_terms_as_asked(rng, keep, count):
    terms = random_terms(rng, 6, 3)
    for seed in range(5):
        assert sum(len(term) > 1 for term in thinned(terms, seed, keep=keep)) == count


def test_the_papers_recipe_keeps_a_head_and_adds_surrogates_for_the_rest():
    draws = [thinned(SPINS, seed, keep=2, surrogates=1) for seed in range(600)]
    for term, weight in SPINS.items():
        seen = np.array([draw.get(term, 0.0) for draw in draws])
        is_kept = len(term) < 2 or abs(weight) >= 1
        assert set(seen.round(9)) == ({weight} if is_kept else {0.0, np.sign(weight) * 1.7})
        assert seen.mean() == pytest.approx(weight, abs=0.1)
    assert {len(draw) for draw in draws} == {5}


def test_random_tail_follows_its_seed(rng):
    terms = random_terms(rng, 6, 3)
    assert thinned(terms, 1) == thinned(terms, 1) != thinned(terms, 2)


@pytest.mark.parametrize("options", [{"keep": 1.5}, {"keep": -1}, {"threshold": -1}, {"threshold": np.nan}])
def test_random_tail_refuses_bad_options(options):
    with pytest.raises(kofn.InputError, match=next(iter(options))):
        thinned(SPINS, **options)


def test_the_summary_counts_terms_and_weight_by_order():
    terms = {(0,): 1.0, (0, 1): -3.0, (1, 2): 1.0, (0, 1, 2): 0.5, (1, 2, 3): -0.25}
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms), k=3)
    summary = kofn.sparsity_summary(problem, kofn.sparsify(problem, "truncate", keep=1))
    rows = [(kept.order, kept.terms_before, kept.terms_after, kept.weight_kept) for kept in summary.orders]
    assert (summary.form, rows) == ("binary", [(1, 1, 1, 1.0), (2, 2, 1, 0.75), (3, 2, 0, 0.0)])


def test_a_raised_coefficient_counts_at_its_original_weight():
    problem = kofn.Problem(kofn.Hamiltonian.from_spin({(0, 1): 1.0, (1, 2): -1.0}))
    summary = kofn.sparsity_summary(problem, kofn.sparsify(problem, "random-tail", keep=1))
    assert (summary.form, summary.orders[0].weight_kept) == ("spin", 0.5)


def test_the_summary_agrees_with_brute_force_on_whether_the_optimum_moved(rng):
    bits, verdicts = all_bits(9, 4), set()
    for keep in (0.0, 0.05, 0.3, 1.0):
        terms = random_terms(rng, 9, 3)
        problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms), k=4)
        sparse = kofn.sparsify(problem, "truncate", keep=keep)
        whole = energies(terms, bits)
        lost = whole[energies(sparse.hamiltonian.binary_terms(), bits).argmin()] - whole.min()
        summary = kofn.sparsity_summary(problem, sparse, "exact")
        assert (summary.energy_lost, summary.optimum_moved) == (pytest.approx(lost), lost > 0)
        assert summary.work == tuple(kofn.solve(one, "exact").details["work"] for one in (problem, sparse))
        verdicts.add(summary.optimum_moved)
    assert verdicts == {True, False}


def test_without_proofs_the_summary_gives_no_verdict(rng):
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 8, 2)), k=4)
    assert kofn.sparsity_summary(problem, kofn.sparsify(problem), "tabu").optimum_moved is None
    with pytest.raises(kofn.InputError, match="same n and k"):
        kofn.sparsity_summary(problem, kofn.Problem(problem.hamiltonian, k=3))


def test_the_command_prints_the_summary(cli, tmp_path, rng):
    file = tmp_path / "problem.json"
    kofn.save_problem(kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 8, 3)), k=4), file)
    command = ["solve", file, "--sparsifier", "truncate", "-o", "sparsifier.keep=20", "--summary"]
    summary = cli(*command, "--json").json["summary"]
    assert sum(kept["terms_after"] for kept in summary["orders"][1:]) == 20
    assert f"{summary['work_before']:,} before" in cli(*command).out
    assert "needs a --sparsifier" in cli("solve", file, "--summary").err
