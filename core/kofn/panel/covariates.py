"""The covariates of a model, as its inputs. They are in their own units, and no alignment touches them."""

from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.dataset.covariates import as_cells, as_covariate_frame, as_quantities
from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.matrices.encoding import Encoding, category_codes
from kofn.runtime.parts import Array
from kofn.runtime.wording import few, option

# The spread of an even split. A rare category's own would free its weight from the penalty.
CATEGORY_SCALE = 0.5
# This many training ranges beyond the range, a value is in other units.
_FAR_RANGES = 10


class Covariates(Encoding):
    """A gap is the training median of a number, or the training mix of categories.

    Attributes:
        low, high: Each column's range in training.
    """

    low: Array
    high: Array

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """From `Dataset.covariates`."""
        plain, values = Encoding.fit(frame)
        is_category = np.isin(plain.owners, list(plain.categories))
        shares = np.nansum(values, axis=0) / (values == values).sum(axis=0).clip(min=1)
        filled = plain.filled(values)
        return cls(
            features=plain.features,
            categories=plain.categories,
            fill=np.where(is_category, shares, plain.fill),
            centre=np.where(is_category, shares, plain.centre),
            scale=np.where(is_category, CATEGORY_SCALE, plain.scale),
            low=filled.min(axis=0),
            high=filled.max(axis=0),
        )

    def as_stated(self) -> list[str]:
        """As `adjust` takes them, so that another file's are read as these were."""
        return [f"{name}={'categories' if name in self.categories else 'number'}" for name in self.features]

    def stretched(self, factor: float) -> Self:
        """With inputs this many times as large, which divides their ridge penalty by its square."""
        return self.model_copy(update={"scale": self.scale / factor})

    def found_in(self, who: str, *frames: pd.DataFrame | None) -> pd.DataFrame:
        """Each covariate from the first of these frames that has it, read as the training ones were."""
        given = [frame for frame in frames if frame is not None]
        found = {name: _column(name, given) for name in self.features}
        if absent := [name for name, column in found.items() if column is None]:
            raise InputError(
                f"{who} lack {few(absent, 10)}, which the panel adjusts for. Give each as a column, in the "
                "same table or beside it; an empty cell counts as a typical training sample's."
            )
        read = {n: (as_cells if n in self.categories else as_quantities)(c) for n, c in found.items()}
        return pd.DataFrame({name: column.to_numpy() for name, column in read.items()}, given[0].index)

    def unknown_in(self, frame: pd.DataFrame) -> list[str]:
        """In words, the categories in `frame` that no training sample had. `numbers` takes them for gaps."""
        return [
            f"{few(cells.unique())} for {name!r}, where the panel knows {few(known, 10)}"
            for name, known in self.categories.items()
            if len(cells := frame[name][frame[name].notna() & (category_codes(frame[name], known) < 0)])
        ]

    def remarked(
        self, frame: pd.DataFrame, remarks: np.ndarray, is_withheld: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's remark, and whether it goes unscored, once its covariates are looked at too."""
        values, owners = self.numbers(frame), np.array(self.owners, object)
        is_number = ~np.isin(owners, list(self.categories))
        outside = np.maximum(self.low - values, values - self.high) * is_number
        is_far = outside > _FAR_RANGES * np.where(self.high > self.low, self.high - self.low, np.inf)

        def said(is_so: np.ndarray, what: str) -> list[str]:
            return [f"{', '.join(dict.fromkeys(owners[row]))} {what}" if row.any() else "" for row in is_so]

        parts = zip(
            remarks,
            said(is_far, "far beyond the known range, as if in another unit"),
            said((outside > 0) & ~is_far, "beyond the known range"),
            said(np.isnan(values), "missing"),
            strict=True,
        )
        remarks = np.array(["; ".join(filter(None, own)) for own in parts], object)
        return remarks, is_withheld | is_far.any(axis=1)

    def require_sound(self) -> None:
        """Refuse stored numbers that do not fit together."""
        width = (len(self.owners),)
        self.require_shapes(**dict.fromkeys(["fill", "centre", "scale", "low", "high"], width))
        if (self.scale <= 0).any() or not set(self.categories) <= set(self.features):
            raise ValueError("the covariates' scale must be positive, and their categories their own")


def _column(name: str, frames: list[pd.DataFrame]) -> pd.Series | None:
    """By its name, or else by that in another case or spacing."""
    for frame in frames:
        if name in frame.columns:
            return frame[name]
    alike = (frame[other] for frame in frames for other in frame.columns if fold(other) == fold(name))
    return next(alike, None)


def covariates_to_score(
    known: Covariates | None, given: Any, X: pd.DataFrame, adjust: Any, check: bool
) -> pd.DataFrame | None:
    """The covariates of the samples `X`: from `adjust`, from the Dataset that was `given`, or from `X`."""
    if known is None:
        if adjust is not None:
            raise InputError(f"The panel has no covariates. Leave out {option('adjust')}.")
        return None
    beside = [getattr(given, name, None) for name in ("covariates", "sample_facts") if hasattr(given, "X")]
    frame = known.found_in(
        "The samples", None if adjust is None else as_covariate_frame(X, adjust), *beside, X
    )
    unknown = known.unknown_in(frame) if check else []
    if unknown:
        raise InputError(
            f"The samples have {unknown[0]}. Spell it as the panel does; an empty cell counts as the "
            "training samples' mix."
        )
    return frame
