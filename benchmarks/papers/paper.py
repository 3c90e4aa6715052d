"""What the papers' scripts share: their two sizes, and where they write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import matplotlib.style
from matplotlib import rcsetup
from matplotlib.figure import Figure

Size = TypeVar("Size")

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
_STYLE = {
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Run:
    is_small: bool

    def size(self, full: Size, small: Size) -> Size:
        return small if self.is_small else full

    @property
    def scratch(self) -> Path:
        folder = Path("build", "papers")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @contextmanager
    def picture(self, name: str, width: float, height: float) -> Iterator[Figure]:
        folder = self.scratch if self.is_small else Path(__file__).parents[2] / "docs" / "images"
        with matplotlib.style.context(_STYLE):
            figure = Figure(figsize=(width, height), layout="constrained")
            yield figure
            figure.savefig(folder / f"{name}.png", dpi=100)
        print(f"Wrote {folder / name}.png", flush=True)
