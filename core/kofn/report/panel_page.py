"""The HTML page of `kofn evaluate` and `kofn select`."""

import os
from collections import Counter
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.evaluation.baselines import KOFN
from kofn.evaluation.diagnostics import Diagnostics
from kofn.evaluation.doubt import doubt_about
from kofn.evaluation.results import Evaluation, Validation
from kofn.evaluation.scores import METRICS
from kofn.evaluation.verdict import Verdict
from kofn.matrices.columns import Columns
from kofn.panel.cohorts import describe_scale
from kofn.panel.fitting import Training
from kofn.panel.panel import Panel
from kofn.report import evaluation as text, evaluation_pictures as pictures
from kofn.report.added_value import added_value_tables
from kofn.report.forest import forest_picture
from kofn.report.formula import CAPTION, formula_lines
from kofn.report.html import write_page
from kofn.report.methods import methods_paragraph
from kofn.report.model import model_tables
from kofn.report.panel_pictures import MOST_FEATURES_DRAWN, pair_pictures, samples_picture
from kofn.report.selection import IMPORTANCE
from kofn.report.subsets import cohort_tables, scale_tables, site_tables
from kofn.report.survival import risk_group_tables
from kofn.report.text import TextTable, joined, listed
from kofn.runtime.wording import counted
from kofn.targets.classes import Classes

_NO_NAMES = ("y", "label", "class", "target")
_SETTINGS_SHOWN = ("objective", "estimator", "solver", "sparsifier", "strategy", "seed")
# Of a standard deviation. A class that stands out less is not named.
_LEAST_EXCESS = 0.2
# A panel of trifles must not be drawn with long bars.
_LONGEST_BAR = 0.1


def write_report(result: Evaluation | Panel, path: str | os.PathLike[str], *, command: str = "") -> None:
    """Write what `evaluate` or `fit_panel` returned as one HTML file that needs no network.

    Args:
        result: An evaluation, or a panel that was fitted in this process.
        path: The file to write.
        command: What repeats the run, to be shown on the page.

    Raises:
        InputError: The panel was loaded from a file, or `path` cannot be written.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> kofn.write_report(kofn.fit_panel(*load_wine(return_X_y=True), k=2), "wine.html")
    """
    if isinstance(result, Evaluation):
        write_panel_page(result.panel, result, result.verdict, path, command)
    elif result.training is None:
        raise InputError("A saved panel does not hold its samples. Write the report where it is fitted.")
    else:
        verdict = doubt_about(result.training.dataset, result.training.selector)
        write_panel_page(result, None, verdict, path, command)


def write_panel_page(
    panel: Panel,
    evaluation: Evaluation | None,
    verdict: Verdict | None,
    path: str | os.PathLike[str],
    command: str,
) -> None:
    training = panel.training
    assert training is not None
    stored, k, target = panel.stored, len(panel.features), panel.stored.input.target
    write_page(
        path,
        "panel.html",
        title=f"A panel of {counted(k, 'feature')}"
        + ("" if target.lower() in _NO_NAMES else f" for {target}"),
        command=command,
        stored=stored,
        covariates=panel.covariates and joined(panel.covariates),
        scale=describe_scale(stored),
        scale_tables=scale_tables(panel),
        verdict=verdict,
        importance=IMPORTANCE,
        interactions=training.selector.selection_.interactions,
        meaning=stored.classifier.describe(),
        formula=(CAPTION, formula_lines(panel)),
        methods=methods_paragraph(panel, evaluation),
        model=stored.classifier.title,
        settings={name: value for name in _SETTINGS_SHOWN if (value := stored.settings[name]) is not None},
        features=_feature_rows(panel, training, evaluation),
        model_tables=model_tables(panel),
        classes=_class_table(panel),
        samples=samples_picture(training),
        account=training.dataset.notes,
        pairs=k > 1 and pair_pictures(training),
        drawn=f" The first {MOST_FEATURES_DRAWN} features are shown." if k > MOST_FEATURES_DRAWN else "",
        modalities=_modality_table(panel, training),
        evidence=evaluation and _evidence(evaluation),
    )


