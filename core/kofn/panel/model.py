"""`PanelModel`: the one way from labelled samples to a panel."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.validation import check_is_fitted

from kofn.dataset.cohorts import kinds_of_cohort, with_cohorts
from kofn.dataset.covariates import with_covariates
from kofn.dataset.dataset import Dataset
from kofn.dataset.folds import DEFAULT_FOLDS, Fold, Folds, deal
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError, KofnError
from kofn.matrices.blocks import one_blas_thread
from kofn.panel.fitting import draft_panel, scaled_predictor, with_provenance
from kofn.panel.panel import Panel
from kofn.panel.preselection import without_flattery
from kofn.panel.slope import slope_for
from kofn.panel.training import Training, is_selector
from kofn.runtime.checks import checked_seed
from kofn.runtime.cluster import map_tasks
from kofn.runtime.threads import use_threads
from kofn.selection.selector import SelectKofN
from kofn.targets.kinds import KINDS, scorer_for
from kofn.targets.predictor import ModelKind, OperatingPoint, Predictions
from kofn.targets.target import Label, Target

# With this many held-out samples a slope is known to about 5%, so further folds would only cost time.
_ENOUGH_FOR_SLOPE = 1000
# A fold's proof is never reported, so it is tried only briefly.
_SHORT_PROOF = {"work": 5e8}


class PanelModel(BaseEstimator):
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

    def __init__(
        self,
        k: Any = None,
        *,
        selector: Any = None,
        classifier: str = "logistic",
        positive: Label | None = None,
        prevalence: float | None = None,
        specificity: float | None = None,
        sensitivity: float | None = None,
        check: bool = True,
        draft: bool = False,
        **options: Any,
    ) -> None:
        self.k = k
        self.selector = selector
        self.classifier = classifier
        self.positive = positive
        self.prevalence = prevalence
        self.specificity = specificity
        self.sensitivity = sensitivity
        self.check = check
        self.draft = draft
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._options

    def set_params(self, **params: Any) -> Self:
        named = self._get_param_names()
        own = {name: value for name, value in params.items() if name.partition("__")[0] in named}
        self._options = self._options | {name: params[name] for name in params.keys() - own.keys()}
        return super().set_params(**own)

    def with_params(self, **params: Any) -> Self:
        """An unfitted model with these options changed. Unlike `clone`, it copies no solver or device."""
        return type(self)(**self.get_params(deep=False) | params)

    def fit(
        self, X: Any, y: Any = None, *, groups: Any = None, adjust: Any = None, cohorts: Any = None
    ) -> Self:
        """Fit every step.

        Args:
            X: Samples x features, or a `kofn.Dataset`, which brings its labels, preprocessing and the rest.
            y: The labels, unless `X` is a Dataset.
            groups: Each sample's site or patient. No group is split between training and testing.
            adjust: Covariates, which are in the model without being among the k: a DataFrame, or the names
                of columns of `X`.
            cohorts: Each sample's cohort, where there are several, each on its own scale.

        Raises:
            InputError: The data or an option is not what it must be.
        """
        return self.fit_predictor(self.select(as_study(X, y, groups, adjust, cohorts)))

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

    def unfitted_selector(self) -> SelectKofN:
        """The `SelectKofN` that preprocesses and, unless `selector` is of another kind, chooses."""
        if not (self.selector is None or is_selector(self.selector)):
            raise InputError(
                f"selector must be a scikit-learn selector, with fit and get_support; got {self.selector!r}."
            )
        selector = self.selector if isinstance(self.selector, SelectKofN) else SelectKofN()
        selector = selector.with_params(**self._options)
        if self.other_selector is not None:
            if self.k is not None:
                raise InputError(f"{type(self.selector).__name__} decides the panel's size. Leave out k.")
            selector.k = max(1, np.size(selector.include))
        elif self.k is not None:
            selector.k = self.k
        selector.random_state = checked_seed(selector.random_state)
        return selector

    @property
    def other_selector(self) -> Any:
        return None if isinstance(self.selector, SelectKofN) else self.selector

    @property
    def operating_point(self) -> OperatingPoint | None:
        return OperatingPoint.of(self.specificity, self.sensitivity)

    def model_kind(self, target: Target) -> ModelKind:
        return KINDS[target.kind].predictor.checked_kind(self.classifier, len(target))

    def select(self, dataset: Dataset, unrestricted: dict[str, Any] | None = None) -> Training:
        """The first half of `fit`: audit, preprocess and choose.

        Args:
            unrestricted: The selector's options as they were before a second cohort narrowed the choice.
        """
        training = self._trained(dataset)
        if self.draft:
            return training
        with use_threads(training.selector.n_jobs):
            return without_flattery(training, unrestricted or {}, self._held_out_score)

    def _trained(self, dataset: Dataset) -> Training:
        selector = self.unfitted_selector()
        target = dataset.target(selector.target_type)
        self.model_kind(target)
        if self.operating_point:
            KINDS[target.kind].predictor.check_cut_off(self.operating_point, target, self.positive)
        with use_threads(selector.n_jobs):
            return Training.fit(dataset, selector, self.other_selector, self.draft)

    def _held_out_score(self, training: Training) -> float:
        folds = tuning_folds(training)
        shared = self.for_tuning(training), training.dataset, training.target
        rows, margins = folds.pooled(map_tasks(held_out_margins, folds.each(), "Folds", shared=shared))
        predictor = draft_panel(training, self.model_kind(training.target), has_controls=False).predictor
        outputs = predictor.outputs(margins, folds.numbers[0, rows])
        scores = scorer_for(training.target.take(rows), None, None, 0).scores([outputs])
        return float(np.mean([scores.metrics[name].value for name in scores.compared]))

    def fit_predictor(self, training: Training, held_out: Sequence[np.ndarray] | None = None) -> Self:
        """The second half of `fit`.

        Args:
            held_out: The margins of `for_tuning` in each of `tuning_folds`, if they are known already.
        """
        dataset = training.dataset
        has_controls = not self.draft or dataset.cohorts is not None
        with use_threads(training.selector.n_jobs), one_blas_thread():
            panel = draft_panel(training, self.model_kind(training.target), has_controls)
            panel = panel.with_predictor(panel.predictor.for_population(self.positive, self.prevalence))
            if not self.draft:
                panel = with_provenance(
                    self._tuned(panel, training, held_out), dataset, self._settings(training)
                )
        self.panel_ = panel
        self.n_features_in_ = dataset.X.shape[1]
        if panel.classes:
            self.classes_ = np.sort(panel.classes)  # scikit-learn's scorers take them to be sorted.
        return self

    def for_fold(self, training: Training) -> Self:
        """The model that each fold fits: a draft with the seed and the kind of target that `training` had."""
        options = training.selector.get_params(deep=False) | training.in_folds
        options["target_type"] = training.target.kind  # A part of the samples might be read another way.
        if options["solver"] == "auto" and not options["solver_options"]:
            options["solver_options"] = _SHORT_PROOF
        if self.other_selector is not None:
            options["k"] = None
        of_population = dict.fromkeys(["positive", "prevalence", "specificity", "sensitivity"])
        return self.with_params(selector=self.other_selector, draft=True, **of_population, **options)

    def for_tuning(self, training: Training) -> Self:
        """As `for_fold`, with the core's own solver: another may be slow or paid for."""
        return self.for_fold(training).with_params(
            solver="auto", solver_options=_SHORT_PROOF, sparsifier=None, sparsifier_options=None
        )

    @property
    def is_for_tuning(self) -> bool:
        """Whether this model of a fold gives what `for_tuning` would."""
        return self._options["solver_options"] is _SHORT_PROOF and self._options["sparsifier"] is None

    def _tuned(self, panel: Panel, training: Training, held_out: Sequence[np.ndarray] | None) -> Panel:
        point, predictor, target = self.operating_point, panel.predictor, training.target
        if not predictor.states_probabilities:
            return panel
        try:
            folds = tuning_folds(training)
            for_slope = folds.enough_for(_ENOUGH_FOR_SLOPE)
            if held_out is None:
                tasks = folds.each() if point else folds.each()[:for_slope]
                shared = self.for_tuning(training), training.dataset, target
                held_out = map_tasks(held_out_margins, tasks, "Scaling probabilities", shared=shared)
        except KofnError:
            if point:
                raise
            return panel.with_predictor(scaled_predictor(panel, training, 1.0))  # Too few samples for folds.
        slope = slope_for(panel, folds, *folds.pooled(held_out[:for_slope]))
        predictor = scaled_predictor(panel, training, slope)
        if point:
            rows, margins = folds.pooled(held_out)
            predictor = predictor.with_cut_off(point, slope * margins, target.take(rows))
        return panel.with_predictor(predictor)

    def _settings(self, training: Training) -> dict[str, Any]:
        """The options that decide the panel."""
        settings = training.selector.get_params(deep=False) | training.selector.resolved_parts()
        settings["seed"] = settings.pop("random_state")
        del settings["n_jobs"]
        if self.other_selector is not None:
            settings |= {"k": len(training.selection.names), "selector": self.other_selector}
        return settings | {name: getattr(self, name) for name in ("prevalence", "specificity", "sensitivity")}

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


