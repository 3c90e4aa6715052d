"""What a kind of model has to show of itself, beside its features."""

from collections.abc import Callable
from typing import Any

from kofn.panel.panel import Panel
from kofn.panel.predictors import PREDICTORS
from kofn.panel.predictors.cox import Cox
from kofn.panel.predictors.predictor import Predictor
from kofn.report.survival import hazard_tables, survival_methods
from kofn.report.text import Captioned
from kofn.targets.survival import Survival
from kofn.targets.target import Target

MODEL_TABLES: dict[type[Predictor], Callable[[Any], list[Captioned]]] = {Cox: hazard_tables}
MODEL_METHODS: dict[type[Target], Callable[[Any, bool], list[str]]] = {Survival: survival_methods}


def has_model_tables(target: Target) -> bool:
    return PREDICTORS[type(target)] in MODEL_TABLES


def model_methods(target: Target, is_evaluated: bool) -> list[str]:
    return MODEL_METHODS.get(type(target), lambda *_: [])(target, is_evaluated)


def model_tables(panel: Panel) -> list[Captioned]:
    model = panel.stored.classifier
    return MODEL_TABLES.get(type(model), lambda _: [])(model)


def model_json(panel: Panel) -> dict[str, Any]:
    return panel.stored.classifier.model_dump(include={"hazard_ratios"})
