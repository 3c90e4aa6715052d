"""The solver `qbsolv`."""

import math
import time
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

import kofn

_MOVES_PER_VARIABLE = 40
_MOST_TABU_WORK = 60_000_000  # List entries in one default tabu search: about a tenth of a second.
# Each call must be short: auto would spend all the time that is left on its first hard subproblem.
_SUBSOLVER_OPTIONS: dict[str, dict[str, Any]] = {"tabu": {"walks": 1}, "auto": {"persist": False}}


class Qbsolv(kofn.Solver):
    """qbsolv's decomposition: subproblems by energy impact for any solver, tabu search, and restarts."""

    name = "qbsolv"

    def __init__(
        self,
        subsolver: str | kofn.Solver = "tabu",
        subsolver_options: dict[str, Any] | None = None,
        subproblem_size: Annotated[int, Field(ge=2)] = 47,
        repeats: PositiveInt | None = None,
        tabu_moves: NonNegativeInt | None = None,
    ) -> None:
        """
        Args:
            subsolver: What solves each subproblem.
            subsolver_options: Its options.
            subproblem_size: The variables in a subproblem.
            repeats: Stop after this many passes without a better selection. The default is 50 with the
                subsolver tabu, and 3 with any other, whose calls may be slow or paid for.
            tabu_moves: Moves of tabu search on the whole problem after each pass. The default follows its
                size, and 0 leaves all the work to the subsolver.
        """
        is_tabu = subsolver == "tabu"
        defaults = _SUBSOLVER_OPTIONS.get(subsolver, {}) if isinstance(subsolver, str) else {}
        self.subsolver = kofn.make_part("solver", subsolver, defaults | (subsolver_options or {}))
        self.subproblem_size = subproblem_size
        self.repeats = repeats or (50 if is_tabu else 3)
        self.tabu_moves = tabu_moves

    def prepare(self, problem: kofn.Problem) -> None:
        # Numba takes a third of a second to import, which listing the plugins should not pay.
        from kofn_qbsolv.landscape import Landscape

        order = min(max(problem.hamiltonian.order, 2), 4)
        tiny = kofn.Hamiltonian.from_binary({tuple(range(order)): 1.0}, 8)
        landscape = Landscape(kofn.Problem(tiny))
        landscape.tabu(1, np.random.default_rng(0), kofn.Deadline(None))
        landscape.subproblem(np.arange(2))
        self.subsolver.prepare(kofn.Problem(tiny, problem.k and 4))

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        from kofn_qbsolv.landscape import Landscape
        from kofn_qbsolv.search import Search

        ends = time.monotonic() + (math.inf if time_limit is None else time_limit)
        landscape = Landscape(problem)
        moves = self.tabu_moves
        if moves is None:
            wanted = min(_MOVES_PER_VARIABLE * problem.n, _MOST_TABU_WORK // landscape.move_work)
            moves = max(wanted, 2 * min(problem.k or problem.n, problem.n - (problem.k or 0)))
        rng = np.random.default_rng(seed)
        return Search(landscape, self.subsolver, self.subproblem_size, moves, rng, ends).run(self.repeats)
