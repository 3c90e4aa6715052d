"""The entry point."""

import atexit
import gc
import io
import sys
from importlib import import_module

import typer

from kofn.cli.flags import as_flag
from kofn.cli.option_groups import with_option_groups
from kofn.cli.output import note
from kofn.errors import KofnError
from kofn.runtime.progress import show_progress
from kofn.runtime.wording import options_spelt_by

# Imports make most of a million objects and no garbage. Collecting among them takes a fifth of their time.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000

# Each is a function of its own name, in a module of that name.
COMMANDS = [
    "select",
    "evaluate",
    "predict",
    "validate",
    "refit",
    "inspect",
    "pixels",
    "build",
    "solve",
    "bench",
    "estimate",
    "plugins",
]


def _app(arguments: list[str]) -> typer.Typer:
    """With only the command that is called, if there is one, as each takes time to set up."""
    app = typer.Typer(
        help="Pick the k of n features that together say most about a label.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        callback=lambda: None,  # Without one, Typer would make a lone command the whole program.
    )
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        app.command()(with_option_groups(getattr(import_module(f"kofn.cli.{name}"), name)))
    return app


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Python's last collections would take longer than a small selection.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack a letter of some name.
            stream.reconfigure(errors="backslashreplace")
    try:
        with show_progress(), options_spelt_by(as_flag):
            _app(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="kofn")
    except KofnError as error:
        note(f"Error: {error}")
        sys.exit(2)


# CPython maps and unmaps a 16 kB piece of its frame stack whenever a call crosses into the next. Deep imports
# can do that 20,000 times. One large frame makes it map a piece with room for all those below it.
main.__code__ = main.__code__.replace(co_stacksize=70_000)
