"""From a fitted selector to a panel that can be saved."""

from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any, cast

import pandas as pd
from threadpoolctl import threadpool_limits

from kofn.dataset.cohorts import with_cohorts
from kofn.dataset.covariates import with_covariates
from kofn.dataset.dataset import Dataset
from kofn.dataset.feature_names import IDENTITY_FACTS
from kofn.dataset.finding import Finding
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.panel.controls import Controls
from kofn.panel.file import FeatureRecord, FindingRecord, PanelFile, Preprocessing, SelectionRecord
from kofn.panel.mixture import Mixture
from kofn.panel.model import Model
from kofn.panel.panel import Panel
from kofn.panel.predictors import PREDICTORS, StoredPredictor
from kofn.panel.predictors.predictor import ModelKind
from kofn.panel.profile import Profile
from kofn.panel.provenance import input_of, settings_of
from kofn.runtime.checks import checked_seed
from kofn.runtime.wording import few
from kofn.selection.selector import SelectKofN
from kofn.targets.classes import Label
from kofn.targets.reading import as_target
from kofn.targets.target import Target


@dataclass(frozen=True)
class Training:
    """What a report shows of how a panel came about.

    Attributes:
        values: Samples x the panel's features, after preprocessing.
        dataset: As it was audited.
        selector: Fitted to that.
    """

    values: pd.DataFrame
    target: Target
    dataset: Dataset
    selector: SelectKofN


def fit_panel(
    X: Any,
    y: Any = None,
    *,
    selector: SelectKofN | None = None,
    adjust: Any = None,
    cohorts: Any = None,
    classifier: str = "logistic",
    positive: Label | None = None,
    prevalence: float | None = None,
    **options: Any,
) -> Panel:
    """Select a panel on all the samples, and fit a model to it.

    Args:
        X: Samples x features, or a `kofn.Dataset`, whose preprocessing is then part of the panel.
        y: The labels, unless `X` is a Dataset.
        selector: It is cloned, and stays as it is. By default `SelectKofN()`.
        adjust: Covariates, as for `evaluate`.
        cohorts: Each sample's cohort, where there are several, each on its own scale.
        classifier: "logistic" or "svc".
        positive: The class that the panel is a test for.
        prevalence: Its share of the population for which probabilities are to hold. By default, they
            hold for the mix of classes in `y`.
        **options: `k` and the other options of `SelectKofN`.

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
    dataset, own = (
        with_covariates(with_cohorts(as_dataset(X, y), cohorts), adjust),
        own_selector(selector, options),
    )
    target = as_target(dataset.y, len(dataset.X), own.target_type)
    kind = PREDICTORS[type(target)].checked_kind(classifier, len(target))
    dataset = audited_for_panel(dataset, own)
    return panel_from(dataset, own.fit(dataset), kind, positive, prevalence)


def own_selector(selector: SelectKofN | None, options: dict[str, Any]) -> SelectKofN:
    """An unfitted clone with these options, and one seed however often it is cloned again."""
    if not isinstance(selector, SelectKofN | None):
        raise InputError(f"selector must be a kofn.SelectKofN; got {selector!r}. Others can be baselines.")
    own = (selector or SelectKofN()).with_params(**options)
    return own.set_params(random_state=checked_seed(own.random_state))


def audited_for_panel(dataset: Dataset, selector: SelectKofN) -> Dataset:
    """With one more finding: a feature that no other file could name again stays out of a panel."""
    dataset = selector.audit(dataset)
    facts = dataset.feature_facts
    lost = facts.index[facts["ambiguous"]].difference(dataset.set_aside) if "ambiguous" in facts else []
    if not len(lost):
        return dataset
    message = (
        f"Set aside {few(lost)}: with a repeated or missing name, new samples could not be matched to it."
    )
    return replace(dataset, findings=(*(dataset.findings or ()), Finding("identity", message, tuple(lost))))


def panel_from(
    dataset: Dataset, selector: SelectKofN, kind: ModelKind, positive: Label | None, prevalence: float | None
) -> Panel:
    """`selector` was fitted to `dataset`."""
    selection, normaliser = selector.selection_, selector.normaliser_
    target, preprocessed = selection.target, selector.preprocess(dataset)
    values = preprocessed[selection.names]
    assert target is not None
    with threadpool_limits(1):
        model = Model.fit(values, target, kind, dataset)
    numbers = model.encoding.numbers(values)
    predictor = model.with_effects(numbers, dataset, target)
    controls = Controls.fit(preprocessed, _measured_alike(dataset, selection.names), target)
    preprocessing = Preprocessing(
        normaliser=normaliser.state([*selection.names, *controls.features]) if normaliser else None,
        batch_column=None if dataset.batches is None else str(dataset.batches.name),
        encoding=model.encoding,
        profile=Profile.fit(numbers, target, model.encoding.fill),
        mixture=Mixture.fit(numbers, target),
        controls=controls,
    )
    scales = getattr(normaliser, "scales_", {})
    stored = PanelFile(
        kofn_version=version("kofn"),
        features=selection.names,
        identities=_identities(dataset, preprocessing.columns_with_controls),
        selection=SelectionRecord(
            features=[FeatureRecord(**asdict(feature)) for feature in selection.features],
            energy=selection.energy,
            proof=selection.proof,
            notes=list(selection.notes),
        ),
        preprocessing=preprocessing,
        cohorts=[scale.restricted([*selection.names, *controls.features]) for scale in scales.values()],
        covariates=model.covariates,
        classifier=cast(StoredPredictor, predictor.for_population(positive, prevalence)),
        settings=settings_of(selector),
        input=input_of(dataset, target),
        findings=[FindingRecord(**finding.record()) for finding in selector.findings_],
    )
    return Panel(stored, Training(values, target, dataset, selector))


def _measured_alike(dataset: Dataset, features: list[str]) -> pd.Index:
    """The other features of the same modalities and kinds."""
    facts = dataset.feature_facts.filter(["modality", "measurement"]).astype(str)
    assays = pd.MultiIndex.from_frame(facts)
    return facts.index[assays.isin(assays[facts.index.isin(features)])].difference(features)


def _identities(dataset: Dataset, columns: list[str]) -> dict[str, list[str | None]]:
    facts = dataset.feature_facts.filter(IDENTITY_FACTS).loc[columns].dropna(axis=1, how="all")
    return {fact: [None if pd.isna(cell) else str(cell) for cell in cells] for fact, cells in facts.items()}
