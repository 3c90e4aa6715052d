"""Small parts of a large circuit, on which its angles are trained."""

import numpy as np

from kofn.model.hamiltonian import Hamiltonian
from kofn.qaoa.ansatz import Ansatz


def draw_donor(ansatz: Ansatz, size: int, rng: np.random.Generator) -> Ansatz:
    """The circuit on `size` variables that are coupled to each other, drawn at random."""
    if size >= ansatz.n:
        return ansatz
    if ansatz.k is None:
        return Ansatz(_terms_within(ansatz.hamiltonian, _coupled_variables(ansatz.hamiltonian, size, rng)))
    # Under an XY mixer the others hold the rest of k, so that the donor's spins feel the true fields.
    size = max(size, 2)
    outside = np.flatnonzero(~_coupled_variables(ansatz.hamiltonian, size, rng))
    k = int(np.clip(round(ansatz.k * size / ansatz.n), 1, size - 1))
    bits = rng.permutation(len(outside)) < ansatz.k - k
    fixed = dict(zip(outside.tolist(), bits.astype(int).tolist(), strict=True))
    return Ansatz(ansatz.hamiltonian.fix(fixed), ansatz.mixer, k)


def _coupled_variables(hamiltonian: Hamiltonian, size: int, rng: np.random.Generator) -> np.ndarray:
    """A mask that grows along the terms, by their squared weights. Scattered variables may share none."""
    inside = np.zeros(hamiltonian.n, bool)
    blocks = [terms for order, terms in hamiltonian.arrays("spin").items() if 0 < order <= size]
    # The term whose exponential clock rings first is a draw by weight, among whichever terms are allowed.
    clocks = [np.log(rng.exponential(size=len(c))) - 2 * np.log(np.abs(c)) for _, c in blocks]
    while room := size - inside.sum():
        offers = []
        for (indices, _), rings in zip(blocks, clocks, strict=True):
            new = sum(~inside[column] for column in indices.T)
            fits = (new > 0) & (new <= room)
            for is_detached, allowed in enumerate([fits & (new < indices.shape[1]), fits]):
                if allowed.any():
                    row = np.where(allowed, rings, np.inf).argmin()
                    offers.append((is_detached, rings[row], indices[row].tolist()))
        inside[min(offers)[2] if offers else rng.choice(np.flatnonzero(~inside), room, replace=False)] = True
    return inside


def _terms_within(hamiltonian: Hamiltonian, inside: np.ndarray) -> Hamiltonian:
    renumbered = np.cumsum(inside) - 1
    blocks = []
    for terms in hamiltonian.arrays("spin").values():
        indices, coefficients = terms.where(inside[terms.indices].all(axis=1))
        blocks.append((renumbered[indices], coefficients))
    return Hamiltonian(int(inside.sum()), blocks, "spin")
