"""A panel's arithmetic, from the values in a file to its prediction, in a spreadsheet's own syntax."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kofn.panel.encoding import Encoding
from kofn.panel.file import PanelFile
from kofn.panel.model import Model
from kofn.panel.predictors.classifier import _SVC_SHARPNESS, Classifier
from kofn.panel.predictors.cox import RISK_GROUPS, Cox
from kofn.panel.predictors.predictor import Predictor
from kofn.preprocess.kinds import LAST_CYCLE, UNLOGGED, WITH_DETECTION_LIMIT, Kind
from kofn.preprocess.state import Library, LogScale


@dataclass(frozen=True)
class Step:
    """One line of a formula.

    Attributes:
        expression: In it, `{name}` stands for an earlier step and `{#3}` for the input at that place, and
            text has its braces doubled.
        meaning: What the line is, in a few words.
        series: The same name for many like lines, of which a reader needs only the first and the last.
    """

    name: str
    expression: str
    meaning: str = ""
    series: str = ""


@dataclass
class Formula:
    """Steps that lead from a sample's values, in the file's own units, to what `predict` gives it.

    Attributes:
        inputs: The columns that it reads.
        steps: In order.
        results: {a column of the predictions: the step that holds it}.
    """

    inputs: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._places = {name: place for place, name in enumerate(self.inputs)}

    def cell(self, column: str) -> str:
        if column not in self._places:
            self._places[column] = len(self.inputs)
            self.inputs.append(column)
        return f"{{#{self._places[column]}}}"

    def add(self, name: str, expression: str, meaning: str = "", series: str = "") -> str:
        self.steps.append(Step(name, expression, meaning, series))
        return f"{{{name}}}"

    def add_series(self, name: str, expressions: Iterable[str], meaning: str) -> str:
        """Add like steps, and return their range."""
        added = [self.add(f"{name}_{i}", each, meaning, name) for i, each in enumerate(expressions, 1)]
        return f"{added[0]}:{added[-1]}"


def formula_of(panel: PanelFile) -> Formula:
    """The formula for samples on the panel's own scale. It makes none of `predict`'s checks."""
    formula, encoding = Formula(), panel.preprocessing.encoding
    readings, columns = _readings(formula, panel), []
    numeric = [name for name in panel.features if name not in encoding.categories]
    for name, fill in zip(numeric, encoding.fill, strict=False):
        reading, offset, otherwise = readings[name], _batch_offset(formula, panel, name), _number(fill)
        if reading.floor is not None:
            floor = _number(reading.floor) + offset
            otherwise = (
                f"IF({reading.is_undetected}, {floor}, {otherwise})" if reading.is_undetected else floor
            )
        columns.append(f"IF({reading.is_there}, {reading.value}{offset}, {otherwise})")
    columns += _indicators(formula, encoding)
    if known := panel.covariates:
        cells = [formula.cell(name) for name in known.features if name not in known.categories]
        fills = map(_number, known.fill)
        columns += [f"IF(ISNUMBER({cell}), {cell}, {fill})" for cell, fill in zip(cells, fills, strict=False)]
        columns += _indicators(formula, known)
    encoding = Model.of(panel).inputs
    inputs = [
        formula.add(f"x_{place}", column, "an empty cell takes the last number" if place == 1 else "")
        for place, column in enumerate(columns, 1)
    ]
    margins = _margins(formula, panel.classifier, inputs, encoding.centre, encoding.scale)
    _OUTPUTS[panel.classifier.target](formula, panel.classifier, margins)
    return formula


def _indicators(formula: Formula, encoding: Encoding) -> list[str]:
    """A 0/1 column for each category."""
    pairs = [(formula.cell(name), level) for name, levels in encoding.categories.items() for level in levels]
    fills = encoding.fill[len(encoding.fill) - len(pairs) :]
    return [
        f'IF({cell} = "", {_number(fill)}, IF({cell} & "" = {_text(level)}, 1, 0))'
        for (cell, level), fill in zip(pairs, fills, strict=True)
    ]


def _classes(formula: Formula, model: Classifier, margins: list[str]) -> None:
    """The scores take all classes for equally common, and the probabilities hold for the stored mix."""
    scores = [f"{_number(_SVC_SHARPNESS)} * ({each})" if model.kind == "svc" else each for each in margins]
    decision, labels = model.decision, [_text(label) for label in model.classes]
    if len(labels) == 2:
        score = formula.add("score", scores[0], f"the log likelihood ratio for {model.classes[1]}")
        log_odds = f"{score}{_signed(math.log(decision.mix[1] / decision.mix[0]))}"
        chances = [f"1 / (1 + EXP({log_odds}))", f"1 / (1 + EXP(-({log_odds})))"]
        call = f"IF({score} > 0, {labels[1]}, {labels[0]})"
    else:
        added = [
            formula.add(f"score_{place}", score, f"for {label}")
            for place, (label, score) in enumerate(zip(model.classes, scores, strict=True), 1)
        ]
        odds = [f"{_number(share)} * EXP({score})" for share, score in zip(decision.mix, added, strict=True)]
        total = formula.add("total", " + ".join(odds))
        chances = [f"{each} / {total}" for each in odds]
        rivals = [s for i, s in enumerate(added) if decision.threshold is None or i != decision.positive]
        call = f"CHOOSE(MATCH(MAX({', '.join(rivals)}), {added[0]}:{added[-1]}, 0), {', '.join(labels)})"
    formula.results["predicted"] = "predicted"
    for place, (label, chance) in enumerate(zip(model.classes, chances, strict=True), 1):
        formula.add(f"p_{place}", chance, f"the probability of {label}")
        formula.results[f"p({label})"] = f"p_{place}"
    if decision.threshold is not None and (positive := decision.positive) is not None:
        otherwise = labels[1 - positive] if len(labels) == 2 else call
        call = (
            f"IF({{p_{positive + 1}}} >= {_number(decision.cut_off or 0)}, {labels[positive]}, {otherwise})"
        )
    formula.add("predicted", call)


def _value(formula: Formula, model: Predictor, margins: list[str]) -> None:
    formula.add("predicted", margins[0])
    formula.results["predicted"] = "predicted"


def _risk(formula: Formula, model: Cox, margins: list[str]) -> None:
    risk = formula.add("risk", margins[0], "the log of the hazard over the average training sample's")
    low, high = map(_number, model.cuts)
    first, second, third = map(_text, RISK_GROUPS)
    formula.add("group", f"IF({risk} <= {low}, {first}, IF({risk} <= {high}, {second}, {third}))")
    formula.results |= {"predicted": "risk", "risk_group": "group"}
    for place, (time, hazard) in enumerate(zip(model.times, model.hazard_at(model.times), strict=True), 1):
        chance = f"EXP(-{_number(hazard)} * EXP({risk}))"
        formula.add(f"survival_{place}", chance, f"the chance of no event up to {time:g}")
        formula.results[f"survival({time:g})"] = f"survival_{place}"


# By the kind of target: the steps from the model's margins to its outputs.
_OUTPUTS: dict[str, Callable[..., None]] = {"classes": _classes, "continuous": _value, "survival": _risk}


def _text(value: object) -> str:
    """`value` as a spreadsheet's quoted text."""
    return '"' + str(value).replace('"', '""').replace("{", "{{").replace("}", "}}") + '"'


