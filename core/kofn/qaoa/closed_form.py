"""Exact correlations of a sparse quadratic circuit at depth one under the X mixer, for any number of qubits.

Let J_i be spin i's couplings followed by its field, and C(v) the product of cos(2 gamma v_l) over a vector.
With the coupling between i and j left out of both J_i and J_j,

    <Z_i Z_j> = sin(4 beta) sin(2 gamma J_ij) (C(J_i) + C(J_j)) / 2
                + sin(2 beta)^2 (C(J_i - J_j) - C(J_i + J_j)) / 2,

and <Z_i> is sin(2 beta) sin(2 gamma h_i) C(J_i), with the field h_i left out
(Ozaeta, van Dam and McMahon, 2022).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kofn.model.hamiltonian import Hamiltonian
from kofn.qaoa.backend import Circuit, Correlations, Term, terms_by_order

# Every coupling holds the rows of both its spins, so memory grows as the square of this.
_MOST_NEIGHBOURS = 32


def has_closed_form(hamiltonian: Hamiltonian) -> bool:
    if hamiltonian.order != 2:
        return hamiltonian.order < 2
    return bool(np.bincount(hamiltonian.arrays("spin")[2].indices.ravel()).max() <= _MOST_NEIGHBOURS)


def closed_form(circuit: Circuit, terms: Sequence[Term]) -> Correlations:
    """`terms` have one or two qubits."""
    from scipy.sparse import csr_array

    (gamma,), (beta,), n = circuit.gammas, circuit.betas, circuit.n
    by_order, couplings = circuit.hamiltonian.arrays("spin"), csr_array((n + 1, n + 1))
    for indices, coefficients in (by_order[order] for order in (1, 2) if order in by_order):
        # A field is a coupling to one more spin.
        ends = np.pad(indices, [(0, 0), (0, 2 - indices.shape[1])], constant_values=n)
        couplings += csr_array((2 * gamma * coefficients, tuple(ends.T)), shape=couplings.shape)
    couplings += couplings.T

    def split(spins: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, Any]:
        """One entry of each spin's row, and the rest of that row."""
        rows, entries = couplings[spins], couplings[spins, columns]
        return entries, rows - csr_array((entries, (np.arange(len(spins)), columns)), shape=rows.shape)

    values = np.empty(len(terms))
    for positions, qubits in terms_by_order(terms, n):
        if qubits.shape[1] == 1:
            fields, rest = split(qubits[:, 0], np.full(len(qubits), n))
            values[positions] = np.sin(2 * beta) * np.sin(fields) * _cosines(rest)
        else:
            (shared, first), (_, second) = split(*qubits.T), split(*qubits.T[::-1])
            direct = np.sin(4 * beta) * np.sin(shared) * (_cosines(first) + _cosines(second))
            indirect = np.sin(2 * beta) ** 2 * (_cosines(first - second) - _cosines(first + second))
            values[positions] = (direct + indirect) / 2
    return Correlations(values, np.zeros(len(terms)))


def _cosines(rows: Any) -> np.ndarray:
    """The product of the cosines in each row of a sparse array."""
    entries, products = rows.tocoo(), np.ones(rows.shape[0])
    np.multiply.at(products, entries.row, np.cos(entries.data))
    return products
