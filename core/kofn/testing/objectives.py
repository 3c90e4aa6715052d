"""The promises of every objective, as tests."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pytest

import kofn
from kofn.testing.parts import check_described, skip_if_listed
from kofn.testing.tables import MARKERS, TABLES, Sample, censored, planted

_SAME_ENERGIES = 1e-4  # Of their range, which allows for sums in single precision.
_WIDE = 150


class ObjectiveConformance:
    """The tests of an objective. Subclass this under a name that starts with Test, and set `objective`.

    Attributes:
        objective: The name of an installed objective, or one already made.
        options: Its options.
        skip_cases: {name of a table: why this objective cannot take it}.

    Example:
        >>> class TestMrmr(ObjectiveConformance):
        ...     objective = "mrmr"
        >>> TestMrmr().test_takes_the_table("a constant column")
    """

    objective: ClassVar["str | kofn.Objective"]
    options: ClassVar[Mapping[str, Any]] = {}
    skip_cases: ClassVar[Mapping[str, str]] = {}

    def make_objective(self) -> "kofn.Objective":
        """A fresh objective for each test. Override this if `objective` and `options` cannot describe it."""
        return kofn.make_part("objective", self.objective, self.options)

    def test_has_a_name_and_a_description(self) -> None:
        check_described(self.make_objective())

    @pytest.mark.parametrize("name", TABLES)
    def test_takes_the_table(self, name: str) -> None:
        skip_if_listed(name, self.skip_cases)
        sample = TABLES[name]
        given = Sample(sample.X.copy(), sample.y.copy(), sample.k)
        # Some libraries switch NumPy's warnings off for the whole process.
        with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn", under="ignore"):
            warnings.simplefilter("always", RuntimeWarning)
            energies = _energies(self.make_objective(), given)
        faults = [str(each.message) for each in caught if each.category is RuntimeWarning]
        assert not faults, f"Its arithmetic went wrong: {faults[0]}."
        assert np.ptp(energies) > 0, "It gives every selection the same energy."
        unchanged = np.array_equal(given.X, sample.X, equal_nan=True) and np.array_equal(given.y, sample.y)
        assert unchanged, "It changed the caller's table."

    @pytest.mark.parametrize("shift", [0, 3])
    def test_prefers_the_informative_features_wherever_they_stand(self, shift: int) -> None:
        made, (X, y, k) = self.make_objective(), planted()
        if not made.needs_labels:  # Then all that can be asked is that a feature beats a constant.
            X = np.where(np.isin(np.arange(X.shape[1]), MARKERS), X, 1.0)
        energies = _energies(made, Sample(np.roll(X, shift, axis=1), y, k))
        best = kofn.all_subsets(X.shape[1], k)[energies.argmin()].tolist()
        wanted = sorted((marker + shift) % X.shape[1] for marker in MARKERS)
        assert best == wanted, (
            f"Only the columns {wanted} say anything, and its lowest energy is at {best}. "
            "Is a sign wrong, or the order of the variables?"
        )

    def test_allows_for_censoring_if_it_declares_so(self) -> None:
        made = self.make_objective()
        if made.needs_labels and made.takes_censoring:
            X, _, k = sample = censored()
            best = tuple(kofn.all_subsets(X.shape[1], k)[_energies(made, sample).argmin()].tolist())
            assert best == MARKERS, (
                f"The risk follows the columns {MARKERS}, and its lowest energy is at {best}. Column 0 only "
                "says when the follow-up ended."
            )

    def test_repeats_after_another_table_and_on_any_number_of_threads(self) -> None:
        made = self.make_objective()
        with kofn.use_threads(1):
            first = _energies(made, planted())
        other = _energies(made, planted(seed=1))
        assert not np.array_equal(first, other), "Two tables gave the same energies. Does it keep state?"
        with kofn.use_threads(2):
            assert np.array_equal(first, _energies(made, planted())), "One table gave two sets of energies."

    def test_ignores_the_order_of_the_samples(self) -> None:
        X, y, k = planted()
        rows = np.argsort(y, kind="stable")
        self._check_same(Sample(X, y, k), Sample(X[rows], y[rows], k), "Sorting the samples")

    def test_ignores_how_the_classes_are_numbered(self) -> None:
        X, y, k = TABLES["three classes"]
        samples = []
        for numbers in (y, (y + 1) % 3):  # Sorted, so that the classes also first appear in another order.
            rows = np.argsort(numbers, kind="stable")
            samples.append(Sample(X[rows], numbers[rows], k))
        self._check_same(samples[0], samples[1], "Renumbering the classes")

    def test_serves_the_selector_on_a_wide_table(self) -> None:
        made = self.make_objective()
        X, y, k = planted(features=_WIDE if made.needs_labels else 12)
        selector = kofn.SelectKofN(k=k, objective=made).fit(X, y if made.needs_labels else None)
        chosen = tuple(selector.get_support(indices=True).tolist())
        assert len(chosen) == k
        if made.needs_labels:
            assert chosen == MARKERS, f"Only the columns {MARKERS} say anything, and it chose {chosen}."

    def _check_same(self, sample: Sample, changed: Sample, change: str) -> None:
        before, after = (_energies(self.make_objective(), each) for each in (sample, changed))
        assert np.ptp(after - before) <= _SAME_ENERGIES * np.ptp(before), f"{change} changed the energies."


def _energies(objective: "kofn.Objective", sample: Sample) -> np.ndarray:
    """The energy of each row of `all_subsets(n, k)`."""
    X, y, k = sample
    problem = kofn.build_problem(X, y if objective.needs_labels else None, k, objective)
    return problem.hamiltonian.energy(
        np.eye(problem.n, dtype=int)[kofn.all_subsets(problem.n, k)].sum(axis=1)
    )
