"""The time needed to find the best with a probability of 99% (Rønnow et al., 2014), and profiles of it."""

import numpy as np
import pandas as pd
from scipy import special

CERTAINTY = 0.99
_TAIL = 0.025
_LEAST_SECONDS = 1e-6


def time_to_solution(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group, `tts` with its 95% interval over the seeds, at the time limit where it is least."""
    times = runs["time"].clip(_LEAST_SECONDS).to_numpy()
    hits = runs["found_best"].to_numpy()
    aimed = np.array([each.get("reached_target") is not None for each in runs["details"]])
    records = []
    for group, rows in runs.groupby([*by, "time_limit"], sort=False).indices.items():
        if aimed[rows].any():
            records.append((*group, *_from_censored_times(times[rows], hits[rows], limit=group[-1])))
        else:
            records.append((*group, *_from_trials(times[rows], hits[rows])))
    table = pd.DataFrame(records, columns=[*by, "tts_limit", "tts", "tts_low", "tts_high"])
    return table.sort_values(["tts", "tts_limit"], ascending=[True, False]).drop_duplicates(by)


def _from_trials(times: np.ndarray, hits: np.ndarray) -> tuple[float, float, float]:
    """Runs whose length does not depend on what they find."""
    seconds = times.mean()
    factor = _error_factor(times)
    least, most = _chance_interval(hits)
    return (
        seconds * _repeats(hits.mean()),
        seconds / factor * _repeats(most),
        seconds * factor * _repeats(least),
    )


def _from_censored_times(times: np.ndarray, hits: np.ndarray, limit: float) -> tuple[float, float, float]:
    """Runs that stop at a target. A hit's time is observed, and a miss's is censored where it ended.

    The interval needs no model of the times: it counts those within `length`, after which a run restarts.
    """
    count = len(times)
    if hits.all():
        # No run shows the last 1%, so extend the slower half by an exponential tail.
        middle, *slower = np.sort(times)[(count - 1) // 2 :]
        wait = np.mean(slower) - middle if slower else 0.0
        seconds = middle + wait * np.log(0.5 / (1 - CERTAINTY))
        length = max(times.max(), np.fmin(times.max() * _error_factor(times), limit))
    else:
        length = max(times[~hits].mean(), times.mean())
        seconds = length * _repeats(hits.mean())
    least, most = _chance_interval(hits)
    low = length * _repeats(most)
    if most >= CERTAINTY:
        # One run may be enough. Hardly more than `beyond` of the times can then exceed what it needs.
        beyond = np.searchsorted(special.bdtr(np.arange(count), count, 1 - CERTAINTY), 1 - _TAIL)
        low = np.sort(times)[-1 - beyond]
    high = length * _repeats(least)
    return min(max(seconds, low), high), low, high


def _error_factor(times: np.ndarray) -> float:
    """Student's interval for the mean logarithm, as a factor. One time gives none."""
    if len(times) < 2:
        return np.nan
    error = np.log(times).std(ddof=1) / np.sqrt(len(times))
    return np.exp(special.stdtrit(len(times) - 1, 1 - _TAIL) * error)


def _chance_interval(hits: np.ndarray) -> tuple[float, float]:
    """Clopper and Pearson's."""
    found = int(hits.sum())
    missed = len(hits) - found
    least = special.betaincinv(found, missed + 1, _TAIL) if found else 0.0
    most = special.betaincinv(found + 1, missed, 1 - _TAIL) if missed else 1.0
    return least, most


def _repeats(chance: float) -> float:
    """How many runs give at least one success with `CERTAINTY`. Less than one run is still a run."""
    if chance >= CERTAINTY:
        return 1.0
    return np.log1p(-CERTAINTY) / np.log1p(-chance) if chance else np.inf


def profile(by_instance: pd.DataFrame) -> pd.DataFrame:
    """Dolan and Moré's: the share of the instances that each solver takes within `ratio` of the quickest.

    A row is a step of a solver's curve. Every curve starts at 1, and instances that none solved count too.
    """
    times = by_instance.pivot(index=["family", "instance", "n"], columns="solver", values="tts").fillna(
        np.inf
    )
    ratios = times.div(times.min(axis=1), axis=0)
    steps = [
        (solver, ratio, int((ratios[solver] <= ratio).sum()), len(ratios))
        for solver in by_instance["solver"].unique()
        for ratio in sorted({1.0, *ratios[solver][np.isfinite(ratios[solver])]})
    ]
    table = pd.DataFrame(steps, columns=["solver", "ratio", "solved", "instances"])
    return table.assign(share=table["solved"] / table["instances"])
