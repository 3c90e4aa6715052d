"""Problems to and from dimod's models.

dimod's spin is +1 where the bit is 1, and kofn's Z is -1 there. Conversions keep the bits, so the same
variables are selected on both sides, at the same energy.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import kofn
from kofn_dwave_anneal.arrays import quadratic_arrays

_UPPER_SIDE = " (upper)"


def to_bqm(problem: kofn.Problem, strength: float | None = None) -> Any:
    """A binary `BinaryQuadraticModel` over 0 to n - 1, followed by any auxiliary variables.

    k and the constraints become `kofn.quadratic_penalty` of this `strength`, which by default is provably
    enough. For a sampler, convert `kofn.mild_penalty(problem)` instead.

    Example:
        >>> to_bqm(kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1, 2): -1.0}))).num_variables
        4
    """
    return _bqm(kofn.reduce_order(_unconstrained(problem, strength)))


def to_polynomial(problem: kofn.Problem, strength: float | None = None) -> Any:
    """A binary `BinaryPolynomial` over 0 to n - 1, of the problem's own order, with penalties as in `to_bqm`.

    Example:
        >>> to_polynomial(kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1, 2): -1.0}))).degree
        3
    """
    import dimod

    energy = _unconstrained(problem, strength)
    every_variable = {(variable,): 0.0 for variable in range(energy.n)}
    return dimod.BinaryPolynomial(every_variable | energy.binary_terms(), "BINARY")


def to_cqm(problem: kofn.Problem) -> Any:
    """A `ConstrainedQuadraticModel` over 0 to n - 1 and any auxiliaries, with k as the constraint "k".

    A constraint is labelled by its name, or else by its number. A range becomes two.

    Example:
        >>> list(to_cqm(kofn.Problem(kofn.Hamiltonian(3), k=2)).constraints)
        ['k']
    """
    import dimod

    model = dimod.ConstrainedQuadraticModel()
    model.set_objective(_bqm(kofn.reduce_order(_checked(problem).hamiltonian)))
    if problem.k is not None:
        model.add_constraint([(variable, 1) for variable in range(problem.n)], "==", problem.k, label="k")
    for number, row in enumerate(problem.constraints):
        label = row.name or f"c{number}"
        while label in model.constraints or label + _UPPER_SIDE in model.constraints:
            label += f" {number}"
        terms = list(row.coefficients.items())
        if row.lower is not None:
            model.add_constraint(terms, "==" if row.lower == row.upper else ">=", row.lower, label=label)
            label += _UPPER_SIDE
        if row.upper is not None and row.upper != row.lower:
            model.add_constraint(terms, "<=", row.upper, label=label)
    return model


def from_dimod(model: Any, k: int | None = None) -> kofn.Problem:
    """The problem in a quadratic model, a polynomial, or a constrained model with linear constraints.

    Labels 0 to n - 1 keep their numbers. Any others become the problem's `names`, in the model's order,
    or sorted for a polynomial, which has none.

    Args:
        model: One of dimod's, on bits or spins.
        k: How many variables to choose, for a model that does not say.

    Raises:
        InputError: If it has another kind of variable or constraint.

    Example:
        >>> import dimod
        >>> from_dimod(dimod.Binary("a") * dimod.Binary("b"), k=1).names
        ('a', 'b')
    """
    import dimod

    if isinstance(model, dimod.BinaryPolynomial):
        labels = sorted(
            model.variables, key=lambda label: (0, label) if type(label) is int else (1, repr(label))
        )
        return _problem(model.items(), labels, model.vartype is dimod.SPIN, k)
    if isinstance(model, dimod.BinaryQuadraticModel):
        return _problem(_terms(model), list(model.variables), model.vartype is dimod.SPIN, k)
    if not isinstance(model, dimod.ConstrainedQuadraticModel | dimod.QuadraticModel):
        raise kofn.InputError(
            "from_dimod needs a BinaryQuadraticModel, BinaryPolynomial, QuadraticModel or "
            f"ConstrainedQuadraticModel; got {type(model).__name__}."
        )
    for label in model.variables:
        if model.vartype(label) is not dimod.BINARY:
            raise kofn.InputError(
                f"Every variable must be BINARY, and {label!r} is {model.vartype(label).name}."
            )
    if isinstance(model, dimod.QuadraticModel):
        return _problem(_terms(model), list(model.variables), False, k)
    return _constrained(_problem(_terms(model.objective), list(model.variables), False, None), model, k)


def _checked(problem: kofn.Problem) -> kofn.Problem:
    if not isinstance(problem, kofn.Problem):
        raise kofn.InputError(f"Converting to dimod needs a kofn.Problem; got {type(problem).__name__}.")
    return problem


def _unconstrained(problem: kofn.Problem, strength: float | None) -> kofn.Hamiltonian:
    is_free = _checked(problem).k is None and not problem.constraints
    return (problem if is_free else kofn.quadratic_penalty(problem, strength)).hamiltonian


def _bqm(hamiltonian: kofn.Hamiltonian) -> Any:
    import dimod

    linear, pairs, weights = quadratic_arrays(hamiltonian)
    quadratic = (*pairs.T.copy(), weights.copy())
    return dimod.BinaryQuadraticModel.from_numpy_vectors(linear, quadratic, hamiltonian.offset, dimod.BINARY)


def _terms(model: Any) -> list[tuple[tuple[Hashable, ...], float]]:
    return [((), model.offset), *(((v,), bias) for v, bias in model.linear.items()), *model.quadratic.items()]


def _problem(
    terms: Iterable[tuple[Iterable[Hashable], float]], labels: Sequence[Hashable], spins: bool, k: int | None
) -> kofn.Problem:
    numbered = set(labels) == set(range(len(labels)))
    number: Mapping[Any, int] = {
        label: i for i, label in enumerate(range(len(labels)) if numbered else labels)
    }
    own = {tuple(number[label] for label in term): float(bias) for term, bias in terms}
    if spins:
        signed = {term: bias * (-1) ** len(term) for term, bias in own.items()}
        hamiltonian = kofn.Hamiltonian.from_spin(signed, len(labels))
    else:
        hamiltonian = kofn.Hamiltonian.from_binary(own, len(labels))
    return kofn.Problem(hamiltonian, k, None if numbered else [str(label) for label in labels])


def _constrained(problem: kofn.Problem, model: Any, k: int | None) -> kofn.Problem:
    """The problem with the model's constraints. One that sums all the variables to a whole number is k."""
    labels = range(problem.n) if problem.names is None else model.variables
    number = {label: i for i, label in enumerate(labels)}
    rows = _with_ranges([_linear(label, each, number) for label, each in model.constraints.items()])
    for row in rows:
        weights = set(row.coefficients.values())
        if len(row.coefficients) == problem.n and len(weights) == 1 and row.lower is not None:
            count = row.lower / weights.pop()
            if row.lower == row.upper and count.is_integer() and 0 <= count <= problem.n:
                if k not in (None, count):
                    raise kofn.InputError(
                        f"The model's constraint selects {count:.0f} variables, but k is {k}."
                    )
                return replace(problem, k=int(count), constraints=[each for each in rows if each is not row])
    return replace(problem, k=k, constraints=rows)


def _linear(label: Hashable, constraint: Any, number: Mapping[Any, int]) -> kofn.Linear:
    terms = constraint.lhs
    if terms.is_soft() or any(terms.quadratic.values()):
        why = "is soft" if terms.is_soft() else "has a product of variables"
        raise kofn.InputError(
            f"The constraint {label!r} {why}. A problem holds only hard linear constraints."
        )
    limit, sense = float(constraint.rhs - terms.offset), constraint.sense.value
    weights = {number[variable]: float(bias) for variable, bias in terms.linear.items()}
    return kofn.Linear(
        weights, None if sense == "<=" else limit, None if sense == ">=" else limit, str(label)
    )


def _with_ranges(rows: list[kofn.Linear]) -> list[kofn.Linear]:
    """Join the two sides into which `to_cqm` splits a range."""
    joined: list[kofn.Linear] = []
    for row in rows:
        last = joined[-1] if joined else None
        if last and row.name == f"{last.name}{_UPPER_SIDE}" and row.coefficients == last.coefficients:
            joined[-1] = replace(last, upper=row.upper)
        else:
            joined.append(row)
    return joined
