"""A circuit whose angles are still to be chosen, and the units in which good angles are alike for all.

Such angles travel as one vector, called `scaled`: the p gammas and then the p betas.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.penalties import slopes_at
from kofn.qaoa.backend import Circuit
from kofn.qaoa.mixers import Mixer, checked_count

Schedule = Literal["trained", "linear-ramp"]
Slopes = Annotated[list[PositiveFloat], Field(min_length=2, max_length=2)]

_SLOPES = (0.6, 0.5)
_SPREAD_DRAWS = 16
_ROUNDING = 1e-12


def spread(hamiltonian: Hamiltonian, k: int | None = None) -> float:
    """The typical field on one spin from all its terms. Good gammas are inversely proportional to it.

    Args:
        hamiltonian: The cost.
        k: The count that an XY mixer keeps. A field that all spins share then does nothing, so only the
            differences count. They are measured at a few fixed selections.

    Returns:
        A root mean square, or 1 if there is no field.

    Example:
        >>> uneven = Hamiltonian.from_spin({(0,): 1.0, (1,): 7.0})
        >>> spread(uneven), spread(uneven, k=1)
        (5.0, 3.0)
    """
    n = hamiltonian.n
    if k is None:
        by_order = hamiltonian.arrays("spin").items()
        squares = sum(order * (terms.coefficients**2).sum() for order, terms in by_order)
        return math.sqrt(squares / max(n, 1)) or 1.0
    if k in (0, n):
        return 1.0
    rng, fields = np.random.default_rng(0), []
    for _ in range(_SPREAD_DRAWS):
        others = rng.permutation(n) < k - 1
        fields.append(slopes_at(hamiltonian, others)[~others] / 2)
    differences = math.sqrt(np.var(fields, axis=1).mean())
    return differences if differences > _ROUNDING * np.abs(fields).max() else 1.0


@dataclass(frozen=True, eq=False)
class Ansatz:
    """`k` is the count that the mixer keeps, so the X mixer drops it."""

    hamiltonian: Hamiltonian
    mixer: Mixer = "x"
    k: int | None = None
    warm_start: np.ndarray | None = None  # Each qubit's chance of being set.

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", checked_count(self.mixer, self.n, self.k))

    @property
    def n(self) -> int:
        return self.hamiltonian.n

    @cached_property
    def spread(self) -> float:
        return spread(self.hamiltonian, self.k)

    def units(self, p: int) -> np.ndarray:
        """What a scaled angle of 1 stands for. The complete mixer's gap is n, where the X mixer's is 2."""
        return np.repeat([1 / self.spread, 2 / max(self.n, 2) if self.mixer == "xy-complete" else 1.0], p)

    def angles(self, scaled: np.ndarray) -> tuple[list[float], list[float]]:
        gammas, betas = np.split(scaled * self.units(len(scaled) // 2), 2)
        return gammas.tolist(), betas.tolist()

    def scaled(self, gammas: Sequence[float], betas: Sequence[float]) -> np.ndarray:
        return np.r_[gammas, betas] / self.units(len(gammas))

    def circuit(self, scaled: np.ndarray, hints: Mapping[str, Any]) -> Circuit:
        return Circuit(self.hamiltonian, *self.angles(scaled), hints, self.mixer, self.k)


def ramp(p: int, slopes: Sequence[float] | None = None) -> np.ndarray:
    """The scaled angles of an anneal in p steps: LR-QAOA (Montañez-Barrera and Michielsen, 2025).

    Gamma rises from 0 to slopes[0] while beta falls from slopes[1] to 0. A layer takes its step's middle.
    """
    largest_gamma, largest_beta = slopes or _SLOPES
    progress = (np.arange(p) + 0.5) / p
    return np.r_[largest_gamma * progress, -largest_beta * (1 - progress)]


def check_slopes(schedule: Schedule, slopes: Sequence[float] | None) -> None:
    if slopes is not None and schedule != "linear-ramp":
        raise InputError(f"slopes apply only to the schedule linear-ramp; got the schedule {schedule}.")
