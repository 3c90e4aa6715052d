"""What a kind of model has to show of itself, beside its features."""

from collections.abc import Callable
from typing import Any

from kofn.panel.panel import Panel
from kofn.panel.predictors.cox import Cox
from kofn.panel.predictors.predictor import Predictor
from kofn.report.survival import hazard_tables
from kofn.report.text import Captioned

MODEL_TABLES: dict[type[Predictor], Callable[[Any], list[Captioned]]] = {Cox: hazard_tables}


def model_tables(panel: Panel) -> list[Captioned]:
    model = panel.stored.classifier
    return MODEL_TABLES.get(type(model), lambda _: [])(model)


def model_json(panel: Panel) -> dict[str, Any]:
    return panel.stored.classifier.model_dump(include={"hazard_ratios"})
