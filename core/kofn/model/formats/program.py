"""What LP, MPS and OPB files share: an objective on named variables, bounds, constraints, kofn's comments."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kofn.errors import InputError, LimitError
from kofn.model.constraints import Linear
from kofn.model.hamiltonian import MAX_VARIABLES, Hamiltonian
from kofn.model.problem import Problem
from kofn.runtime.wording import few

NUMBER = r"(?>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
RELATION = r"<=|=<|>=|=>|==|<|>|="
_WHOLE_WITHIN = 1e-9
_INFINITE = 1e20

Polynomial = list[tuple[tuple[str, ...], float]]
Interval = tuple[float, float]


class Constraint(NamedTuple):
    """`allowed` holds the values that the sum of `terms` may take. `place` counts from 1."""

    name: str | None
    place: int
    terms: Polynomial
    allowed: Interval

    @property
    def called(self) -> str:
        return f"number {self.place}" if self.name is None else repr(self.name)


def limit_of(value: float) -> float:
    """These formats write infinity as a large number."""
    return value if abs(value) < _INFINITE else math.copysign(math.inf, value)


def allowed_by(relation: str, limit: float) -> Interval:
    return -math.inf if "<" in relation else limit, math.inf if ">" in relation else limit


def refusal(constraint: str, why: str) -> InputError:
    return InputError(f"The constraint {constraint} {why}. A problem holds only linear constraints.")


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

    def declare(self, names: Iterable[str]) -> None:
        """A new variable is continuous, from 0 up."""
        for name in dict.fromkeys(names):
            self.bounds.setdefault(name, (0.0, math.inf))
        if len(self.bounds) > MAX_VARIABLES + 1:  # One may stand for the constant.
            raise LimitError(f"It has more variables than the limit of {MAX_VARIABLES:,}.")

    def problem(self, notes: dict[str, str]) -> Problem:
        """The problem on the variables that are not fixed. `notes` are kofn's comments."""
        stated = _stated_count(notes, len(self.constraints))
        bounds, others = self._bounds_and_other_constraints(stated)
        fixed = {name: low for name, (low, high) in bounds.items() if low == high}
        number = {name: place for place, name in enumerate(name for name in bounds if name not in fixed)}
        if unfit := [name for name in number if name not in self.integers or bounds[name] != (0, 1)]:
            raise InputError(
                f"Variables must be binary, integers from 0 to 1, or fixed; these are not: {few(unfit)}."
            )
        rows = [_row(constraint, fixed, number) for constraint in [*self.constraints[:stated], *others]]
        rows[:stated] = [
            replace(row, name=notes.get(f"#{place}")) for place, row in enumerate(rows[:stated], start=1)
        ]
        k, rest = _without_count(rows[stated:], len(number))
        energy = _hamiltonian(_substituted(self.objective, fixed), number, -1.0 if self.maximise else 1.0)
        names = [notes.get(name, name) for name in number]
        return Problem(energy, k, names, maximise=self.maximise, constraints=_ranges([*rows[:stated], *rest]))

    def _bounds_and_other_constraints(self, stated: int) -> tuple[dict[str, Interval], list[Constraint]]:
        """A constraint on one variable is a bound, and the only way for an OPB file to fix one."""
        bounds, others = dict(self.bounds), []
        for constraint in self.constraints[stated:]:
            weights, allowed = _linear(constraint, {})
            if weights is None or len(weights) != 1:
                others.append(constraint)
                continue
            ((name, weight),) = weights.items()
            bounds[name] = _intersection(bounds[name], _divided(allowed, weight))
        for name, interval in bounds.items():
            if interval != (0, 1):
                low, high = bounds[name] = _whole(interval) if name in self.integers else interval
                if low > high:
                    raise InputError(f"No value of the variable {name!r} is within its bounds.")
        return bounds, others


