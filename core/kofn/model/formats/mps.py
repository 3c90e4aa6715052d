"""The MPS format, fixed or free, with the quadratic objective that CPLEX, Gurobi, HiGHS and SCIP write.

Fields are split at white space, so a name cannot hold any.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from kofn.errors import InputError, LimitError
from kofn.model.formats.lp import portable_names
from kofn.model.formats.program import (
    Constraint,
    Interval,
    Polynomial,
    Program,
    constraint_comments,
    label_comments,
    limit_of,
    read_comments,
    refusal,
    require_quadratic,
    sides_of,
)
from kofn.model.problem import Problem

_UNSUPPORTED = {"QCMATRIX", "SOS", "SETS", "INDICATORS", "GENCONS", "PWLOBJ", "CSECTION", "USERCUTS"}
_SENSE = re.compile(r"(?i)(min|max)(?:imi[sz]e)?")
_KINDS = {">=": "G", "<=": "L", "=": "E"}


def read_mps(text: str) -> Problem:
    reader, section = _Reader(), ""
    for number, line in enumerate(text.split("\n"), start=1):
        fields = line.split()
        if not fields or fields[0].startswith("*"):
            continue
        word = fields[0].upper()
        # Data may start in the first column too, as in "RHS c1 5".
        may_be_heading = not line[0].isspace() and (len(fields) <= 2 or word == "NAME")
        if may_be_heading and word in (*reader.sections, *_UNSUPPORTED, "ENDATA"):
            section, fields = word, fields[1:]
            if section == "ENDATA":
                return reader.program().problem(read_comments("*", text))
            if section in ("QCMATRIX", "QSECTION") and fields not in ([], [reader.objective]):
                raise refusal(repr(fields[0]), "has a product of variables")
            if section not in ("OBJSENSE", "OBJNAME") or not fields:
                continue
        if section in _UNSUPPORTED:
            raise refusal(f"on line {number}", f"is in the section {section}")
        handle, expected = reader.sections.get(section, reader.sections["NAME"])
        try:
            handle(fields)
        except (InputError, LimitError) as error:
            raise type(error)(f"Line {number}: {error}") from error
        except (ValueError, KeyError) as error:
            raise InputError(f"Line {number} must be {expected}; got {line.strip()[:60]!r}.") from error
    raise InputError("It has no line ENDATA, so it may be cut short.")


class _Reader:
    """A method for each section's lines. It raises ValueError or KeyError at one that is not as expected."""

    def __init__(self) -> None:
        self.objective: str | None = None
        self._program = Program()
        self._kinds: dict[str, str] = {}
        self._terms: dict[str, Polynomial] = {}
        self._right_sides: dict[str, float] = {}
        self._ranges: dict[str, float] = {}
        self._products: dict[tuple[str, ...], float] = {}
        self._is_integer = False
        self._bounded: set[str] = set()
        rows = "one or two rows from ROWS, each with a number"
        product = "two variables from COLUMNS and a number"
        self.sections: dict[str, tuple[Callable[[list[str]], None], str]] = {
            "NAME": (self._nothing, "a section's name, such as ROWS"),
            "OBJSENSE": (self._sense, "MIN or MAX"),
            "OBJNAME": (self._objective_name, "a row's name"),
            "ROWS": (self._row, "N, L, G or E, and a new name"),
            "LAZYCONS": (self._row, "L, G or E, and a new name"),
            "COLUMNS": (self._column, f"a variable, and {rows}"),
            "RHS": (lambda fields: self._right_sides.update(self._by_row(fields)), rows),
            "RANGES": (lambda fields: self._ranges.update(self._by_row(fields)), rows),
            "BOUNDS": (self._bound, "a bound on a variable from COLUMNS, such as 'UP BND x1 1'"),
            "QUADOBJ": (self._half_matrix, product),
            "QSECTION": (self._half_matrix, product),
            "QMATRIX": (self._whole_matrix, product),
        }

    def _nothing(self, fields: list[str]) -> None:
        raise ValueError

    def _sense(self, fields: list[str]) -> None:
        if not (sense := _SENSE.fullmatch(" ".join(fields))):
            raise ValueError
        self._program.maximise = sense[1].lower() == "max"

    def _objective_name(self, fields: list[str]) -> None:
        (self.objective,) = fields

    def _row(self, fields: list[str]) -> None:
        kind, name = fields
        if kind.upper() not in ("N", "L", "G", "E") or name in self._kinds:
            raise ValueError
        self._kinds[name] = kind.upper()
        self._terms[name] = []
        if kind.upper() == "N" and self.objective is None:
            self.objective = name

    def _by_row(self, fields: list[str]) -> list[tuple[str, float]]:
        """The pairs at the end of a line, which may start with one more name."""
        pairs = fields[len(fields) % 2 :]
        if len(pairs) not in (2, 4) or any(row not in self._kinds for row in pairs[::2]):
            raise ValueError
        return [(row, _number(value)) for row, value in zip(pairs[::2], pairs[1::2], strict=True)]

    def _column(self, fields: list[str]) -> None:
        if len(fields) == 3 and fields[1].strip("'").upper() == "MARKER" and fields[1] not in self._kinds:
            self._is_integer = {"INTORG": True, "INTEND": False}[fields[2].strip("'").upper()]
            return
        if len(fields) % 2 == 0:
            raise ValueError
        name = fields[0]
        if name not in self._program.bounds:
            self._program.declare([name])
            if self._is_integer:
                self._program.integers.add(name)
        for row, weight in self._by_row(fields):
            self._terms[row].append(((name,), weight))

    def _bound(self, fields: list[str]) -> None:
        kind, bounds = fields[0].upper(), self._program.bounds
        if kind in ("BV", "FR", "MI", "PL"):  # These need no value, and the set's name may be left out.
            name = fields[2] if len(fields) > 2 and fields[2] in bounds else fields[min(1, len(fields) - 1)]
            value = math.nan
        else:
            name, text = fields[1:][-2:]
            value = limit_of(_number(text))
        low, high = bounds[name]
        bounds[name] = {
            "UP": (low, value),
            "UI": (low, value),
            "LO": (value, high),
            "LI": (value, high),
            "FX": (value, value),
            "BV": (0.0, 1.0),
            "FR": (-math.inf, math.inf),
            "MI": (-math.inf, high),
            "PL": (low, math.inf),
        }[kind]
        self._bounded.add(name)
        if kind in ("BV", "UI", "LI"):
            self._program.integers.add(name)

    def _half_matrix(self, fields: list[str]) -> None:
        """The objective has x'Qx / 2, and this lists one triangle of Q."""
        first, second, value = fields
        self._add_product(tuple(sorted((first, second))), _number(value) / (2 if first == second else 1))

    def _whole_matrix(self, fields: list[str]) -> None:
        first, second, value = fields
        self._add_product((first, second), _number(value) / 2)

    def _add_product(self, names: tuple[str, ...], weight: float) -> None:
        if any(name not in self._program.bounds for name in names):
            raise ValueError
        if names in self._products:
            raise InputError(
                f"The product of {names[0]!r} and {names[1]!r} is given twice. QUADOBJ lists one triangle "
                "of the matrix, and QMATRIX all of it."
            )
        self._products[names] = weight

    def program(self) -> Program:
        program, objective = self._program, self.objective or ""
        if objective and self._kinds.get(objective) != "N":
            raise InputError(f"Its objective {objective!r} is no row of the kind N.")
        constant = ((), -self._right_sides.get(objective, 0.0))
        program.objective = [*self._terms.get(objective, ()), constant, *self._products.items()]
        for name in program.integers - self._bounded:  # As CPLEX and Gurobi read them.
            program.bounds[name] = (0.0, 1.0)
        names = [name for name, kind in self._kinds.items() if kind != "N"]
        for place, name in enumerate(names, start=1):
            program.constraints.append(Constraint(name, place, self._terms[name], self._allowed(name)))
        return program

    def _allowed(self, row: str) -> Interval:
        kind, limit = self._kinds[row], limit_of(self._right_sides.get(row, 0.0))
        width = limit_of(self._ranges.get(row, 0.0 if kind == "E" else math.inf))
        is_open = math.isinf(width)
        if kind == "G" or (kind == "E" and width > 0):
            return limit, math.inf if is_open else limit + abs(width)
        return -math.inf if is_open else limit - abs(width), limit


