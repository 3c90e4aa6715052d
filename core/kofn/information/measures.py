"""Plug-in information measures of discrete variables, in bits.

A variable is a vector of labels of any type, or a samples x columns table that is taken jointly.
Every distinct value is its own symbol, so `discretize` continuous data first.
"""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from kofn.errors import InputError


def entropy(*variables: Any) -> float:
    """The joint entropy H(a, b, ...).

    Example:
        >>> kofn.entropy([0, 0, 1, 1], [0, 1, 0, 1])
        2.0
    """
    return _joint_entropy(_symbols(variables))


def mutual_information(a: Any, b: Any) -> float:
    """I(a; b).

    Example:
        >>> kofn.mutual_information([0, 0, 1, 1], ["a", "a", "b", "b"])
        1.0
    """
    first, second = _symbols((a, b))
    own = _joint_entropy([first]), _joint_entropy([second])
    return min(max(0.0, sum(own) - _joint_entropy([first, second])), *own)


def conditional_mutual_information(a: Any, b: Any, given: Any) -> float:
    """I(a; b | given).

    Example:
        >>> kofn.conditional_mutual_information([0, 0, 1, 1], [0, 1, 0, 1], given=[0, 1, 1, 0])
        1.0
    """
    first, second, known = _symbols((a, b, given))
    uncertainty = _joint_entropy([known, first]) - _joint_entropy([known])
    left = _joint_entropy([known, second, first]) - _joint_entropy([known, second])
    return max(0.0, uncertainty - left)


def interaction_information(*variables: Any) -> float:
    """I(a; b; c; ...), where I(a; b; c) = I(a; b) - I(a; b | c). Negative means synergy.

    Example:
        >>> kofn.interaction_information([0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0])
        -1.0
    """
    if len(variables) < 2:
        raise InputError(f"Interaction information needs at least 2 variables; got {len(variables)}.")
    symbols = _symbols(variables)
    return sum(
        (-1) ** (size + 1) * _joint_entropy(list(subset))
        for size in range(1, len(symbols) + 1)
        for subset in itertools.combinations(symbols, size)
    )


def chance_information(freedom: int, n_samples: float, rate: float) -> float:
    """The bits that noise exceeds at this rate, with so many degrees of freedom (the G-test)."""
    return float(chdtri(freedom, rate) / (2 * np.log(2) * n_samples))


def entropy_of_counts(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return abs(float((shares * np.log2(shares)).sum()))


def _symbols(variables: tuple[Any, ...]) -> list[np.ndarray]:
    tables = [np.asarray(variable) for variable in variables]
    shapes = [table.shape for table in tables]
    if any(len(shape) not in (1, 2) or 0 in shape for shape in shapes) or len({s[0] for s in shapes}) != 1:
        raise InputError(f"Give one or more variables with the same number of samples; got shapes {shapes}.")
    if any(pd.isna(table).any() for table in tables):
        raise InputError("A variable has missing values. Drop those samples, or use kofn.discretize first.")
    return [_joined([pd.factorize(column)[0] for column in np.atleast_2d(table.T)]) for table in tables]


def _joined(symbols: list[np.ndarray]) -> np.ndarray:
    joint = symbols[0]
    for other in symbols[1:]:
        joint = pd.factorize(joint * (other.max() + 1) + other)[0]
    return joint


def _joint_entropy(symbols: list[np.ndarray]) -> float:
    return entropy_of_counts(np.bincount(_joined(symbols)))