def as_study(X: Any, y: Any, groups: Any, adjust: Any, cohorts: Any) -> Dataset:
    """The arguments of `PanelModel.fit` as one Dataset."""
    return with_covariates(with_cohorts(as_dataset(X, y, groups), cohorts), adjust)


def tuning_folds(training: Training) -> Folds:
    """The folds that scale a panel's probabilities and set its cut-off."""
    seed = checked_seed(training.selector.random_state)
    return deal(training.dataset, training.target, DEFAULT_FOLDS, 1, seed)


def scoring_options(tested: Dataset) -> dict[str, Any]:
    """The options of `Panel.predict` for a fold's held-out samples. A cohort is its own reference."""
    if tested.cohorts is None:
        return {"check": False}
    return {"check": False, "calibrate": tested.X, "measurement": kinds_of_cohort(tested)}


def fit_fold(model: PanelModel, dataset: Dataset, fold: Fold) -> tuple[Panel, Dataset, np.ndarray]:
    """Clone, fit and predict: the fold's panel, its held-out samples, and their margins."""
    panel = model.with_params().fit(dataset.take(fold.training)).panel_
    tested = dataset.take(fold.tested)
    return panel, tested, panel.predict(tested, **scoring_options(tested)).margins


def held_out_margins(model: PanelModel, dataset: Dataset, target: Target, fold: Fold) -> np.ndarray:
    """Those of `fit_fold`, laid out for the whole `target`."""
    panel, _, margins = fit_fold(model, dataset, fold)
    return panel.predictor.margins_for(margins, target)


def fit_panel(
    X: Any, y: Any = None, *, groups: Any = None, adjust: Any = None, cohorts: Any = None, **options: Any
) -> Panel:
    """Fit a `PanelModel`, and return its panel.

    Args:
        X, y, groups, adjust, cohorts: As for `PanelModel.fit`.
        **options: Those of `PanelModel`, such as `k`.

    Returns:
        The panel, ready to `predict` and to `save`.

    Raises:
        InputError: The data or an option is not what it must be.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> kofn.fit_panel(X, y, k=3).predict(X.head(2)).predicted.tolist()
        [0, 0]
    """
    return PanelModel(**options).fit(X, y, groups=groups, adjust=adjust, cohorts=cohorts).panel_
