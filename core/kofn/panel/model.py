"""The scikit-learn estimator that fits a panel and predicts with it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.validation import check_is_fitted

from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.panel.procedure import Procedure
from kofn.runtime.parameters import Parameters
from kofn.targets.kinds import scorer_for
from kofn.targets.predictor import Predictions


class PanelModel(BaseEstimator, Procedure):
    """Preprocess, select k features, fit a predictor, scale its probabilities and set its cut-off.

    The last two steps use five-fold cross-validation of all the steps before them. The fitted `panel_` is
    what is saved, and its `predict` does all the scoring.

    Args:
        k: How many features to choose. By default the selector's, which is 10.
        selector: A `SelectKofN`, or any scikit-learn selector. It is cloned, and stays as it is.
        classifier: "logistic" for the outcome's own linear model (logistic, ridge or Cox), or "svc".
        positive: The class to detect. The next three options need it, unless the labels are such as "case"
            and "control".
        prevalence: Its share of the population for which probabilities are to hold. By default, they hold
            for the mix of classes in training.
        specificity: Set the cut-off for this specificity, from held-out predictions.
        sensitivity: Or set it for this sensitivity.
        check: Whether to leave unscored the samples that seem to be on another scale, as `Panel.predict`
            does. Turn it off for scikit-learn's cross-validation, which needs every sample scored.
        draft: Skip the cross-validation, and so the scaling and the cut-off; also importances and hashes.
        **options: The other options of `SelectKofN`.

    Attributes:
        panel_: The fitted `kofn.Panel`.
        classes_: The classes, sorted, as the columns of `predict_proba` are.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> model = kofn.PanelModel(k=3).fit(X, y)
        >>> model.predict(X.head(2)).tolist(), model.predict_proba(X.head(2)).shape
        ([0, 0], (2, 3))
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | Procedure.get_params(self)

    def set_params(self, **params: Any) -> Self:
        named = Parameters.get_params(self)
        own = {name: value for name, value in params.items() if name.partition("__")[0] in named}
        self._options = self._options | {name: params[name] for name in params.keys() - own.keys()}
        return super().set_params(**own)

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """Each sample's class, value or risk score; None or NaN where it is not scored.

        Args:
            X: As for `Panel.predict`.
            **options: Those of `Panel.predict`, such as `calibrate`.
        """
        return self._predictions(X, options).predicted.to_numpy()

    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        """Samples x `classes_`. It takes the arguments of `predict`."""
        probabilities = self._predictions(X, options).probabilities.to_numpy()
        if not self.panel_.classes:
            raise InputError(
                "Only classes have probabilities. For survival, see `panel_.predict(X).survival`."
            )
        return probabilities[:, np.argsort(self.panel_.classes)]

    def score(self, X: Any, y: Any = None, **options: Any) -> float:
        """Balanced accuracy, R² or Harrell's C, over the samples that are scored."""
        margins = self._predictions(X, options).margins
        dataset = as_dataset(X, y)
        rows, target, _ = self.panel_.predictor.read_outcomes(dataset.y, dataset.sets)
        is_scored = ~np.isnan(margins[rows, 0])
        outputs = self.panel_.predictor.outputs(margins[rows][is_scored])
        return scorer_for(target.take(np.flatnonzero(is_scored)), None, None, 0).headline([outputs]).value

    def _predictions(self, X: Any, options: dict[str, Any]) -> Predictions:
        check_is_fitted(self, "panel_")
        options.setdefault("check", self.check)
        return self.panel_.predict(X, **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.target_tags.required = True
        is_regressor = self._options.get("target_type") == "continuous"
        if hasattr(self, "panel_"):
            is_regressor = not self.panel_.classes
        if is_regressor:
            return replace(tags, estimator_type="regressor", regressor_tags=RegressorTags())
        return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())
