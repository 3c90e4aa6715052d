"""Which tiles of a slide hold tissue. The slide is surveyed in blocks, to keep memory flat."""

import itertools
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

import kofn
from kofn_slides.options import Tiling
from kofn_slides.slide import Slide, SlideError

_SAMPLES = 12  # Survey pixels along a tile's side: few enough that a 20x scan's level at 1/16 serves.
_BLOCK_PIXELS = 1024
_OVERVIEW_PIXELS = 1344
_STRIP_TILES = 16

# In levels of 0 to 255.
_LEAST_COLOUR = 5
_LEAST_SLOPE = 0.4
_INK_GREEN_OVER_RED = 20
_INK_RED_OVER_GREEN = 70
_INK_DARKNESS = 130
_INK_GREYNESS = 25

_WINDOW = 5
_LEAST_ISOTROPY = 0.03


@dataclass(frozen=True)
class Tiles:
    """The chosen cells of a grid that is laid over a slide.

    Attributes:
        size: A tile's side, in the pixels that the model sees.
        span: A tile's width and height, in the slide's pixels.
        cells: The column and row of each chosen tile.
        grid: The number of columns and rows.
        overview: A small picture of the whole grid.
    """

    slide: Slide
    size: int
    span: np.ndarray
    cells: np.ndarray
    grid: np.ndarray
    overview: Image.Image

    def __len__(self) -> int:
        return len(self.cells)

    def read(self, index: int) -> Image.Image:
        corner = self.slide.origin + self.cells[index] * self.span
        return self.slide.read(corner, self.span, (self.size, self.size))


def tissue_mask(pixels: np.ndarray, keep_ink: bool = False) -> np.ndarray:
    """Where an RGB image has some colour and a texture in every direction, which glass and ink have not.

    The rule is the same for every slide. A threshold fitted to each, such as Otsu's, finds tissue on an
    empty slide and drops the paler half of a full one.
    """
    channels = np.moveaxis(pixels, -1, 0).astype(np.float32)
    is_tissue = (np.ptp(channels, axis=0) >= _LEAST_COLOUR) & _is_mottled(channels[1])
    return is_tissue if keep_ink else is_tissue & ~_has_colour_of_ink(channels)


def _is_mottled(image: np.ndarray) -> np.ndarray:
    """By the lesser eigenvalue of the structure tensor (Shi and Tomasi 1994). A pen leaves only streaks."""
    down, across = (ndimage.sobel(image, axis) / 8 for axis in (0, 1))
    a, b, c = (
        ndimage.uniform_filter(each, _WINDOW) for each in (down * down, down * across, across * across)
    )
    middle, radius = (a + c) / 2, np.hypot((a - c) / 2, b)
    return middle - radius >= np.maximum(_LEAST_SLOPE**2, _LEAST_ISOTROPY * (middle + radius))


def _has_colour_of_ink(channels: np.ndarray) -> np.ndarray:
    """Haematoxylin, eosin and DAB all absorb green at least as much as red, and unlike blue."""
    red, green, blue = channels
    is_green_or_blue = green - red >= _INK_GREEN_OVER_RED
    is_red = (red - green >= _INK_RED_OVER_GREEN) & (5 * abs(blue - green) < red - green)
    is_black = (channels.max(axis=0) < _INK_DARKNESS) & (np.ptp(channels, axis=0) < _INK_GREYNESS)
    return is_green_or_blue | is_red | is_black


def find_tiles(slide: Slide, size: int, tiling: Tiling, label: str) -> Tiles:
    """The whole tiles of `size` pixels that hold enough tissue, in the order in which to read them."""
    span = np.rint(size * tiling.mpp / slide.scan_mpp)
    grid = (slide.extent // span).astype(int)
    if not grid.all():
        raise SlideError(f"is smaller than one tile of {size * tiling.mpp:g} microns")
    shares, overview = _survey(slide, span, grid, tiling.keep_ink, label)
    cells = np.argwhere(shares >= tiling.min_tissue)[:, ::-1]
    if not len(cells):
        raise SlideError(
            f"has no tile that is {tiling.min_tissue:.0%} tissue; the fullest has {shares.max():.0%}. "
            "If it is not empty, lower `min_tissue`, or give `keep_ink` for a blue, green, red or black stain"
        )
    if tiling.max_tiles and len(cells) > tiling.max_tiles:
        cells = cells[np.sort(np.random.default_rng(0).choice(len(cells), tiling.max_tiles, replace=False))]
    # Going down narrow strips, a tile finds its neighbours' pixels still in OpenSlide's cache.
    cells = cells[np.argsort(cells[:, 0] // _STRIP_TILES, kind="stable")]
    return Tiles(slide, size, span, cells, grid, overview)


def _survey(
    slide: Slide, span: np.ndarray, grid: np.ndarray, keep_ink: bool, label: str
) -> tuple[np.ndarray, Image.Image]:
    """Each tile's share of tissue, by row and column, and an overview."""
    _, downsample = slide.level_for(span.min() / _SAMPLES)
    step = max(1, int(_BLOCK_PIXELS * downsample / span.max()))
    scale = _OVERVIEW_PIXELS / grid.max()
    overview = Image.new("RGB", np.ceil(grid * scale).astype(int).tolist(), "white")
    shares = np.zeros(grid[::-1], np.float32)
    corners = np.array(list(itertools.product(range(0, grid[0], step), range(0, grid[1], step))))
    for first in kofn.track(corners, f"{label}, finding tissue", len(corners)):
        last = np.minimum(first + step, grid)
        columns, rows = (last - first).tolist()
        size = (columns * _SAMPLES, rows * _SAMPLES)
        block = slide.read(slide.origin + first * span, (last - first) * span, size)
        mask = tissue_mask(np.asarray(block), keep_ink).reshape(rows, _SAMPLES, columns, _SAMPLES)
        shares[first[1] : last[1], first[0] : last[0]] = mask.mean(axis=(1, 3))
        near, far = np.floor(first * scale).astype(int), np.ceil(last * scale).astype(int)
        overview.paste(block.resize((far - near).tolist()), near.tolist())
    return shares, overview