def _number(text: str) -> float:
    value = float(text)
    if math.isnan(value) or "_" in text:
        raise ValueError
    return value


def write_mps(problem: Problem) -> Iterator[str]:
    require_quadratic(problem, "MPS")
    names, sides = portable_names(problem), sides_of(problem.constraints)
    terms = {term: problem.value_of(weight) for term, weight in problem.hamiltonian.binary_terms().items()}
    rows = {f"c{place}": side for place, side in enumerate(sides, start=1)}
    if problem.k is not None:
        (rows["k"],) = sides_of([problem.count_constraint])
    columns = defaultdict(list)
    for row, side in rows.items():
        for variable, weight in side.row.coefficients.items():
            columns[variable].append((row, weight))

    yield from label_comments("*", problem, names)
    yield from constraint_comments("*", sides)
    yield "NAME          kofn\n"
    if problem.maximise:
        yield "OBJSENSE\n    MAX\n"
    yield "ROWS\n N  obj\n"
    yield from (f" {_KINDS[side.relation]}  {row}\n" for row, side in rows.items())
    yield "COLUMNS\n    MARKER    'MARKER'                 'INTORG'\n"
    for variable, name in enumerate(names):
        yield _entry(name, "obj", terms.get((variable,), 0.0))
        yield from (_entry(name, row, weight) for row, weight in columns[variable])
    yield "    MARKER    'MARKER'                 'INTEND'\nRHS\n"
    if () in terms:
        yield _entry("RHS", "obj", -terms[()])
    yield from (_entry("RHS", row, side.limit) for row, side in rows.items())
    yield "BOUNDS\n"
    yield from (f" BV BND       {name}\n" for name in names)
    if pairs := [term for term in terms if len(term) == 2]:
        yield "QUADOBJ\n"
        yield from (_entry(names[i], names[j], terms[i, j]) for i, j in pairs)
    yield "ENDATA\n"


def _entry(first: str, second: str, value: float) -> str:
    return f"    {first:8}  {second:8}  {value!r}\n"
