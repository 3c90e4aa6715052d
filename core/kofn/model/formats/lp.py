"""CPLEX's LP format, as CPLEX, Gurobi, HiGHS, SCIP, Zimpl, Pyomo and dimod write it."""

import itertools
import math
import re
from collections.abc import Iterator

from kofn.errors import InputError
from kofn.model.formats.program import (
    NUMBER,
    RELATION,
    Constraint,
    Polynomial,
    Program,
    allowed_by,
    constraint_comments,
    label_comments,
    limit_of,
    read_comments,
    refusal,
    require_quadratic,
    sides_of,
    syntax_error,
)
from kofn.model.problem import Problem

_SECTIONS = {
    "minimise": r"minimi[sz]e|minimum|min",
    "maximise": r"maximi[sz]e|maximum|max",
    "constraints": r"subject[ \t]+to|such[ \t]+that|s\.t\.|st\.?|lazy[ \t]+constraints",
    "unsupported": r"general[ \t]+constraints?|gencons|semi-continuous|semis?|sos|pwlobj|user[ \t]+cuts",
    "bounds": r"bounds?",
    "binary": r"binary|binaries|bin",
    "integer": r"generals?|gen|integers?",
    "end": r"end",
}
_KEYWORD = "|".join(f"(?P<{kind}>{words})" for kind, words in _SECTIONS.items())
# Before a colon, such a word is a constraint's name.
_HEADING = re.compile(rf"(?im)^[ \t]*(?:{_KEYWORD})(?!\S)(?![ \t]*:)")
_NAME = r"[^\s\d.,;:+\-*^<>=\[\]/](?:[^\s:+\-*^<>=\[\]]++|\[[^\s\]]*\])*+"  # Gurobi writes x[1,2].
_LIMIT = rf"[-+]?\s*(?:{NUMBER}|(?i:inf(?:inity)?)\b)"
_LABEL = re.compile(r"\s*([^\s:]+)\s*:")
_TERM = re.compile(
    rf"\s*+(?P<signs>[-+][-+\s]*+)?(?:(?P<open>\[)|(?P<close>\])(?:\s*/\s*(?P<divisor>{NUMBER}))?"
    rf"|(?:(?P<weight>{NUMBER})\s*\*?\s*)?(?P<first>{_NAME})(?:\s*(?P<square>\^\s*2\b)|\s*\*\s*(?P<second>{_NAME}))?"
    rf"|(?P<constant>{NUMBER}))"
)
_RIGHT_SIDE = re.compile(rf"\s*({RELATION})\s*({_LIMIT})(\s*->)?")
_BOUND = re.compile(
    rf"\s*(?:({_LIMIT})\s*({RELATION})\s*)?({_NAME})(?:[ \t]*({RELATION})\s*({_LIMIT})|[ \t]+((?i:free))\b)?"
)
_REST = re.compile(r"\s*\Z")
# Other programs read a leading "e" as an exponent, and "inf" or "nan" as a number.
_PORTABLE_NAME = re.compile(
    rf"(?ai)(?!e|inf|nan|(?:{_KEYWORD}|constant|free|subject|such)$)[a-z_][\w.#]{{0,200}}"
)


def read_lp(text: str) -> Problem:
    labels = read_comments("\\", text)
    text = re.sub(r"\\.*", "", text)
    headings = list(_HEADING.finditer(text))
    if (
        not headings
        or headings[0].lastgroup not in ("minimise", "maximise")
        or text[: headings[0].start()].strip()
    ):
        raise syntax_error(text, 0, "Minimize or Maximize")
    program, binary = Program(maximise=headings[0].lastgroup == "maximise"), []
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    for heading, end in zip(headings, ends, strict=True):
        kind, start = heading.lastgroup, heading.end()
        if kind == "end":
            break
        if heading is headings[0]:
            _read_objective(program, text, start, end)
        elif kind == "constraints":
            _read_constraints(program, text, start, end)
        elif kind == "bounds":
            _read_bounds(program, text, start, end)
        elif kind in ("binary", "integer"):
            names = _listed_names(text[start:end])
            program.declare(names)
            program.integers.update(names)
            if kind == "binary":
                binary += names
        elif entries := text[start:end].split():
            raise refusal(f"{entries[0].rstrip(':')!r}", f"is in the section {heading[0].strip()!r}")
    for name in binary:
        low, high = program.bounds[name]
        program.bounds[name] = max(low, 0), min(high, 1)
    return program.problem(labels)


def _listed_names(text: str) -> list[str]:
    names = text.split()
    for name in names:
        if not re.fullmatch(_NAME, name):
            raise InputError(
                f"{name!r} cannot be a variable's name in this format, where it reads as arithmetic. "
                "Start each name with a letter, and leave + - * ^ < > = : out of it."
            )
    return names


def _read_objective(program: Program, text: str, start: int, end: int) -> None:
    label = _LABEL.match(text, start, end)
    program.objective, position = _expression(program, text, label.end() if label else start, end)
    if not _REST.match(text, position, end):
        raise syntax_error(text, position, "a signed term of order 2 at most, such as '+ 2.5 x1'")


