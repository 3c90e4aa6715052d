"""From rows to the measures that the report shows. Every run counts in every one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from kofn.bench.best_known import allowance
from kofn.bench.growth import Fit, fit_growth, is_one_family
from kofn.bench.rows import ANSWERED
from kofn.bench.samplers import sampler_measures
from kofn.bench.time_to_solution import profile, time_to_solution
from kofn.errors import InputError
from kofn.runtime.wording import few

Clock = Literal["wall", "cpu"]

# The rows of one panel are compared with each other, and those of one series make a curve.
PANEL = ["family", "objective", "sparsifier"]
SERIES = [*PANEL, "solver"]
ALL_FAMILIES = "all families"

_ROUNDING = 1e-14  # Relative to the sum of the coefficients' magnitudes.
_SAME_ENERGY = 1e-9
_MISS_PENALTY = 2  # Time limits, as in the SAT competitions' PAR-2.
_TTS = ["tts", "tts_low", "tts_high"]


@dataclass(frozen=True)
class Summary:
    """A benchmark's measures, as `summarise` returns them. docs/bench.md defines each.

    Attributes:
        runs: Every row, with its gaps.
        by_instance: The measures for each (family, objective, sparsifier, solver) and instance.
        by_size: The same for each n. Times to solution are medians over the instances.
        overall: The same over all the sizes.
        profiles: The steps of the performance profiles, for each family and for "all families".
        fits: By (family, objective, sparsifier, solver), where three sizes of one family allow one.
        mixed: The sections whose instances are not of one family, and so have no fit.
        clock: Which times these are.
        samplers: For each series and n, a sampler's shots and those of its uniform control.

    Example:
        >>> def quickest(summary: Summary) -> str:
        ...     return summary.overall.sort_values("tts")["solver"].iloc[0]
    """

    runs: pd.DataFrame
    by_instance: pd.DataFrame
    by_size: pd.DataFrame
    overall: pd.DataFrame
    profiles: pd.DataFrame
    fits: dict[tuple[str, ...], Fit]
    mixed: tuple[str, ...]
    clock: Clock
    samplers: pd.DataFrame


def summarise(
    rows: pd.DataFrame, clock: Clock = "wall", best_known: Mapping[str, float] | None = None
) -> Summary:
    """Compare the runs of a benchmark.

    Args:
        rows: From `run_bench` or `read_rows`.
        clock: "wall" or "cpu".
        best_known: {instance: its best value, in its own sense}, beyond those that the spec gave.

    Returns:
        Tables by run, instance, size and solver, with performance profiles and fits of the growth.

    Raises:
        InputError: If there are no rows, or `best_known` names an instance that they lack.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("pair.qs").write_text("2 2\\n1 1 -3\\n1 2 1\\n")
        >>> _ = Path("pair.toml").write_text('solvers = "tabu"\\ninstances = [{files = "pair.qs"}]')
        >>> summary = summarise(kofn.bench.run_bench("pair.toml"), best_known={"pair.qs": -4})
        >>> summary.by_instance[["best_value", "gap", "tts"]].values.tolist()
        [[-3.0, 0.25, inf]]
    """
    if clock not in ("wall", "cpu"):
        raise InputError(f"clock must be wall or cpu; got {clock!r}.")
    if rows.empty:
        raise InputError("There are no runs to summarise.")
    if best_known:
        if unknown := set(best_known) - set(rows["instance"]):
            raise InputError(
                f"best_known names {few(unknown)}; the instances are {few(rows['instance'].unique())}."
            )
        rows = rows.assign(
            best_known=rows["instance"].map(best_known).astype(float).fillna(rows["best_known"])
        )
    runs = _scored(rows.reset_index(drop=True), clock)
    # Shorter limits serve only the time to the best and the time to solution.
    full = runs[runs["time_limit"] == runs["time_limit"].max()]
    by_instance = _by_instance(runs, full)
    by_size, overall = (
        _measures(full, by).merge(
            by_instance.groupby(by, as_index=False).agg(
                instances=("tts", "size"), **{name: (name, "median") for name in _TTS}
            )
        )
        for by in ([*SERIES, "n"], SERIES)
    )
    mixed = tuple(
        str(name) for name, family in runs.groupby("family", sort=False) if not is_one_family(family)
    )
    curves = (
        by_size[~by_size["family"].isin(mixed)].sort_values("n", kind="stable").groupby(SERIES, sort=False)
    )
    fits = {series: fit for series, points in curves if (fit := fit_growth(points))}
    samplers = sampler_measures(full, [*SERIES, "n"])
    return Summary(runs, by_instance, by_size, overall, _profiles(by_instance), fits, mixed, clock, samplers)


def _scored(rows: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    energy, original, noise = rows["energy"], rows["original_energy"], _ROUNDING * rows["magnitude"]
    answered, sign = rows["status"].isin(ANSWERED), np.where(rows["maximise"], -1, 1)
    same_problem = [rows[name] for name in (*PANEL, "instance")]
    same_series = [rows[name] for name in SERIES]

    found = original.groupby([rows[name] for name in ("family", "instance", "objective")]).transform("min")
    known = sign * rows["best_known"].astype(float)
    slack = known.map(allowance) + _SAME_ENERGY * known.abs()
    unreached = known.mask(found <= known + slack)
    best_original = unreached.fillna(found)
    best = energy.groupby(rows["problem"].fillna("")).transform("min")
    best = unreached.where(rows["sparsifier"] == "none").fillna(best)

    lowest_claimed = energy.where(rows["status"] == "optimal", rows["bound"])
    resolution = pd.Series([each.get("resolution") for each in rows["details"]], dtype=float).fillna(0)
    refuted = lowest_claimed - best > _SAME_ENERGY * best.abs() + 100 * noise + resolution
    bound = rows["bound"].mask(refuted)
    gives_bounds = rows["bound"].notna().groupby(same_series).transform("any")

    def counting_failures(gap: pd.Series) -> pd.Series:
        """A run without a figure counts as the worst on its problem, and as 100% at least."""
        return gap.fillna(gap.groupby(same_problem).transform("max").clip(lower=1).fillna(1))

    gap = counting_failures(_relative(energy, best, noise))
    time = rows["cpu_seconds" if clock == "cpu" else "seconds"].where(answered, rows["time_limit"])
    traces = [_on_clock(*run) for run in zip(rows["trace"], rows["seconds"], time, energy, strict=True)]
    last_gain = pd.Series([trace[-1, 0] for trace in traces]).where(gap == 0)
    to_best = last_gain.groupby([*same_series, rows["instance"], rows["seed"]]).transform("min")
    return rows.assign(
        time=time,
        trace=pd.Series(traces, dtype=object),
        best_energy=best,
        rounding=_SAME_ENERGY * best.abs() + noise,
        answered=answered,
        cut_short=rows["stopped_by_clock"].astype(bool),
        refuted=refuted,
        proved=(rows["status"] == "optimal") & ~refuted,
        bounded=bound.notna(),
        value=sign * original + 0.0,
        reference=sign * best_original + 0.0,
        beats_known=original < known - slack,
        gap=gap,
        found_best=gap == 0,
        original_gap=counting_failures(_relative(original, best_original, noise)),
        mip_gap=counting_failures(_relative(bound, energy, noise)).where(gives_bounds),
        time_to_best=to_best.fillna(_MISS_PENALTY * rows["time_limit"].max()),
    )


def _on_clock(trace: Any, wall_seconds: float, seconds: float, energy: float) -> np.ndarray:
    """A run's improvements, as rows of (time, energy). They are recorded in wall seconds."""
    if np.ndim(trace) != 2 or not wall_seconds:
        return np.array([[seconds, energy]])
    return np.multiply(trace, [seconds / wall_seconds, 1])


