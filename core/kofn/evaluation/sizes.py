"""The panel sizes that an evaluation tries besides k, and the effort that it spends on each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kofn.dataset.dataset import Dataset
from kofn.dataset.feature_names import locate
from kofn.runtime.checks import whole_number
from kofn.selection.selector import SelectKofN

_LADDER = (1, 2, 3, 5, 10, 15, 20, 30, 50)
_MOST_OTHER_SIZES = 6
_SHORT_SEARCH = {"solver": "tabu", "solver_options": {"walks": 6, "moves": 300, "agreement": 3}}
_SHORT_PROOF = {"solver_options": {"work": 5e8}}


def sweep_sizes(dataset: Dataset, selector: SelectKofN, wanted: Sequence[int] | None) -> tuple[int, ...]:
    """k and the `wanted` sizes, in order. None is a few up to 2k, where another size costs little."""
    names = dataset.X.columns
    k, least = selector.k, max(1, len(locate(dataset.feature_facts, selector.include, "include")))
    usable = len(names) - len(selector.excluded(dataset))
    if wanted is not None:
        given = np.atleast_1d(np.array(wanted, object))
        sizes = [whole_number("Each k in the sweep", size, least, usable) for size in given]
    elif selector.solver in ("auto", "tabu", "exact") and selector.strategy == "pool":
        most = k if selector.solver == "exact" else min(2 * k, usable, selector.pool_size or usable)
        sizes = [size for size in _LADDER if least <= size <= most and size != k][-_MOST_OTHER_SIZES:]
    else:  # Another solver may be slow or paid for, and groups share nothing between sizes.
        sizes = []
    return tuple(sorted({*sizes, k}))


def options_in_fold(selector: SelectKofN, size: int) -> dict[str, Any]:
    """A fold's proof is never reported. Up to k it is tried briefly, as it often ends before tabu would."""
    if selector.solver != "auto" or selector.solver_options:
        return {"k": size}
    return {"k": size, **(_SHORT_SEARCH if size > selector.k else _SHORT_PROOF)}
