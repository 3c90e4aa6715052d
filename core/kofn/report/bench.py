"""A benchmark's summary as tables, sentences and JSON."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from kofn.bench.samplers import UNIFORM
from kofn.bench.spec import NONE
from kofn.bench.summary import PANEL, SERIES, Summary
from kofn.runtime.sections import Table
from kofn.runtime.wording import listed

Record = dict[str, Any]

_RATIOS = {"quickest": 1.0, "within 2x": 2.0, "within 10x": 10.0, "at all": math.inf}


def bench_json(summary: Summary) -> dict[str, Any]:
    def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    return {
        "runs": len(summary.runs),
        "statuses": summary.runs["status"].value_counts().to_dict(),
        "refuted": int(summary.runs["refuted"].sum()),
        "clock": summary.clock,
        "solvers": records(summary.overall),
        "by_size": records(summary.by_size),
        "by_instance": records(summary.by_instance),
        "samplers": records(summary.samplers),
        "profiles": records(summary.profiles),
        "fits": [
            dict(zip(SERIES, key, strict=True)) | dataclasses.asdict(fit) for key, fit in summary.fits.items()
        ],
    }


def false_claims(runs: pd.DataFrame) -> pd.Series:
    """Why each run's proof or bound is false; missing where nothing speaks against it."""
    rejected = pd.Series([each.get("claim_rejected") for each in runs["details"]], runs.index, object)
    return rejected.mask(
        runs["refuted"], "Another run, or the best-known value, is below its proof or its bound."
    )


def describe_runs(summary: Summary) -> str:
    statuses = summary.runs["status"].mask(false_claims(summary.runs).notna(), "with a false claim")
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.value_counts().items())
    clock = "CPU" if summary.clock == "cpu" else "wall"
    return f"{len(summary.runs):,} runs: {counts}. Times are {clock} seconds. Means are over all the runs."


def cautions(summary: Summary) -> list[str]:
    runs, found = summary.runs, []
    if len(machines(summary)) > 1:
        found.append("The runs come from different kinds of machine, so their times may not be comparable.")
    if simulated := [*runs["solver"][[bool(each.get("simulated")) for each in runs["details"]]].unique()]:
        found.append(f"These ran on a simulator, so their times are not a device's: {', '.join(simulated)}.")
    unfixed = runs["solver"][["finish" in each and each.get("rounds") == [] for each in runs["details"]]]
    if len(unfixed):
        counts = ", ".join(f"{count:,} of {solver}" for solver, count in unfixed.value_counts().items())
        found.append(f"Runs that fixed no edge, whose answers and proofs are the finisher's alone: {counts}.")
    if runs["time_limit"].nunique() > 1:
        longest = runs["time_limit"].max()
        found.append(f"Runs with limits under {longest:g} s count only in the time to the best and the TTS.")
    if records := [*runs["instance"][runs["beats_known"]].unique()]:
        found.append(f"Runs beat the best-known value of {listed(records)}. Check the value and the file.")
    for family in summary.mixed:
        if runs["n"][runs["family"] == family].nunique() >= 3:
            found.append(
                f"No growth is fitted to {family}, whose instances may be of several families. Give each "
                "family a section, or set one_family = true."
            )
    return found


def machines(summary: Summary) -> list[str]:
    described = "{cpu}, {cores} cores, {memory_gb} GB, {system}"
    return sorted({described.format(**machine) for machine in summary.runs["hardware"]})


def panels(frame: pd.DataFrame) -> Iterator[tuple[tuple[str, ...], str]]:
    for family, objective, sparsifier in frame[PANEL].drop_duplicates().to_numpy():
        title = "; ".join([family, *(part for part in (objective, sparsifier) if part != NONE)])
        yield (family, objective, sparsifier), title


def in_panel(frame: pd.DataFrame, panel: tuple[str, ...]) -> pd.DataFrame:
    return frame[(frame[PANEL] == list(panel)).all(axis=1)]


def has_profile(summary: Summary, panel: tuple[str, ...]) -> bool:
    steps = in_panel(summary.profiles, panel)
    return steps["solver"].nunique() > 1 and steps["instances"].max() > 1


def short_names(names: Sequence[str]) -> list[str]:
    """Without their folder, if it is the same for all."""
    folders = {name.rpartition("/")[0] for name in names}
    return [name.rpartition("/")[2] for name in names] if len(folders) == 1 else list(names)


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "never"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def _percent(value: float) -> str:
    return "-" if math.isnan(value) else "over 999%" if value >= 10 else f"{100 * value:.3g}%"


def _value(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.0f}" if value % 1 == 0 else f"{value:.9g}"


def _of_runs(share: float, runs: int) -> str:
    return f"{round(share * runs)} of {runs}"


def _interval(row: Record) -> str:
    if math.isnan(row["tts_low"]):
        return "-"
    if math.isinf(row["tts_high"]):
        return f"over {_figure(row['tts_low'])}"
    return f"{_figure(row['tts_low'])} to {_figure(row['tts_high'])}"


def _chance(row: Record) -> str:
    if row["optimum_share"] == 0:
        return f"0 of {row['shots'] * row['runs']:,.0f}"
    return "-" if math.isnan(row["optimum_share"]) else f"{row['optimum_share']:.2g}"


