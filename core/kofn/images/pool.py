"""The pixels that a mask may use, and what the training images say about them."""

import functools
import itertools
import math
from dataclasses import replace

import numpy as np

from kofn.errors import InputError, LimitError
from kofn.images.image_set import Images
from kofn.information.binned import BinnedInformation
from kofn.information.binning import bin_columns, bins_by_column
from kofn.matrices.columns import Columns
from kofn.objectives.variance import Moments
from kofn.runtime.checks import whole_number
from kofn.runtime.progress import track
from kofn.targets.reading import as_target

RIDGE = 0.1
MAX_VALUES = 4096
MAX_K = 1024
# These three were chosen on random splits of the training images of four sets; see docs/pixels.md.
_LABEL_WEIGHT = 2.0  # The images' own variance has the weight 1.
_CLASSIFIER_RIDGE = 0.01  # A share of that variance.
_SMOOTHNESS = 0.054  # A share of the image's side: 1.5 pixels of 28.


class PixelPool:
    """The pixels that vary among the training images. Methods work on their numbers in this pool.

    Where those hold over `MAX_VALUES` values, one pixel stands for each square block.

    Attributes:
        pixels: Their flat indices, ascending.
        positions: Their rows and columns.
        block: The side of a block; 1 if every pixel that varies is here.
    """

    def __init__(self, images: Images, bins: int = 5) -> None:
        self.images, self.bins = images, whole_number("bins", bins, 2, 255)
        varying = np.flatnonzero((images.values.max(axis=0) > images.values.min(axis=0)).any(axis=1))
        if not len(varying):
            raise InputError("No pixel differs between the training images, so there is nothing to choose.")
        positions = np.column_stack(np.divmod(varying, images.width))
        most = MAX_VALUES // images.channels
        for block in itertools.count(math.isqrt((len(varying) - 1) // most) + 1):
            off_centre = np.abs(positions % block - block // 2).sum(axis=1)
            kept = best_of_each_block(positions, block, -off_centre)
            if len(kept) <= most:
                break
        self.block, self.pixels, self.positions = block, varying[kept], positions[kept]

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def largest_k(self) -> int:
        return min(len(self), MAX_K)

    def checked_k(self, k: int) -> int:
        if whole_number("k", k, 1) > len(self):
            which = "vary among the training images" if self.block == 1 else "are candidates at this size"
            raise InputError(f"Cannot choose k = {k} pixels: only {len(self):,} {which}.")
        if k > MAX_K:
            raise LimitError(f"Cannot choose k = {k} pixels; the limit is {MAX_K:,}.")
        return int(k)

    @functools.cached_property
    def mean(self) -> np.ndarray:
        return self.images.mean[self.pixels].ravel()

    @functools.cached_property
    def moments(self) -> Moments:
        """With the ridge decoder's own penalty, so that a mask is chosen for that decoder."""
        scatter = np.zeros((len(self.mean), len(self.mean)))
        batches = list(self.images.batches())
        for rows in track(batches, "Covariance, in batches of images", len(batches)):
            centred = self.images.scaled(rows, self.pixels) - self.mean
            scatter += centred.T @ centred
        return Moments.of(scatter, RIDGE, self.images.channels)

    @functools.cached_property
    def brightness(self) -> np.ndarray:
        """Images x pixels. Information is measured on the sum of a colour pixel's channels."""
        values = self.images.values.take(self.pixels, axis=1)
        return values[..., 0] if self.images.channels == 1 else values.sum(axis=2, dtype=np.float32)

    @functools.cached_property
    def labels(self) -> list[np.ndarray]:
        """The labels that differ between images: one, or several for a multi-label set."""
        table = () if self.images.labels is None else self.images.labels.T
        return [label for label in table if (label != label[0]).any()]

    def require_labels(self, method: str) -> None:
        if not self.labels:
            raise InputError(
                f"The method {method} needs training images of at least two classes. The method repick "
                "needs no labels."
            )

    @functools.cached_property
    def classes(self) -> np.ndarray:
        """Images x classes: whether each image is in each, centred. Of two classes, one says it all."""
        indicators = []
        for label in self.labels:
            values = np.unique(label)
            indicators += [label == value for value in (values[1:] if len(values) == 2 else values)]
        table = np.column_stack(indicators)
        return table - table.mean(axis=0)

    @functools.cached_property
    def class_products(self) -> np.ndarray:
        """Values x classes: their scatter with each other."""
        batches = self.images.batches()
        return np.sum(
            [self.images.scaled(rows, self.pixels).T @ self.classes[rows] for rows in batches], axis=0
        )

    @functools.cached_property
    def labelled_moments(self) -> Moments:
        """Also counts what pixels explain of the scores of a ridge classifier that sees the whole image.

        The labels themselves would reward pixels that fit their noise. The classifier's prior is that
        neighbours have like weights.
        """
        from scipy.spatial.distance import cdist

        places = self.positions / (_SMOOTHNESS * max(self.images.height, self.images.width))
        prior = np.kron(np.exp(-cdist(places, places, "sqeuclidean") / 2), np.eye(self.images.channels))
        smoothed = self.moments.covariance @ prior
        ridge = _CLASSIFIER_RIDGE * np.trace(self.moments.covariance) * np.eye(len(prior))
        with_scores = smoothed @ np.linalg.solve(smoothed + ridge, self.class_products)
        gram = with_scores @ with_scores.T / np.square(self.classes).sum()
        return replace(self.moments, gram=self.moments.gram + _LABEL_WEIGHT * gram)

    @functools.cached_property
    def relevance(self) -> np.ndarray:
        """I(pixel; label) in bits, summed over the labels."""
        columns = Columns(self.brightness)
        codes = bin_columns(columns, bins_by_column(columns, self.bins))
        targets = (as_target(label, len(label), "classes") for label in self.labels)
        return np.sum([BinnedInformation(codes, target.codes).relevance for target in targets], axis=0)


def best_of_each_block(positions: np.ndarray, side: int, scores: np.ndarray) -> np.ndarray:
    """Which of `positions` have the highest score of their square block, ascending."""
    rows, columns = (positions // side).T
    order = np.argsort(-scores, kind="stable")
    firsts = np.unique((rows * (columns.max() + 1) + columns)[order], return_index=True)[1]
    return np.sort(order[firsts])
