from .cross_validation import evaluate as evaluate
from .diagnostics import Diagnostics as Diagnostics
from .results import Evaluation as Evaluation, Predictions as Predictions
from .scores import Estimate as Estimate, Scores as Scores
from .verdict import Verdict as Verdict
