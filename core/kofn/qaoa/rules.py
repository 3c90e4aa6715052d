"""Which edge a round fixes: what a rule sees, and the core's rules."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.qaoa.backend import Correlations, Term

_DIGITS = 12  # Rounding errors must not break a tie.


class Edge(NamedTuple):
    """A proposal that the product of the spins in `term` is `sign`. A spin is -1 where it is selected.

    Example:
        >>> Edge((0, 3), -1)  # Exactly one of the qubits 0 and 3.
        Edge(term=(0, 3), sign=-1)
    """

    term: Term
    sign: int


class Round:
    """What an `EdgeRule` may look at. Its qubits are the variables that are left, numbered from 0.

    Attributes:
        hamiltonian: The circuit's cost, after any penalty and sparsifier.
        variables: The problem's number for each qubit.
        k: The count that an XY mixer keeps, or None.
        terms: The candidates: the Hamiltonian's spin terms, or under an XY mixer every single qubit, since
            a fixed product would make the count nonlinear.
        weights: Their coefficients. Under an XY mixer, each qubit's mean field in a selection of k, less
            the mean of all.

    Example:
        >>> this = Round(Hamiltonian.from_spin({(0,): 0.5, (0, 1): -2.0}), variables=[3, 7])
        >>> this.terms, this.weights.tolist()
        ([(0,), (0, 1)], [0.5, -2.0])
    """

    def __init__(
        self,
        hamiltonian: Hamiltonian,
        variables: Sequence[int],
        k: int | None = None,
        measure: Callable[[], tuple[Correlations, dict[str, Any]]] | None = None,
        significance: float | None = None,
    ) -> None:
        self.hamiltonian, self.variables, self.k = hamiltonian, variables, k
        if k is None:
            self.terms, self.weights = edges_of(hamiltonian)
        else:
            self.terms, self.weights = [(qubit,) for qubit in range(hamiltonian.n)], _fields(hamiltonian, k)
        self._measure, self._significance = measure, significance
        self._measured: Correlations | None = None
        self._details: dict[str, Any] = {}

    @property
    def correlations(self) -> Correlations:
        """Of `terms`, in the circuit of lowest energy. The circuits run when this is first read."""
        if self._measured is None:
            if self._measure is None:
                raise InputError("This round has no circuit, so it has no correlations.")
            self._measured, self._details = self._measure()
        return self._measured

    @cached_property
    def significant(self) -> np.ndarray:
        """Whether each correlation passes the solver's `significance`."""
        values, errors = self.correlations
        if self._significance is None:
            return np.ones(len(values), bool)
        # A fixed count leans every spin the same way, which says nothing about any of them.
        lean = 0.0 if self.k is None else (np.sign(values) * values.mean()).clip(min=0)
        noise = -NormalDist().inv_cdf(self._significance / (2 * len(values))) * errors
        return (np.abs(values) - lean).round(_DIGITS) > noise

    @property
    def is_measured(self) -> bool:
        """Whether the circuits have run."""
        return self._measured is not None

    def details(self, term: Term) -> dict[str, Any]:
        """What the result's `details` keep about this round, once `term` is fixed."""
        if self._measured is None or term not in self.terms:
            return {"correlation": None, "standard_error": None} | self._details
        value, error = (float(part[self.terms.index(term)]) for part in self._measured)
        return {"correlation": value, "standard_error": error} | self._details


class EdgeRule(ABC):
    """Chooses the edge that a round fixes. Give one to `hrqaoa`, or any solver like it, as `rule`.

    Example:
        >>> import kofn
        >>> class HeaviestAgreement(EdgeRule):
        ...     def rank(self, this, rng):
        ...         values = this.correlations.values
        ...         for i in np.argsort(values * this.weights):
        ...             yield Edge(this.terms[i], 1 if values[i] > 0 else -1)
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_spin({(0, 1): 3.0, (1, 2): 1.0}))
        >>> kofn.solve(problem, "hrqaoa", rule=HeaviestAgreement()).details["rounds"][0]["term"]
        [0, 1]
    """

    @abstractmethod
    def rank(self, this: Round, rng: np.random.Generator) -> Iterable[Edge]:
        """Propose edges, the best first.

        Args:
            this: The round.
            rng: The source of any chance, so that the seed fixes the answer.

        Returns:
            Edges, of which the core fixes the first that leaves a feasible selection. With none, it finishes.
        """


class _ByCorrelation(EdgeRule):
    def rank(self, this: Round, rng: np.random.Generator) -> Iterator[Edge]:
        values = this.correlations.values
        ranked = np.argsort(-np.abs(values).round(_DIGITS), kind="stable")
        for index in ranked[this.significant[ranked]]:
            yield Edge(this.terms[index], -1 if values[index] < 0 else 1)


class _ByWeight(EdgeRule):
    def rank(self, this: Round, rng: np.random.Generator) -> Iterator[Edge]:
        for index in np.argsort(-np.abs(this.weights), kind="stable"):
            yield Edge(this.terms[index], 1 if this.weights[index] < 0 else -1)


class _AtRandom(EdgeRule):
    def rank(self, this: Round, rng: np.random.Generator) -> Iterator[Edge]:
        for draw in rng.permutation(2 * len(this.terms)):
            yield Edge(this.terms[draw // 2], 1 if draw % 2 else -1)


RuleName = Literal["correlation", "weight", "random"]

RULES: dict[RuleName, EdgeRule] = {
    "correlation": _ByCorrelation(),
    "weight": _ByWeight(),
    "random": _AtRandom(),
}


def edges_of(hamiltonian: Hamiltonian) -> tuple[list[Term], np.ndarray]:
    """The spin terms other than the constant, and their coefficients."""
    blocks = [terms for order, terms in hamiltonian.arrays("spin").items() if order]
    terms = [term for block in blocks for term in zip(*block.indices.T.tolist(), strict=True)]
    return terms, np.concatenate([np.empty(0), *(block.coefficients for block in blocks)])


def _fields(hamiltonian: Hamiltonian, k: int) -> np.ndarray:
    n, mean_slopes = hamiltonian.n, np.zeros(hamiltonian.n)
    for order, (indices, coefficients) in hamiltonian.arrays("binary").items():
        if 1 <= order <= k:
            others_chosen = math.comb(k - 1, order - 1) / math.comb(n - 1, order - 1)
            mean_slopes += others_chosen * np.bincount(indices.ravel(), coefficients.repeat(order), n)
    return (mean_slopes.mean() - mean_slopes) / 2
