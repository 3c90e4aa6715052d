"""The two sides of a resource estimate. The command line reads its defaults here, so imports stay light."""

import math
import numbers
from dataclasses import dataclass

from kofn.errors import InputError

# Far past any machine, and it keeps every product finite.
_LARGEST = 1e12


@dataclass(frozen=True, kw_only=True)
class QuantumCost:
    """The cost of one round on N variables.

    Attributes:
        gate_time: Seconds for one gate.
        depth: QAOA layers, p.
        tolerance: The error that every correlation must be within.
        failure: The accepted chance that one of them is not.
        layer_factor: A layer is layer_factor * N^layer_power gates deep.
        layer_power: 3 for a dense cubic problem with one gate at a time.
        shot_overhead: Seconds to reset and measure.
        round_overhead: Seconds of classical work in a round, such as training the donors.
        evaluations: Circuits in a round.

    Raises:
        InputError: If a value is out of range.

    Example:
        >>> QuantumCost(tolerance=0.1).shots(40)
        2952
    """

    gate_time: float = 1e-7
    depth: int = 1
    tolerance: float = 0.01
    failure: float = 0.05
    layer_factor: float = 1.0
    layer_power: float = 3.0
    shot_overhead: float = 0.0
    round_overhead: float = 0.0
    evaluations: int = 1

    def __post_init__(self) -> None:
        for name, lowest, highest in [
            ("gate_time", 1e-18, _LARGEST),
            ("depth", 1, _LARGEST),
            ("evaluations", 1, _LARGEST),
            ("tolerance", 1e-6, 1),
            ("failure", 1e-100, 1),
            ("layer_factor", 1 / _LARGEST, _LARGEST),
            ("layer_power", 0, 20),
            ("shot_overhead", 0, _LARGEST),
            ("round_overhead", 0, _LARGEST),
        ]:
            _check_range(name, getattr(self, name), lowest, highest)

    def shots(self, variables: int) -> int:
        """Hoeffding's bound for N^3 parities. They lie in [-1, 1], so this is four times Eq. 22."""
        return math.ceil(2 * math.log(2 * variables**3 / self.failure) / self.tolerance**2)

    def shot_seconds(self, variables: int) -> float:
        """The gates of one shot, and its overhead."""
        gates = self.depth * self.layer_factor * variables**self.layer_power
        return gates * self.gate_time + self.shot_overhead

    def round_seconds(self, variables: int) -> float:
        """All the shots of one round, and its overhead."""
        return self.evaluations * self.shots(variables) * self.shot_seconds(variables) + self.round_overhead


@dataclass(frozen=True)
class Growth:
    """A classical solver that takes scale * exp(rate * N) + floor seconds on N variables.

    Raises:
        InputError: If the scale or the rate is not positive, or the floor is negative.

    Example:
        >>> round(Growth(scale=1e-4, rate=0.3).seconds(40), 1)
        16.3
    """

    scale: float
    rate: float
    floor: float = 0.0

    def __post_init__(self) -> None:
        _check_range("The growth's scale", self.scale, 1e-300, _LARGEST)
        _check_range("The growth's rate", self.rate, 1 / _LARGEST, 100)
        _check_range("The growth's floor", self.floor, 0, _LARGEST)

    def seconds(self, variables: int) -> float:
        """Infinite where a float cannot hold it."""
        try:
            return math.exp(math.log(self.scale) + self.rate * variables) + self.floor
        except OverflowError:
            return math.inf


def _check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not isinstance(value, numbers.Real) or not lowest <= float(value) <= highest:
        raise InputError(f"{name} must be a number from {lowest:g} to {highest:g}; got {value!r}.")
