"""A fitted normaliser as plain data, to be stored inside a panel."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator


class Library(BaseModel, strict=True, allow_inf_nan=False):
    """The counts of one modality.

    Attributes:
        genes: The genes that come out as log-CPM.
        dropped: The genes that the low-expression filter removes.
        reference: The genes by which a sample's depth is measured.
        log_means: Their mean log counts for DESeq2's size factors; None where the depth is their sum.
        depth: The geometric mean of the training samples' totals.
    """

    genes: list[str]
    dropped: list[str]
    reference: list[str] = Field(min_length=1)
    log_means: list[float] | None
    depth: float = Field(gt=0)

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.log_means is not None and len(self.log_means) != len(self.reference):
            raise ValueError("log_means must have one value for each reference gene")
        return self


class NormaliserState(BaseModel, strict=True, allow_inf_nan=False):
    """`offsets` has, for each batch, one value for each column in `corrected`."""

    version: Literal[1] = 1
    libraries: list[Library]
    corrected: list[str]
    offsets: dict[str, list[float]]

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if any(len(values) != len(self.corrected) for values in self.offsets.values()):
            raise ValueError("offsets must have one value for each corrected column")
        return self