def _relative(value: pd.Series, reference: pd.Series, noise: pd.Series) -> pd.Series:
    """|value - reference| / |reference|, as in Q4Bio's Eq. 16. Any miss of a reference of 0 is 100%."""
    difference, size = (value - reference).abs(), reference.abs()
    return (difference / size.where(size > noise, difference)).mask(
        difference <= _SAME_ENERGY * size + noise, 0.0
    )


def _measures(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    means = ("time", "gap", "original_gap", "mip_gap", "time_to_best", "found_best", "proved")
    grouped = runs.groupby(by, sort=False, as_index=False)
    return grouped.agg(
        runs=("answered", "size"),
        **{name: (name, "sum") for name in ("answered", "cut_short", "bounded")},
        **{name: (name, "mean") for name in means},
    )


def _by_instance(runs: pd.DataFrame, full: pd.DataFrame) -> pd.DataFrame:
    by = [*SERIES, "instance", "n"]
    lowest = full.sort_values("original_energy", kind="stable").drop_duplicates(by)
    values = lowest[[*by, "value", "reference", "best_known", "maximise"]].rename(
        columns={"value": "best_value"}
    )
    return _measures(full, by).merge(values).merge(time_to_solution(runs, by))


def _profiles(by_instance: pd.DataFrame) -> pd.DataFrame:
    panels = list(by_instance.groupby(PANEL, sort=False))
    for parts, together in by_instance.groupby(PANEL[1:], sort=False):
        if together["family"].nunique() > 1:
            panels.append(((ALL_FAMILIES, *parts), together))
    steps = [profile(instances).assign(**dict(zip(PANEL, panel, strict=True))) for panel, instances in panels]
    return pd.concat(steps, ignore_index=True)[[*SERIES, "ratio", "solved", "instances", "share"]]
