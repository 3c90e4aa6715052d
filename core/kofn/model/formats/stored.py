"""kofn's own problem file: versioned JSON, described in docs/formats.md."""

import os
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, JsonValue, ValidationError

from kofn.errors import InputError
from kofn.model.constraints import Linear
from kofn.model.hamiltonian import MAX_VARIABLES, Hamiltonian
from kofn.model.problem import Problem
from kofn.model.terms import Form, Terms
from kofn.runtime.documents import Document, read_document, write_document

_Variable = Annotated[int, Field(ge=0, le=MAX_VARIABLES)]


class _Block(BaseModel, strict=True, extra="forbid"):
    order: _Variable
    variables: list[_Variable]
    coefficients: list[float]

    def terms(self) -> Terms:
        count = len(self.coefficients)
        if len(self.variables) != count * self.order:
            raise InputError(
                f"{count} terms of order {self.order} need {count * self.order} variables, "
                f"not {len(self.variables)}."
            )
        indices = np.array(self.variables, np.int32).reshape(count, self.order)
        return Terms(indices, np.array(self.coefficients))


class _Version1(Document, extra="forbid"):
    format: str = "kofn-problem"
    version: int = 1
    n: int
    k: int | None
    form: Form
    names: list[str] | None = None
    hints: dict[str, JsonValue] = {}  # noqa: RUF012
    terms: list[_Block]


class _Version2(_Version1):
    version: int = 2
    maximise: bool = False


class _Constraint(BaseModel, strict=True, extra="forbid"):
    variables: list[_Variable]
    coefficients: list[float]
    lower: float | None = None
    upper: float | None = None
    name: str | None = None

    @classmethod
    def of(cls, row: Linear) -> "_Constraint":
        variables, coefficients = list(row.coefficients), list(row.coefficients.values())
        return cls(
            variables=variables, coefficients=coefficients, lower=row.lower, upper=row.upper, name=row.name
        )

    def linear(self) -> Linear:
        if not len(set(self.variables)) == len(self.variables) == len(self.coefficients):
            raise InputError("A constraint must list each of its variables once, with one coefficient.")
        return Linear(
            dict(zip(self.variables, self.coefficients, strict=True)), self.lower, self.upper, self.name
        )


class _Version3(_Version2):
    version: int = 3
    constraints: list[_Constraint] = []  # noqa: RUF012


def write_stored(problem: Problem, path: str | os.PathLike[str]) -> None:
    hamiltonian = problem.hamiltonian
    # The oldest version that suffices, so that colleagues with an earlier kofn can open the file.
    stored: type[_Version1] = _Version1
    newer: dict[str, Any] = {}
    if problem.maximise:
        stored = _Version2
        newer["maximise"] = True
    if problem.constraints:
        stored = _Version3
        newer["constraints"] = [_Constraint.of(row) for row in problem.constraints]
    try:
        document = stored(
            n=problem.n,
            k=problem.k,
            form=hamiltonian.form,
            names=None if problem.names is None else list(problem.names),
            hints=dict(problem.hints),
            terms=[
                _Block(order=order, variables=indices.ravel().tolist(), coefficients=coefficients.tolist())
                for order, (indices, coefficients) in hamiltonian.arrays(hamiltonian.form).items()
            ],
            **newer,
        )
    except ValidationError as error:
        raise InputError(f"A problem's hints must be JSON; got {error.errors()[0]['input']!r}.") from error
    write_document(document, path)


def read_stored(path: str | os.PathLike[str]) -> Problem:
    stored = read_document(_Version3, path)
    try:
        hamiltonian = Hamiltonian(stored.n, [block.terms() for block in stored.terms], stored.form)
        constraints = [row.linear() for row in stored.constraints]
        return Problem(hamiltonian, stored.k, stored.names, stored.hints, stored.maximise, constraints)
    except InputError as error:
        raise InputError(f"{path} is not a valid kofn-problem file. {error}") from error
