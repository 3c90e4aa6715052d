"""Self-contained HTML pages: escaped templates, embedded figures, and the command that repeats a run."""

import base64
import functools
import io
import itertools
import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import jinja2
import matplotlib.style
from matplotlib import rcsetup
from matplotlib.figure import Figure

from kofn.runtime import sections as parts
from kofn.runtime.credentials import is_credential
from kofn.runtime.files import replacing
from kofn.runtime.sections import COLOURS

_STYLE = {
    "text.parse_math": False,  # A name such as $a_b$ is text.
    "svg.fonttype": "none",  # The browser draws the letters, so every script has a font.
    "pdf.fonttype": 42,  # Journals refuse Matplotlib's default, Type 3.
    "svg.hashsalt": "kofn",
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure, in inches, in the pages' style. Draw and save it inside the block."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure(figsize=(width, height))


def repeat_command(arguments: Sequence[str] | None = None) -> str:
    """The kofn command with these arguments, by default the process's own, quoted for a POSIX shell.

    The value of an option such as `-o token=...` is left out.
    """
    return shlex.join(["kofn", *map(_without_credential, sys.argv[1:] if arguments is None else arguments)])


def _without_credential(argument: str) -> str:
    for key in re.finditer(r"([\w-]+)(=|['\"]\s*:)", argument):
        if is_credential(key[1]):
            return argument[: key.end()] + "HIDDEN"
    return argument


def write_sections(
    sections: Sequence[parts.Section], title: str, path: str | os.PathLike[str], command: str
) -> None:
    """Write the sections as one page, with all their figures."""
    shown = [(section, list(_laid_out(section.blocks))) for section in sections if section.blocks]
    template = _templates().get_template("sections.html")
    page = template.render(kofn_version=version("kofn"), title=title, command=command, sections=shown)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def _laid_out(blocks: Sequence[parts.Block]) -> Iterator[tuple[str, Any]]:
    """Each block with the name of its kind. Figures that follow each other are drawn, and share a row."""
    filled = (block for block in blocks if not isinstance(block, parts.Paragraph) or block.text)
    for kind, alike in itertools.groupby(filled, type):
        if kind is parts.Figure:
            yield "Figures", [(_drawn(figure), figure) for figure in alike]
        else:
            yield from ((kind.__name__, block) for block in alike)


def _drawn(picture: Any) -> str:
    """The figure as a data URL for the `src` of an image. An SVG shown that way runs no script."""
    drawn = io.BytesIO()
    with new_figure(*picture.size) as figure:
        picture.draw(figure)
        figure.savefig(drawn, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode("ascii")


@functools.cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("kofn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
