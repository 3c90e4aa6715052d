"""The table of docs/methods.md: how often each claim is made, in simulated studies with and without a signal.

Run `python benchmarks/error_rates.py [--studies N] [--seed S] [DESIGN...]`; the default is every design in
`simulated/`. Options are the defaults, less the sweep and the baselines that no verdict reads.
"""

import argparse
import zlib

import numpy as np
import pandas as pd

import kofn
from kofn.evaluation.null_check import is_plain
from simulated import all_designs

CLAIMS = (
    *("asked", "predicts", "select", "random", "covered", "slope"),
    *("false interaction", "true interaction", "noise", "negative"),
)
COLUMNS = ("false", "false in select", "asked", "found", "covered", "slope", "false interaction", "noise")
_OF_NEW_SAMPLES = (
    "target",
    "event",
    "adjust",
    "batch",
    "measurement",
    "match",
    "entry",
    "competing",
    "order",
)


def claims(study):
    """What kofn says of one study. A claim that does not apply is left out."""
    reading = {"target": "status"} | study.reading
    try:
        data = kofn.load_dataset(study.table, **reading)
        result = kofn.evaluate(data, **{"sweep": [], "baselines": "random"} | study.options)
    except kofn.InputError:
        return {"asked": True, "predicts": False, "select": False}
    # Panels that are no better than random ones are still said to predict.
    verdicts = [result.verdict, result.cross_validation.verdict]
    predicts = any(verdict.outcome in ("predicts", "random") for verdict in verdicts)
    # `select` passes a plain signal, and otherwise cross-validates in the same folds.
    is_passed = data.covariates is None and is_plain(result.panel.training)
    said = {
        "asked": False,
        "predicts": predicts,
        "select": predicts or is_passed,
        "random": result.verdict.outcome == "random",
        **_interactions(result.selection, study),
        **_importances(result.selection, study),
    }
    if study.new is not None:
        said |= _on_new_samples(result, study, reading)
    return said


def _interactions(selection, study):
    """A reported group is true if it holds all the features that interact."""
    is_true = [
        bool(study.interacting) and set(study.interacting) <= set(group) for group in selection.interactions
    ]
    if study.interacting:
        return {"true interaction": any(is_true)}
    return {"false interaction": bool(is_true)}


def _importances(selection, study):
    markers = [each.importance for each in selection.features if each.name in study.markers]
    noise = [each.importance for each in selection.features if each.name not in study.markers]
    if not markers:
        return {}
    found = {"negative": min(markers) < 0}
    if noise and np.mean(markers) > 0:
        found["noise"] = np.mean(noise) / np.mean(markers)
    return found


def _on_new_samples(result, study, reading):
    panel = result.panel
    unused = panel.training.dataset.X.columns.difference(panel.columns)
    new = kofn.load_dataset(
        study.new.drop(columns=unused, errors="ignore"),
        **{name: value for name, value in reading.items() if name in _OF_NEW_SAMPLES},
    )
    truth = kofn.validate(panel, new, check=False, **study.scoring).figures
    name = next(each for each in ("auc", "c_index", "r2") if each in truth)
    stated = result.validation.scores.metrics[name]
    found = {"covered": stated.low <= truth[name] <= stated.high, "width": stated.high - stated.low}
    return found | {"true": truth[name], "slope": truth.get("calibration_slope", np.nan)}


def simulate(design, has_signal, studies, seed=0):
    """Studies x claims."""
    seeds = ([seed, zlib.crc32(design.name.encode()), has_signal, number] for number in range(studies))
    drawn = (design.draw(np.random.default_rng(each), has_signal) for each in seeds)
    return pd.DataFrame(map(claims, drawn), dtype=float)


def row(design, null, signal):
    """One row of the table, from the claims without a signal and with one."""
    null, signal = null.reindex(columns=CLAIMS), signal.reindex(columns=CLAIMS)
    shares = {
        "false": null["predicts"].mean(),
        "false in select": null["select"].mean(),
        "asked": null["asked"].mean(),
        "found": signal["predicts"].mean(),
        "covered": signal["covered"].mean(),
        "false interaction": pd.concat([null, signal])["false interaction"].mean(),
    }
    medians = signal[["slope", "noise"]].median()
    cells = {name: f"{share:.0%}" for name, share in shares.items() if not np.isnan(share)}
    cells |= {name: f"{value:.2f}" for name, value in medians.dropna().items()}
    return [design.name, design.description, *(cells.get(name, "") for name in COLUMNS)]


def main():
    designs = all_designs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", help=f"any of {', '.join(designs)}")
    parser.add_argument("--studies", type=int, default=100, help="with a signal, and as many without")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", help="a CSV file for the claims of every study")
    asked = parser.parse_args()
    print("| design | study |", " | ".join(COLUMNS), "|\n" + "|---" * (2 + len(COLUMNS)) + "|")
    said = {}
    for name in asked.designs or designs:
        for has_signal in (False, True):
            said[name, has_signal] = simulate(designs[name], has_signal, asked.studies, asked.seed)
        print("|", " | ".join(row(designs[name], said[name, False], said[name, True])), "|", flush=True)
        studies = pd.concat(said, names=["design", "signal", "study"])
        if asked.save:
            studies.to_csv(asked.save)
    print(
        "\nMeans over all the studies:",
        studies.drop(columns="noise", errors="ignore").groupby("signal").mean().T.round(3),
        sep="\n",
    )


if __name__ == "__main__":
    main()
