"""What happens inside a run's own process."""

import contextlib
import json
import os
import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kofn.bench.instances import Instance
from kofn.bench.samplers import UNIFORM
from kofn.bench.spec import NONE, Part
from kofn.model.constraints import Linear
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.terms import all_subsets
from kofn.objectives.build import build_problem
from kofn.plugins.registry import make_part
from kofn.solvers.adapting import adapt, make_solver
from kofn.solvers.solving import solve
from kofn.sparsifiers.sparsifying import sparsify

_WARM_UP_SIZE = 6
_WARM_UP_SECONDS = 0.5


def load_core() -> None:
    """Load the plugins' entry points and the common kernels, once for all the runs."""
    table = np.random.default_rng(0).random((20, _WARM_UP_SIZE))
    solve(build_problem(table, np.arange(20) % 2, 3), "exact")


def build(
    start_clock: Callable[[], object], instance: Instance, objective: Part, sparsifier: Part, seed: int
) -> tuple[Problem, Problem]:
    """The original problem, and the one for the solver."""
    _seed_globals(seed)
    original = instance.content
    if not isinstance(original, Problem):
        options: dict[str, Any] = objective.options
        original = build_problem(*original, instance.k or 0, objective.name, **options)
        original = replace(original, constraints=instance.constraints)
    if sparsifier.name == NONE:
        return original, original
    return original, sparsify(
        original, make_part("sparsifier", sparsifier.name, sparsifier.options), seed=seed
    )


def measure(
    start_clock: Callable[[], object],
    problem: Problem,
    solver: Part,
    seed: int,
    seconds: float,
    target: float | None,
) -> dict[str, Any]:
    made = make_solver(solver.name, solver.options | ({} if target is None else {"target": target}))
    # With default options, so that a warm-up never reaches paid hardware. It may refuse so few variables.
    with contextlib.suppress(Exception):
        solve(_miniature(problem), solver.name, time_limit=_WARM_UP_SECONDS)
    made.prepare(adapt(problem, made))
    _seed_globals(seed)
    start_clock()
    cpu_before = _cpu_seconds()
    result = solve(problem, made, time_limit=seconds, seed=seed)
    measured = vars(result) | {"cpu_seconds": _cpu_seconds() - cpu_before}
    # As plain JSON, so that the harness never imports an SDK to read a solver's details.
    return json.loads(json.dumps(measured, default=_plain, skipkeys=True), parse_constant=lambda _: None)


def draw_uniformly(
    start_clock: Callable[[], object], problem: Problem, shots: int, seed: int
) -> dict[str, Any]:
    """A sampler's control. Its clock never starts, since it is the shots that must be equal."""
    result = solve(problem, UNIFORM, shots=shots, seed=seed)
    return result.details | {"energy": result.energy}


def find_worst(start_clock: Callable[[], object], problem: Problem, seconds: float) -> float:
    """The highest energy that annealing finds, where the approximation ratio is 0."""
    return -solve(replace(problem, hamiltonian=-1 * problem.hamiltonian), "anneal", time_limit=seconds).energy


def _miniature(problem: Problem) -> Problem:
    rng = np.random.default_rng(0)
    blocks = [all_subsets(_WARM_UP_SIZE, order + 1) for order in range(min(problem.hamiltonian.order, 4))]
    energy = Hamiltonian(_WARM_UP_SIZE, [(block, rng.normal(size=len(block))) for block in blocks])
    constraints = [Linear({0: 1, 1: 2, 2: 3}, upper=3)] if problem.constraints else []
    return Problem(energy, None if problem.k is None else _WARM_UP_SIZE // 2, constraints=constraints)


def _seed_globals(seed: int) -> None:
    """Every fork would otherwise draw the same numbers, whatever its seed."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
