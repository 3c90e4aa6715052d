"""A picture by which to check a slide's tiles."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

import kofn
from kofn_slides.tissue import Tiles

_EXAMPLES = 6
_GAP = 8
_OUTLINE = (0, 150, 60)


def save_preview(tiles: Tiles, path: Path) -> None:
    """The slide with all but its chosen tiles greyed, above some tiles as the model sees them."""
    is_chosen = np.zeros(tiles.grid[::-1], bool)
    is_chosen[tiles.cells[:, 1], tiles.cells[:, 0]] = True
    chosen = Image.fromarray(is_chosen).convert("L").resize(tiles.overview.size, Image.Resampling.NEAREST)
    marked = Image.blend(tiles.overview, Image.new("RGB", tiles.overview.size, "grey"), 0.45)
    marked.paste(_OUTLINE, mask=chosen.filter(ImageFilter.MaxFilter(5)))
    marked.paste(tiles.overview, mask=chosen)

    examples = np.unique(np.linspace(0, len(tiles) - 1, _EXAMPLES).astype(int))
    pitch = tiles.size + _GAP
    width = max(marked.width, len(examples) * pitch - _GAP)
    page = Image.new("RGB", (width, marked.height + pitch), "white")
    page.paste(marked, ((width - marked.width) // 2, 0))
    for place, index in enumerate(examples):
        page.paste(tiles.read(index), (place * pitch, marked.height + _GAP))
    with kofn.replacing(path) as scratch:
        page.save(scratch, "JPEG", quality=85)
