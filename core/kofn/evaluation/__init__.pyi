from .evaluating import evaluate as evaluate
from .results import (
    Diagnostics as Diagnostics,
    Estimate as Estimate,
    Evaluation as Evaluation,
    Predictions as Predictions,
    Scores as Scores,
)
from .validation import Validation as Validation, validate as validate
from .verdict import Verdict as Verdict
