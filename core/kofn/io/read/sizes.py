"""The limits on a file's size. docs/limits.md states them."""

from kofn.errors import LimitError

MOST_BYTES = 16 * 10**9
MOST_WORKBOOK_BYTES = 2 * 10**9
MOST_CELLS = 2 * 10**9
LONGEST_LINE = 64 * 10**6


def check_size(path: str, *, n_bytes: float = 0, n_cells: float = 0, most_bytes: int = MOST_BYTES) -> None:
    if n_bytes > most_bytes:
        size = f"{n_bytes / 1e9:,.1f} GB or more when unpacked; the limit is {most_bytes / 1e9:.0f} GB"
    elif n_cells > MOST_CELLS:
        size = f"{n_cells / 1e9:,.1f} billion cells or more; the limit is {MOST_CELLS / 1e9:.0f} billion"
    else:
        return
    raise LimitError(f"{path} comes to {size}. Keep fewer samples or features in it.")
