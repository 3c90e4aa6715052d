"""What the page of `kofn pixels` adds to its scores."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kofn.images.comparison import Comparison, curve
from kofn.images.decoders import largest_k
from kofn.images.solving import MaskOptions
from kofn.report.pixel_pictures import draw_curves, draw_map, draw_masks, draw_reconstructions
from kofn.report.pixels import first_method
from kofn.runtime.sections import Block, Figure, Paragraph, Section, Table

_SHARES_OF_K = (0.2, 0.4, 0.7, 1, 1.4, 2)
_ON_THE_CURVE = ("repick", "diagnostic", "qubo", "greedy", "lasso")
_REFERENCES = ("grid", "random")
_METHOD = (
    "Masks and decoders are fitted on the training images, and every score is from the test images. MSE is "
    "the mean squared error of images scaled from 0 to 1, so lower is better. The accuracies are those of a "
    "logistic regression on the numbers that the decoder gets."
)
_CAPTIONS = {
    "Masks": "The chosen pixels of each method's first run, in yellow, over the mean training image.",
    "Reconstructions": "Evenly spaced test images, and what each method's decoder rebuilds.",
    "Relevance": "A pixel's mutual information with the label, or its sum over several. The methods qubo and "
    "anneal seek it.",
    "Explained variance": "How much of the whole image's variance a pixel explains alone. The methods repick "
    "and greedy seek it.",
    "Error against k": "One run for each k, with a mask chosen afresh. Whatever the table above used, these "
    "use the ridge decoder and kofn's own solvers: auto for repick, a short tabu search for qubo.",
}


def picture_sections(comparison: Comparison) -> list[Section]:
    """They show eight of the test images."""
    pool = comparison.pool
    mask = comparison.first.mask
    masks = {method: runs[0].mask for method, runs in comparison.runs.items() if runs[0].mask}
    marks = f"Yellow marks the mask of {first_method(comparison)}. " if mask else ""
    explained = 100 * pool.moments.gains(np.empty(0, int))
    maps: list[Block] = [
        _figure("Explained variance", draw_map, pool, explained, "% of the variance", mask, "Greens")
    ]
    if pool.labels:
        maps.insert(0, _figure("Relevance", draw_map, pool, pool.relevance, "bits", mask, "Blues"))
    curves = _curves(comparison)
    errors = [[str(k), *(f"{1000 * each[k]:.3f}" for each in curves.values())] for k in curves["grid"]]
    table = Table(["k", *curves], errors, ">" * (1 + len(curves)))
    return [
        Section("", [Paragraph(remark, "aside") for remark in (_METHOD, *comparison.data.notes)]),
        Section("Masks", [_figure("Masks", draw_masks, masks, pool.images)] if masks else []),
        Section("Reconstructions", [_figure("Reconstructions", draw_reconstructions, comparison)]),
        Section("What each pixel tells", [*maps, Paragraph(f"{marks}Constant pixels are grey.", "aside")]),
        Section("Error against k", [_figure("Error against k", draw_curves, curves, comparison.k), table]),
    ]


def _figure(name: str, draw: Callable[..., None], *arguments: object) -> Figure:
    return Figure(name, _CAPTIONS[name], partial(draw, *arguments))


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
