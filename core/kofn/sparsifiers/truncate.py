"""Keep the heaviest terms (Q4Bio, section 3.2.1)."""

import numbers

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.sparsifier import Sparsifier


def count_to_keep(keep: int | float, total: int) -> int:
    """How many of `total` terms `keep` stands for: a float is a share, an int a count.

    Raises:
        InputError: If `keep` is neither.

    Example:
        >>> count_to_keep(0.25, 40), count_to_keep(50, 40)
        (10, 40)
    """
    if isinstance(keep, numbers.Integral) and keep >= 0:
        return min(int(keep), total)
    if not 0 <= keep <= 1:
        raise InputError(f"keep must be a share from 0.0 to 1.0 or a whole number of terms; got {keep!r}.")
    return round(keep * total)


class Truncate(Sparsifier):
    """Keep the binary terms of order 2 and above with the largest magnitude."""

    name = "truncate"

    def __init__(self, keep: int | float = 0.5) -> None:
        """
        Args:
            keep: The share (a float) or count (an int) of those terms to keep.
        """
        count_to_keep(keep, 0)
        self.keep = keep

    def sparsify(self, problem: Problem, *, seed: int) -> Problem:
        by_order = problem.hamiltonian.arrays("binary")
        blocks = [terms for order, terms in by_order.items() if order < 2]
        ranked = [terms for order, terms in by_order.items() if order >= 2]
        magnitudes = np.concatenate([np.empty(0), *(np.abs(terms.coefficients) for terms in ranked)])
        kept = np.zeros(len(magnitudes), bool)
        kept[np.argsort(-magnitudes, kind="stable")[: count_to_keep(self.keep, len(kept))]] = True
        for terms in ranked:
            own, kept = np.split(kept, [len(terms.coefficients)])
            blocks.append(terms.where(own))
        return Problem(Hamiltonian(problem.n, blocks), problem.k)
