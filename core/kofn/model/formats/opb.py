"""The OPB format of the pseudo-Boolean competitions, with products of any order."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from kofn.errors import InputError, LimitError
from kofn.model.constraints import Linear, in_whole_numbers
from kofn.model.formats.program import (
    NUMBER,
    RELATION,
    Constraint,
    Polynomial,
    Program,
    allowed_by,
    comment,
    constraint_comments,
    label_comments,
    read_comments,
    sides_of,
    syntax_error,
)
from kofn.model.hamiltonian import MAX_VARIABLES
from kofn.model.problem import Problem
from kofn.model.scales import is_negligible

_SENSE = re.compile(r"(?i)\s*(min|max)\s*:")
_TERM = re.compile(rf"\s*+([-+]?)\s*({NUMBER})((?:\s*\*?\s*~?[A-Za-z_]\w*+)*+)")
_RIGHT_SIDE = re.compile(rf"\s*({RELATION})\s*([-+]?{NUMBER})\s*;")
_SEMICOLON = re.compile(r"\s*;")
_REST = re.compile(r"\s*\Z")
_SIZES = re.compile(r"#variable=\s*(\d+)\s+#constraint=\s*(\d+)")
_SCIP_NOTE = rf"(?m)^\*\s*Obj\. {{}}\s*:\s*([-+]?{NUMBER})\s*$"
MAX_PRODUCT = 64
MAX_EXPANSION = 2_000_000  # Variables in all the terms that negations multiply out to.
_LARGEST_SUM = 2**53


def read_opb(text: str) -> Problem:
    notes, sizes = read_comments("*", text), _SIZES.search(text)
    scip_scale, scip_offset = (re.search(_SCIP_NOTE.format(key), text) for key in ("scale", "offset"))
    text = re.sub(r"(?m)^[ \t]*\*.*", "", text)
    # What kofn wrote with an exponent were doubles to begin with.
    reader = _Expressions(text, must_be_exact="exponent" not in notes)
    program, position = Program(), 0
    if sense := _SENSE.match(text):
        program.maximise = sense[1].lower() == "max"
        program.objective, position = reader.read(sense.end())
        if not (ending := _SEMICOLON.match(text, position)):
            raise syntax_error(text, position, "a term such as '+3 x1 ~x2', or ';'")
        position = ending.end()
    while not _REST.match(text, position):
        terms, position = reader.read(position)
        place = len(program.constraints) + 1
        if not (side := _RIGHT_SIDE.match(text, position)):
            raise syntax_error(text, position, f"the constraint number {place}, such as '+1 x1 +1 x2 = 1;'")
        _check_exact(sum(abs(weight) for _, weight in terms), f"The weights of constraint {place} sum")
        program.constraints.append(Constraint(None, place, terms, allowed_by(side[1], float(side[2]))))
        position = side.end()
    if not position:
        raise syntax_error(text, 0, "an objective, such as 'min: +3 x1 -2 x1 x2;'")
    if sizes and float(sizes[2]) != len(program.constraints):
        raise InputError(
            f"Its header promises {sizes[2]} constraint(s), but it has {len(program.constraints)}."
        )
    program.bounds = dict.fromkeys(_variables(program, float(sizes[1]) if sizes else 0), (0.0, 1.0))
    program.integers = set(program.bounds)
    total = sum(abs(weight) for names, weight in program.objective if names)
    if scip_scale or scip_offset:
        scale = float(scip_scale[1]) if scip_scale else 1.0
        _undo_scip_scaling(program, scale, float(scip_offset[1]) if scip_offset else 0.0)
    is_exact = "exponent" in notes or total < _LARGEST_SUM
    _undo_scaling(program, notes)
    problem = program.problem(notes)
    if not is_exact and not is_negligible(problem.hamiltonian.magnitude / _LARGEST_SUM, problem.hamiltonian):
        _check_exact(total, "Its coefficients sum")
    return problem


def _check_exact(size: float, what: str) -> None:
    if size >= _LARGEST_SUM:
        raise LimitError(
            f"{what} to {size:.4g}. kofn computes in doubles, which hold whole numbers up to the limit of "
            f"2^53 = {_LARGEST_SUM:,}. Divide the numbers by a common factor, and round them."
        )


class _Expressions:
    """Reads a text's sums of products, and keeps count of how far their negations expand."""

    def __init__(self, text: str, must_be_exact: bool) -> None:
        self._text = text
        self._must_be_exact = must_be_exact
        self._expansion = 0

    def read(self, position: int) -> tuple[Polynomial, int]:
        """The terms from `position` on, with like ones added up, and where they end."""
        terms: defaultdict[tuple[str, ...], float] = defaultdict(float)
        while match := _TERM.match(self._text, position):
            weight, literals = float(match[1] + match[2]), match[3].replace("*", " ").split()
            if not literals and not match[1]:
                break
            if len(literals) > MAX_PRODUCT:
                raise LimitError(
                    f"A term multiplies {len(literals):,} variables; the limit is {MAX_PRODUCT}."
                )
            if "~" in match[3]:
                products = self._multiplied_out(literals, weight)
            else:
                products = [(tuple(dict.fromkeys(literals)), weight)]
            for names, share in products:
                terms[names] += share
                if self._must_be_exact:
                    _check_exact(max(abs(share), abs(terms[names])), "A coefficient comes")
            position = match.end()
        return list(terms.items()), position

    def _multiplied_out(self, literals: list[str], weight: float) -> Polynomial:
        """~x is 1 - x."""
        plain = {name for name in literals if not name.startswith("~")}
        negated = sorted({name[1:] for name in literals if name.startswith("~")})
        if len(literals) > 1:
            self._expansion += 2 ** len(negated) * (len(plain) + len(negated) // 2)
        if self._expansion > MAX_EXPANSION:
            raise LimitError(
                f"Its negated variables multiply out to terms that hold more than the limit of "
                f"{MAX_EXPANSION:,} variables in all. A product with m negations makes 2^m terms."
            )
        return [
            (tuple(sorted(plain.union(subset))), weight * (-1) ** size)
            for size in range(len(negated) + 1)
            for subset in itertools.combinations(negated, size)
        ]


def _variables(program: Program, declared: float) -> list[str]:
    """x1 to xN in that order, as the standard names them; any other names in the order of the file."""
    polynomials = [program.objective, *(constraint.terms for constraint in program.constraints)]
    used = dict.fromkeys(name for terms in polynomials for names, _ in terms for name in names)
    if not all(re.fullmatch(r"x[1-9]\d*", name) for name in used):
        return list(used)
    if declared > MAX_VARIABLES:
        raise LimitError(f"Its header promises {declared:,.0f} variables; the limit is {MAX_VARIABLES:,}.")
    if all(float(name[1:]) <= declared for name in used):
        return [f"x{number}" for number in range(1, int(declared) + 1)]
    return sorted(used, key=lambda name: (len(name), name))


def _undo_scip_scaling(program: Program, scale: float, offset: float) -> None:
    """In a file that SCIP wrote, value = scale x (objective + offset), and a maximum has a negative scale."""
    terms = [*program.objective, ((), offset)]
    program.objective = [
        (names, float(Decimal(repr(scale)) * Decimal(repr(weight)))) for names, weight in terms
    ]
    program.maximise ^= scale < 0


def _undo_scaling(program: Program, notes: dict[str, str]) -> None:
    """In a file that kofn wrote, energy = objective x 10^exponent + offset."""
    try:
        exponent, offset = int(notes.pop("exponent", 0)), float(notes.pop("offset", 0))
    except ValueError as error:
        raise InputError(f"Its exponent and offset must be numbers: {error}.") from error
    if exponent:
        program.objective = [
            (names, float(f"{weight:.0f}e{exponent}")) for names, weight in program.objective
        ]
    program.objective.append(((), offset))
    if notes.pop("sense", None) == "max":
        program.objective, program.maximise = [(names, -weight) for names, weight in program.objective], True


def write_opb(problem: Problem) -> Iterator[str]:
    terms = problem.hamiltonian.binary_terms()
    offset = terms.pop((), 0.0)
    exponent = _exponent(list(terms.values()))
    whole = {term: round(Decimal(repr(weight)).scaleb(-exponent)) for term, weight in terms.items()}
    whole = {term: weight for term, weight in whole.items() if weight}
    names = [f"x{number}" for number in range(1, problem.n + 1)]
    products = [len(term) for term in whole if len(term) > 1]
    has_count = problem.k is not None and problem.n > 0
    sides = sides_of(_whole_constraints(problem))
    header = f"* #variable= {problem.n} #constraint= {len(sides) + has_count}"
    yield f"{header} #product= {len(products)} sizeproduct= {sum(products)}\n" if products else f"{header}\n"
    if exponent or sum(map(abs, whole.values())) >= _LARGEST_SUM:
        yield comment("*", "exponent", exponent)
    if offset:
        yield comment("*", "offset", offset)
    if problem.maximise:
        yield comment("*", "sense", "max")
    yield from label_comments("*", problem, names)
    yield from constraint_comments("*", sides)
    yield "min:"
    yield from (f" {weight:+d} {' '.join(names[i] for i in term)}" for term, weight in whole.items())
    yield " ;\n"
    for row, relation, limit in sides:
        sign = -1 if relation == "<=" else 1  # The standard has no "<=".
        yield from (
            f"{sign * int(weight):+d} {names[i]} " for i, weight in (row.coefficients or {0: 0}).items()
        )
        yield f"{relation.replace('<', '>')} {sign * int(limit)} ;\n"
    if has_count:
        yield f"{' '.join(f'+1 {name}' for name in names)} = {problem.k} ;\n"


def _whole_constraints(problem: Problem) -> Iterator[Linear]:
    """Constraints in whole numbers that allow the same selections."""
    whole = in_whole_numbers(problem.constraints, problem.rows)
    for constraint, row in zip(problem.constraints, whole, strict=True):
        weights = dict(zip(row.variables.tolist(), row.weights.tolist(), strict=True))
        if row.lower > row.upper:  # As for 2 x = 1. Both sides are written, and no selection keeps them.
            yield Linear(weights, lower=row.lower, name=constraint.name)
            yield Linear(weights, upper=row.upper, name=constraint.name)
        else:
            lower = -math.inf if constraint.lower is None else row.lower
            upper = math.inf if constraint.upper is None else row.upper
            yield Linear(weights, lower, upper, constraint.name)


def _exponent(weights: list[float]) -> int:
    """The largest power of ten, up to 1, of which all are multiples, unless a double could not sum those."""
    if not weights:
        return 0
    needed = min(int(Decimal(repr(weight)).normalize().as_tuple().exponent) for weight in set(weights))
    finest = math.ceil(math.log10(math.fsum(map(abs, weights))) - math.log10(_LARGEST_SUM))
    return min(0, max(needed, finest))
