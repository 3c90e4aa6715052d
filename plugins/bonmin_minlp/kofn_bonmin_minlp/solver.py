"""The solver `bonmin`: branch and bound (Bonami et al., 2008) from several random points."""

import importlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

import kofn
from kofn_bonmin_minlp.model import conditioned, write_model
from kofn_bonmin_minlp.program import Run, find_bonmin, run


class Bonmin(kofn.Solver):
    """Bonmin's branch and bound (B-BB) on the polynomial itself, with multistart. It proves nothing."""

    name = "bonmin"
    keeps_constraints = True

    def __init__(
        self,
        starts: Annotated[int, Field(ge=1, le=10_000)] = 8,
        resolves: Annotated[int, Field(ge=0, le=10_000)] = 2,
        nodes: Annotated[int, Field(ge=1, lt=2**31)] = 1000,
        centre: bool = True,
        executable: str | Path | None = None,
    ) -> None:
        """
        Args:
            starts: Runs of Bonmin, each from its own random point.
            resolves: Further random points from which a run solves the relaxation at each node.
            nodes: The most branch-and-bound nodes in each run.
            centre: Subtract each order's mean coefficient from a dense problem, which with a k is a constant.
            executable: The path of the program, if it is not on the PATH.
        """
        self.starts, self.resolves, self.nodes = starts, resolves, nodes
        self.centre, self.executable = centre, executable

    def default_pool_size(self) -> int | None:
        return 30

    def prepare(self, problem: kofn.Problem) -> None:
        find_bonmin(self.executable)
        importlib.import_module("pyomo.environ")

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        deadline = kofn.Deadline(time_limit)
        runs = self._runs(problem, deadline, seed)
        found = [bits for bits, _ in runs if bits is not None and problem.allows(bits)]
        endings = dict(Counter(ending for _, ending in runs))
        if not found and deadline.reached:
            raise kofn.SolverError("The time limit ran out before Bonmin had a selection. Allow more time.")
        if not found:
            raise kofn.SolverError(
                f"No start of Bonmin gave a selection within {self.nodes:,} nodes. It ended with: "
                f"{'; '.join(endings)}."
            )
        energies = problem.hamiltonian.energy(np.array(found))
        details = {
            "starts": len(runs),
            "agreeing_starts": int(np.isclose(energies, energies.min(), rtol=1e-12, atol=0).sum()),
            "endings": endings,
            "stopped_by_clock": deadline.reached,
        }
        # Bonmin's "optimal" assumes convexity, which these polynomials lack, so no claim is passed on.
        selections = [np.flatnonzero(bits).tolist() for bits in found]
        return kofn.Answer(selections[energies.argmin()], details=details, pool=selections)

    def _runs(self, problem: kofn.Problem, deadline: kofn.Deadline, seed: int) -> list[Run]:
        executable, abandoned = find_bonmin(self.executable), threading.Event()
        model = write_model(problem, conditioned(problem, self.centre), deadline)

        def from_random_point(start: int) -> Run | None:
            if deadline.check():
                return None
            rng = np.random.default_rng([seed, start])
            point = (
                rng.random(problem.n) if problem.k is None else 1.0 * (rng.permutation(problem.n) < problem.k)
            )
            # The first of several starts is a quick one, so that a time limit finds an answer waiting.
            resolves = 0 if start == 0 and self.starts > 1 else self.resolves
            settings = {
                "bonmin.algorithm": "B-BB",
                "bonmin.node_limit": self.nodes,
                "bonmin.num_resolve_at_root": resolves,
                "bonmin.num_resolve_at_node": resolves,
                "bonmin.random_generator_seed": rng.integers(1, 2**31),
            }
            return run(executable, model, point, settings, deadline, abandoned)

        with ThreadPoolExecutor(kofn.thread_count()) as pool:
            try:
                runs = pool.map(from_random_point, range(self.starts))
                return [done for done in kofn.track(runs, "Bonmin's starts", self.starts) if done]
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)
