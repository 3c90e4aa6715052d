"""The interface of a sparsifier."""

from abc import ABC, abstractmethod
from typing import ClassVar

from kofn.model.problem import Problem


class Sparsifier(ABC):
    """Drops or reweights terms of order 2 and above. Call it through `kofn.sparsify`.

    Attributes:
        name: What users call it.

    Example:
        >>> class Flat(Sparsifier):
        ...     name = "flat"
        ...
        ...     def sparsify(self, problem, *, seed):
        ...         low = [problem.hamiltonian.arrays("binary")[1]]
        ...         return kofn.Problem(kofn.Hamiltonian(problem.n, low), problem.k)
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0,): 1.0, (0, 1): 2.0}))
        >>> kofn.sparsify(problem, Flat()).hamiltonian.binary_terms()
        {(0,): 1.0}
    """

    name: ClassVar[str]

    @abstractmethod
    def sparsify(self, problem: Problem, *, seed: int) -> Problem:
        """Return a problem with the same n, k, offset and linear terms. The core adds the constraints."""
