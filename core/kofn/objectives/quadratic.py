"""The three quadratic objectives. Their sums run over ordered pairs, so each pair counts twice."""

import numpy as np

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.objective import Candidates, Objective
from kofn.model.terms import all_subsets


class Mrmr(Objective):
    """Relevance to the label, less redundancy between features. The weight defaults to k."""

    name = "mrmr"

    def __init__(self, relevance_weight: float | None = None) -> None:
        self.relevance_weight = relevance_weight

    def build(self, candidates: Candidates) -> Hamiltonian:
        weight = candidates.k if self.relevance_weight is None else self.relevance_weight
        return _quadratic(candidates, weight, redundancy=True, conditional=False)


class Miqubo(Objective):
    """Relevance, plus what each feature adds to each other one."""

    name = "miqubo"

    def __init__(self, relevance_weight: float = 1.0) -> None:
        self.relevance_weight = relevance_weight

    def build(self, candidates: Candidates) -> Hamiltonian:
        return _quadratic(candidates, self.relevance_weight, redundancy=False, conditional=True)


class FullQubo(Objective):
    """Relevance, plus what each feature adds to each other one, less their redundancy."""

    name = "full-qubo"

    def __init__(self, relevance_weight: float = 10.0) -> None:
        self.relevance_weight = relevance_weight

    def build(self, candidates: Candidates) -> Hamiltonian:
        return _quadratic(candidates, self.relevance_weight, redundancy=True, conditional=True)


def _quadratic(candidates: Candidates, weight: float, *, redundancy: bool, conditional: bool) -> Hamiltonian:
    pairs = all_subsets(candidates.n, 2)
    information = candidates.information
    relevance = information.about_label(1)
    couplings = np.zeros(len(pairs))
    if redundancy:
        couplings += 2 * information.between_pairs()
    if conditional:
        # I(f_i; y | f_j) + I(f_j; y | f_i), by the chain rule.
        couplings -= 2 * information.about_label(2) - relevance[pairs[:, 0]] - relevance[pairs[:, 1]]
    return Hamiltonian(
        candidates.n, [(all_subsets(candidates.n, 1), -weight * relevance), (pairs, couplings)]
    )
