"""The pictures of the pixel page. Each function fills a blank figure."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kofn.images.comparison import Comparison
from kofn.images.image_set import Images
from kofn.images.mask import Mask
from kofn.images.pool import PixelPool

_EXAMPLES = 8
_PER_ROW = 4
_MARK = "#FFD500"


def draw_masks(masks: Mapping[str, Mask], images: Images, figure: Figure) -> None:
    columns, rows = min(len(masks), _PER_ROW), -(-len(masks) // _PER_ROW)
    side = min(3.6, 9 / columns)
    figure.set_size_inches(side * columns, (side * _aspect(images) + 0.3) * rows)
    for place, (method, mask) in enumerate(masks.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=method)
        _show(axes, images.mean.reshape(images.shape))
        _mark(axes, mask, side)


def draw_reconstructions(comparison: Comparison, figure: Figure) -> None:
    test = comparison.data.test
    examples = np.unique(np.linspace(0, len(test) - 1, _EXAMPLES).astype(int))
    originals = test.scaled(examples).reshape(-1, *test.shape)
    rows = {"original": originals}
    if mask := comparison.first.mask:
        rows["pixels read"] = originals
    rows |= {method: runs[0].reconstruct(test, examples) for method, runs in comparison.runs.items()}
    figure.set_size_inches(1 + len(examples), 1.05 * _aspect(test) * len(rows))
    grid = figure.subplots(len(rows), len(examples), squeeze=False)
    for (title, pictures), line in zip(rows.items(), grid, strict=True):
        for picture, axes in zip(pictures, line, strict=True):
            _show(axes, picture)
            if mask and title == "pixels read":
                _mark(axes, mask, 1)
        line[0].set_ylabel(title, rotation=0, ha="right", va="center")


def draw_map(
    pool: PixelPool, values: np.ndarray, unit: str, mask: Mask | None, colours: str, figure: Figure
) -> None:
    """One value for each pixel of the pool, which fills that pixel's block. The rest is grey."""
    height, width, _ = pool.images.shape
    blocks = np.full((-(-height // pool.block), -(-width // pool.block)), np.nan)
    blocks[*(pool.positions // pool.block).T] = values
    whole = blocks.repeat(pool.block, axis=0).repeat(pool.block, axis=1)[:height, :width]
    figure.set_size_inches(4.4, 3.4 * _aspect(pool.images))
    axes = figure.add_subplot(xticks=[], yticks=[], frame_on=False)
    shown = axes.imshow(whole, cmap=colours, vmin=0, interpolation="none")
    shown.set_cmap(shown.get_cmap().with_extremes(bad="#C8C8C8"))
    figure.colorbar(shown, label=unit)
    if mask:
        _mark(axes, mask, 3.4)


def draw_curves(curves: Mapping[str, Mapping[int, float]], k: int, figure: Figure) -> None:
    figure.set_size_inches(7.5, 3.8)
    axes = figure.add_subplot(xlabel="k (pixels)", ylabel="test MSE x 1000")
    axes.axvline(k, color="#B0B8C0", linestyle=":")
    for (method, errors), marker in zip(curves.items(), "os^vD<>", strict=False):
        axes.plot(list(errors), 1000 * np.array([*errors.values()]), marker=marker, ms=4, label=method)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _aspect(images: Images) -> float:
    return float(np.clip(images.height / images.width, 0.4, 1.5))


def _show(axes: Axes, picture: np.ndarray) -> None:
    plain = picture[..., 0] if picture.shape[2] == 1 else picture
    axes.imshow(plain.clip(0, 1), cmap="gray", vmin=0, vmax=1, interpolation="none")
    axes.set(xticks=[], yticks=[], frame_on=False)


def _mark(axes: Axes, mask: Mask, inches: float) -> None:
    """Squares about a pixel wide, but never too small to see."""
    points = 72 * inches / np.clip(max(mask.height, mask.width), 16, 48)
    rows, columns = mask.positions.T
    axes.scatter(
        columns, rows, (0.8 * points) ** 2, _MARK, marker="s", edgecolors="k", linewidths=points / 12
    )
