"""The promises of every sparsifier, as tests."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import pytest

from kofn.model.hamiltonian import Hamiltonian, TermDict
from kofn.model.problem import Problem
from kofn.model.sparsifier import Sparsifier
from kofn.model.terms import Form
from kofn.plugins.registry import make_part
from kofn.runtime.threads import use_threads
from kofn.sparsifiers.sparsifying import sparsify
from kofn.testing.cases import CASES, slow_problem
from kofn.testing.parts import check_described, skip_if_listed

_DOMINANT = 1000.0


class SparsifierConformance:
    """The tests of a sparsifier. Subclass this under a name that starts with Test, and set `sparsifier`.

    Attributes:
        sparsifier: The name of an installed sparsifier, or one already made.
        options: Its options.
        dense_size: The variables of a dense quadratic problem from which it must drop something.
        skip_cases: {name of a case: why this sparsifier cannot take it}.

    Example:
        >>> class TestTruncate(SparsifierConformance):
        ...     sparsifier = "truncate"
        ...     options = {"keep": 0.3}
        >>> TestTruncate().test_only_drops_or_reweights("cubic")
    """

    sparsifier: ClassVar[str | Sparsifier]
    options: ClassVar[Mapping[str, Any]] = {}
    dense_size: ClassVar[int] = 12
    skip_cases: ClassVar[Mapping[str, str]] = {}

    def make_sparsifier(self) -> Sparsifier:
        """A fresh one for each test. Override this if `sparsifier` and `options` cannot describe it."""
        return make_part("sparsifier", self.sparsifier, self.options)

    def test_has_a_name_and_a_description(self) -> None:
        check_described(self.make_sparsifier())

    @pytest.mark.parametrize("name", CASES)
    def test_only_drops_or_reweights(self, name: str) -> None:
        """`kofn.sparsify` itself refuses a change to n, k, the offset or the linear terms."""
        skip_if_listed(name, self.skip_cases)
        problem = replace(CASES[name].problem(), hints={"own": 1})
        sparse = sparsify(problem, self.make_sparsifier())
        assert problem.hints == {"own": 1}, "It changed the hints of the caller's problem."
        whole = _couplings(problem, sparse.hamiltonian.form)
        for term, weight in _couplings(sparse, sparse.hamiltonian.form).items():
            assert term in whole, f"It added the term {term}."
            assert (weight > 0) == (whole[term] > 0), f"It changed the sign of the term {term}."
        try:
            json.dumps(dict(sparse.hints), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise AssertionError(f"Its hints must be plain JSON values: {error}") from error

    def test_thins_a_dense_problem_and_keeps_a_term_that_dominates_it(self) -> None:
        dense, pair = slow_problem(self.dense_size), (3, self.dense_size - 2)
        problem = replace(dense, hamiltonian=dense.hamiltonian + Hamiltonian.from_binary({pair: -_DOMINANT}))
        sparse = sparsify(problem, self.make_sparsifier())
        kept, whole = (_couplings(each, sparse.hamiltonian.form) for each in (sparse, problem))
        assert len(kept) < len(whole), "It dropped nothing. Set `dense_size` to a size that it thins."
        assert pair in kept, f"It dropped a term {_DOMINANT:,.0f} times as strong as the others."

    def test_the_seed_fixes_the_result_on_any_number_of_threads(self) -> None:
        made, results = self.make_sparsifier(), []
        for threads in (1, 2):
            with use_threads(threads):
                sparse = sparsify(slow_problem(self.dense_size), made, seed=2**32 - 1)
            results.append((sparse.hamiltonian.binary_terms(), sparse.hints))
        assert results[0] == results[1], "One seed gave two different problems."


def _couplings(problem: Problem, form: Form) -> TermDict:
    terms = problem.hamiltonian.binary_terms() if form == "binary" else problem.hamiltonian.spin_terms()
    return {term: weight for term, weight in terms.items() if len(term) >= 2}
