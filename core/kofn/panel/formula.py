"""A panel's arithmetic, from the values in a file to its prediction, in a spreadsheet's own syntax."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kofn.matrices.encoding import Encoding
from kofn.panel.file import PanelFile
from kofn.preprocess.kinds import LAST_CYCLE, UNLOGGED, WITH_DETECTION_LIMIT, Kind
from kofn.preprocess.state import Library, LogScale
from kofn.runtime.wording import joined
from kofn.targets.formula import Formula, number, quoted, signed
from kofn.targets.predictor import Predictor


def formula_of(panel: PanelFile) -> Formula:
    """The formula for samples on the panel's own scale. It makes none of `predict`'s checks."""
    formula = Formula()
    columns = _feature_columns(formula, panel)
    if panel.covariates:
        columns += _covariate_columns(formula, panel.covariates)
    inputs = [
        formula.add(f"x_{place}", column, "an empty cell takes the last number" if place == 1 else "")
        for place, column in enumerate(columns, 1)
    ]
    for place, term in enumerate(panel.interactions, 1):
        meaning = f"the interaction of {joined(term.features)}"
        inputs.append(formula.add(f"interaction_{place}", term.expression(inputs), meaning))
    margins = _margins(formula, panel.classifier, inputs, *panel.model.design.centres_and_scales())
    panel.classifier.add_results(formula, margins)
    return formula


def _feature_columns(formula: Formula, panel: PanelFile) -> list[str]:
    encoding = panel.preprocessing.encoding
    readings = _readings(formula, panel)
    numeric = [name for name in panel.features if name not in encoding.categories]
    columns = []
    for name, fill in zip(numeric, encoding.fill, strict=False):
        reading = readings[name]
        offset = _batch_offset(formula, panel, name)
        if reading.floor is None:
            otherwise = number(fill)
        elif reading.is_undetected:
            otherwise = f"IF({reading.is_undetected}, {number(reading.floor)}{offset}, {number(fill)})"
        else:
            otherwise = number(reading.floor) + offset
        columns.append(f"IF({reading.is_there}, {reading.value}{offset}, {otherwise})")
    return columns + _indicators(formula, encoding)


def _covariate_columns(formula: Formula, covariates: Encoding) -> list[str]:
    cells = [formula.cell(name) for name in covariates.features if name not in covariates.categories]
    columns = [
        f"IF(ISNUMBER({cell}), {cell}, {number(fill)})"
        for cell, fill in zip(cells, covariates.fill, strict=False)
    ]
    return columns + _indicators(formula, covariates)


def _indicators(formula: Formula, encoding: Encoding) -> list[str]:
    """A 0/1 column for each category."""
    pairs = [(formula.cell(name), level) for name, levels in encoding.categories.items() for level in levels]
    fills = encoding.fill[len(encoding.fill) - len(pairs) :]
    return [
        f'IF({cell} = "", {number(fill)}, IF({cell} & "" = {quoted(level)}, 1, 0))'
        for (cell, level), fill in zip(pairs, fills, strict=True)
    ]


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
    for place, part in enumerate(parts, 1):
        suffix = f"_{place}" if len(parts) > 1 else ""
        own = {name: cells[name] for name in part.features if name in cells}
        if isinstance(part, Library):
            depth = _depth(formula, part, suffix)
            for name, cell in own.items():
                found[name] = found[name]._replace(value=f"LOG(1 + {number(part.per)} * {cell} / {depth}, 2)")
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
        return formula.add(name, f"{number(factor)} * {mean}", "from the references' geometric mean")
    # The median is taken of logs, so a count of zero needs a log that is merely very low.
    ratios = (
        f'IF(ISNUMBER({cell}), LN(MAX({cell}, 1E-300)){signed(-mean)}, "")'
        for cell, mean in zip(cells, library.log_means, strict=True)
    )
    span = formula.add_series(f"ratio{suffix}", ratios, "a gene's log ratio to the training samples")
    return formula.add(name, f"{number(library.depth)} * EXP(MEDIAN({span}))", "by DESeq2's size factor")


def _level(formula: Formula, scale: LogScale, suffix: str) -> str:
    cells, name = [formula.cell(feature) for feature in scale.reference], f"level{suffix}"
    if scale.average == "mean":
        logs = ", ".join(_log(scale.kind, cell) for cell in cells)
        mean = signed(-float(np.mean(scale.log_means)))
        return formula.add(name, f"AVERAGE({logs}){mean}", "the references, against the training samples")
    ratios = (
        f'IF({_is_detected(scale.kind, cell)}, {_log(scale.kind, cell)}{signed(-mean)}, "")'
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
        f'IF(EXACT({cell} & "", {quoted(batch)}), {number(offsets[place])}, 0)'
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
            f"(({x}{signed(-middle)}) / {number(spread)}) ^ 2"
            for x, middle, spread in zip(inputs, point, scale, strict=True)
        )
        kernels.append(f"EXP(-{number(model.gamma or 0)} * ({' + '.join(squares)}))")
    formula.add_series("kernel", kernels, "the similarity to a training sample")
    margins = []
    for margin, (intercept, row) in enumerate(zip(model.intercepts, model.weights, strict=True), 1):
        terms = (f"{number(weight)} * {{kernel_{place}}}" for place, weight in enumerate(row, 1))
        margins.append(f"{number(intercept)} + SUM({formula.add_series(f'term_{margin}', terms, '')})")
    return margins


def _linear(intercept: float, weights: Iterable[float], inputs: Sequence[str]) -> str:
    return number(intercept) + "".join(f"{signed(w)} * {x}" for w, x in zip(weights, inputs, strict=True))
