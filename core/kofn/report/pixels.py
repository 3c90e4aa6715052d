"""The scores of pixel masks."""

from typing import Any

from kofn.images.comparison import Comparison, Run
from kofn.images.image_set import describe_shape
from kofn.runtime.sections import Block, Code, Paragraph, Section, Table

_MEASURES = ("mse", "accuracy", "balanced_accuracy")


def pixels_json(comparison: Comparison) -> dict[str, Any]:
    """The top level describes one run, `comparison.first`; `methods` has them all."""
    data, first = comparison.data, comparison.first
    methods: dict[str, Any] = {}
    for method, runs in comparison.runs.items():
        methods[method] = {"runs": [_run_json(run) for run in runs]}
        for measure in _MEASURES:
            methods[method][measure], methods[method][f"{measure}_sd"] = comparison.summary(method, measure)
    return {
        "method": first_method(comparison),
        **_run_json(first),
        "k": comparison.k,
        **dict(zip(("height", "width", "channels"), data.train.shape, strict=True)),
        "n_train": len(data.train),
        "n_test": len(data.test),
        "n_candidates": len(comparison.pool),
        "methods": methods,
    }


def _run_json(run: Run) -> dict[str, Any]:
    return {
        "pixels": list(run.mask.pixels) if run.mask else None,
        **{measure: getattr(run, measure) for measure in _MEASURES},
        "decoder": run.decoder,
        "seed": run.seed,
        "details": dict(run.mask.details) if run.mask else {},
    }


def scores_section(comparison: Comparison) -> Section:
    blocks: list[Block] = [Paragraph(describe_images(comparison), "lead"), score_table(comparison)]
    blocks += [Paragraph(remark, "aside") for remark in describe_runs(comparison)]
    if mask := comparison.first.mask:
        blocks += [Paragraph(f"{describe_mask(comparison)}:"), Code([" ".join(map(str, mask.pixels))])]
    return Section("", blocks, pixels_json(comparison))


def describe_images(comparison: Comparison) -> str:
    data, pool = comparison.data, comparison.pool
    among = "that vary" if pool.block == 1 else f"candidates, one for each {pool.block} x {pool.block} block"
    return (
        f"{len(data.train):,} training and {len(data.test):,} test images, "
        f"{describe_shape(data.train.shape)}. k = {comparison.k} pixels, of {len(pool):,} {among}."
    )


def describe_mask(comparison: Comparison) -> str:
    method = first_method(comparison)
    which = ", first run" if len(comparison.runs[method]) > 1 else ""
    return f"Pixels ({method}{which}), as row x {comparison.data.train.width} + column, from 0"


def describe_runs(comparison: Comparison) -> list[str]:
    """What a reader needs to know to take the table rightly."""
    count = len(next(iter(comparison.runs.values())))
    remarks = [f"Mean ± standard deviation over {count} runs."] if count > 1 else []
    labels = comparison.data.train.labels
    if labels is not None and labels.shape[1] > 1:
        remarks.append(f"Accuracies are means over {len(comparison.pool.labels)} labels.")
    for method, runs in comparison.runs.items():
        if runs[0].mask is None:
            size = comparison.k * comparison.data.train.channels
            remarks.append(f"{method} has no mask: it compresses the whole image to {size} numbers.")
        accounts = [run.mask.details for run in runs if run.mask and "solver" in run.mask.details]
        solved = [account.get("solver_details", account) for account in accounts]
        if accounts and accounts[0]["solver"] != "auto":
            device = ", on a simulated device" if solved[0].get("simulated") else ""
            remarks.append(f"{method} was solved by {accounts[0]['solver']}{device}.")
        if unfixed := sum("finish" in each and each.get("rounds") == [] for each in solved):
            remarks.append(f"In {unfixed} run(s) it fixed no edge, so its finisher alone chose the pixels.")
        counts = [each.get("count_before_repair", comparison.k) for each in solved]
        if set(counts) - {comparison.k}:
            remarks.append(f"Its solver chose {', '.join(map(str, counts))} pixels before the repair to k.")
        if any(each.get("stopped_by_clock") for each in solved):
            remarks.append(f"The time limit stopped {method}'s solver, so another run may differ.")
    return remarks


def score_table(comparison: Comparison) -> Table:
    def cell(method: str, measure: str, scale: float) -> str:
        mean, deviation = comparison.summary(method, measure)
        figures = [f"{scale * figure:.3f}" for figure in (mean, deviation) if figure is not None]
        return " ± ".join(figures) or "-"

    rows = [
        [method, runs[0].decoder, *(cell(method, name, 1000 if name == "mse" else 1) for name in _MEASURES)]
        for method, runs in comparison.runs.items()
    ]
    return Table(["method", "decoder", "test MSE x 1000", "accuracy", "balanced accuracy"], rows, "<<>>>")


def first_method(comparison: Comparison) -> str:
    return next(method for method, runs in comparison.runs.items() if runs[0] is comparison.first)
