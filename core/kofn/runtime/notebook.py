"""Short HTML summaries, which a notebook shows in place of a repr."""

from collections.abc import Iterable
from html import escape

import pandas as pd

_MOST_ROWS = 30


def summary_html(title: str, lines: Iterable[str], *frames: pd.DataFrame) -> str:
    """All text is escaped, as names come from users' files."""
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines if line)
    tables = "".join(
        frame.to_html(max_rows=_MOST_ROWS, float_format="{:.3f}".format, na_rep="") for frame in frames
    )
    return f"<div><p><b>{escape(title)}</b></p>{paragraphs}{tables}</div>"
