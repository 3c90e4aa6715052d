"""The OPB format of the pseudo-Boolean competitions, with products of any order."""

import itertools
import math
import re
from collections.abc import Iterator
from decimal import Decimal

from kofn.errors import InputError, LimitError
from kofn.model.formats.program import (
    NUMBER,
    RELATION,
    Constraint,
    Polynomial,
    Program,
    allowed_by,
    comment,
    label_comments,
    read_comments,
    syntax_error,
)
from kofn.model.hamiltonian import MAX_VARIABLES
from kofn.model.problem import Problem

_SENSE = re.compile(r"(?i)\s*(min|max)\s*:")
_TERM = re.compile(rf"\s*+([-+]?)\s*({NUMBER})((?:\s*\*?\s*~?[A-Za-z_]\w*+)*+)")
_RIGHT_SIDE = re.compile(rf"\s*({RELATION})\s*([-+]?{NUMBER})\s*;")
_SEMICOLON = re.compile(r"\s*;")
_REST = re.compile(r"\s*\Z")
_SIZES = re.compile(r"#variable=\s*(\d+)\s+#constraint=\s*(\d+)")
_MOST_NEGATIONS = 16
_LARGEST_SUM = 2**53


def read_opb(text: str) -> Problem:
    notes, sizes = read_comments("*", text), _SIZES.search(text)
    text = re.sub(r"(?m)^[ \t]*\*.*", "", text)
    program, position = Program(), 0
    if sense := _SENSE.match(text):
        program.maximise = sense[1].lower() == "max"
        program.objective, position = _expression(text, sense.end())
        if not (ending := _SEMICOLON.match(text, position)):
            raise syntax_error(text, position, "a term such as '+3 x1 ~x2', or ';'")
        position = ending.end()
    while not _REST.match(text, position):
        terms, position = _expression(text, position)
        name = f"number {len(program.constraints) + 1}"
        if not (side := _RIGHT_SIDE.match(text, position)):
            raise syntax_error(text, position, f"the constraint {name}, such as '+1 x1 +1 x2 = 1;'")
        program.constraints.append(Constraint(name, terms, allowed_by(side[1], float(side[2]))))
        position = side.end()
    if not position:
        raise syntax_error(text, 0, "an objective, such as 'min: +3 x1 -2 x1 x2;'")
    if sizes and int(sizes[2]) != len(program.constraints):
        raise InputError(
            f"Its header promises {sizes[2]} constraint(s), but it has {len(program.constraints)}."
        )
    program.bounds = dict.fromkeys(_variables(program, int(sizes[1]) if sizes else 0), (0.0, 1.0))
    program.integers = set(program.bounds)
    _undo_scaling(program, notes)
    return program.problem(notes)


def _expression(text: str, position: int) -> tuple[Polynomial, int]:
    terms: Polynomial = []
    while match := _TERM.match(text, position):
        weight, literals = float(match[1] + match[2]), match[3].replace("*", " ").split()
        if not literals and not match[1]:
            break
        if "~" in match[3]:
            terms += _multiplied_out(literals, weight)
        else:
            terms.append((tuple(literals), weight))
        position = match.end()
    return terms, position


def _multiplied_out(literals: list[str], weight: float) -> Polynomial:
    """~x is 1 - x."""
    plain = [name for name in literals if not name.startswith("~")]
    negated = [name[1:] for name in literals if name.startswith("~")]
    if len(negated) > _MOST_NEGATIONS:
        raise LimitError(f"A term negates {len(negated)} variables; the limit is {_MOST_NEGATIONS}.")
    return [
        ((*plain, *subset), weight * (-1) ** size)
        for size in range(len(negated) + 1)
        for subset in itertools.combinations(negated, size)
    ]


def _variables(program: Program, declared: int) -> list[str]:
    """x1 to xN in that order, as the standard names them; any other names in the order of the file."""
    polynomials = [program.objective, *(constraint.terms for constraint in program.constraints)]
    used = dict.fromkeys(name for terms in polynomials for names, _ in terms for name in names)
    if not all(re.fullmatch(r"x[1-9]\d*", name) for name in used):
        return list(used)
    if declared > MAX_VARIABLES:
        raise LimitError(f"Its header promises {declared:,} variables; the limit is {MAX_VARIABLES:,}.")
    numbers = {int(name[1:]) for name in used}
    if max(numbers, default=0) <= declared:
        numbers = set(range(1, declared + 1))
    return [f"x{number}" for number in sorted(numbers)]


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
    header = f"* #variable= {problem.n} #constraint= {int(has_count)}"
    yield f"{header} #product= {len(products)} sizeproduct= {sum(products)}\n" if products else f"{header}\n"
    if exponent:
        yield comment("*", "exponent", exponent)
    if offset:
        yield comment("*", "offset", offset)
    if problem.maximise:
        yield comment("*", "sense", "max")
    yield from label_comments("*", problem, names)
    yield "min:"
    yield from (f" {weight:+d} {' '.join(names[i] for i in term)}" for term, weight in whole.items())
    yield " ;\n"
    if has_count:
        yield f"{' '.join(f'+1 {name}' for name in names)} = {problem.k} ;\n"


def _exponent(weights: list[float]) -> int:
    """The largest power of ten, up to 1, of which all are multiples, unless a double could not sum those."""
    if not weights:
        return 0
    needed = min(int(Decimal(repr(weight)).normalize().as_tuple().exponent) for weight in set(weights))
    finest = math.ceil(math.log10(math.fsum(map(abs, weights))) - math.log10(_LARGEST_SUM))
    return min(0, max(needed, finest))
