"""Images in memory. They keep the type that they were stored in, and are scaled a batch at a time."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kofn.errors import InputError, LimitError

MAX_SIDE = 2048

_BATCH_VALUES = 1 << 22
# Resampling leaves floats a little outside 0 to 1.
_OVERSHOOT = 1e-3


class Images:
    """Images of one size, and their labels if they have any.

    Args:
        values: Images x height x width, with a last axis of 3 for colour: whole numbers from 0, or
            floats from 0 to 1.
        labels: A class for each image, or a row of 0s and 1s with one column for each label.
        name: What messages call these images.

    Attributes:
        values: Images x pixels x channels, with the pixels row by row.
        labels: Images x labels, or None.
        white: The stored value that stands for 1.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> train = kofn.images.Images(values, np.arange(40) % 2)
        >>> train.height, train.width, train.channels
        (4, 4, 1)
    """

    def __init__(self, values: Any, labels: Any = None, name: str = "the images") -> None:
        array = _image_array(values, name)
        self.height, self.width, self.channels = map(int, array.shape[1:])
        self.values = array.reshape(len(array), -1, self.channels)
        self.labels = None if labels is None else _label_table(labels, len(array), name)
        self.white = _white(array, name)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    def scaled(self, rows: slice | np.ndarray = slice(None), pixels: Any = slice(None)) -> np.ndarray:
        """Some pixels of some images from 0 to 1, one image a row, with a pixel's channels side by side."""
        part = self.values[rows][:, pixels]
        return np.divide(part.reshape(len(part), -1), self.white, dtype=np.float64)

    def batches(self) -> Iterator[slice]:
        size = max(1, _BATCH_VALUES // math.prod(self.shape))
        return (slice(start, start + size) for start in range(0, len(self), size))

    @functools.cached_property
    def mean(self) -> np.ndarray:
        """Pixels x channels, from 0 to 1."""
        return self.values.mean(axis=0, dtype=np.float64) / self.white


@dataclass(frozen=True)
class ImageSet:
    """Masks and decoders are fitted on `train`, and scored on `test`.

    Attributes:
        notes: What the reader decided or left out.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> data = kofn.images.ImageSet(kofn.images.Images(values[:30]), kofn.images.Images(values[30:]))
        >>> len(data.train), len(data.test)
        (30, 10)
    """

    train: Images
    test: Images
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        train, test = self.train, self.test
        if train.shape != test.shape:
            raise InputError(
                f"The training images are {describe_shape(train.shape)}, and the test images "
                f"{describe_shape(test.shape)}. All must have one size."
            )
        counts = [0 if part.labels is None else part.labels.shape[1] for part in (train, test)]
        if counts[0] != counts[1]:
            raise InputError(
                f"The training images have {counts[0]} label(s) each, and the test images {counts[1]}."
            )
        if train.white != test.white:
            if min(train.white, test.white) <= 255:
                raise InputError(
                    f"The training images are on a scale of 0 to {train.white}, and the test images of "
                    f"0 to {test.white}. Put them on one scale."
                )
            train.white = test.white = max(train.white, test.white)


def describe_shape(shape: tuple[int, ...]) -> str:
    return f"{shape[0]} x {shape[1]} {'grey' if shape[2] == 1 else 'colour'}"


def check_image_size(height: int, width: int, name: str) -> None:
    if height * width > MAX_SIDE**2:
        raise LimitError(
            f"Cannot use {name}: an image of {height:,} x {width:,} has more pixels than the limit, "
            f"{MAX_SIDE:,} x {MAX_SIDE:,}. Use smaller images."
        )


def _image_array(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"Cannot use {name}: they are not all of one size.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"Cannot use {name}: they must hold numbers; got the type {array.dtype}.")
    if 0 in array.shape or not (array.ndim == 3 or (array.ndim == 4 and array.shape[3] in (1, 3))):
        raise InputError(
            f"Cannot use {name}: the shape is {array.shape}, and must be (images, height, width) or "
            "(images, height, width, 3), with at least one image. Volumes are not supported."
        )
    check_image_size(array.shape[1], array.shape[2], name)
    return (array.astype(np.uint8) if array.dtype == bool else array).reshape(*array.shape[:3], -1)


def _white(array: np.ndarray, name: str) -> int:
    """1 for values up to 1; otherwise 255, or for deeper images such as 12-bit scans the next 2^b - 1."""
    low, high = float(array.min()), float(array.max())
    if not math.isfinite(low + high):
        raise InputError(f"Cannot use {name}: they hold missing or infinite values.")
    if low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        return 1
    if low < 0 or (array.dtype.kind == "f" and any((image % 1).any() for image in array)):
        raise InputError(
            f"Cannot use {name}: their values run from {low:g} to {high:g}. Scale them to lie from 0 to 1, "
            "or store whole numbers from 0."
        )
    return 2 ** max(8, int(high).bit_length()) - 1


def _label_table(labels: Any, count: int, name: str) -> np.ndarray:
    table = np.asarray(labels)
    if table.ndim not in (1, 2) or len(table) != count or not table.size:
        raise InputError(
            f"Cannot use {name}: there are {count:,}, and their labels have shape {table.shape}."
        )
    table = table.reshape(count, -1)
    if table.dtype.kind == "f" and not (np.isfinite(table) & (table == table.round())).all():
        raise InputError(f"Cannot use {name}: labels must be classes, and some are missing or fractions.")
    if table.shape[1] > 1 and not np.isin(table, (0, 1)).all():
        raise InputError(f"Cannot use {name}: with several labels for an image, each must be 0 or 1.")
    return table.astype(str if table.dtype.kind in "OSU" else np.int64)
