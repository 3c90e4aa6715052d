"""A chosen set of pixels, and its file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.runtime.checks import whole_number
from kofn.runtime.documents import Document, read_document, write_document


@dataclass(frozen=True)
class Mask:
    """Pixels of images of one size. A pixel of a colour image has all three channels.

    Attributes:
        pixels: Sorted flat indices: row * width + column, from 0.
        details: The method's own account of the search. It is not stored.

    Example:
        >>> kofn.images.Mask([1, 2], height=2, width=2).to_array().tolist()
        [[False, True], [True, False]]
    """

    pixels: Sequence[int]
    height: int
    width: int
    method: str = "given"
    details: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        last = whole_number("height", self.height, 1) * whole_number("width", self.width, 1) - 1
        pixels = sorted(whole_number("A pixel", pixel, 0, last) for pixel in self.pixels)
        if not pixels or len(set(pixels)) < len(pixels):
            raise InputError("A mask needs at least one pixel, and each only once.")
        object.__setattr__(self, "pixels", tuple(pixels))

    @property
    def positions(self) -> np.ndarray:
        """The row and the column of each pixel."""
        return np.column_stack(np.divmod(self.pixels, self.width))

    def to_array(self) -> np.ndarray:
        """Height x width, true at the chosen pixels: `images[:, mask.to_array()]` reads them."""
        chosen = np.zeros((self.height, self.width), bool)
        chosen.flat[list(self.pixels)] = True
        return chosen


class _MaskFile(Document):
    format: str = "kofn-mask"
    version: int = 1
    height: int
    width: int
    pixels: list[int]
    method: str = "given"


def save_mask(mask: Mask, path: str | os.PathLike[str]) -> None:
    """Write a mask, whole or not at all.

    Args:
        mask: What to store.
        path: The JSON file to write.

    Raises:
        InputError: `path` cannot be written.

    Example:
        >>> kofn.images.save_mask(kofn.images.Mask([1, 2], 2, 2), "mask.json")
    """
    stored = _MaskFile(height=mask.height, width=mask.width, pixels=list(mask.pixels), method=mask.method)
    write_document(stored, path)


def load_mask(path: str | os.PathLike[str]) -> Mask:
    """Read a mask that `save_mask` wrote.

    Args:
        path: The JSON file.

    Raises:
        InputError: The file is no mask, or is damaged.

    Example:
        >>> kofn.images.save_mask(kofn.images.Mask([1, 2], 2, 2), "mask.json")
        >>> kofn.images.load_mask("mask.json").width
        2
    """
    stored = read_document(_MaskFile, path)
    try:
        return Mask(stored.pixels, stored.height, stored.width, stored.method)
    except InputError as error:
        raise InputError(f"{path} is not a valid mask. {error}") from error
