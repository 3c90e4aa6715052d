"""The interface of a solver."""

from abc import ABC, abstractmethod
from typing import ClassVar

from kofn.model.problem import Answer, Problem


class Solver(ABC):
    """Turns a problem into a selection. Call it through `kofn.solve`.

    Its typed constructor arguments are its options, and the first line of its docstring is its description
    in `kofn plugins`.

    Attributes:
        name: What users call it.
        max_order: The highest order that it takes, or None for any. Higher terms arrive reduced.
        keeps_k: Whether it holds the count itself. If not, k arrives as a `kofn.mild_penalty`.
        keeps_constraints: Whether it holds `problem.constraints` itself. If not, they arrive as penalties,
            and its answer is repaired.
        count_penalty: The strength of the penalty for k. With None, it is set from the problem. Users can
            give it as an option to any solver that may get that penalty.

    Example:
        >>> class First(Solver):
        ...     name = "first"
        ...
        ...     def solve(self, problem, *, time_limit, seed):
        ...         return kofn.Answer(range(problem.k))
        >>> kofn.solve(kofn.Problem(kofn.Hamiltonian(5), k=2), First()).selected
        (0, 1)
    """

    name: ClassVar[str]
    max_order: int | None = None
    keeps_k: bool = True
    keeps_constraints: bool = False
    count_penalty: float | None = None

    def default_pool_size(self) -> int | None:
        """The most variables to screen a table down to, if the usual number is too many for it."""
        return None

    def prepare(self, problem: Problem) -> None:  # noqa: B027
        """Import the SDK or compile what `problem` needs. This runs before the clock starts."""

    @abstractmethod
    def solve(self, problem: Problem, *, time_limit: float | None, seed: int) -> Answer:
        """Return the best selection found within `time_limit` seconds, or raise `SolverError`.

        Raise `Infeasible` only with a proof.
        """

    def solve_pool(self, problem: Problem, size: int, *, time_limit: float | None, seed: int) -> Answer:
        """As `solve`, with the `size` best selections in `Answer.pool`. The core fills a short pool."""
        return self.solve(problem, time_limit=time_limit, seed=seed)