class _Reading(NamedTuple):
    """A feature's `value` where it `is_there`. If not, it takes a `floor` where it `is_undetected`."""

    is_there: str
    value: str
    floor: float | None = None
    is_undetected: str = ""


def _readings(formula: Formula, panel: PanelFile) -> dict[str, _Reading]:
    cells = {name: formula.cell(name) for name in panel.features}
    found = {name: _Reading(f"ISNUMBER({cell})", cell) for name, cell in cells.items()}
    parts = panel.preprocessing.normaliser.parts if panel.preprocessing.normaliser else []
    for number, part in enumerate(parts, 1):
        suffix = f"_{number}" if len(parts) > 1 else ""
        own = {name: cells[name] for name in part.features if name in cells}
        if isinstance(part, Library):
            depth = _depth(formula, part, suffix)
            for name, cell in own.items():
                found[name] = found[name]._replace(value=f"LOG(1 + 1000000 * {cell} / {depth}, 2)")
            continue
        level = f" - {_level(formula, part, suffix)}" if part.reference else ""
        for name, cell in own.items():
            if part.keeps_zeros:
                found[name] = found[name]._replace(value=f"LOG(1 + MAX({cell}, 0), 2)")
                continue
            is_undetected = "" if part.kind in WITH_DETECTION_LIMIT else f"ISNUMBER({cell})"
            value = _log(part.kind, cell) + level
            found[name] = _Reading(_is_detected(part.kind, cell), value, part.floors.get(name), is_undetected)
    return found


