"""What a selection found, and what it proved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Status
from kofn.runtime.notebook import summary_html
from kofn.targets.target import Target


@dataclass(frozen=True)
class ChosenFeature:
    """One feature of a panel.

    Attributes:
        index: Its column.
        symbol: Its gene symbol, where the files give one beside its name.
        relevance: Its own information about the label in bits, on the bins. None without labels, and
            for survival.
        share: Its part of the objective. Each term is split equally among its features, and the shares'
            magnitudes add up to 1. A negative share costs more than it brings.
        included: Whether the user put it in the panel.
        interchangeable: The names of its copies and near copies.
        reserved: Whether it was given its place as part of an interaction, which the objective left out.
        importance: Its share of the outcome's variance, discounted by how easily noise would match it.
    """

    name: str
    index: int
    relevance: float | None
    share: float
    included: bool
    interchangeable: tuple[str, ...]
    reserved: bool = False
    importance: float | None = None
    symbol: str | None = None


@dataclass(frozen=True)
class Alternative:
    """Another panel. `lost` is the share of the chosen panel's separation that it lacks, in the model."""

    features: tuple[str, ...]
    lost: float | None
    cost: float | None = None


@dataclass(frozen=True)
class Replacement:
    """What to do if `feature` cannot be measured. Losses are as in `Alternative`.

    Attributes:
        stand_in: The best feature in its place, or None if none that the limits allow would help.
        cost: Of the panel with the stand-in.
    """

    feature: str
    stand_in: str | None
    lost: float | None
    lost_without: float | None
    cost: float | None = None


@dataclass(frozen=True)
class Selection:
    """A panel, with the largest share first.

    Attributes:
        energy: The panel's energy in the objective, before any sparsifier. None if there was nothing
            to choose, and the objective too large to build.
        status: "optimal" if the solver proved its answer among the candidates. After a sparsifier,
            this and `bound` refer to the sparsified problem, where the energy is `sparsified_energy`.
        candidates: The columns in the last problem solved, included ones among them.
        n_constant: Columns set aside because they never vary.
        details: The solver's account of its last run.
        notes: How far the scan for interactions reached, and which were given their places.
        interactions: The names of the pairs and triples that beat chance, the strongest first.
        energy_is: What the energy stands for, if it only approximates that.
        chosen_by: What chose the features, if this search did not.
        n_settled: How many of a large panel's first greedy picks were not put to the solver.
        cost: Of the features, their references and their assays' set-ups; None without `costs`.
        alternatives: The next best panels, if any were asked for, the best first.
        replacements: With those: a stand-in for each feature.
        false_discovery_rate: The rate at which the features were tested, with `k="auto"`.

    Example:
        >>> selection = kofn.SelectKofN(1).fit([[0, 1], [1, 2], [0, 8], [1, 9]], list("aabb")).selection_
        >>> selection.names, selection.status
        (['x1'], 'optimal')
    """

    features: tuple[ChosenFeature, ...]
    energy: float | None
    status: Status
    bound: float | None
    sparsified_energy: float | None
    candidates: tuple[int, ...]
    n_features: int
    n_constant: int
    target: Target | None
    details: dict[str, Any]
    notes: tuple[str, ...] = ()
    interactions: tuple[tuple[str, ...], ...] = ()
    energy_is: str = ""
    chosen_by: str = ""
    n_settled: int = 0
    cost: float | None = None
    alternatives: tuple[Alternative, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    false_discovery_rate: float | None = None

    def _repr_html_(self) -> str:
        rows = [(feature.importance, feature.relevance) for feature in self.features]
        frame = pd.DataFrame(rows, self.names, ["importance", "relevance (bits)"], float)
        title = f"A panel of {len(rows)} of {self.n_features:,} features"
        return summary_html(title, [self.proof, *self.notes], frame)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def interactions_in_panel(self) -> list[tuple[str, ...]]:
        """The strongest `interactions` whose members were all chosen, at most one for each feature."""
        names = set(self.names)
        return [members for members in self.interactions if names.issuperset(members)][: len(names)]

    @property
    def proof(self) -> str:
        """What was proved, in words."""
        if self.chosen_by:
            return f"The features were chosen by {self.chosen_by}."
        if not self.features:
            return "No feature was chosen."
        scope = f"among {len(self.candidates):,} candidates"
        if len(self.candidates) < self.n_features:
            scope += f" screened from {self.n_features:,} features"
        fixed = [kind for kind in ("included", "reserved") if any(getattr(f, kind) for f in self.features)]
        if fixed:
            scope += f", given the {' and '.join(fixed)} features"
        if self.n_settled:
            scope += f", given the first {self.n_settled:,} greedy picks"
        if self.sparsified_energy is not None:
            scope += ", in the sparsified problem"
        words = describe_proof(self.status, self.bound, self.details, scope)
        return f"{words} The energy is {self.energy_is}." if self.energy_is else words


def describe_proof(status: Status, bound: float | None, details: dict[str, Any], scope: str) -> str:
    is_simulated = details.get("simulated") and details.get("evaluations") != 0
    device = " The quantum device was simulated." if is_simulated else ""
    if stopped := details.get("stopped_early"):
        device += f" Edge fixing stopped early: {stopped}."
    if status == "optimal":
        return f"Proved optimal {scope}.{device}"
    words = f"The best found {scope}; not proved to be the best."
    if bound is not None:
        words += f" No energy is below {bound:.6g}."
    if details.get("stopped_by_clock"):
        words += " The time limit stopped the search, so another run may differ."
    return words + device


def shares_of(hamiltonian: Hamiltonian, selected: list[int]) -> np.ndarray:
    """Each selected variable's `ChosenFeature.share`."""
    if not selected:
        return np.zeros(0)
    bits = np.isin(np.arange(hamiltonian.n), selected)
    gains = np.zeros(hamiltonian.n)
    for order, terms in hamiltonian.arrays("binary").items():
        if order:
            indices, coefficients = terms.where(bits[terms.indices].all(axis=1))
            gains -= np.bincount(indices.ravel(), coefficients.repeat(order) / order, hamiltonian.n)
    total = np.abs(gains).sum()
    return gains[selected] / total if total else np.full(len(selected), 1 / len(selected))
