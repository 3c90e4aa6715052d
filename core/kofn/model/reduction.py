"""Order reduction: a new variable stands for the product of two (Rosenberg, 1975)."""

import heapq
import itertools
from collections import defaultdict

from kofn.errors import LimitError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.penalties import STRENGTH_MARGIN
from kofn.runtime.checks import whole_number

MAX_REDUCED_TERMS = 200_000


def reduce_order(hamiltonian: Hamiltonian, max_order: int = 2) -> Hamiltonian:
    """An equivalent Hamiltonian of at most `max_order`, with auxiliary variables after the first n.

    For every setting of the first n, the minimum over the auxiliaries is the original energy: a wrong
    auxiliary costs more than all the terms that use it can gain.

    Args:
        hamiltonian: One of any order.
        max_order: The highest order to leave, from 2 up.

    Raises:
        LimitError: If too many terms are above that order.

    Example:
        >>> reduced = reduce_order(Hamiltonian.from_binary({(0, 1, 2): -1.0}))
        >>> reduced.n, reduced.order, round(reduced.energy([1, 1, 1, 1]), 9)
        (4, 2, -1.0)
    """
    whole_number("max_order", max_order, 2)
    if hamiltonian.order <= max_order:
        return hamiltonian
    too_high = sum(count for order, count in hamiltonian.count_terms().items() if order > max_order)
    if too_high > MAX_REDUCED_TERMS:
        raise LimitError(
            f"Reducing {too_high:,} terms to order {max_order} is past the limit of {MAX_REDUCED_TERMS:,}. "
            "Sparsify the problem, or use a solver that takes its order, such as tabu."
        )
    terms = defaultdict(float, hamiltonian.binary_terms())
    holders: defaultdict[tuple[int, ...], set[tuple[int, ...]]] = defaultdict(set)
    queue: list[tuple[int, tuple[int, ...]]] = []

    def enlist(new_terms: list[tuple[int, ...]]) -> None:
        touched = set()
        for term in new_terms:
            if len(term) > max_order:
                for pair in itertools.combinations(term, 2):
                    holders[pair].add(term)
                    touched.add(pair)
        for pair in touched:
            heapq.heappush(queue, (-len(holders[pair]), pair))

    enlist(list(terms))
    auxiliary = hamiltonian.n
    while queue:
        negative_count, pair = heapq.heappop(queue)
        users = sorted(holders[pair])
        if len(users) != -negative_count:  # The pair in most terms goes first; this count is stale.
            if users:
                heapq.heappush(queue, (-len(users), pair))
            continue
        weights = [terms.pop(term) for term in users]
        for term in users:
            for held in itertools.combinations(term, 2):
                holders[held].remove(term)
        shortened = [(*(i for i in term if i not in pair), auxiliary) for term in users]
        terms.update(zip(shortened, weights, strict=True))
        enlist(shortened)
        strength = STRENGTH_MARGIN * max(sum(w for w in weights if w > 0), -sum(w for w in weights if w < 0))
        terms[pair] += strength
        terms[pair[0], auxiliary] -= 2 * strength
        terms[pair[1], auxiliary] -= 2 * strength
        terms[(auxiliary,)] += 3 * strength
        auxiliary += 1
    return Hamiltonian.from_binary(terms, auxiliary)
