"""The stored form of a panel. docs/panels.md describes it."""

from typing import Self

from pydantic import Field, JsonValue, model_validator

from kofn.panel.alignment import Profile
from kofn.panel.classifier import Classifier
from kofn.panel.encoding import Encoding
from kofn.panel.mixture import Mixture, pairs_among
from kofn.preprocess.state import NormaliserState
from kofn.runtime.documents import Document
from kofn.runtime.parts import Part


class Preprocessing(Part):
    normaliser: NormaliserState | None
    batch_column: str | None
    encoding: Encoding
    profile: Profile
    mixture: Mixture


class Chosen(Part):
    """As `ChosenFeature`."""

    name: str
    relevance: float | None
    share: float
    included: bool
    reserved: bool
    interchangeable: tuple[str, ...]


class Choice(Part):
    """What the selection said of itself. Scoring does not depend on it."""

    features: list[Chosen]
    energy: float | None
    proof: str
    notes: list[str]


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
    version: int = 1
    kofn_version: str
    features: list[str] = Field(min_length=1)
    selection: Choice
    preprocessing: Preprocessing
    classifier: Classifier
    settings: dict[str, JsonValue]
    input: Input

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
        if not (model.kind == "svc") == (model.support is not None) == (model.gamma is not None):
            raise ValueError("an SVC, and only an SVC, has support and gamma")
        inputs = width if model.support is None else model.support.size // width
        if model.support is not None:
            model.require_shapes(support=(inputs, width))
        if len(model.classes) == 1:
            raise ValueError("there must be no class or at least two")
        outputs = len(model.classes) if len(model.classes) > 2 else 1
        model.require_shapes(weights=(outputs, inputs), intercepts=(outputs,))
        return self