def _stated_count(notes: dict[str, str], most: int) -> int:
    """How many of the first constraints are a problem's own, as kofn wrote them: no bound, and not k."""
    count = notes.get("#constraints", "0")
    if not re.fullmatch(r"\d{1,9}", count) or int(count) > most:
        raise InputError(f"Its comment promises {count} constraint(s), but it has {most}.")
    return int(count)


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

    if not fixed:
        return terms
    return [term if fixed.keys().isdisjoint(term[0]) else without_fixed(*term) for term in terms]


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


def _row(constraint: Constraint, fixed: dict[str, float], number: dict[str, int]) -> Linear:
    weights, (lower, upper) = _linear(constraint, fixed)
    if weights is None:
        raise refusal(constraint.called, "has a product of variables")
    if not weights and lower - _WHOLE_WITHIN <= 0 <= upper + _WHOLE_WITHIN:
        lower, upper = 0.0, 0.0
    try:
        return Linear(
            {number[name]: weight for name, weight in weights.items()}, lower, upper, constraint.name
        )
    except InputError as error:
        raise InputError(f"The constraint {constraint.called} is not valid. {error}") from error


def _interval(row: Linear) -> Interval:
    return -math.inf if row.lower is None else row.lower, math.inf if row.upper is None else row.upper


def _without_count(rows: list[Linear], n: int) -> tuple[int | None, list[Linear]]:
    """The k that the rows state, as an equation or as inequalities, and the other rows."""
    counts, others = (0.0, float(n)), []
    for row in rows:
        weights = set(row.coefficients.values())
        if len(row.coefficients) == n and len(weights) == 1:
            counts = _intersection(counts, _whole(_divided(_interval(row), weights.pop())))
        else:
            others.append(row)
    if counts == (0, n):
        return None, others
    if counts[0] == counts[1]:
        return int(counts[0]), others
    return None, rows


def _ranges(rows: list[Linear]) -> list[Linear]:
    """Join neighbours that bound one sum from its two sides, and drop rows that say nothing."""
    joined: list[Linear] = []
    for row in rows:
        if not row.coefficients and row.lower == row.upper == 0:
            continue
        last = joined[-1] if joined else None
        if last is not None and last.upper is None and row.coefficients.keys() == last.coefficients.keys():
            sign = 1 if row.upper is not None else -1
            lower, upper = _divided(_interval(row), sign)
            is_same_sum = all(sign * weight == last.coefficients[i] for i, weight in row.coefficients.items())
            if is_same_sum and lower == -math.inf and _interval(last)[0] <= upper:
                joined[-1] = replace(last, upper=upper + 0.0)
                continue
        joined.append(row)
    return joined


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


class Side(NamedTuple):
    """A constraint's equation, or one of its bounds."""

    row: Linear
    relation: str
    limit: float


def sides_of(rows: Iterable[Linear]) -> list[Side]:
    """A range makes two, the lower first."""
    sides = []
    for row in rows:
        if row.lower is not None:
            sides.append(Side(row, "=" if row.lower == row.upper else ">=", row.lower))
        if row.upper is not None and row.upper != row.lower:
            sides.append(Side(row, "<=", row.upper))
    return sides


def require_quadratic(problem: Problem, format: str) -> None:
    if problem.hamiltonian.order > 2:
        raise InputError(
            f"An {format} file holds terms up to order 2, and this problem has order "
            f"{problem.hamiltonian.order}. Write an .opb file, which holds any order."
        )


def comment(mark: str, key: str, value: object) -> str:
    """What the format cannot hold, in a versioned comment that other readers pass over."""
    return f"{mark} kofn 1 {key} {json.dumps(value)}\n"


def label_comments(mark: str, problem: Problem, variables: Sequence[str]) -> Iterator[str]:
    for variable, name in zip(variables, problem.names or variables, strict=True):
        if variable != name:
            yield comment(mark, variable, name)


def constraint_comments(mark: str, sides: Sequence[Side]) -> Iterator[str]:
    """That the file starts with these constraints, and their names."""
    if sides:
        yield comment(mark, "#constraints", len(sides))
    for place, side in enumerate(sides, start=1):
        if side.row.name is not None:
            yield comment(mark, f"#{place}", side.row.name)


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
