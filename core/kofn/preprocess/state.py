"""A fitted normaliser as plain data, to be stored inside a panel. applying.py applies it."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from kofn.preprocess.kinds import Kind
from kofn.runtime.parts import Part

_TRANSFORMS = {
    "counts": "Counts were taken to log2(1 + counts per {per})",
    "intensities": "Intensities were taken to log2",
    "log-intensities": "Logged intensities were used",
    "abundances": "Unlogged amounts were taken to log2",
    "ct": "Ct values were negated",
    "as-is": "Values were taken as logs",
}


class Library(Part):
    """The counts of one modality.

    Attributes:
        genes: The genes that come out as log-CPM.
        dropped: The genes that the low-expression filter removes, and those that serve as references.
        reference: The genes by which a sample's depth is measured.
        log_means: Their mean natural log counts; None where the depth is their sum.
        depth: The geometric mean of the training samples' totals.
        average: How the reference genes' log ratios are pooled: "median" is DESeq2's size factor over many
            genes, and "mean" is for a few stable ones.
        least_depth: A thinner library is not scored.
        is_whole: Whether the counts must look like whole numbers.
        per: The depth that counts are scaled to before log2(1 + x).
    """

    genes: list[str]
    dropped: list[str]
    reference: list[str] = Field(min_length=1)
    log_means: list[float] | None
    depth: float = Field(gt=0)
    average: Literal["median", "mean"] = "median"
    least_depth: float = Field(0.0, ge=0)
    is_whole: bool = True
    per: float = Field(default=1e6, gt=0)

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.log_means is not None and len(self.log_means) != len(self.reference):
            raise ValueError("log_means must have one value for each reference gene")
        return self

    @property
    def features(self) -> list[str]:
        return self.genes

    @property
    def kind(self) -> Kind:
        return "counts"


class LogScale(Part):
    """The features of one assay that holds no counts.

    Attributes:
        features: The features that come out on a log2 scale.
        dropped: Those that were seldom detected, and those that serve as references.
        floors: What an undetected value becomes, by feature. Without an entry it stays missing.
        keeps_zeros: Whether abundances become log2(1 + x), so that a sparse table stays sparse.
        reference: The features by which a sample's overall level is measured, if it is.
        log_means: Their means on the log2 scale.
        average: As for `Library`.
    """

    kind: Kind
    features: list[str]
    dropped: list[str] = Field(default_factory=list)
    floors: dict[str, float] = Field(default_factory=dict)
    keeps_zeros: bool = False
    reference: list[str] = Field(default_factory=list)
    log_means: list[float] = Field(default_factory=list)
    average: Literal["median", "mean"] = "median"

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(self.log_means) != len(self.reference):
            raise ValueError("log_means must have one value for each reference feature")
        if self.kind == "counts":
            raise ValueError("counts belong in libraries")
        return self


class NormaliserState(Part):
    """What a `Normaliser` has learnt.

    Attributes:
        libraries: The modalities of counts.
        scales: The other assays that are transformed.
        corrected: The columns that are corrected for batches.
        offsets: For each batch, one value for each column in `corrected`.

    Example:
        >>> from kofn.data import NormaliserState
        >>> NormaliserState(libraries=[], corrected=[], offsets={}).references
        []
    """

    version: Literal[1, 2, 3] = 3
    libraries: list[Library]
    scales: list[LogScale] = Field(default_factory=list)
    corrected: list[str]
    offsets: dict[str, list[float]]

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if any(len(values) != len(self.corrected) for values in self.offsets.values()):
            raise ValueError("offsets must have one value for each corrected column")
        return self

    @property
    def parts(self) -> list[Library | LogScale]:
        return [*self.libraries, *self.scales]

    @property
    def dropped(self) -> list[str]:
        return [name for part in self.parts for name in part.dropped]

    @property
    def references(self) -> list[str]:
        """The few stable features that the others are measured against, if some were asked for."""
        return [name for part in self.parts if part.average == "mean" for name in part.reference]

    @property
    def kinds(self) -> dict[str, Kind]:
        """{a feature that is transformed: its kind of measurement}."""
        return {name: part.kind for part in self.parts for name in part.features}

    def describe(self) -> list[str]:
        """What is done, as sentences for a paper's methods."""
        sentences = []
        for part in self.parts:
            scaling = ""
            if part.average == "mean":
                scaling = f", relative to the mean log of {', '.join(part.reference)}"
            elif isinstance(part, Library):
                scaling = (
                    ", by each sample's total" if part.log_means is None else ", with DESeq2's size factors"
                )
            elif part.reference:
                scaling = ", after scaling each sample by its median ratio"
            per = f"{part.per:,.0f}" if isinstance(part, Library) and part.per != 1e6 else "million"
            sentences.append(f"{_TRANSFORMS[part.kind].format(per=per)}{scaling}.")
        if any(scale.floors for scale in self.scales):
            sentences.append("An undetected value counted as half of the least amount detected.")
        if self.offsets:
            sentences.append("Each batch's offset, fitted beside the outcome, was subtracted.")
        return list(dict.fromkeys(sentences))

    def restricted(self, features: Iterable[str]) -> "NormaliserState":
        """Only what is needed to transform these features."""
        wanted = set(features)
        libraries = [
            library.model_copy(update={"genes": genes, "dropped": []})
            for library in self.libraries
            if (genes := [gene for gene in library.genes if gene in wanted])
        ]
        scales = []
        for scale in self.scales:
            if names := [name for name in scale.features if name in wanted]:
                floors = {name: scale.floors[name] for name in names if name in scale.floors}
                scales.append(scale.model_copy(update={"features": names, "dropped": [], "floors": floors}))
        places = [place for place, name in enumerate(self.corrected) if name in wanted]
        return NormaliserState(
            libraries=libraries,
            scales=scales,
            corrected=[self.corrected[place] for place in places],
            offsets={batch: [row[place] for place in places] for batch, row in self.offsets.items()},
        )
