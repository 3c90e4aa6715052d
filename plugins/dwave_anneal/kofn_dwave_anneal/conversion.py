"""Problems to and from dimod's models.

dimod's spin is +1 where the bit is 1, and kofn's Z is -1 there. Conversions keep the bits, so the same
variables are selected on both sides, at the same energy.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import kofn
from kofn_dwave_anneal.arrays import quadratic_arrays


def to_bqm(problem: kofn.Problem, strength: float | None = None) -> Any:
    """A binary `BinaryQuadraticModel` over 0 to n - 1, followed by any auxiliary variables.

    A k becomes a quadratic penalty of this `strength`, which by default is provably enough. For a sampler,
    convert `kofn.mild_penalty(problem)` instead.

    Example:
        >>> to_bqm(kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1, 2): -1.0}))).num_variables
        4
    """
    return _bqm(kofn.reduce_order(_unconstrained(problem, strength)))


def to_polynomial(problem: kofn.Problem, strength: float | None = None) -> Any:
    """A binary `BinaryPolynomial` over 0 to n - 1, of the problem's own order. A k becomes a penalty.

    Example:
        >>> to_polynomial(kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1, 2): -1.0}))).degree
        3
    """
    import dimod

    every_variable = {(variable,): 0.0 for variable in range(_checked(problem).n)}
    return dimod.BinaryPolynomial(every_variable | _unconstrained(problem, strength).binary_terms(), "BINARY")


def to_cqm(problem: kofn.Problem) -> Any:
    """A `ConstrainedQuadraticModel` over 0 to n - 1 and any auxiliaries, with k as the constraint "k".

    Example:
        >>> list(to_cqm(kofn.Problem(kofn.Hamiltonian(3), k=2)).constraints)
        ['k']
    """
    import dimod

    model = dimod.ConstrainedQuadraticModel()
    model.set_objective(_bqm(kofn.reduce_order(_checked(problem).hamiltonian)))
    if problem.k is not None:
        model.add_constraint([(variable, 1) for variable in range(problem.n)], "==", problem.k, label="k")
    return model


def from_dimod(model: Any, k: int | None = None) -> kofn.Problem:
    """The problem in a quadratic model, a polynomial, or a constrained model whose one constraint is a count.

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
    count = _count(model)
    if None not in (count, k) and count != k:
        raise kofn.InputError(f"The model's constraint selects {count} variables, but k is {k}.")
    return _problem(_terms(model.objective), list(model.variables), False, k if count is None else count)


def _checked(problem: kofn.Problem) -> kofn.Problem:
    if not isinstance(problem, kofn.Problem):
        raise kofn.InputError(f"Converting to dimod needs a kofn.Problem; got {type(problem).__name__}.")
    return problem


def _unconstrained(problem: kofn.Problem, strength: float | None) -> kofn.Hamiltonian:
    return (problem if _checked(problem).k is None else kofn.quadratic_penalty(problem, strength)).hamiltonian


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


def _count(model: Any) -> int | None:
    """The k in a constrained model."""
    if not model.constraints:
        return None
    (label, constraint), *others = model.constraints.items()
    sides = constraint.lhs
    weights = {sides.linear.get(variable, 0) for variable in model.variables}
    is_count = len(weights) == 1 and 0 not in weights and sides.is_linear() and constraint.sense.value == "=="
    if is_count and not others and not sides.is_soft():
        count = float((constraint.rhs - sides.offset) / weights.pop())
        if count.is_integer():
            return int(count)
    raise kofn.InputError(
        "The only constraint that kofn takes is a hard one that all the variables sum to a whole number; "
        f"this model has {len(model.constraints)}, starting with {label!r}."
    )
