"""From a table to a `Problem`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kofn.dataset.sample_ids import aligned
from kofn.errors import InputError, PluginError
from kofn.information.binning import bins_by_column
from kofn.matrices.columns import Columns
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.objective import Estimator, Objective
from kofn.model.problem import Problem
from kofn.objectives.candidates import FeatureTable, TableCandidates
from kofn.plugins.registry import make_part
from kofn.preprocess.marking import refuse_raw_counts
from kofn.runtime.checks import whole_number
from kofn.targets.reading import as_target


def build_problem(
    X: Any,
    y: Any = None,
    k: int = 10,
    objective: str | Objective = "entropy-cubo",
    *,
    estimator: str | Estimator = "binned",
    bins: Any = 5,
    target_type: str = "auto",
    **options: Any,
) -> Problem:
    """Write "choose k columns of X" as a problem, with one variable for every column, in order.

    Args:
        X: Samples x features: an array, a sparse matrix or a DataFrame.
        y: One label for each sample.
        k: How many features to choose.
        objective: The name of an objective, or one already made.
        estimator: How information is estimated.
        bins: The number of quantile bins: one, or one for each column.
        target_type: "classes" or "continuous", to overrule the guess.
        **options: The objective's own options.

    Returns:
        The problem, with the columns' names.

    Raises:
        InputError: The data or an option is not what it must be.
        LimitError: The objective would have too many terms.

    Example:
        >>> problem = kofn.build_problem([[0, 0], [1, 0], [0, 1], [1, 1]], list("aabb"), k=1)
        >>> problem.hamiltonian.binary_terms()
        {(1,): -1.0}
    """
    made = make_part("objective", objective, options)
    refuse_raw_counts(X)
    columns = Columns(X)
    k = checked_k(k, columns.n_features)
    target = as_target(aligned(X, y, "y"), columns.n_samples, target_type) if made.needs_labels else None
    made.check_target(target)
    usable = np.ones(columns.n_features, bool)
    table = FeatureTable(
        columns, target, bins_by_column(columns, bins), make_part("estimator", estimator), usable
    )
    return build_on(table, range(columns.n_features), k, made)


def checked_k(k: Any, n_features: int) -> int:
    if whole_number("k", k, 1) > n_features:
        raise InputError(f"Cannot choose k = {k} of only {n_features} feature(s).")
    return int(k)


def build_on(
    table: FeatureTable, indices: Sequence[int], k: int, objective: Objective, given: Sequence[int] = ()
) -> Problem:
    """The problem of choosing k of the columns `indices`, of which `given` will be fixed in the panel."""
    hamiltonian = objective.build(
        TableCandidates(table, indices, k, [indices.index(column) for column in given])
    )
    if not isinstance(hamiltonian, Hamiltonian) or hamiltonian.n != len(indices):
        raise PluginError(
            f"{type(objective).__name__}.build must return a Hamiltonian of {len(indices)} variables; "
            f"got {hamiltonian!r}."
        )
    return Problem(hamiltonian, k, [table.columns.names[index] for index in indices])
