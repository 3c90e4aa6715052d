"""The command kofn-slides."""

import ast
import inspect
import logging
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import kofn
from kofn_slides.options import DEFAULT_MODEL, Precision
from kofn_slides.run import embed_slides, log

_KEYWORD = re.compile(f"`({'|'.join(inspect.signature(embed_slides).parameters)})`")

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
def embed(
    slides: Annotated[list[Path], Argument(help="Slide files, or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The table to write: .csv or .parquet.")],
    model: Annotated[str, Option(help="A timm or Hugging Face name, or a folder.")] = DEFAULT_MODEL,
    model_arg: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A keyword from the model's card. Repeatable.")
    ] = None,
    mpp: Annotated[float, Option(help="Microns per pixel of the tiles.")] = 0.5,
    assume_mpp: Annotated[float | None, Option(help="Microns per pixel of slides that state none.")] = None,
    min_tissue: Annotated[float, Option(help="The share of a tile that must be tissue.")] = 0.5,
    max_tiles: Annotated[int | None, Option(help="Embed at most this many random tiles of a slide.")] = None,
    keep_ink: Annotated[bool, Option("--keep-ink", help="Count the colours of pens as tissue.")] = False,
    precision: Annotated[Precision, Option(help="The model's arithmetic.")] = "float32",
    device: Annotated[str | None, Option(help="cpu, cuda, cuda:1, mps. By default a GPU, if any.")] = None,
    batch_size: Annotated[int | None, Option(help="Tiles in a batch. By default, by the device.")] = None,
    threads: Annotated[int | None, Option(min=1, help="Threads to use. By default every core.")] = None,
) -> None:
    """Embed the tissue of whole-slide images, and write a row for each slide, as kofn select reads it.

    Run the same command again to resume. The exit code is 1 if a slide was left out, and 2 if no table was
    written.
    """
    with kofn.show_progress(), kofn.use_threads(threads):
        made = embed_slides(
            slides,
            output,
            model=model,
            model_args=dict(map(_keyword, model_arg or [])),
            mpp=mpp,
            assume_mpp=assume_mpp,
            min_tissue=min_tissue,
            max_tiles=max_tiles,
            keep_ink=keep_ink,
            precision=precision,
            device=device,
            batch_size=batch_size,
        )
    given = len(made.table) + len(made.failures)
    print(f"Wrote {len(made.table):,} of {given:,} slides to {output}. Previews are in {made.folder}.")
    if made.failures:
        log.warning(f"Not in the table, for the reasons above: {', '.join(map(repr, made.failures))}.")
        raise typer.Exit(1)


def _keyword(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter(f"write NAME=VALUE; got {text!r}.", param_hint="--model-arg")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


class _AsFlags(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _KEYWORD.sub(lambda found: f"--{found[1].replace('_', '-')}", record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_AsFlags())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="kofn-slides")
    except kofn.KofnError as error:
        log.error(f"Error: {error}")
        sys.exit(2)
    finally:
        log.removeHandler(handler)
