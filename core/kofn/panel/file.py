"""The stored form of a panel. docs/panels.md describes it."""

from typing import Any, Self

from pydantic import Field, JsonValue, model_validator

from kofn.panel.controls import Controls
from kofn.panel.covariates import Covariates
from kofn.panel.encoding import Encoding
from kofn.panel.mixture import Mixture, pairs_among
from kofn.panel.predictors import StoredPredictor
from kofn.panel.profile import Profile
from kofn.preprocess.cohort_scale import CohortScale
from kofn.preprocess.state import NormaliserState
from kofn.runtime.documents import Document
from kofn.runtime.parts import Part


class Preprocessing(Part):
    """A panel without `controls` is from version 1, and keeps that version's scale checks and calibration."""

    normaliser: NormaliserState | None
    batch_column: str | None
    encoding: Encoding
    profile: Profile
    mixture: Mixture
    controls: Controls | None = None

    @property
    def columns(self) -> list[str]:
        parts = self.normaliser.parts if self.normaliser else []
        return list(dict.fromkeys([*self.encoding.features, *(n for part in parts for n in part.reference)]))

    @property
    def columns_with_controls(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *(self.controls.features if self.controls else ())]))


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


class PanelFile(Document):
    format: str = "kofn-panel"
    version: int = 2
    kofn_version: str
    features: list[str] = Field(min_length=1)
    # {a fact such as "symbol": its value for each of `columns_with_controls`}. Version 1 had none.
    identities: dict[str, list[str | None]] | None = None
    selection: SelectionRecord
    preprocessing: Preprocessing
    # Those that it was fitted to, if several. `preprocessing` is for the first.
    cohorts: list[CohortScale] = Field(default_factory=list)
    covariates: Covariates | None = None
    classifier: StoredPredictor
    settings: dict[str, JsonValue]
    input: Input
    findings: list[FindingRecord] = Field(default_factory=list)

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 1 did not name the kind of its target, and took all classes for equally common."""
        if isinstance(model := fields.get("classifier"), dict):
            classes = model.get("classes")
            model["target"] = "classes" if classes else "continuous"
            if classes and isinstance(classes, list):
                model["decision"] = {"mix": [1 / len(classes)] * len(classes)}
        return fields | {"version": 2}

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
        n_columns = len(self.preprocessing.columns_with_controls)
        if any(len(values) != n_columns for values in (self.identities or {}).values()):
            raise ValueError("identities must have an entry for each column")
        if self.covariates:
            self.covariates.require_sound()
            width += len(self.covariates.owners)
        model.require_width(width)
        return self
