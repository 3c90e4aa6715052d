"""Predictions as text, as JSON and as CSV."""

import os
from typing import TYPE_CHECKING, Any

import pandas as pd

from kofn.panel.panel import Panel
from kofn.report.text import table, without_empty_columns
from kofn.runtime.files import replacing
from kofn.targets.predictor import Predictions

if TYPE_CHECKING:
    from kofn.evaluation.validation import Validation

_FORMULA_STARTS = ("=", "+", "-", "@")


def predictions_text(predictions: Predictions, panel: Panel) -> str:
    """With the probability of the positive class if there is one, or else of the class that was called."""
    predictor = panel.predictor
    positive = None if predictor.positive is None else str(predictor.positive)
    rows = []
    for sample, predicted, probabilities, remark in _rows(predictions):
        called = "" if predicted is None else str(predicted) if panel.classes else f"{predicted:.6g}"
        probability = f"{probabilities[positive or called]:.3f}" if probabilities else ""
        rows.append([str(sample), called, probability, remark])
    header = ["sample", predictions.title, "probability" if positive is None else f"p({positive})", "remark"]
    for row, details in zip(rows, _details(predictions), strict=True):
        row[2:2] = [f"{cell:.3f}" if isinstance(cell, float) else cell or "" for cell in details.values()]
    header[2:2] = [name.replace("_", " ") for name in predictions.details]
    return table(*without_empty_columns(header, rows, "<<" + ">" * len(header[3:]) + "<"))


def predictions_json(predictions: Predictions, panel: Panel) -> dict[str, Any]:
    keys = ("sample", "predicted", "probabilities", "remark")
    return {
        "predictions": [
            dict(zip(keys, row, strict=True)) | details
            for row, details in zip(_rows(predictions), _details(predictions), strict=True)
        ],
        "n_samples": len(predictions.predicted),
        "features": panel.features,
        "classes": panel.classes,
        "meaning": panel.predictor.describe(),
        "notes": predictions.notes,
    }


def write_predictions(predictions: Predictions, path: str | os.PathLike[str]) -> None:
    write_csv(_frame(predictions).assign(remark=predictions.remarks.to_numpy()), path)


def write_validation(validation: "Validation", path: str | os.PathLike[str]) -> None:
    """A row for each tested sample in each repeat, with its true label unless it is in no figure."""
    if each := getattr(validation, "each", None):
        write_csv(pd.concat([_tested(test).assign(cohort=name) for name, test in each.items()]), path)
    else:
        write_csv(_tested(validation), path)


def _tested(validation: "Validation") -> pd.DataFrame:
    frames = [
        _frame(predictions).assign(**validation.target.as_columns(), repeat=repeat)
        for repeat, predictions in enumerate(validation.predictions, 1)
    ]
    if validation.left_out is not None and len(validation.left_out.predicted):
        frames.append(_frame(validation.left_out).assign(repeat=1))
    return pd.concat(frames)


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns, without the index. Text that a spreadsheet would run gets an apostrophe first."""
    safe = table.astype(object).map(_as_text).rename(columns=_as_text)
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, compression=None, lineterminator="\r\n", errors="backslashreplace")


def _as_text(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell


def _frame(predictions: Predictions) -> pd.DataFrame:
    probabilities = predictions.probabilities.rename(columns="p({})".format)
    return pd.concat([predictions.predicted, probabilities, predictions.details], axis=1).reset_index(
        names="sample"
    )


def _details(predictions: Predictions) -> list[dict[str, Any]]:
    details = predictions.details
    cells = details.to_numpy(object, na_value=None).tolist()
    return [dict(zip(details.columns, row, strict=True)) for row in cells]


def _rows(predictions: Predictions) -> list[tuple[Any, Any, dict[str, float], str]]:
    classes = list(map(str, predictions.probabilities.columns))
    parts = (
        predictions.predicted.tolist(),
        predictions.probabilities.to_numpy().tolist(),
        predictions.remarks,
    )
    return [
        (sample, None, {}, remark)
        if pd.isna(predicted)
        else (sample, predicted, dict(zip(classes, probabilities, strict=True)), remark)
        for sample, predicted, probabilities, remark in zip(predictions.predicted.index, *parts, strict=True)
    ]
