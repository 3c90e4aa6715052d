"""The time that finds the best with 99% certainty, and the performance profiles built on it."""

import numpy as np
import pandas as pd

CERTAINTY = 0.99
_TAIL = 0.025
_LEAST_SECONDS = 1e-6


def time_to_solution(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group, `tts` with its interval over the seeds, at the time limit where it is least."""
    from scipy.special import betaincinv, stdtrit

    aimed = [each.get("reached_target") is not None for each in runs["details"]]
    seeds = (
        runs.assign(log_time=np.log(runs["time"].clip(_LEAST_SECONDS)), aimed=aimed)
        .groupby([*by, "time_limit"], sort=False, as_index=False)
        .agg(
            count=("found_best", "size"),
            hits=("found_best", "sum"),
            mean=("time", "mean"),
            longest=("time", "max"),
            aimed=("aimed", "any"),
            spread=("log_time", "sem"),
        )
    )
    count, hits = seeds["count"].to_numpy(), seeds["hits"].to_numpy()
    # Runs that stop at a target have no common length, and their mean would be too short for most.
    seconds = seeds["longest"].where(seeds["aimed"], seeds["mean"]).clip(_LEAST_SECONDS).to_numpy()
    # Clopper and Pearson's interval for the chance, and Student's for the time. One seed gives none.
    worst = np.where(hits > 0, betaincinv(hits, count - hits + 1, _TAIL), 0.0)
    best = np.where(hits < count, betaincinv(hits + 1, count - hits, 1 - _TAIL), 1.0)
    factor = np.exp(stdtrit(count - 1, 1 - _TAIL) * seeds["spread"].to_numpy())
    table = seeds[by].assign(
        tts=seconds * _repeats(hits / count),
        tts_low=seconds / factor * _repeats(best),
        tts_high=seconds * factor * _repeats(worst),
        tts_limit=seeds["time_limit"],
    )
    return table.sort_values(["tts", "tts_limit"], ascending=[True, False]).drop_duplicates(by)


def _repeats(chance: np.ndarray) -> np.ndarray:
    """How many runs give at least one success with `CERTAINTY`. Less than one run is still a run."""
    with np.errstate(divide="ignore"):
        return np.where(chance > 0, np.maximum(1, np.log1p(-CERTAINTY) / np.log1p(-chance)), np.inf)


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
