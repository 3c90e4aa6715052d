"""A saved panel's features, with coefficients and a cut-off from a laboratory's own samples."""

from dataclasses import replace
from typing import Any

from kofn.dataset.covariates import with_covariates
from kofn.dataset.dataset import Dataset
from kofn.dataset.measurements import named_as, with_measurements
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.panel.panel import Panel
from kofn.panel.procedure import Procedure
from kofn.panel.training import Training
from kofn.runtime.wording import few
from kofn.targets.classes.target import Classes, place_of
from kofn.targets.matched.target import Matched
from kofn.targets.ordinal.target import Ordinal


class _SameFeatures(Procedure):
    """Its features are all included, so that no scan runs, and `terms` are the interactions to keep."""

    def __init__(self, k: Any = None, *, terms: Any = (), **options: Any) -> None:
        super().__init__(k, **options)
        self.terms = terms

    def select(self, dataset: Dataset, unrestricted: dict[str, Any] | None = None) -> Training:
        dataset = self.unfitted_selector().audit(dataset, is_refit=True)
        # These samples did not suggest the features, so the folds keep them.
        training = self._trained(dataset)
        selection = replace(training.selection, energy=None, chosen_by="an earlier fit")
        return replace(training, selection=selection, interactions=self.terms)


def refit(panel: Panel, X: Any, y: Any = None, *, measurement: Any = None, **options: Any) -> Panel:
    """Fit a panel's model again on labelled samples from another platform. Nothing is selected.

    The features, reference features, covariates and interactions stay. So do the kind of model, the
    positive class, the prevalence, and the specificity or sensitivity that the cut-off is to reach.

    Args:
        panel: A fitted or loaded panel. It stays as it is.
        X: Samples x features on the laboratory's scale, or a `kofn.Dataset`.
        y: The labels, unless `X` is a Dataset.
        measurement: The kind of the values, such as "ct", as for `load_dataset`.
        **options: Those of `PanelModel` that are to change, such as `specificity`.

    Returns:
        A panel that scores the laboratory's samples with no calibration.

    Raises:
        InputError: A feature is absent, or the labels are not the panel's kind of target.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> panel = kofn.fit_panel(X, y, k=3)
        >>> kofn.refit(panel, 10 * X, y).predict(10 * X.head(2)).predicted.tolist()
        [0, 0]
    """
    dataset = named_as(panel.feature_facts, as_dataset(X, y))[0]
    if measurement is not None:
        dataset = with_measurements(dataset, measurement=measurement)
    needed = [*panel.features, *panel.references]
    absent = [name for name in needed if name not in dataset.X.columns]
    if absent:
        raise InputError(
            f"The samples lack {len(absent)} of the panel's {len(needed)} features: {few(absent, 10)}."
        )
    dataset = _with_same_classes(panel, _with_same_covariates(panel, dataset))
    kept = _kept_options(panel)
    if kept["target_type"] == Matched.kind and dataset.sets is None:
        kept["target_type"] = Classes.kind
    if options.get("specificity") or options.get("sensitivity"):
        kept |= {"specificity": None, "sensitivity": None}
    if panel.references:  # With nothing else to choose from, the same references are picked.
        kept |= {
            "references": _references_in_an_assay(panel),
            "exclude": dataset.X.columns.difference(needed),
        }
    changes = {name: value for name, value in options.items() if value is not None}
    return _SameFeatures(len(panel.features), include=panel.features, **kept | changes).fit(dataset).panel_


def _kept_options(panel: Panel) -> dict[str, Any]:
    stored = panel.stored
    predictor = panel.predictor
    options: dict[str, Any] = {
        name: stored.settings.get(name) for name in ("prevalence", "specificity", "sensitivity")
    }
    options["terms"] = [tuple(term.features) for term in stored.interactions]
    options["classifier"] = predictor.kind
    options["target_type"] = stored.classifier.target
    options["positive"] = stored.tested_class
    return options


def _references_in_an_assay(panel: Panel) -> int:
    state = panel.stored.preprocessing.normaliser
    assert state is not None
    return min(len(part.reference) for part in state.parts if part.average == "mean")


def _with_same_covariates(panel: Panel, dataset: Dataset) -> Dataset:
    known = panel.stored.covariates
    if known is None:
        return dataset
    frame = known.found_in("The samples", dataset.covariates, dataset.sample_facts, dataset.X)
    return with_covariates(dataset, frame.astype(dict.fromkeys(known.categories, "category")))


def _with_same_classes(panel: Panel, dataset: Dataset) -> Dataset:
    """With the panel's spelling of each class that it knows, and its order of them."""
    if not panel.classes:
        return dataset
    places = {label: place_of(label, panel.classes) for label in dataset.y.unique()}
    spellings = {label: panel.classes[place] for label, place in places.items() if place >= 0}
    dataset = replace(dataset, y=dataset.y.map(lambda label: spellings.get(label, label)))
    if panel.stored.classifier.target == Ordinal.kind:
        return replace(dataset, order=dataset.order or tuple(panel.classes))
    return dataset
