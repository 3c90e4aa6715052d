"""Applies a sparsifier and checks what it returns."""

from dataclasses import replace
from typing import Any

import numpy as np

from kofn.errors import InputError, PluginError
from kofn.model.problem import Problem
from kofn.model.sparsifier import Sparsifier
from kofn.model.terms import Form
from kofn.plugins.registry import make_part
from kofn.runtime.checks import checked_seed


def sparsify(
    problem: Problem, sparsifier: str | Sparsifier = "truncate", *, seed: int | None = 0, **options: Any
) -> Problem:
    """Thin a problem's terms of order 2 and above.

    Args:
        problem: What to thin.
        sparsifier: The name of an installed sparsifier, or one already made.
        seed: Fixes a random sparsifier's choice.
        **options: The sparsifier's own options.

    Returns:
        A problem with the same variables, k, constraints, offset and linear terms.

    Raises:
        InputError: If an option is unknown or has a wrong value.
        PluginError: If the sparsifier is not installed, or breaks its contract.

    Example:
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1): 0.1, (1, 2): -3.0}))
        >>> kofn.sparsify(problem, "truncate", keep=1).hamiltonian.binary_terms()
        {(1, 2): -3.0}
    """
    if not isinstance(problem, Problem):
        raise InputError(f"sparsify needs a kofn.Problem; got {type(problem).__name__}.")
    made = make_part("sparsifier", sparsifier, options)
    sparse = made.sparsify(problem, seed=checked_seed(seed))
    if not isinstance(sparse, Problem) or (sparse.n, sparse.k) != (problem.n, problem.k):
        raise PluginError(
            f"{type(made).__name__}.sparsify must return a Problem with n = {problem.n} and "
            f"k = {problem.k}; got {sparse!r}."
        )
    if not any(
        _same_low_orders(problem, sparse, form) for form in (sparse.hamiltonian.form, "binary", "spin")
    ):
        raise PluginError(f"{type(made).__name__}.sparsify must keep the offset and the linear terms.")
    return replace(problem, hamiltonian=sparse.hamiltonian, hints=sparse.hints)


def _same_low_orders(problem: Problem, sparse: Problem, form: Form) -> bool:
    difference = np.zeros(problem.n + 1)  # The constant, then each variable.
    for sign, hamiltonian in ((1, problem.hamiltonian), (-1, sparse.hamiltonian)):
        for order, (indices, coefficients) in hamiltonian.arrays(form).items():
            if order < 2:
                difference[order + indices.sum(axis=1)] += sign * coefficients
    return bool(np.abs(difference).max() <= 1e-9 * problem.hamiltonian.magnitude)
