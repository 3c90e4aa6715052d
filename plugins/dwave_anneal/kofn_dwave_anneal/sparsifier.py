"""The sparsifier `pegasus`: the strongest terms, as many as embed."""

import bisect
import functools
import math
from dataclasses import replace
from typing import Any

import kofn
from kofn_dwave_anneal.devices import Device, checked_device, open_device
from kofn_dwave_anneal.embedding import (
    MAX_TERMS,
    Embedding,
    clique_embedding,
    embed,
    mined_embedding,
    too_large,
)
from kofn_dwave_anneal.formulation import Formulation, count_couplings, direct_formulation

_GROWTH = 1.5
_RESOLUTION = 1.15
_FIRST_PER_VARIABLE = 2
_MOST_ATTEMPTS = 16


class PegasusSparsifier(kofn.Sparsifier):
    """Keep the strongest binary terms, as many as embed in D-Wave's Pegasus graph.

    Args:
        keep: At most this share or count of the terms.
        device: As for the solver `dwave-anneal`. Only its graph is used.
        chip: As for that solver.

    Example:
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1): 1.0, (1, 2): -3.0}))
        >>> sparse = kofn.sparsify(problem, "pegasus", keep=1)
        >>> sparse.hamiltonian.binary_terms(), len(sparse.hints["embedding"])
        ({(1, 2): -3.0}, 3)
    """

    name = "pegasus"

    def __init__(self, keep: int | float = 1.0, device: Any = "simulated", chip: str | None = None) -> None:
        kofn.count_to_keep(keep, 0)
        self.keep, self.device, self.chip = keep, checked_device(device, chip), chip

    def sparsify(self, problem: kofn.Problem, *, seed: int) -> kofn.Problem:
        most = min(kofn.count_to_keep(self.keep, count_couplings(problem.hamiltonian)), MAX_TERMS)
        ranked = kofn.sparsify(problem, "truncate", keep=most)
        with open_device(self.device, self.chip, kofn.Deadline(None)) as device:
            count, embedding = _most_that_embed(device, ranked, most)
        hints = {"device": device.name, "embedding": embedding.chains}
        return replace(kofn.sparsify(ranked, "truncate", keep=count), hints=hints)


def _most_that_embed(device: Device, problem: kofn.Problem, most: int) -> tuple[int, Embedding]:
    """Start from what a clique holds for certain, and give minorminer more while it succeeds."""
    no_limit = kofn.Deadline(None)

    @functools.cache
    def model(count: int) -> Formulation:
        return direct_formulation(kofn.sparsify(problem, "truncate", keep=count))

    def in_clique(count: int) -> Embedding | None:
        return clique_embedding(device, model(count).size, model(count).pairs, no_limit)

    if in_clique(most):
        return most, embed(device, model(most).size, model(most).pairs, {}, no_limit)
    count = bisect.bisect(range(1, most), False, key=lambda count: not in_clique(count))
    if (embedding := in_clique(count)) is None:
        raise too_large(device, f"{problem.n:,} variables")
    failed = math.inf
    for _ in kofn.track(range(_MOST_ATTEMPTS), "Trying embeddings", _MOST_ATTEMPTS):
        if count == most or failed <= max(_RESOLUTION * count, count + 1):
            break
        # A failure costs minorminer the most, so the search grows from below and then bisects.
        grown = min(most, max(round(_GROWTH * count), _FIRST_PER_VARIABLE * problem.n))
        wanted = grown if math.isinf(failed) else int(count + failed) // 2
        if found := mined_embedding(device, model(wanted).size, model(wanted).pairs, no_limit):
            count, embedding = wanted, found
        else:
            failed = wanted
    return count, embedding
