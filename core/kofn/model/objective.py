"""The interfaces of an objective and of an estimator of information, and what they are given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.runtime.wording import option

if TYPE_CHECKING:
    from kofn.targets.target import Target


class Information(Protocol):
    """Estimates in bits, with one entry for each row of `kofn.all_subsets(n, order)`."""

    def about_label(self, order: int) -> np.ndarray:
        """I(f_S; y) for every subset S of 1, 2 or 3 candidates."""

    def between_pairs(self) -> np.ndarray:
        """I(f_i; f_j) for every pair of candidates."""


class Candidates(Protocol):
    """The features that an `Objective` chooses among, and their samples. Each part is made when first read.

    Example:
        >>> class Spread(kofn.Objective):
        ...     name, needs_labels = "spread", False
        ...     def build(self, candidates):
        ...         singles = kofn.all_subsets(candidates.n, 1)
        ...         return kofn.Hamiltonian(candidates.n, [(singles, -candidates.values.std(axis=0))])
        >>> kofn.SelectKofN(1, objective=Spread()).fit([[0, 0], [1, 9], [2, 4]]).selection_.names
        ['x1']
    """

    @property
    def n(self) -> int:
        """The number of candidate features."""

    @property
    def k(self) -> int:
        """How many will be chosen."""

    @property
    def included(self) -> Sequence[int]:
        """The candidates that are in the panel in any case. kofn fixes their variables after `build`."""

    @property
    def names(self) -> list[str]:
        """Each candidate's name."""

    @property
    def modalities(self) -> list[str]:
        """Each candidate's modality."""

    @property
    def values(self) -> np.ndarray:
        """Samples x candidates, as floats, with missing cells filled."""

    @property
    def codes(self) -> np.ndarray:
        """Samples x candidates, as bin numbers."""

    @property
    def target(self) -> "Target":
        """The outcome as it was given, a `kofn.Target`. Only for an objective that `needs_labels`."""

    @property
    def y(self) -> np.ndarray:
        """Each sample's class number, or its bin of a continuous target from the lowest up."""

    @property
    def groups(self) -> np.ndarray | None:
        """Each sample's patient or site as a number, where samples are related."""

    @property
    def covariates(self) -> np.ndarray | None:
        """Samples x columns that are in the model whatever is chosen; categories are 0/1 columns."""

    @property
    def cohorts(self) -> np.ndarray | None:
        """Each sample's cohort as a number, where there are several."""

    @property
    def information(self) -> Information:
        """The estimates of the estimator that the user chose."""

    @property
    def table(self) -> Any:
        """The whole table. `table.columns.read(indices)` gives some of its columns, as rows."""

    @property
    def indices(self) -> Sequence[int]:
        """Each candidate's column in `table`."""


class Screening(Candidates, Protocol):
    """Every feature that may be chosen, as `Objective.screen` gets them.

    Example:
        >>> def screen(self, screening: kofn.Screening):
        ...     return (-screening.values.std(axis=0)).argsort()
    """

    @property
    def size(self) -> int:
        """The most others that the pool takes."""

    def is_pooled(self, candidate: int) -> bool:
        """Whether it is in the pool by now. One that was offered and is not, is a copy of one that is."""


class Objective(ABC):
    """Writes the worth of every choice of candidates as an energy; lower is better.

    It is a small class with a `name`. Its typed constructor arguments are its options, and the first line
    of its docstring is its description in `kofn plugins`. `Candidates` has an example.

    Attributes:
        needs_labels: If false, no label has any say in the panel, screening included.
        takes_censoring: Whether it can use a survival target, whose `values` and `codes` would mislead it.
        takes_covariates: Whether it allows for `covariates` and `cohorts` itself. If not, it gets the
            features with those regressed out.
        energy_is: What the energy stands for, if it only approximates that. `Selection.proof` says it.

    Example:
        >>> mrmr = kofn.make_part("objective", "mrmr", {"relevance_weight": 2})
        >>> isinstance(mrmr, kofn.Objective), mrmr.needs_labels
        (True, True)
    """

    name: ClassVar[str]
    needs_labels: ClassVar[bool] = True
    takes_censoring: ClassVar[bool] = False
    takes_covariates: ClassVar[bool] = False
    energy_is: ClassVar[str] = ""

    def check_target(self, target: "Target | None") -> None:
        """Raise `InputError` for a target that this objective cannot use."""
        if target is not None and target.is_censored and self.needs_labels and not self.takes_censoring:
            raise InputError(
                f"The objective {self.name} cannot use censored times: it would take the end of follow-up "
                f"for the event. Give {option('objective', 'predictive')}."
            )

    @abstractmethod
    def build(self, candidates: Candidates) -> Hamiltonian:
        """Return a Hamiltonian with one variable for each candidate, in order."""

    def default_pool_size(self, places: int) -> int | None:
        """How many candidates to screen for so many free places, if not the usual 90."""
        return None

    def screen(self, screening: Screening) -> Iterable[int] | None:
        """Offer candidates for the pool, the best first. It is read only until the pool is full.

        None leaves that to kofn: to four greedy filters on binned information or, for an objective that
        needs no labels, to solving it in groups.
        """
        return None


class Estimator(ABC):
    """Estimates information for the objectives that read `Candidates.information`.

    A plugin offers one through `register_estimators`, and users name it as `estimator`.

    Attributes:
        scans_interactions: Whether a selection with it scans for interactions, unless `scan_work` says.

    Example:
        >>> kofn.available("estimator")
        ['binned', 'blend']
    """

    name: ClassVar[str]
    scans_interactions: ClassVar[bool] = True

    @abstractmethod
    def estimate(self, candidates: Candidates) -> Information:
        """Return the estimates for these candidates. They may not depend on `candidates.k`."""
