"""Everything that touches gurobipy."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import numpy as np

import kofn
from kofn_gurobi_milp.program import Program

LICENCE_SIZE = 2000
LICENCE_QUADRATIC_SIZE = 200
_POLL_SECONDS = 0.05


@contextmanager
def new_model() -> Iterator[Any]:
    """A silent model in an environment of its own, which gives its licence back afterwards."""
    try:
        import gurobipy
    except ImportError as error:
        raise kofn.PluginError(f"gurobi needs gurobipy: pip install gurobipy. ({error})") from error
    try:
        with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.Model(env=env) as model:
            yield model
    except gurobipy.GurobiError as error:
        raise kofn.SolverError(f"Gurobi failed with error {error.errno}: {error}") from error


@functools.cache
def licence_is_limited() -> bool:
    """Gurobi names its size limit only by refusing a model, so this offers it an empty one."""
    with new_model() as model:
        import gurobipy

        model.addMVar(LICENCE_SIZE + 1)
        try:
            model.optimize()
        except gurobipy.GurobiError as error:
            if error.errno == gurobipy.GRB.Error.SIZE_LIMIT_EXCEEDED:
                return True
            raise
    return False


def fits_limited_licence(program: Program) -> bool:
    most = LICENCE_QUADRATIC_SIZE if program.pair_costs else LICENCE_SIZE
    return program.size <= most and len(program.rows) <= LICENCE_SIZE


def load(model: Any, program: Program) -> Any:
    """Put `program` into `model`, and return the variables that are the problem's bits."""
    from scipy import sparse

    size, column = program.size, np.arange(program.size)
    whole = column < (size if program.pair_costs else program.n)
    variables = model.addMVar(
        size, ub=np.where(column < len(program.products), 1.0, np.inf), vtype=np.where(whole, "B", "C")
    )
    costs = np.zeros(size)
    costs[list(program.costs)] = list(program.costs.values())
    pair_costs = None
    if program.pair_costs:
        first, second, weights = map(np.concatenate, zip(*program.pair_costs, strict=True))
        pair_costs = sparse.csr_array((weights, (first, second)), (size, size))
    model.setMObjective(pair_costs, costs, 0.0, variables, variables, variables)
    if program.rows:
        columns, values, senses, limits = zip(*program.rows, strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        matrix = sparse.csr_array(
            (np.concatenate(values), np.concatenate(columns), starts), (len(limits), size)
        )
        model.addMConstr(matrix, variables, np.array(senses), np.array(limits, float))
    return variables[: program.n]


def exclude(model: Any, bits: Any, selected: Sequence[int]) -> None:
    """Allow any selection but this one."""
    signs = 1.0 - 2.0 * np.isin(np.arange(bits.size), selected)
    model.addConstr(signs @ bits >= 1 - len(selected))


def solutions(model: Any, bits: Any) -> list[tuple[int, ...]]:
    """Gurobi's pool, best first."""
    found = []
    for number in range(model.SolCount):
        model.setParam("SolutionNumber", number)
        found.append(_selection(bits.PoolNX))
    return found


def _selection(values: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(values > 0.5).tolist())


def optimize(
    model: Any,
    bits: Any,
    parameters: Mapping[str, float],
    patience: float | None,
    is_enough: Callable[[tuple[int, ...]], bool],
) -> str:
    """Run Gurobi, and show `is_enough` every selection that it finds.

    Returns:
        Why it ended: "proof", "infeasible", "target", "work", "time_limit", "patience" or its own status.
    """
    from gurobipy import GRB

    for name, value in parameters.items():
        model.setParam(name, value)
    best, improved_at, interruption = math.inf, math.inf, "patience"

    def watch(model: Any, where: int) -> None:
        nonlocal best, improved_at, interruption
        if where == GRB.Callback.POLLING:  # Nothing can be read there.
            return
        now = model.cbGet(GRB.Callback.RUNTIME)
        if where == GRB.Callback.MIPSOL:
            if is_enough(_selection(model.cbGetSolution(bits))):
                interruption = "target"
                model.terminate()
            if (found := model.cbGet(GRB.Callback.MIPSOL_OBJ)) < best:
                best, improved_at = found, now
        if patience is not None and now - improved_at >= patience:
            model.terminate()

    # A call at every node would slow Gurobi down, and only patience needs one.
    events = [GRB.Callback.MIPSOL] if patience is None else None
    # On the main thread Gurobi swallows Ctrl-C and prints to standard output.
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(model.optimize, watch, events)
        try:
            while not wait([running], _POLL_SECONDS).done:
                pass
        finally:
            while not running.done():
                model.terminate()
                wait([running], _POLL_SECONDS)
    running.result()
    endings = {
        GRB.OPTIMAL: "proof",
        GRB.WORK_LIMIT: "work",
        GRB.TIME_LIMIT: "time_limit",
        GRB.INTERRUPTED: interruption,
        GRB.INFEASIBLE: "infeasible",
        GRB.INF_OR_UNBD: "infeasible",  # Every cost is bounded below.
    }
    return endings.get(model.Status, f"status {model.Status}")
