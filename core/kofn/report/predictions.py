"""Predictions as text, as JSON and as CSV."""

import os
from typing import Any

import pandas as pd

from kofn.evaluation.results import Validation
from kofn.panel.panel import Panel
from kofn.panel.predictions import Predictions
from kofn.report.spreadsheet import write_csv
from kofn.report.text import table


def predictions_text(predictions: Predictions) -> str:
    has_classes = bool(predictions.probabilities.shape[1])
    rows = []
    for sample, predicted, probabilities, remark in _rows(predictions):
        called = "" if predicted is None else str(predicted) if has_classes else f"{predicted:.6g}"
        rows.append(
            [str(sample), called, f"{max(probabilities.values()):.3f}" if probabilities else "", remark]
        )
    header = ["sample", "predicted", "probability" * has_classes, "remark" * any(predictions.remarks)]
    return table(header, rows, "<<><")


def predictions_json(predictions: Predictions, panel: Panel) -> dict[str, Any]:
    keys = ("sample", "predicted", "probabilities", "remark")
    return {
        "predictions": [dict(zip(keys, row, strict=True)) for row in _rows(predictions)],
        "n_samples": len(predictions.predicted),
        "features": panel.features,
        "classes": panel.classes,
        "notes": predictions.notes,
    }


def write_predictions(predictions: Predictions, path: str | os.PathLike[str]) -> None:
    write_csv(_frame(predictions).assign(remark=predictions.remarks.to_numpy()), path)


def write_validation(validation: Validation, path: str | os.PathLike[str]) -> None:
    """A row for each tested sample in each repeat, with its true label."""
    frames = [
        _frame(predictions).assign(truth=validation.truth.to_numpy(), repeat=repeat)
        for repeat, predictions in enumerate(validation.predictions, 1)
    ]
    write_csv(pd.concat(frames), path)


def _frame(predictions: Predictions) -> pd.DataFrame:
    probabilities = predictions.probabilities.rename(columns="p({})".format)
    return pd.concat([predictions.predicted, probabilities], axis=1).reset_index(names="sample")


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
