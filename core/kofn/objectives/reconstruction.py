"""The objective that needs no label: choose the features from which the others can be rebuilt."""

from collections.abc import Iterator

import numpy as np

from kofn.matrices.blocks import one_blas_thread
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.objective import Candidates, Objective, Screening
from kofn.model.terms import all_subsets, check_dense_size
from kofn.objectives.variance import Moments

# Relative to a feature's variance. It keeps copies from dividing by zero.
_RIDGE = 1e-6
_MOST_FOR_TRIPLES = 200
_READ_WIDTH = 256


class Reconstruction(Objective):
    """The share of all the features' variance that the chosen ones explain. It needs no label."""

    name = "reconstruction"
    needs_labels = False

    def __init__(self, overlap_weight: float | None = None) -> None:
        """
        Args:
            overlap_weight: The weight of what two features both explain. By default, the one that gives
                the greedy selection its true energy.
        """
        self.overlap_weight = overlap_weight

    def build(self, candidates: Candidates) -> Hamiltonian:
        check_dense_size(candidates.n, 2)
        with one_blas_thread():
            values = candidates.values - candidates.values.mean(axis=0)
            covariance, gram, variance = values.T @ values, np.zeros((candidates.n, candidates.n)), 0.0
            for block in _centred_blocks(candidates):
                crossed = block @ values
                gram += crossed.T @ crossed
                variance += (block**2).sum()
        varies = np.ptp(values, axis=0) > 0
        covariance[np.diag_indices_from(covariance)] += np.where(varies, _RIDGE * covariance.diagonal(), 1.0)
        moments = Moments(covariance, gram / (variance or 1.0))
        return reconstruction_energy(moments, candidates.k, self.overlap_weight)

    def screen(self, screening: Screening) -> Iterator[int] | None:
        if screening.n <= screening.size + len(screening.included):
            return None
        return _by_variance_explained(screening)


def _centred_blocks(candidates: Candidates) -> Iterator[np.ndarray]:
    """Every feature of the table that is to be rebuilt, as rows."""
    usable = np.flatnonzero(candidates.table.usable)
    for start in range(0, len(usable), _READ_WIDTH):
        block = candidates.table.columns.read(usable[start : start + _READ_WIDTH])
        yield block - block.mean(axis=1, keepdims=True)


def _by_variance_explained(screening: Screening) -> Iterator[int]:
    """The greedy panel, and then in turn the runners-up for each of its places."""
    from sklearn.utils.extmath import randomized_svd  # It takes a second to import.

    with one_blas_thread():
        rest = screening.values - screening.values.mean(axis=0)
        # The leading components stand for the table, so that no features x features matrix is needed.
        axes, spreads, _ = randomized_svd(rest, screening.size + screening.k, random_state=0)
        components = (axes * spreads).T
        crossed, floor = components @ rest, _RIDGE * np.einsum("ij,ij->j", rest, rest) + np.finfo(float).tiny
        picks, rankings = list(screening.included), []
        for place in range(screening.k):
            if place == len(picks):
                gains = np.einsum("ij,ij->j", crossed, crossed) / (np.einsum("ij,ij->j", rest, rest) + floor)
                gains[picks] = -np.inf
                rankings.append(np.argsort(-gains, kind="stable"))
                picks.append(int(rankings[-1][0]))
            direction = rest[:, picks[place]] / (np.linalg.norm(rest[:, picks[place]]) or 1.0)
            along = direction @ rest
            crossed -= np.outer(components @ direction, along)
            rest -= np.outer(direction, along)
    return iter(np.column_stack(rankings).ravel())


def reconstruction_energy(moments: Moments, k: int, overlap_weight: float | None = None) -> Hamiltonian:
    """Minus the share that k features explain: exact up to k = 3, and a quadratic model beyond."""
    singles = all_subsets(moments.n, 1)
    alone = moments.explained(singles)
    if k == 1:
        return Hamiltonian(moments.n, [(singles, -alone)])
    pairs = all_subsets(moments.n, 2)
    overlap = np.zeros((moments.n, moments.n))
    overlap[*pairs.T] = alone[pairs].sum(axis=1) - moments.explained(pairs)
    if k == 3 and overlap_weight is None and moments.n <= _MOST_FOR_TRIPLES:
        triples = all_subsets(moments.n, 3)
        a, b, c = triples.T
        by_pairs = alone[triples].sum(axis=1) - overlap[a, b] - overlap[a, c] - overlap[b, c]
        cubic = by_pairs - moments.explained(triples)
        return Hamiltonian(moments.n, [(singles, -alone), (pairs, overlap[*pairs.T]), (triples, cubic)])
    if overlap_weight is None:
        overlap_weight = 1.0 if k == 2 else _fitted_weight(moments, k, alone, overlap)
    return Hamiltonian(moments.n, [(singles, -alone), (pairs, overlap_weight * overlap[*pairs.T])])


def _fitted_weight(moments: Moments, k: int, alone: np.ndarray, overlap: np.ndarray) -> float:
    """Weight 1 would subtract what many features share once for every pair of them, and so favour noise."""
    greedy = moments.greedy(k)
    counted_again = alone[greedy].sum() - moments.explained(greedy[None])[0]
    by_pairs = overlap[np.ix_(greedy, greedy)].sum()
    return float(np.clip(counted_again / by_pairs, 1 / (k - 1), 1)) if by_pairs > 0 else 1.0
