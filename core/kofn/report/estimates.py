"""Resource estimates as text and as JSON, and the choice of a growth among a benchmark's fits."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kofn.errors import InputError
from kofn.qaoa.costs import Growth, QuantumCost
from kofn.qaoa.estimates import MAX_VARIABLES, Estimate
from kofn.report.text import table
from kofn.runtime.wording import listed, option

_UNITS = {"years": 31_557_600, "days": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6}


@dataclass(frozen=True)
class Source:
    """The curve of a benchmark that a growth was fitted to."""

    series: tuple[str, ...]
    sizes: tuple[int, ...]
    rate_interval: tuple[float, float]


def fitted_growth(path: Path, names: Sequence[str], clock: Any) -> tuple[Growth, Source]:
    """The fit of the one series with all of `names` among its family, objective, sparsifier and solver."""
    from kofn import bench

    rows = bench.read_rows(path)
    fits = bench.summarise(rows, clock).fits if len(rows) else {}
    if not fits:
        raise InputError(f"{path} has no solver that finished every run at three sizes, which a fit needs.")
    matching = [series for series in fits if set(names) <= set(series)]
    if len(matching) != 1:
        choices = listed([f"({' | '.join(series)})" for series in matching or fits], 12)
        raise InputError(
            f"{len(matching)} of the fits in {path} match. Repeat {option('series')} to choose one of: "
            f"{choices}."
        )
    fit = fits[matching[0]]
    source = Source(matching[0], fit.sizes, fit.rate_interval)
    if fit.rate <= 0:
        raise InputError(f"The times of ({' | '.join(source.series)}) do not grow. Measure larger problems.")
    return Growth(fit.scale, fit.rate, fit.floor), source


@dataclass(frozen=True)
class Forecast:
    cost: QuantumCost
    growth: Growth | None
    source: Source | None
    sizes: Sequence[Estimate]
    crossover: Estimate | None

    def json(self) -> dict[str, Any]:
        return {
            "cost": asdict(self.cost),
            "growth": self.growth and asdict(self.growth),
            "fitted_to": self.source and asdict(self.source),
            "estimates": [_finite(size) for size in self.sizes],
            "crossover": self.crossover and self.crossover.variables,
            "at_crossover": self.crossover and _finite(self.crossover),
        }

    def text(self) -> str:
        cost = self.cost
        assumed = (
            f"p = {cost.depth}, with layers of {cost.layer_factor:g} x N^{cost.layer_power:g} gates of "
            f"{_duration(cost.gate_time)}. Every correlation is within {cost.tolerance:g}, but for a chance "
            f"of {cost.failure:g}."
        )
        header = ["N", "shots", "a shot", "a round", "rounds", "all rounds"]
        header += ["with finish", "classical"] if self.growth else []
        rows = [_row(size)[: len(header)] for size in self.sizes]
        return "\n\n".join([assumed, table(header, rows, ">" * len(header)), "\n".join(self._verdict())])

    def _verdict(self) -> list[str]:
        if not self.growth:
            return [
                f"For the crossover, give {option('scale')} and {option('rate')}, or a table from "
                "`kofn bench`."
            ]
        floor = f" + {self.growth.floor:.3g}" if self.growth.floor else ""
        lines = [
            f"The classical solver takes {self.growth.scale:.3g} x exp({self.growth.rate:.4g} N){floor} s."
        ]
        if self.source:
            series, sizes = " | ".join(self.source.series), self.source.sizes
            lines.append(f"That is fitted to ({series}) at N = {sizes[0]} to {sizes[-1]}, and extrapolated.")
            lowest, highest = self.source.rate_interval
            lines.append(f"The rate's 95% interval is {lowest:.4g} to {highest:.4g}.")
        if not self.crossover:
            return [*lines, f"No crossover: the hybrid is still the slower at N = {MAX_VARIABLES:,}."]
        return [
            *lines,
            f"Crossover: the hybrid is the quicker from N = {self.crossover.variables:,}, where it takes "
            f"{_duration(self.crossover.hybrid_seconds)}. Its answer is not proved optimal.",
        ]


def _row(size: Estimate) -> list[str]:
    first = map(_duration, (size.shot_seconds, size.round_seconds))
    totals = map(_duration, (size.quantum_seconds, size.hybrid_seconds, size.classical_seconds))
    return [f"{size.variables:,}", f"{size.shots:,}", *first, f"{size.rounds:,}", *totals]


def _finite(size: Estimate) -> dict[str, Any]:
    """JSON has no infinity."""
    return {name: None if value == math.inf else value for name, value in asdict(size).items()}


def _duration(seconds: float | None) -> str:
    if not seconds or seconds == math.inf:
        return "over 1e300 years" if seconds else "0 s"
    name, unit = next(((name, unit) for name, unit in _UNITS.items() if seconds >= unit), ("ns", 1e-9))
    return f"{seconds / unit:.3g} {name}"
