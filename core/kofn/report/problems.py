"""Problems and results as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from kofn.model.problem import Problem, Result
from kofn.selection.outcome import describe_proof


def problem_json(problem: Problem) -> dict[str, Any]:
    return {"n": problem.n, "k": problem.k, "terms": problem.hamiltonian.count_terms()}


def problem_text(problem: Problem) -> str:
    terms = ", ".join(
        f"{count:,} of order {order}" for order, count in problem.hamiltonian.count_terms().items()
    )
    return f"choose {'any' if problem.k is None else problem.k} of {problem.n:,}; terms: {terms or 'none'}"


def result_json(problem: Problem, result: Result, is_sparsified: bool) -> dict[str, Any]:
    """If a sparsified form of `problem` was solved, the energies are still those on `problem`."""
    pool = [_selection_json(problem, selected) for selected, _ in result.pool]
    summary = {**asdict(result), **pool[0], "n": problem.n, "k": problem.k, "pool": pool}
    if is_sparsified:
        summary["sparsified_energy"] = result.energy
    return summary | {"constraints": len(problem.constraints), "sense": "max" if problem.maximise else "min"}


def _selection_json(problem: Problem, selected: Sequence[int]) -> dict[str, Any]:
    names = None if problem.names is None else [problem.names[variable] for variable in selected]
    energy = problem.hamiltonian.energy_of(selected)
    return {"features": names, "selected": selected, "energy": energy, "value": problem.value_of(energy)}


def result_text(problem: Problem, result: Result, is_sparsified: bool) -> str:
    energy = problem.hamiltonian.energy_of(result.selected)
    scope = f"among {problem.n:,} candidates"
    if is_sparsified:
        scope += ", in the sparsified problem"
    value = f"Value {_figure(problem.value_of(energy))}, maximised; energy" if problem.maximise else "Energy"
    reached = " That reaches the target energy." if result.details.get("reached_target") else ""
    lines = [
        f"Selected {len(result.selected)}: {_names(problem, result.selected)}",
        f"{value} {_figure(energy)}, in {result.seconds:.2f} s.{reached} "
        + describe_proof(result.status, result.bound, result.details, scope),
    ]
    if count := len(problem.constraints):
        lines.append("It keeps the constraint." if count == 1 else f"It keeps all {count:,} constraints.")
    if "pool_optimal" in result.details:
        lines += ["", *_pool_lines(problem, result, is_sparsified)]
    return "\n".join(lines)


def _pool_lines(problem: Problem, result: Result, is_sparsified: bool) -> list[str]:
    values = [_figure(problem.value_of(problem.hamiltonian.energy_of(one))) for one, _ in result.pool]
    claim = "proved" if result.details["pool_optimal"] else "of those found"
    if is_sparsified:
        claim += ", in the sparsified problem"
    width = max(map(len, values))
    lines = [
        f"The best {len(values):,} ({claim}), with the {'value' if problem.maximise else 'energy'} of each:"
    ]
    for value, (selected, _) in zip(values, result.pool, strict=True):
        lines.append(f"  {value:>{width}}  {_names(problem, selected) or 'none'}")
    return lines


def _names(problem: Problem, selected: Sequence[int]) -> str:
    return ", ".join(problem.names[variable] if problem.names else str(variable) for variable in selected)


def _figure(value: float) -> str:
    """Published optima are whole numbers, so those keep every digit."""
    return f"{value:.0f}" if value.is_integer() and abs(value) < 2**53 else f"{value:.10g}"
