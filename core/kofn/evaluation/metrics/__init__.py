"""The scores of each kind of target."""

import numpy as np

from kofn.evaluation.metrics.classes import ClassScorer
from kofn.evaluation.metrics.continuous import RegressionScorer
from kofn.evaluation.metrics.survival import SurvivalScorer
from kofn.evaluation.scores import Scorer
from kofn.targets.classes import Classes
from kofn.targets.continuous import Continuous
from kofn.targets.survival import Survival
from kofn.targets.target import Target

SCORERS: dict[type[Target], type[Scorer]] = {
    Classes: ClassScorer,
    Continuous: RegressionScorer,
    Survival: SurvivalScorer,
}


def scorer_for(target: Target, groups: np.ndarray | None, folds: int | None, seed: int) -> Scorer:
    return SCORERS[type(target)](target, groups, folds, seed)
