"""Samplers beside uniform draws of as many shots."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

UNIFORM = "uniform"
_FIGURES = ["shots", "found_best", "optimum_share", "approximation_ratio"]


def shots_in(details: Mapping[str, Any]) -> int | None:
    """The shots that a run's details report. A solver that reports none is no sampler."""
    counts = (details.get(name) for name in ("total_shots", "shots", "reads"))
    return next((count for count in counts if isinstance(count, int) and count > 0), None)


def sampler_measures(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group, a row for the sampler and then one for its control, where `control` is true."""
    records = []
    for run in runs.to_dict("records"):
        group = {name: run[name] for name in by}
        draws = run["control"] or {}
        if shots_in(run["details"]):
            records.append(group | {"control": False} | _figures(run, run["details"], run["found_best"]))
        if shots_in(draws):
            found_best = draws["energy"] <= run["best_energy"] + run["rounding"]
            records.append(group | {"control": True} | _figures(run, draws, found_best))
    table = pd.DataFrame(records, columns=[*by, "control", *_FIGURES])
    # Weighted by shots, since a run that stops at its first hit would overstate the chance.
    table["hits"] = table["optimum_share"] * table["shots"]
    grouped = table.groupby([*by, "control"], sort=False)
    measures = grouped[_FIGURES].mean().assign(runs=grouped.size())
    measures["optimum_share"] = grouped["hits"].sum(min_count=1) / grouped["shots"].sum()
    return measures.reset_index()


def _figures(run: Mapping[str, Any], details: Mapping[str, Any], found_best: bool) -> dict[str, float]:
    def number(source: Mapping[str, Any], name: str, default: float = np.nan) -> float:
        # A solver that got penalties cannot tell which shots are feasible, nor their true energies.
        value = None if source.get("penalised") else source.get(name)
        return value if isinstance(value, int | float) else default

    worst = number(run["control"] or {}, "worst_energy")
    span = worst - run["best_energy"]
    # An infeasible shot counts as the worst (Herman et al., 2023).
    gain = number(details, "feasible_share", 1.0) * (worst - number(details, "mean_energy"))
    return {
        "shots": shots_in(details) or 0,
        "found_best": float(found_best),
        "optimum_share": number(details, "optimum_share", found_best * number(details, "best_share")),
        "approximation_ratio": gain / span if span > 0 else np.nan,
    }
