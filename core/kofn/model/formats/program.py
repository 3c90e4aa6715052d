"""What LP and OPB files share: an objective on named variables, bounds, constraints, kofn's comments."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.runtime.wording import few

NUMBER = r"(?>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
RELATION = r"<=|=<|>=|=>|==|<|>|="
_WHOLE_WITHIN = 1e-9
_ONLY_A_COUNT = "The only constraint that a problem holds is that all its variables sum to exactly k."

Polynomial = list[tuple[tuple[str, ...], float]]
Interval = tuple[float, float]


class Constraint(NamedTuple):
    """`allowed` holds the values that the sum of `terms` may take."""

    name: str
    terms: Polynomial
    allowed: Interval


def allowed_by(relation: str, limit: float) -> Interval:
    return -math.inf if "<" in relation else limit, math.inf if ">" in relation else limit


def refusal(constraint: str, why: str) -> InputError:
    return InputError(f"The constraint {constraint} {why}. {_ONLY_A_COUNT} Write it as a penalty.")


def syntax_error(text: str, position: int, expected: str) -> InputError:
    rest = text[position:].lstrip()
    line = text.count("\n", 0, len(text) - len(rest) if rest else len(text.rstrip())) + 1
    found = repr(rest[:60].splitlines()[0]) if rest else "the end of the file"
    return InputError(f"Line {line} must go on with {expected}; got {found}.")


@dataclass
class Program:
    """A program as its file states it. `bounds` has every variable, in the order of the problem's."""

    objective: Polynomial = field(default_factory=list)
    maximise: bool = False
    constraints: list[Constraint] = field(default_factory=list)
    bounds: dict[str, Interval] = field(default_factory=dict)
    integers: set[str] = field(default_factory=set)

    def problem(self, labels: dict[str, str]) -> Problem:
        """The problem on the variables that are not fixed, named by `labels` or else as in the file."""
        bounds, others = self._bounds_and_other_constraints()
        fixed = {name: low for name, (low, high) in bounds.items() if low == high}
        number = {name: place for place, name in enumerate(name for name in bounds if name not in fixed)}
        k = _count(others, fixed, len(number))
        if unfit := [name for name in number if name not in self.integers or bounds[name] != (0, 1)]:
            raise InputError(
                f"Variables must be binary, integers from 0 to 1, or fixed; these are not: {few(unfit)}."
            )
        energy = _hamiltonian(_substituted(self.objective, fixed), number, -1.0 if self.maximise else 1.0)
        return Problem(energy, k, [labels.get(name, name) for name in number], maximise=self.maximise)

    def _bounds_and_other_constraints(self) -> tuple[dict[str, Interval], list[Constraint]]:
        """A constraint on one variable is a bound, and the only way for an OPB file to fix one."""
        bounds, others = dict(self.bounds), []
        for constraint in self.constraints:
            weights, allowed = _linear(constraint, {})
            if weights is None or len(weights) != 1:
                others.append(constraint)
                continue
            ((name, weight),) = weights.items()
            bounds[name] = _intersection(bounds[name], _divided(allowed, weight))
        for name in bounds:
            if name in self.integers:
                bounds[name] = _whole(bounds[name])
            if bounds[name][0] > bounds[name][1]:
                raise InputError(f"No value of the variable {name!r} is within its bounds.")
        return bounds, others


def _hamiltonian(terms: Polynomial, number: dict[str, int], sign: float) -> Hamiltonian:
    blocks = []
    for order in {len(names) for names, _ in terms}:
        block = [term for term in terms if len(term[0]) == order]
        variables = np.array([number[name] for names, _ in block for name in names], np.int32)
        blocks.append((variables.reshape(len(block), order), [sign * weight for _, weight in block]))
    return Hamiltonian(len(number), blocks)


def _substituted(terms: Polynomial, fixed: dict[str, float]) -> Polynomial:
    def without_fixed(names: tuple[str, ...], weight: float) -> tuple[tuple[str, ...], float]:
        factor = math.prod(fixed.get(name, 1.0) for name in names)
        return tuple(name for name in names if name not in fixed), weight * factor

    held = set(fixed)
    return [term if held.isdisjoint(term[0]) else without_fixed(*term) for term in terms]


def _linear(constraint: Constraint, fixed: dict[str, float]) -> tuple[dict[str, float] | None, Interval]:
    """Each variable's weight, or None if there are products, and the values that their sum may take."""
    sums: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for names, weight in _substituted(constraint.terms, fixed):
        sums[names] += weight
    offset, (low, high) = sums.pop((), 0.0), constraint.allowed
    terms = {names: weight for names, weight in sums.items() if weight}
    is_linear = all(len(names) == 1 for names in terms)
    weights = {names[0]: weight for names, weight in terms.items()} if is_linear else None
    return weights, (low - offset, high - offset)


def _count(constraints: Sequence[Constraint], fixed: dict[str, float], n: int) -> int | None:
    """The k that the constraints state, as an equation or as two inequalities."""
    counts, binding = (0.0, float(n)), None
    for constraint in constraints:
        weights, allowed = _linear(constraint, fixed)
        if weights is None:
            raise refusal(constraint.name, "has a product of variables")
        if not weights:
            if not allowed[0] - _WHOLE_WITHIN <= 0 <= allowed[1] + _WHOLE_WITHIN:
                raise InputError(f"The fixed variables break the constraint {constraint.name}.")
            continue
        if len(set(weights.values())) > 1:
            raise refusal(constraint.name, "gives its variables different weights")
        if len(weights) < n:
            raise refusal(constraint.name, f"counts only {len(weights):,} of the {n:,} variables")
        narrowed = _intersection(counts, _whole(_divided(allowed, next(iter(weights.values())))))
        if narrowed[0] > narrowed[1]:
            raise InputError(f"No selection of the {n:,} variables meets the constraint {constraint.name}.")
        if narrowed != counts:
            counts, binding = narrowed, constraint.name
    if binding is None:
        return None
    if counts[0] < counts[1]:
        raise refusal(binding, f"allows any count from {counts[0]:,.0f} to {counts[1]:,.0f}")
    return int(counts[0])


def _intersection(first: Interval, second: Interval) -> Interval:
    return max(first[0], second[0]), min(first[1], second[1])


def _divided(interval: Interval, weight: float) -> Interval:
    low, high = sorted(end / weight for end in interval)
    return low, high


def _whole(interval: Interval) -> Interval:
    low, high = interval
    return (
        math.ceil(low - _WHOLE_WITHIN) if math.isfinite(low) else low,
        math.floor(high + _WHOLE_WITHIN) if math.isfinite(high) else high,
    )


def comment(mark: str, key: str, value: object) -> str:
    """What the format cannot hold, in a versioned comment that other readers pass over."""
    return f"{mark} kofn 1 {key} {json.dumps(value)}\n"


def label_comments(mark: str, problem: Problem, variables: Sequence[str]) -> Iterator[str]:
    for variable, name in zip(variables, problem.names or variables, strict=True):
        if variable != name:
            yield comment(mark, variable, name)


def read_comments(mark: str, text: str) -> dict[str, str]:
    """{key: value as text} from the lines that `comment` wrote."""
    found = {}
    for match in re.finditer(rf"(?m)^[ \t]*{re.escape(mark)}\s*kofn\s+(\d+)\s+(\S+)\s+(.*)", text):
        if match[1] != "1":
            raise InputError(f"Its comments have version {match[1]}, and this kofn reads 1. Upgrade kofn.")
        try:
            found[match[2]] = str(json.loads(match[3]))
        except ValueError:
            raise syntax_error(text, match.start(3), "a JSON value") from None
    return found