def _evidence(evaluation: Evaluation) -> dict[str, Any]:
    metric, external = text.headline_name(evaluation), evaluation.external
    chance = next(iter(evaluation.validation.chance.values()))
    has_sweep = len(evaluation.sweep.curves[KOFN]) > 1
    return {
        "metric": metric,
        "figures": {METRICS[name]: each for name, each in evaluation.validation.scores.metrics.items()},
        "chance": chance,
        "alone": {METRICS[name]: each.alone.value for name, each in evaluation.added_value.items()},
        "folds": text.describe_folds(evaluation),
        "internal": _validation(evaluation.cross_validation, metric),
        "external": external and _validation(external, metric),
        "sweep": has_sweep and pictures.sweep_picture(evaluation),
        "sweep_words": text.describe_sweep(evaluation),
        "sweep_table": text.sweep_table(evaluation),
        "smallest_k": evaluation.sweep.smallest_k,
        "null": text.describe_null(evaluation),
        "stability": pictures.stability_picture(evaluation),
        "stability_words": text.describe_stability(evaluation),
        "stability_table": text.stability_table(evaluation),
    }


def _validation(validation: Validation, metric: str) -> dict[str, Any]:
    return {
        "n_samples": len(validation.truth),
        "notes": validation.notes,
        "account": validation.account,
        "classifiers": text.classifier_table(validation),
        "added_value": added_value_tables(validation),
        "cohorts": cohort_tables(validation),
        "forest": validation.cohorts and forest_picture(validation.cohorts, validation, "mean"),
        "sites": [
            (block, forest_picture(sites, validation, "overall"))
            for block, sites in zip(site_tables(validation), validation.sites.values(), strict=True)
        ],
        "verdict": text.describe_baselines(validation),
        "baselines": validation.baselines and pictures.baselines_picture(validation, metric),
        "baseline_table": text.baseline_table(validation),
        "diagnostics": validation.diagnostics and _diagnostics(validation.diagnostics),
        "recall": validation.scores.recall and text.recall_table(validation),
        "risk_groups": risk_group_tables(validation),
        "figures": pictures.FIT_FIGURES[type(validation.target)](validation),
    }


def _diagnostics(found: Diagnostics) -> dict[str, Any]:
    return {
        "words": text.describe_diagnostics(found),
        "table": text.diagnostics_table(found),
        "roc": pictures.roc_picture(found),
    }


def _feature_rows(panel: Panel, training: Training, evaluation: Evaluation | None) -> list[dict[str, Any]]:
    chosen = panel.stored.selection.features
    most = max(_LONGEST_BAR, *(feature.importance or 0 for feature in chosen))
    rows = sorted(zip(chosen, _directions(training), strict=True), key=lambda row: -(row[0].importance or 0))
    return [
        {
            "chosen": feature,
            "bar": max(0, feature.importance or 0) / most,
            "direction": direction,
            "frequency": evaluation and evaluation.stability.frequency[feature.name],
            "copies": listed(feature.interchangeable, 3),
        }
        for feature, direction in rows
    ]


def _directions(training: Training) -> list[str]:
    """For each feature, the class in which it is highest, or which way it goes with a continuous target."""
    target, columns = training.target, Columns(training.values)
    found = []
    for place, values in enumerate(columns.read(slice(None))):
        scores = (values - values.mean()) / (values.std() or 1)
        if isinstance(target, Classes):
            names = list(map(str, target.labels))
            excess = np.bincount(target.values, scores) / np.bincount(target.values)
        else:
            names, excess = (
                list(target.ends),
                np.array([-1, 1]) * np.mean(scores * target.design[:, 0]),
            )
        is_clear = np.ptp(excess) >= _LEAST_EXCESS and place not in columns.categories
        found.append(names[excess.argmax()] if is_clear else "")
    return found


def _class_table(panel: Panel) -> TextTable:
    read = panel.stored.input
    rows = [[name, f"{count:,}", f"{count / read.n_samples:.0%}"] for name, count in read.classes.items()]
    return [read.target, "samples", "share"], rows, "<>>"


def _modality_table(panel: Panel, training: Training) -> TextTable:
    modalities = training.dataset.feature_facts["modality"]
    chosen = Counter(modalities[panel.features])
    rows = [[name, f"{count:,}", str(chosen[name])] for name, count in Counter(modalities).items()]
    return ["modality", "features read", "in the panel"], rows, "<>>"
