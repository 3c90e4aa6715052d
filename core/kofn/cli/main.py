"""The entry point."""

import atexit
import gc
import io
import sys
from collections.abc import Callable

import typer

from kofn.cli.bench import bench
from kofn.cli.build import build
from kofn.cli.estimate import estimate
from kofn.cli.evaluate import evaluate
from kofn.cli.flags import as_flag
from kofn.cli.inspect import inspect
from kofn.cli.option_groups import with_option_groups
from kofn.cli.output import note
from kofn.cli.pixels import pixels
from kofn.cli.plugins import plugins
from kofn.cli.predict import predict
from kofn.cli.refit import refit
from kofn.cli.select import select
from kofn.cli.solve import solve
from kofn.cli.validate import validate
from kofn.errors import KofnError
from kofn.runtime.progress import show_progress
from kofn.runtime.wording import options_spelt_by

# Imports make most of a million objects and no garbage. Collecting among them takes a fifth of their time.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000

COMMANDS: list[Callable[..., None]] = [
    select,
    evaluate,
    predict,
    validate,
    refit,
    inspect,
    pixels,
    build,
    solve,
    bench,
    estimate,
    plugins,
]

app = typer.Typer(
    help="Pick the k of n features that together say most about a label.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(with_option_groups(command))


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Python's last collections would take longer than a small selection.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack a letter of some name.
            stream.reconfigure(errors="backslashreplace")
    try:
        with show_progress(), options_spelt_by(as_flag):
            app(arguments, prog_name="kofn")
    except KofnError as error:
        note(f"Error: {error}")
        sys.exit(2)
