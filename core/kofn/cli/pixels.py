"""`kofn pixels`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from kofn.cli.output import AsJson, note, show_sections
from kofn.cli.search_options import RunOptions
from kofn.errors import InputError

_METHODS = "repick, diagnostic, qubo, anneal, greedy, random, grid, lasso, spca, autoencoder"


@dataclass
class PixelRunOptions(RunOptions):
    solver: Annotated[
        str | None, Option(help="See `kofn plugins`.", show_default="auto; dwave-anneal for anneal")
    ] = None  # type: ignore[assignment]


@dataclass
class MethodOptions:
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{_METHODS}, or all. Repeat, or join by commas.", show_default="repick"),
    ] = None
    decoder: Annotated[str, Option(help="ridge, or conv: the paper's network, in PyTorch.")] = "ridge"
    runs: Annotated[int | None, Option(help="Runs of each method.", show_default="1; 5 for several")] = None
    bins: Annotated[int, Option(help="Quantile bins of a pixel, for mutual information.")] = 5
    steps: Annotated[int | None, Option(help="repick: the most steps.", show_default="12 x k")] = None
    free: Annotated[
        int | None, Option(help="repick: pixels freed in a step.", show_default="3; 2 on a QUBO solver")
    ] = None
    candidates: Annotated[int, Option(help="repick: candidate pixels in a step.")] = 16

    def names(self) -> list[str]:
        given = [name.strip() for flag in self.method or () for name in flag.split(",")]
        return [each for name in given for each in (_METHODS.split(", ") if name == "all" else [name])]

    def keywords(self, run: RunOptions) -> dict[str, Any]:
        parts = run.options_by_part()
        if unknown := sorted(set(parts["objective"]) - {"relevance_weight"}):
            raise InputError(f"The QUBO has no option {unknown[0]!r}. Its option is: relevance_weight.")
        own = {name: value for name, value in vars(self).items() if name != "method"}
        solving = {"solver": run.solver, "sparsifier": run.sparsifier, "seed": run.seed}
        options = {"solver_options": parts["solver"], "sparsifier_options": parts["sparsifier"]}
        return own | solving | options | parts["objective"]


def pixels(
    images: Annotated[Path, Argument(help="A MedMNIST .npz file, or a folder of images by class.")],
    how: MethodOptions,
    run: PixelRunOptions,
    k: Annotated[int | None, Option("-k", help="How many pixels to choose.", show_default="25")] = None,
    mask: Annotated[Path | None, Option(help="Score this saved mask.")] = None,
    save: Annotated[Path | None, Option(help="Write the first method's mask to this JSON file.")] = None,
    report: Annotated[Path | None, Option(help="Write a page of pictures to this HTML file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Choose k pixels of a set of images. Then rebuild the test images from them."""
    import kofn
    from kofn.images.methods import COMPRESSING
    from kofn.report.pixels import scores_section
    from kofn.runtime.files import check_output

    if save and report and save.resolve() == report.resolve():
        raise InputError(f"--save and --report both name {save}. Give each its own file.")
    for output in filter(None, (save, report)):
        pictures = (file for file in images.rglob("*") if file.suffix.lower() not in (".json", ".html"))
        check_output(output, [images, mask, *(pictures if output.exists() else ())])
    saved = [kofn.images.load_mask(mask)] if mask else []
    methods: list[Any] = [*saved, *how.names()] or ["repick"]
    if save and all(method in COMPRESSING for method in methods):
        raise InputError(f"There is no mask to save: {methods[0]} compresses whole images.")
    if k is None:
        k = len(saved[0].pixels) if saved else 25
    with kofn.use_threads(run.jobs):
        data = kofn.images.load_images(images)
        for remark in data.notes:
            note(remark)
        comparison = kofn.images.compare_methods(data, k, methods, **how.keywords(run))
        if save and comparison.first.mask:
            kofn.images.save_mask(comparison.first.mask, save)
            note(f"Wrote {save}.")
        scores = scores_section(comparison)
        if report:
            from kofn.report.html import repeat_command, write_sections
            from kofn.report.pixel_page import picture_sections

            title = f"{comparison.k} pixel{'s' * (comparison.k > 1)} of {images.resolve().name}"
            write_sections([scores, *picture_sections(comparison)], title, report, repeat_command())
            note(f"Wrote {report}.")
    show_sections([scores], as_json)
