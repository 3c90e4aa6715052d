"""The kit passes an honest objective and sparsifier, and fails each way of spoiling them."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import kofn
from kofn.testing import ObjectiveConformance, SparsifierConformance


def complaints(kit, **settings):
    """What every test of the kit says, with each of its parameters."""
    suite, said = type("Suite", (kit,), settings)(), []
    for test in (getattr(suite, name) for name in dir(kit) if name.startswith("test_")):
        for given in itertools.product(*(mark.args[1] for mark in getattr(test, "pytestmark", []))):
            try:
                test(*given)
            except (AssertionError, kofn.KofnError) as error:
                said.append(str(error))
    return "\n".join(said)


def linear(score, **attributes):
    def build(self, candidates):
        scores = score(candidates)
        return kofn.Hamiltonian(len(scores), [(kofn.all_subsets(len(scores), 1), -scores)])

    members = {"__doc__": "Suspect.", "name": "suspect", "build": build, **attributes}
    return type("Suspect", (kofn.Objective,), members)()


def relevance(candidates):
    return candidates.information.about_label(1)


def remembering():
    by_size = {}
    return lambda candidates: by_size.setdefault(candidates.n, relevance(candidates))


def noise(candidates):
    return 1e-6 * np.random.default_rng().random(candidates.n)


OBJECTIVE_FAULTS = {
    "the wrong sign": (lambda c: -relevance(c), "Is a sign wrong"),
    "variables in another order": (lambda c: np.sort(relevance(c)), "order of the variables"),
    "a variable too few": (lambda c: relevance(c)[1:], "must return a Hamiltonian of 7 variables"),
    "no preference": (lambda c: np.ones(c.n), "every selection the same energy"),
    "dividing by a constant's spread": (
        lambda c: relevance(c) + 0 * np.nan_to_num(1 / c.values.std(axis=0)),
        "Its arithmetic went wrong",
    ),
    "unseeded noise": (lambda c: relevance(c) + noise(c), "two sets of energies"),
    "state from the last table": (remembering(), "Does it keep state"),
    "only the first samples": (
        lambda c: relevance(c) + 0.1 * c.values[:50].mean(axis=0),
        "Sorting the samples",
    ),
    "class numbers as amounts": (
        lambda c: np.abs((c.y - c.y.mean()) @ c.values) / len(c.y),
        "Renumbering the classes",
    ),
}


def test_an_honest_objective_draws_no_complaint():
    assert complaints(ObjectiveConformance, objective=linear(relevance)) == ""


@pytest.mark.parametrize("fault", OBJECTIVE_FAULTS)
def test_a_faulty_objective_is_caught(fault):
    score, complaint = OBJECTIVE_FAULTS[fault]
    assert complaint in complaints(ObjectiveConformance, objective=linear(score))


def test_taking_the_end_of_follow_up_for_the_event_is_caught():
    assert "when the follow-up ended" in complaints(
        ObjectiveConformance, objective=linear(relevance, takes_censoring=True)
    )


def test_an_objective_without_labels_must_prefer_features_to_constants():
    def spread(candidates):
        return candidates.values.std(axis=0)

    assert complaints(ObjectiveConformance, objective=linear(spread, needs_labels=False)) == ""
    backwards = linear(lambda candidates: -spread(candidates), needs_labels=False)
    assert "Is a sign wrong" in complaints(ObjectiveConformance, objective=backwards)


def thinning(couplings=lambda ranked: ranked[::2], finish=lambda sparse, problem: sparse):
    """`couplings` gets the (term, weight) pairs of order 2 and above, strongest first."""

    def sparsify(self, problem, *, seed):
        terms = sorted(problem.hamiltonian.binary_terms().items(), key=lambda item: -abs(item[1]))
        kept = [item for item in terms if len(item[0]) < 2] + couplings([t for t in terms if len(t[0]) > 1])
        return finish(kofn.Problem(kofn.Hamiltonian.from_binary(dict(kept), problem.n), problem.k), problem)

    return type("Suspect", (kofn.Sparsifier,), {"__doc__": "Suspect.", "name": "x", "sparsify": sparsify})()


SPARSIFIER_FAULTS = {
    "keeps all": (thinning(list), "It dropped nothing"),
    "keeps the weakest": (thinning(lambda ranked: ranked[1::2]), "times as strong as the others"),
    "keeps magnitudes": (thinning(lambda ranked: [(t, abs(w)) for t, w in ranked[::2]]), "changed the sign"),
    "adds a term": (
        thinning(lambda ranked: [*ranked[:1], ((0, 2), 1.0)] if ranked else []),
        "added the term",
    ),
    "ignores the seed": (
        thinning(
            lambda ranked: ranked[:1] + [t for t in ranked[1:] if np.random.default_rng().random() < 0.5]
        ),
        "two different problems",
    ),
    "loses k": (thinning(finish=lambda sparse, _: replace(sparse, k=None)), "must return a Problem with"),
    "rescales": (
        thinning(finish=lambda sparse, _: replace(sparse, hamiltonian=2 * sparse.hamiltonian)),
        "must keep the offset",
    ),
    "odd hints": (thinning(finish=lambda sparse, _: replace(sparse, hints={"a": {1}})), "plain JSON"),
    "writes on its input": (
        thinning(finish=lambda sparse, problem: problem.hints.update(seen=True) or sparse),
        "hints of the caller's problem",
    ),
}


def test_an_honest_sparsifier_draws_no_complaint():
    assert complaints(SparsifierConformance, sparsifier=thinning()) == ""


@pytest.mark.parametrize("fault", SPARSIFIER_FAULTS)
def test_a_faulty_sparsifier_is_caught(fault):
    sparsifier, complaint = SPARSIFIER_FAULTS[fault]
    assert complaint in complaints(SparsifierConformance, sparsifier=sparsifier)
