"""An open slide, read in microns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

# In microns per pixel. A value outside these is a screen's or a page's, or in another unit.
_FINEST_SCANNER = 0.11
_COARSEST_SCANNER = 4.5
_MPP_AT_1X = 10
_MOST_CAMERA_FACTOR = 3.5  # Cameras and adapters differ, so one objective gives several resolutions.
_MOST_ENLARGEMENT = 1.5
_LEVEL_SLACK = 1.05  # A level at 0.504 microns per pixel serves a request for 0.5.


class SlideError(Exception):
    """Why one slide cannot be embedded, as the rest of a sentence that starts with its name."""


class Slide:
    """A slide with a known resolution. Pairs are (x, y), and lengths are in its finest pixels.

    Attributes:
        scan_mpp: The microns per pixel of the finest level.
        origin: The corner of the scanned area.
        extent: The size of the scanned area.
        identity: What changes when the file or its resolution does.
    """

    def __init__(self, path: Path, handle: openslide.OpenSlide, mpp: float, assume_mpp: float | None) -> None:
        self._handle = handle
        self.scan_mpp = _resolution(handle, assume_mpp)
        if self.scan_mpp.max() > _MOST_ENLARGEMENT * mpp:
            raise SlideError(
                f"has {self.scan_mpp.max():.3g} microns per pixel, too coarse for tiles at {mpp:g}. "
                "Raise `mpp` to embed it"
            )
        stated = handle.properties.get
        self.origin = np.array([int(stated(f"openslide.bounds-{axis}", 0)) for axis in "xy"])
        sides = zip(("width", "height"), handle.dimensions, strict=True)
        self.extent = np.array([int(stated(f"openslide.bounds-{side}", whole)) for side, whole in sides])
        status = path.stat()
        self.identity = (
            stated("openslide.quickhash-1"),
            status.st_size,
            status.st_mtime_ns,
            self.scan_mpp.tolist(),
        )

    def level_for(self, downsample: float) -> tuple[int, float]:
        """The coarsest level that is fine enough, and its own downsample."""
        level = self._handle.get_best_level_for_downsample(downsample * _LEVEL_SLACK)
        return level, self._handle.level_downsamples[level]

    def read(self, corner: np.ndarray, span: np.ndarray, size: tuple[int, int]) -> Image.Image:
        """A region as an RGB image of `size` pixels. What was not scanned is white."""
        level, downsample = self.level_for(float((span / size).min()))
        # OpenSlide blurs a region that starts between two pixels of its level.
        x, y = np.rint(np.rint(corner / downsample) * downsample).astype(int).tolist()
        width, height = np.rint(span / downsample).clip(1).astype(int).tolist()
        region = self._handle.read_region((x, y), level, (width, height))
        image = Image.new("RGB", region.size, "white")
        image.paste(region, mask=region)
        return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)


@contextmanager
def open_slide(path: Path, mpp: float, assume_mpp: float | None) -> Iterator[Slide]:
    """Open a slide for tiles at `mpp`. Damage that is met inside the block is a SlideError."""
    try:
        path.open("rb").close()  # OpenSlide gives no reason for a file that it may not read.
    except OSError as error:
        raise SlideError(f"cannot be read: {error.strerror}") from error
    try:
        with openslide.OpenSlide(path) as handle:
            yield Slide(path, handle, mpp, assume_mpp)
    except openslide.OpenSlideUnsupportedFormatError as error:
        raise SlideError("is damaged or cut short, or is in no format that OpenSlide reads") from error
    except openslide.OpenSlideError as error:
        raise SlideError(f"is damaged: {error}") from error


def _resolution(handle: openslide.OpenSlide, assume_mpp: float | None) -> np.ndarray:
    """As the slide states it, or else as its objective implies."""
    stated = np.array([handle.properties.get(f"openslide.mpp-{axis}", 0) for axis in "xy"], float)
    power = float(handle.properties.get("openslide.objective-power", 0))
    implied = _MPP_AT_1X / power if power > 0 else 0.0
    found = stated if stated.all() else np.full(2, implied)
    fault = _fault(found, implied)
    if not fault:
        return found
    if assume_mpp is not None:
        return np.full(2, float(assume_mpp))
    raise SlideError(f"{fault}. Give its microns per pixel with `assume_mpp`: about 0.5 at 20x, 0.25 at 40x")


def _fault(mpp: np.ndarray, implied: float) -> str:
    if not mpp.all():
        return "states no resolution"
    stated = " by ".join(dict.fromkeys(f"{each:.3g}" for each in mpp))
    if not _FINEST_SCANNER <= mpp.min() <= mpp.max() <= min(_COARSEST_SCANNER, 2 * mpp.min()):
        return f"states {stated} microns per pixel, which is no scanner's resolution"
    if implied and not 1 / _MOST_CAMERA_FACTOR < mpp.max() / implied < _MOST_CAMERA_FACTOR:
        return f"states {stated} microns per pixel, which no scanner has at {_MPP_AT_1X / implied:g}x"
    return ""
