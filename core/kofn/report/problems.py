"""Problems and results as text and as JSON."""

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


def result_json(problem: Problem, result: Result, original_energy: float | None) -> dict[str, Any]:
    """`original_energy` is the answer's energy on `problem`, if a sparsified form of it was solved."""
    names = None if problem.names is None else [problem.names[variable] for variable in result.selected]
    summary = {"features": names, **asdict(result), "n": problem.n, "k": problem.k}
    if original_energy is not None:
        summary |= {"energy": original_energy, "sparsified_energy": result.energy}
    return summary | {
        "value": problem.value_of(summary["energy"]),
        "sense": "max" if problem.maximise else "min",
    }


def result_text(problem: Problem, result: Result, original_energy: float | None) -> str:
    names = [problem.names[variable] if problem.names else str(variable) for variable in result.selected]
    energy, scope = result.energy, f"among {problem.n:,} candidates"
    if original_energy is not None:
        energy, scope = original_energy, f"{scope}, in the sparsified problem"
    value = f"Value {_figure(problem.value_of(energy))}, maximised; energy" if problem.maximise else "Energy"
    reached = " That reaches the target energy." if result.details.get("reached_target") else ""
    return (
        f"Selected {len(names)}: {', '.join(names)}\n"
        f"{value} {_figure(energy)}, in {result.seconds:.2f} s.{reached} "
        + describe_proof(result.status, result.bound, result.details, scope)
    )


def _figure(value: float) -> str:
    """Published optima are whole numbers, so those keep every digit."""
    return f"{value:.0f}" if value.is_integer() and abs(value) < 2**53 else f"{value:.10g}"
