"""The HTML page of `kofn pixels`."""

import os
from dataclasses import replace

import numpy as np

from kofn.images.comparison import Comparison, curve
from kofn.images.decoders import largest_k
from kofn.images.solving import MaskOptions
from kofn.report import pixel_pictures as pictures, pixels as text
from kofn.report.html import write_page

_SHARES_OF_K = (0.2, 0.4, 0.7, 1, 1.4, 2)
_ON_THE_CURVE = ("repick", "diagnostic", "qubo", "greedy", "lasso")
_REFERENCES = ("grid", "random")


def write_pixel_page(
    comparison: Comparison, path: str | os.PathLike[str], *, name: str = "images", command: str = ""
) -> None:
    """Write the scores and the pictures as one HTML file. It shows eight of the test images."""
    pool, first = comparison.pool, comparison.first
    masks = {method: runs[0].mask for method, runs in comparison.runs.items() if runs[0].mask}
    explained = 100 * pool.moments.gains(np.empty(0, int))
    relevance = pool.labels and pictures.map_picture(pool, pool.relevance, "bits", first.mask, "Blues")
    curves = _curves(comparison)
    write_page(
        path,
        "pixels.html",
        title=f"{comparison.k} pixel{'s' * (comparison.k > 1)} of {name}",
        command=command,
        lead=text.describe_images(comparison),
        remarks=[*text.describe_runs(comparison), *comparison.data.notes],
        scores=(*text.score_table(comparison), text.ALIGN),
        mask=first.mask,
        mask_title=text.describe_mask(comparison),
        method=text.first_method(comparison),
        masks=masks and pictures.masks_picture(masks, pool.images),
        reconstructions=pictures.reconstructions_picture(comparison),
        relevance=relevance,
        several_labels=len(pool.labels) > 1,
        explained=pictures.map_picture(pool, explained, "% of the variance", first.mask, "Greens"),
        curves=pictures.curves_picture(curves, comparison.k),
        curve_table=(
            ["k", *curves],
            [[k, *(f"{1000 * errors[k]:.3f}" for errors in curves.values())] for k in curves["grid"]],
            ">" * (1 + len(curves)),
        ),
    )


def _curves(comparison: Comparison) -> dict[str, dict[int, float]]:
    """These use the core's solvers whatever the run used, so that a picture never spends time on hardware."""
    pool, given = comparison.pool, comparison.options
    most = min(pool.largest_k, largest_k(pool.images))
    sizes = {min(max(1, round(share * comparison.k)), most) for share in _SHARES_OF_K}
    plain = replace(given, solver=None, solver_options={}, sparsifier=None, sparsifier_options={})
    options: dict[str, MaskOptions] = {"qubo": replace(plain, solver="tabu", solver_options={"walks": 4})}
    methods = [method for method in comparison.runs if method in _ON_THE_CURVE]
    return {
        method: curve(comparison.data, pool, sizes, method, options.get(method, plain), comparison.first.seed)
        for method in (*methods, *_REFERENCES)
    }
