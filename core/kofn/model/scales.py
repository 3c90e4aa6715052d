"""How finely a problem tells its selections apart, which decides whether a rounded proof is a proof."""

import math

import numpy as np

from kofn.model.hamiltonian import Hamiltonian

# An error counts as none below this share of the finest scale.
NEGLIGIBLE = 1e-4
_MOST_VALUES = 4000
_ROUNDING = 1e-13


def finest_scale(hamiltonian: Hamiltonian) -> float:
    """The range over which the most crowded coefficients of one order differ from each other.

    Their sizes alone would not do: under a penalty of 1e8 all are large, and differ in the ninth digit.
    """
    finest = math.inf
    for order, (_, coefficients) in hamiltonian.arrays(hamiltonian.form).items():
        if order:
            sample = coefficients[:: 1 + len(coefficients) // _MOST_VALUES]
            values = np.unique(np.append(sample, 0.0))
            gaps = np.diff(values)
            # A few gaps as small as rounding are equal values summed in another order. Most of them are not.
            real = gaps[gaps >= min(_ROUNDING * np.median(np.abs(values)), np.median(gaps))]
            # Among values spread evenly at random, a tenth of the gaps are under a tenth of the mean.
            crowded = min(10 * np.quantile(real, 0.1, method="lower"), np.median(gaps))
            finest = min(finest, float(len(gaps) * crowded))
    return finest


def is_negligible(error: float, hamiltonian: Hamiltonian) -> bool:
    """Whether energies that differ by `error` are as good as equal."""
    if error <= 0:
        return True
    blocks = [terms.coefficients for order, terms in hamiltonian.arrays(hamiltonian.form).items() if order]
    if error < 1 and all((block == np.rint(block)).all() for block in blocks):
        return True
    return error <= NEGLIGIBLE * finest_scale(hamiltonian)