def _read_constraints(program: Program, text: str, position: int, end: int) -> None:
    while not _REST.match(text, position, end):
        label = _LABEL.match(text, position, end)
        terms, position = _expression(program, text, label.end() if label else position, end)
        constraint = Constraint(label[1] if label else None, len(program.constraints) + 1, terms, (0, 0))
        name = constraint.called
        if not (side := _RIGHT_SIDE.match(text, position, end)):
            raise syntax_error(text, position, f"the constraint {name}, as terms, a relation and a number")
        if side[3]:
            raise refusal(name, "is an indicator")
        program.constraints.append(constraint._replace(allowed=allowed_by(side[1], _limit(side[2]))))
        position = side.end()


def _expression(program: Program, text: str, position: int, end: int) -> tuple[Polynomial, int]:
    """The terms from `position` on, and where they end."""
    terms: Polynomial = []
    bracket: tuple[int, float] | None = None  # Where its terms start, and the sign before it.
    is_first = True
    while match := _TERM.match(text, position, end):
        signs, opens, closes, divisor, weight, first, square, second, constant = match.groups()
        sign = -1.0 if signs and signs.count("-") % 2 else 1.0
        if closes and bracket and not signs and float(divisor or 1):
            factor = bracket[1] / float(divisor or 1)
            terms[bracket[0] :] = [(names, factor * each) for names, each in terms[bracket[0] :]]
            bracket = None
        elif closes or (opens and bracket) or not (signs or is_first or opens):
            break
        elif opens:
            bracket = len(terms), sign
        elif first:
            names = (first, first) if square else (first, second) if second else (first,)
            terms.append((names, sign * float(weight or 1)))
        else:
            terms.append(((), sign * float(constant)))
        position, is_first = match.end(), bool(opens)
    if bracket:
        raise syntax_error(text, position, "a signed term of order 2 at most, or ']'")
    program.declare(itertools.chain.from_iterable(names for names, _ in terms))
    return terms, position


def _read_bounds(program: Program, text: str, position: int, end: int) -> None:
    while not _REST.match(text, position, end):
        match = _BOUND.match(text, position, end)
        if not match or not (match[2] or match[4] or match[6]):
            raise syntax_error(text, position, "a bound, such as '0 <= x1 <= 1'")
        left_limit, left, name, right, right_limit, is_free = match.groups()
        low, high = (-math.inf, math.inf) if is_free else program.bounds.get(name, (0.0, math.inf))
        mirrored = left and left.translate(str.maketrans("<>", "><"))
        for relation, limit in ((mirrored, left_limit), (right, right_limit)):
            if relation:
                low = low if "<" in relation else _limit(limit)
                high = high if ">" in relation else _limit(limit)
        program.bounds[name], position = (low, high), match.end()


def _limit(text: str) -> float:
    return limit_of(float("".join(text.split())))


def portable_names(problem: Problem) -> list[str]:
    """The problem's own names if every program can read them all, and otherwise x1, x2 and so on."""
    names = list(problem.names or ())
    if len(set(names)) == problem.n and all(map(_PORTABLE_NAME.fullmatch, names)):
        return names
    return [f"x{number}" for number in range(1, problem.n + 1)]


def write_lp(problem: Problem) -> Iterator[str]:
    require_quadratic(problem, "LP")
    names, sides = portable_names(problem), sides_of(problem.constraints)
    terms = {term: problem.value_of(weight) for term, weight in problem.hamiltonian.binary_terms().items()}
    yield from label_comments("\\", problem, names)
    yield from constraint_comments("\\", sides)
    yield "Maximize\n obj:\n" if problem.maximise else "Minimize\n obj:\n"
    # Every variable stands here, so that readers number them as the problem does.
    yield from (_term(terms.get((i,), 0.0), name) for i, name in enumerate(names))
    if () in terms:  # Gurobi would take a bare number for a variable's name.
        yield _term(terms[()], "Constant")
    if pairs := [term for term in terms if len(term) == 2]:
        yield " + [\n"
        yield from (_term(2 * terms[i, j], f"{names[i]} * {names[j]}") for i, j in pairs)
        yield " ] / 2\n"
    yield "Subject To\n"
    for place, (row, relation, limit) in enumerate(sides, start=1):
        yield f" c{place}:\n"
        yield from (_term(weight, names[i]) for i, weight in (row.coefficients or {0: 0.0}).items())
        yield f" {relation} {limit!r}\n"
    if problem.k is not None and names:
        yield " k:\n"
        yield from (f" + {name}\n" for name in names)
        yield f" = {problem.k}\n"
    if () in terms:
        yield "Bounds\n Constant = 1\n"
    yield "Binary\n"
    yield from (f" {name}\n" for name in names)
    yield "End\n"


def _term(weight: float, variables: str) -> str:
    return f" {'-' if weight < 0 else '+'} {abs(weight)!r} {variables}\n"
