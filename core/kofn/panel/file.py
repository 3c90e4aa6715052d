"""The stored form of a panel. docs/panels.md describes it."""

from typing import Any, Self

from pydantic import Field, JsonValue, model_validator

from kofn.harmonise.mixing import pairs_among
from kofn.harmonise.scale import TrainingScale
from kofn.panel.covariates import Covariates
from kofn.panel.interactions import InteractionTerm
from kofn.panel.regression import Design, Regression
from kofn.preprocess.cohort_scale import CohortScale
from kofn.runtime.documents import Document
from kofn.runtime.parts import Part
from kofn.targets.kinds import StoredPredictor
from kofn.targets.target import Label


class FeatureRecord(Part):
    """As `ChosenFeature`."""

    name: str
    relevance: float | None
    share: float
    included: bool
    reserved: bool
    interchangeable: tuple[str, ...]
    importance: float | None = None
    symbol: str | None = None


class SelectionRecord(Part):
    """What the selection said of itself. Scoring does not depend on it."""

    features: list[FeatureRecord]
    energy: float | None
    proof: str
    notes: list[str]
    cost: float | None = None


class FindingRecord(Part):
    """As `Finding`."""

    check: str
    message: str
    set_aside: tuple[str, ...]


class Input(Part):
    """`sha256` covers the table and labels as read; `files` is {name: the SHA-256 of its bytes}."""

    sha256: str
    files: dict[str, str]
    n_samples: int
    n_features: int
    target: str
    classes: dict[str, int]
    # As in `Dataset`. Labelled samples are read with these, unless others are given.
    survival_options: dict[str, str | list[str]] = Field(default_factory=dict)


class PanelFile(Document):
    format: str = "kofn-panel"
    version: int = 3
    kofn_version: str
    features: list[str]
    # {a fact such as "symbol": its value for each of `columns_with_controls`}. Version 1 had none.
    identities: dict[str, list[str | None]] | None = None
    selection: SelectionRecord
    preprocessing: TrainingScale
    # Those that it was fitted to, if several. `preprocessing` is for the first.
    cohorts: list[CohortScale] = Field(default_factory=list)
    covariates: Covariates | None = None
    interactions: list[InteractionTerm] = Field(default_factory=list)
    classifier: StoredPredictor
    settings: dict[str, JsonValue]
    input: Input
    findings: list[FindingRecord] = Field(default_factory=list)

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 1 did not name the kind of its target, and took all classes for equally common.

        What version 3 added has defaults that score as version 2 did.
        """
        model = fields.get("classifier")
        if fields["version"] == 1 and isinstance(model, dict):
            classes = model.get("classes")
            model["target"] = "classes" if classes else "continuous"
            if classes and isinstance(classes, list):
                model["decision"] = {"mix": [1 / len(classes)] * len(classes)}
        return fields | {"version": 3}

    @property
    def model(self) -> Regression:
        return Regression(
            Design(self.preprocessing.encoding, self.covariates, self.interactions), self.classifier
        )

    @property
    def tested_class(self) -> Label | None:
        """The class that sensitivity is for: the positive one, or else the rarer of two in training."""
        classes = self.classifier.classes
        if self.classifier.positive is not None or len(classes) != 2:
            return self.classifier.positive
        return min(classes, key=lambda label: self.input.classes.get(str(label), 0))

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        encoding, profile, model = self.preprocessing.encoding, self.preprocessing.profile, self.classifier
        if encoding.features != self.features or len(set(self.features)) != len(self.features):
            raise ValueError("features must be distinct, and the same as the encoding's")
        if not set(encoding.categories) <= set(self.features):
            raise ValueError("categories must belong to features")
        width = len(encoding.owners)
        encoding.require_shapes(fill=(width,), centre=(width,), scale=(width,))
        strata = len(model.classes) or profile.shares.size
        profile.require_shapes(quantiles=(strata, 25, width), shares=(strata,), low=(width,), high=(width,))
        self.preprocessing.mixture.require_shapes(overall=(pairs_among(width),), within=(pairs_among(width),))
        if len(profile.coded) != width or (encoding.scale <= 0).any() or (profile.shares <= 0).any():
            raise ValueError("coded must have an entry for each column; scale and shares must be positive")
        if controls := self.preprocessing.controls:
            controls.require_shapes(
                **dict.fromkeys(["centre", "scale", "low", "high"], (len(controls.features),))
            )
            if controls.moments is not None:
                controls.require_shapes(moments=(3, len(controls.features)))
        used = [column for term in self.interactions for factor in term.factors for column in factor.columns]
        if not all(0 <= column < width for column in used):
            raise ValueError("an interaction must be of the encoding's columns")
        n_columns = len(self.preprocessing.columns_with_controls)
        if any(len(values) != n_columns for values in (self.identities or {}).values()):
            raise ValueError("identities must have an entry for each column")
        if self.covariates:
            self.covariates.require_sound()
            width += len(self.covariates.owners)
        model.require_width(max(1, width + len(self.interactions)))
        return self
