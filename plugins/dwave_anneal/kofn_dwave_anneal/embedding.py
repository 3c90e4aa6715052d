"""Minor embedding: a connected chain of qubits for each variable, touching the chains of its partners."""

import bisect
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import kofn
from kofn_dwave_anneal.devices import Device
from kofn_dwave_anneal.mining import find_minor
from kofn_dwave_anneal.searches import MAX_CLIQUE, Chains, Search, clique, is_quick_to_search

MAX_TERMS = 20_000  # More than the couplings of the largest clique.
MAX_SEARCHED_COUPLINGS = 8_000
_SMALL = 24  # A clique of this size has chains of four qubits at most.
_DENSE = 0.25
_REMEMBERED = 32


@dataclass(frozen=True)
class Embedding:
    """Chains by variable, and where they came from: "clique", "minorminer", "cache" or "hint"."""

    chains: Chains
    source: str

    @property
    def qubits(self) -> int:
        return sum(map(len, self.chains))


_found: dict[tuple[Any, ...], Embedding | None] = {}


def embed(
    device: Device, n: int, pairs: np.ndarray, hints: Mapping[str, Any], deadline: kofn.Deadline
) -> Embedding:
    """The hinted chains if they are valid here, or else a search that no seed or clock affects."""
    if _is_valid(device, n, pairs, hints.get("embedding")):
        return Embedding(hints["embedding"], "hint")
    key = (device.fingerprint, n, pairs.tobytes())
    if key in _found:
        found = _found[key]
        embedding = found and Embedding(found.chains, "cache")
    else:
        embedding = _search(device, n, pairs, deadline)
        if len(_found) >= _REMEMBERED:
            _found.clear()
        _found[key] = embedding
    if embedding is None:
        raise too_large(device, f"{n:,} variables with {len(pairs):,} couplings")
    return embedding


def too_large(device: Device, sizes: str) -> kofn.LimitError:
    capacity = ""
    if is_quick_to_search(device):
        no_limit = kofn.Deadline(None)
        fully = bisect.bisect(
            range(1, MAX_CLIQUE + 1), False, key=lambda n: not holds_clique(device, n, no_limit)
        )
        capacity = f", which can couple {fully} variables fully"
    return kofn.LimitError(
        f"{sizes} do not embed in the {len(device.graph):,} qubits of {device.name}{capacity}. "
        "Keep the strongest couplings with the sparsifier 'pegasus' or "
        "'truncate', use fewer variables, or use the solver 'qbsolv' or 'tabu'."
    )


def is_dense(n: int, couplings: int) -> bool:
    """Whether coupling every two variables costs few more qubits than this graph needs anyway."""
    return n <= _SMALL or couplings >= _DENSE * n * (n - 1) / 2


def _search(device: Device, n: int, pairs: np.ndarray, deadline: kofn.Deadline) -> Embedding | None:
    whole = clique_embedding(device, n, pairs, deadline)
    if whole and is_dense(len(np.unique(pairs)), len(pairs)):
        return whole
    candidates = [found for found in (whole, mined_embedding(device, n, pairs, deadline)) if found]
    return min(candidates, key=lambda found: found.qubits, default=None)


def clique_embedding(device: Device, n: int, pairs: np.ndarray, deadline: kofn.Deadline) -> Embedding | None:
    """Chains that couple every two of the variables in `pairs`."""
    coupled = np.unique(pairs).tolist()
    if len(chains := clique(device, len(coupled), deadline)) != len(coupled):
        return None
    return _completed(device, n, dict(zip(coupled, chains, strict=True)), "clique")


def holds_clique(device: Device, size: int, deadline: kofn.Deadline) -> bool:
    return len(clique(device, size, deadline)) == size


def mined_embedding(device: Device, n: int, pairs: np.ndarray, deadline: kofn.Deadline) -> Embedding | None:
    """What minorminer's heuristic finds in a fixed number of passes."""
    if n > len(device.graph) or len(pairs) > MAX_SEARCHED_COUPLINGS:
        return None
    coupled = np.unique(pairs)
    with contextlib.closing(Search(find_minor, pairs.tolist(), list(device.graph.edges))) as search:
        chains = search.result(deadline)
    return _completed(device, n, chains, "minorminer") if len(chains) == len(coupled) else None


def _completed(device: Device, n: int, chains: Mapping[int, list[int]], source: str) -> Embedding | None:
    """Give a spare qubit to each variable that has no coupling."""
    spare = sorted(set(device.graph).difference(*chains.values()), reverse=True)
    if len(spare) < n - len(chains):
        return None
    return Embedding([chains.get(variable) or [spare.pop()] for variable in range(n)], source)


def _is_valid(device: Device, n: int, pairs: np.ndarray, chains: Any) -> bool:
    import networkx
    from minorminer.utils import is_valid_embedding

    if not isinstance(chains, list) or len(chains) != n:
        return False
    if not all(isinstance(chain, list) and all(type(qubit) is int for qubit in chain) for chain in chains):
        return False
    source = networkx.empty_graph(n)
    source.add_edges_from(pairs.tolist())
    distinct = all(len(set(chain)) == len(chain) for chain in chains)
    return distinct and is_valid_embedding(dict(enumerate(chains)), source, device.graph)
