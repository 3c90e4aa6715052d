"""What predicts from a panel, for each kind of target. Only fitting imports scikit-learn."""

from typing import Annotated

from pydantic import Field

from kofn.panel.predictors.classifier import Classifier
from kofn.panel.predictors.cox import Cox
from kofn.panel.predictors.predictor import Predictor
from kofn.panel.predictors.regressor import Regressor
from kofn.targets.classes import Classes
from kofn.targets.continuous import Continuous
from kofn.targets.survival import Survival
from kofn.targets.target import Target

PREDICTORS: dict[type[Target], type[Predictor]] = {Classes: Classifier, Continuous: Regressor, Survival: Cox}
StoredPredictor = Annotated[Classifier | Regressor | Cox, Field(discriminator="target")]
