"""The one way from labelled samples to a panel. `PanelModel` adds scikit-learn's interface."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, Self

import numpy as np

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
from kofn.runtime.parameters import Parameters
from kofn.runtime.progress import Progress
from kofn.runtime.threads import use_threads
from kofn.selection.selecting import Selector
from kofn.targets.kinds import KINDS, scorer_for
from kofn.targets.predictor import ModelKind, OperatingPoint
from kofn.targets.target import Label, Target

# With this many held-out samples a slope is known to about 5%, so further folds would only cost time.
_ENOUGH_FOR_SLOPE = 1000
# A fold's proof is never reported, so it is tried only briefly.
_SHORT_PROOF = {"work": 5e8}


class Procedure(Parameters):
    """`PanelModel` documents the options."""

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

    def unfitted_selector(self) -> Selector:
        """The selector that preprocesses and, unless `selector` is of another kind, chooses."""
        if not (self.other_selector is None or is_selector(self.other_selector)):
            raise InputError(
                f"selector must be a scikit-learn selector, with fit and get_support; got {self.selector!r}."
            )
        selector = self.selector if isinstance(self.selector, Selector) else Selector()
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
        return None if isinstance(self.selector, Selector) else self.selector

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
        step = nullcontext() if self.draft else Progress("Choosing the panel")
        with use_threads(selector.n_jobs), step:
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


def fit_fold(model: Procedure, dataset: Dataset, fold: Fold) -> tuple[Panel, Dataset, np.ndarray]:
    """Clone, fit and predict: the fold's panel, its held-out samples, and their margins."""
    panel = model.with_params().fit(dataset.take(fold.training)).panel_
    tested = dataset.take(fold.tested)
    return panel, tested, panel.predict(tested, **scoring_options(tested)).margins


def held_out_margins(model: Procedure, dataset: Dataset, target: Target, fold: Fold) -> np.ndarray:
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
    return Procedure(**options).fit(X, y, groups=groups, adjust=adjust, cohorts=cohorts).panel_