def _is_detected(kind: Kind, cell: str) -> str:
    if kind in UNLOGGED:
        return f"N({cell}) > 0"
    if kind == "ct":
        return f"AND(N({cell}) <> 0, N({cell}) < {LAST_CYCLE})"
    return f"N({cell}) <> 0" if kind == "log-intensities" else f"ISNUMBER({cell})"


def _log(kind: Kind, cell: str) -> str:
    if kind in UNLOGGED:
        return f"LOG({cell}, 2)"
    return f"-{cell}" if kind == "ct" else cell


def _depth(formula: Formula, library: Library, suffix: str) -> str:
    cells, name = [formula.cell(gene) for gene in library.reference], f"depth{suffix}"
    if library.log_means is None:
        counts = formula.add_series(f"count{suffix}", (f"N({cell})" for cell in cells), "an expressed gene")
        return formula.add(name, f"SUM({counts})", "the sample's total count")
    if library.average == "mean":
        factor = library.depth / math.exp(np.mean(library.log_means))
        mean = f"({' * '.join(cells)}) ^ (1 / {len(cells)})"
        return formula.add(name, f"{_number(factor)} * {mean}", "from the references' geometric mean")
    # The median is taken of logs, so a count of zero needs a log that is merely very low.
    ratios = (
        f'IF(ISNUMBER({cell}), LN(MAX({cell}, 1E-300)){_signed(-mean)}, "")'
        for cell, mean in zip(cells, library.log_means, strict=True)
    )
    span = formula.add_series(f"ratio{suffix}", ratios, "a gene's log ratio to the training samples")
    return formula.add(name, f"{_number(library.depth)} * EXP(MEDIAN({span}))", "by DESeq2's size factor")


def _level(formula: Formula, scale: LogScale, suffix: str) -> str:
    cells, name = [formula.cell(feature) for feature in scale.reference], f"level{suffix}"
    if scale.average == "mean":
        logs = ", ".join(_log(scale.kind, cell) for cell in cells)
        mean = _signed(-float(np.mean(scale.log_means)))
        return formula.add(name, f"AVERAGE({logs}){mean}", "the references, against the training samples")
    ratios = (
        f'IF({_is_detected(scale.kind, cell)}, {_log(scale.kind, cell)}{_signed(-mean)}, "")'
        for cell, mean in zip(cells, scale.log_means, strict=True)
    )
    span = formula.add_series(f"ratio{suffix}", ratios, "a feature's log ratio to the training samples")
    return formula.add(name, f"MEDIAN({span})", "the sample's overall level")


def _batch_offset(formula: Formula, panel: PanelFile, feature: str) -> str:
    state, column = panel.preprocessing.normaliser, panel.preprocessing.batch_column
    if state is None or feature not in state.corrected:
        return ""
    place, cell = state.corrected.index(feature), formula.cell(column or "batch")
    terms = (
        f'IF(EXACT({cell} & "", {_text(batch)}), {_number(offsets[place])}, 0)'
        for batch, offsets in state.offsets.items()
    )
    name = f"offset_{panel.features.index(feature) + 1}"
    return " - " + formula.add(name, " + ".join(terms) or "0", "the batch's offset")


def _margins(
    formula: Formula, model: Predictor, inputs: list[str], centre: np.ndarray, scale: np.ndarray
) -> list[str]:
    if model.support is None:
        weights = model.weights / scale
        intercepts = model.intercepts - weights @ centre
        return [_linear(*pair, inputs) for pair in zip(intercepts, weights, strict=True)]
    kernels = []
    for point in model.support * scale + centre:
        squares = (
            f"(({x}{_signed(-middle)}) / {_number(spread)}) ^ 2"
            for x, middle, spread in zip(inputs, point, scale, strict=True)
        )
        kernels.append(f"EXP(-{_number(model.gamma or 0)} * ({' + '.join(squares)}))")
    formula.add_series("kernel", kernels, "the likeness to a training sample")
    margins = []
    for number, (intercept, row) in enumerate(zip(model.intercepts, model.weights, strict=True), 1):
        terms = (f"{_number(weight)} * {{kernel_{place}}}" for place, weight in enumerate(row, 1))
        margins.append(f"{_number(intercept)} + SUM({formula.add_series(f'term_{number}', terms, '')})")
    return margins


def _linear(intercept: float, weights: Iterable[float], inputs: Sequence[str]) -> str:
    return _number(intercept) + "".join(f"{_signed(w)} * {x}" for w, x in zip(weights, inputs, strict=True))


def _number(value: float) -> str:
    return f"{value + 0.0:.8G}"


def _signed(value: float) -> str:
    return f" {'-' if value < 0 else '+'} {_number(abs(value))}"