_COLUMNS: dict[str, Callable[[Record], str]] = {
    "instance": lambda row: row["instance"],
    "solver": lambda row: row["solver"],
    "sampler": lambda row: f"  control: {UNIFORM}" if row["control"] else row["solver"],
    "n": lambda row: str(row["n"]),
    "sense": lambda row: "max" if row["maximise"] else "min",
    "known": lambda row: _value(row["best_known"]),
    "its best": lambda row: _value(row["best_value"]),
    "answered": lambda row: f"{row['answered']} of {row['runs']}",
    "proved": lambda row: _of_runs(row["proved"], row["runs"]),
    "found best": lambda row: _of_runs(row["found_best"], row["runs"]),
    "gap": lambda row: _percent(row["gap"]),
    "gap on original": lambda row: _percent(row["original_gap"]),
    "MIP gap": lambda row: _percent(row["mip_gap"]),
    "seconds": lambda row: _figure(row["time"]),
    "to the best": lambda row: _figure(row["time_to_best"]),
    "instances": lambda row: str(row["instances"]),
    "TTS": lambda row: _figure(row["tts"]),
    "median TTS": lambda row: _figure(row["tts"]),
    "95%": _interval,
    "shots": lambda row: _figure(row["shots"]),
    "chance of the optimum": _chance,
    "approximation ratio": lambda row: _figure(row["approximation_ratio"]),
}


def _cells(frame: pd.DataFrame, header: list[str], caption: str = "") -> Table:
    rows = [[_COLUMNS[title](row) for title in header] for row in frame.to_dict("records")]
    align = ["<" if title in ("instance", "solver", "sampler", "sense") else ">" for title in header]
    return Table(header, rows, "".join(align), caption)


def measures_table(frame: pd.DataFrame, panel: tuple[str, ...]) -> Table:
    size = ["n"] if "n" in frame else []
    original = [] if panel[2] == NONE else ["gap on original"]
    frame = in_panel(frame, panel)
    bound = ["MIP gap"] if frame["mip_gap"].notna().any() else []
    quality = ["answered", "proved", "found best", "gap", *original, *bound]
    speed = ["seconds", "to the best", "instances", "median TTS", "95%"]
    return _cells(frame, ["solver", *size, *quality, *speed])


def samplers_table(summary: Summary, panel: tuple[str, ...]) -> Table:
    header = ["sampler", "n", "shots", "found best", "chance of the optimum", "approximation ratio"]
    caption = (
        "A control draws as many feasible selections at random as the sampler above it took shots. The "
        "chance is that of one shot. The ratio is 1 if the shots' mean energy is the best energy, and 0 if "
        "it is the worst."
    )
    return _cells(in_panel(summary.samplers, panel), header, caption)


def instances_table(summary: Summary, panel: tuple[str, ...]) -> Table:
    """Values are in each instance's own sense, and before any sparsifier."""
    frame = in_panel(summary.by_instance, panel)
    frame = frame.assign(instance=short_names([*frame["instance"]]))
    frame = frame.iloc[frame["instance"].factorize()[0].argsort(kind="stable")]
    about = ["instance", "n", "sense", "known"]
    table = _cells(frame, [*about, "solver", "its best", "found best", "gap", "seconds", "TTS", "95%"])
    for row, is_repeated in zip(table.rows, frame["instance"].duplicated(), strict=True):
        if is_repeated:
            row[: len(about)] = [""] * len(about)
    return table


def profile_table(summary: Summary, panel: tuple[str, ...]) -> Table:
    rows = [
        [
            str(solver),
            *(
                f"{steps['solved'][steps['ratio'] <= ratio].max()} of {steps['instances'].max()}"
                for ratio in _RATIOS.values()
            ),
        ]
        for solver, steps in in_panel(summary.profiles, panel).groupby("solver", sort=False)
    ]
    return Table(["instances, by TTS", *_RATIOS], rows, "<>>>>")


def fits_table(summary: Summary, panel: tuple[str, ...]) -> Table:
    rows = [
        [
            series[-1],
            f"{fit.scale:.3g}",
            f"{fit.rate:.3g} ± {fit.rate_error:.2g}",
            "{:.3g} to {:.3g}".format(*fit.rate_interval),
            f"{fit.floor:.2g}",
            f"{fit.scatter:.2f}x",
            f"{len(fit.sizes)}, from {fit.sizes[0]} to {fit.sizes[-1]}",
        ]
        for series, fit in summary.fits.items()
        if series[:-1] == panel
    ]
    return Table(["fit of a exp(b n) + c", "a", "b", "95%", "c", "scatter", "sizes"], rows, "<>>>>>>")


def troubles(summary: Summary) -> list[str]:
    """Runs without an answer, and false claims. Reasons that differ only in numbers share a line."""
    runs = summary.runs
    reasons = runs["reason"].astype(object).where(~runs["answered"], false_claims(runs))
    troubled = runs.assign(why=reasons, status=runs["status"].mask(runs["answered"], "false claim"))
    # Having no answer yet is no fault under one of the shorter limits.
    hurried = (runs["status"] == "failed") & (runs["time_limit"] < runs["time_limit"].max())
    troubled = troubled[reasons.notna() & ~hurried]
    kinds = troubled["why"].astype(str).str.replace(r"-?\d[\d,.e+-]*", "", regex=True)
    lines = []
    for (solver, status, _), group in troubled.groupby(["solver", "status", kinds], sort=False):
        sizes = listed([*map(str, sorted(set(group["n"])))])
        lines.append(f"{solver}, {status}: {len(group)} run(s) at n = {sizes}. {group['why'].iloc[0]}")
    return lines
