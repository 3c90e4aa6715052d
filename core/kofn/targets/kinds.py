"""The kinds of target. Everything that depends on the kind is looked up here."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from kofn.runtime.sections import Section
from kofn.targets.baselines import lasso_path, univariate_cox
from kofn.targets.classes.predictor import Classifier
from kofn.targets.classes.report import class_sections
from kofn.targets.classes.scorer import ClassScorer
from kofn.targets.classes.statistics import ClassStatistics
from kofn.targets.classes.target import Classes
from kofn.targets.continuous import Continuous, RegressionScorer, Regressor, regression_sections
from kofn.targets.matched.predictor import ConditionalClassifier
from kofn.targets.matched.report import MatchedStatistics, matched_methods, matched_sections
from kofn.targets.matched.scorer import MatchedScorer
from kofn.targets.matched.target import Matched
from kofn.targets.ordinal.predictor import ProportionalOdds
from kofn.targets.ordinal.report import OrdinalStatistics, ordinal_methods, ordinal_sections
from kofn.targets.ordinal.scorer import OrdinalScorer
from kofn.targets.ordinal.target import Ordinal
from kofn.targets.predictor import Predictor
from kofn.targets.scorer import Scorer, Tested
from kofn.targets.statistics import Statistics
from kofn.targets.survival.predictor import Cox
from kofn.targets.survival.report import survival_methods, survival_sections
from kofn.targets.survival.scorer import SurvivalScorer
from kofn.targets.survival.statistics import SurvivalStatistics
from kofn.targets.survival.target import Survival
from kofn.targets.target import Target

# From standardised inputs and the target to each column's weight, at ever weaker penalties.
Path = Callable[[Any, Any], Iterator[np.ndarray]]


@dataclass(frozen=True)
class TargetKind:
    """All that belongs to one kind of target.

    Attributes:
        sections: What a report shows of its held-out predictions, beside their scores.
        statistics: Each marker's ratio or slope, and the other textbook figures of a report.
        methods: What a paper's methods should say of such a target.
        baselines: The selectors that its field uses, beside any general ones that apply.
    """

    target: type[Target]
    predictor: type[Predictor]
    scorer: type[Scorer]
    sections: Callable[[Tested], list[Section]]
    statistics: type[Statistics] = Statistics
    methods: Callable[[Any], list[str]] = lambda target: []
    baselines: Mapping[str, Path] = field(default_factory=dict)


KINDS = {
    Classes.kind: TargetKind(Classes, Classifier, ClassScorer, class_sections, ClassStatistics),
    Continuous.kind: TargetKind(Continuous, Regressor, RegressionScorer, regression_sections),
    Survival.kind: TargetKind(
        Survival,
        Cox,
        SurvivalScorer,
        survival_sections,
        SurvivalStatistics,
        survival_methods,
        {"univariate-cox": univariate_cox, "lasso-cox": lasso_path},
    ),
    Matched.kind: TargetKind(
        Matched,
        ConditionalClassifier,
        MatchedScorer,
        matched_sections,
        MatchedStatistics,
        matched_methods,
        {"lasso-conditional": lasso_path},
    ),
    Ordinal.kind: TargetKind(
        Ordinal,
        ProportionalOdds,
        OrdinalScorer,
        ordinal_sections,
        OrdinalStatistics,
        ordinal_methods,
        {"lasso-ordinal": lasso_path},
    ),
}
StoredPredictor = Annotated[
    Classifier | Regressor | Cox | ConditionalClassifier | ProportionalOdds, Field(discriminator="target")
]


def scorer_for(target: Target, groups: np.ndarray | None, folds: int | None, seed: int) -> Scorer:
    return KINDS[target.kind].scorer(target, groups, folds, seed)
