"""How the classes were called: as a diagnostic test, by class, and against the stated probabilities."""

import itertools
from dataclasses import asdict
from functools import partial
from typing import Any, cast

import numpy as np

from kofn.runtime.sections import BLUE, GREY, ORANGE, Figure, Paragraph, Section, Table, label, name_cells
from kofn.targets.classes.predictor import Classifier
from kofn.targets.classes.scorer import reliability
from kofn.targets.scorer import Diagnostics, Tested

_SQUARE = (4.2, 3.6)


def class_sections(tested: Tested) -> list[Section]:
    averaged = ", averaged over the repeats" if len(tested.predictions) > 1 else ""
    classes = tested.predictor.classes
    longest = max(len(label(name)) for name in classes)
    side = float(np.clip(2.4 + 0.2 * len(classes) + 0.06 * longest, 3.6, 9))
    confusion = Figure(
        "Confusion matrix",
        f"Confusion matrix: samples{averaged}. The shade is the share of the true class.",
        partial(_draw_confusion, tested),
        (side + 0.8, side),
    )
    calibration = Figure(
        "Calibration",
        "Calibration, with 95% intervals: on the dashed line, the stated probabilities come true. The "
        "classes are weighted to the mix for which the probabilities hold.",
        partial(_draw_calibration, tested),
        _SQUARE,
    )
    sizes = tested.truth.map(str).value_counts()
    rows = [[name, f"{sizes[name]:,}", recall.written()] for name, recall in tested.scores.recall.items()]
    recalls = Table(["class", "samples", "recall"], rows, "<>>")
    sections = [Section("Where it is right and wrong", [confusion, calibration, recalls], is_minor=True)]
    if tested.diagnostics:
        sections.insert(0, _diagnostic_section(tested.diagnostics))
    return sections


def _diagnostic_section(test: Diagnostics) -> Section:
    rule = "that is its class"
    if test.cut_off is not None:
        rule = f"its probability is {test.cut_off:.3g} or more"
    words = (
        f"As a test for {test.positive}, a sample is positive if {rule}. Probabilities, PPV and NPV hold "
        f"at a prevalence of {test.prevalence:.1%}."
    )
    rates = {
        "sensitivity": test.sensitivity,
        "specificity": test.specificity,
        "PPV": test.ppv,
        "NPV": test.npv,
    }
    table = Table(["", "estimate"], [[name, rate.written()] for name, rate in rates.items()], "<>")
    caption = "ROC curve of the held-out predictions. The dot is the panel's cut-off."
    curve = Figure("ROC curve", caption, partial(_draw_roc, test), _SQUARE)
    false_rates, true_rates = test.roc.tolist()
    data = asdict(test) | {"roc": {"false_positive_rate": false_rates, "true_positive_rate": true_rates}}
    return Section("As a diagnostic test", [Paragraph(words), table, curve], data, is_minor=True)


def _draw_confusion(tested: Tested, figure: Any) -> None:
    classes = tested.predictor.classes
    counts = np.array(tested.scores.confusion)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1e-9)
    axes = figure.subplots()
    axes.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="none")
    name_cells(axes, classes, classes)
    axes.set(xlabel="predicted", ylabel="true")
    if len(classes) > 40:
        return
    are_few = len(classes) <= 10
    for row, column in itertools.product(range(len(classes)), repeat=2):
        if counts[row, column] or are_few:
            ink = "white" if shares[row, column] > 0.6 else "black"
            count = f"{round(counts[row, column], 1):g}"
            axes.text(column, row, count, c=ink, size=10 if are_few else 6, ha="center", va="center")


def _draw_calibration(tested: Tested, figure: Any) -> None:
    from scipy.stats import beta

    predictor = cast(Classifier, tested.predictor)
    judged = list(range(len(predictor.classes)))
    subject = "a class"
    if len(judged) == 2:
        judged = [1 if predictor.decision.positive is None else predictor.decision.positive]
        subject = label(predictor.classes[judged[0]])
    repeats = len(tested.predictions)
    probabilities = np.vstack([run.probabilities for run in tested.predictions])
    truth = np.tile(tested.target.values, repeats)
    stated, found, sizes = reliability(probabilities, truth, np.array(predictor.decision.mix), judged)
    sizes = sizes / repeats
    low, high = beta.ppf([[0.025], [0.975]], found * sizes + 0.5, (1 - found) * sizes + 0.5)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    axes.vlines(stated, np.minimum(low, found), np.maximum(high, found), BLUE, linewidth=1, alpha=0.5)
    axes.plot(stated, found, "o-", color=BLUE)
    axes.set(xlabel=f"stated probability of {subject}", ylabel="observed share", aspect=1)


def _draw_roc(test: Diagnostics, figure: Any) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    axes.plot(*test.roc, color=BLUE, clip_on=False)
    axes.plot(1 - test.specificity.value, test.sensitivity.value, "o", color=ORANGE, clip_on=False)
    axes.set(xlabel="1 - specificity", ylabel=f"sensitivity for {label(test.positive)}", aspect=1)
