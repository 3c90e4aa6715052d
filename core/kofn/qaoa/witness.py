"""A feasible selection that obeys the fixings. It proves that they leave one, and ignores the energy."""

from dataclasses import replace

import numpy as np

from kofn.errors import Infeasible, SolverError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.repair import repair
from kofn.qaoa.fixings import Fixings

_TRIED_BITS = 13
_REPAIR_SECONDS = 1.0


def find_witness(
    fixings: Fixings, problem: Problem, near: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """Feasible bits that obey `fixings`: `near` if it does, or None if none were found."""
    nearest = tuple(np.flatnonzero(near[fixings.free]).tolist())
    if fixings.reconstruct(nearest) == np.flatnonzero(near).tolist():
        return near
    if problem.constraints:
        try:
            rest = fixings.with_pairs(replace(problem, hamiltonian=Hamiltonian(problem.n)))
            nearest = tuple(repair(rest, nearest, _REPAIR_SECONDS))
        except (Infeasible, SolverError):
            return None
    elif problem.k is not None:
        return _with_count(fixings, problem.k, near, rng)
    return np.isin(np.arange(problem.n), fixings.reconstruct(nearest))


def _with_count(fixings: Fixings, k: int, near: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Groups of variables that share no rule are independent, so their counts add.

    The search is complete unless a group has more than 13 free variables; such a group is sampled.
    """
    groups = _groups(fixings)
    settings = [_settings_by_count(fixings, group, near, rng) for group in groups]
    reachable = [1]  # Bit c of entry g: the first g groups can hold c set bits.
    for by_count in settings:
        totals = 0
        for count in by_count:
            totals |= reachable[-1] << count
        reachable.append(totals)
    if not reachable.pop() >> k & 1:
        return None
    bits = np.zeros(fixings.n, bool)
    for group, by_count, before in reversed(list(zip(groups, settings, reachable, strict=True))):
        count = rng.choice([count for count in by_count if count <= k and before >> (k - count) & 1])
        bits[group] = by_count[count]
        k -= int(count)
    return bits


def _groups(fixings: Fixings) -> list[list[int]]:
    group_of = {variable: frozenset([variable]) for variable in range(fixings.n)}
    for variable, (_, factors) in fixings.rules.items():
        merged = group_of[variable].union(*(group_of[factor] for factor in factors))
        group_of.update(dict.fromkeys(merged, merged))
    return sorted(map(sorted, set(group_of.values())))


def _settings_by_count(
    fixings: Fixings, group: list[int], near: np.ndarray, rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """One setting of the group's bits for each count that it can have."""
    column = {variable: index for index, variable in enumerate(group)}
    free = [variable for variable in group if variable not in fixings.rules]
    if len(free) <= _TRIED_BITS:
        tried = np.arange(2 ** len(free))[:, None] >> np.arange(len(free)) & 1
    else:  # Every density, and every distance from the last witness.
        half = 2 ** (_TRIED_BITS - 1)
        scattered = rng.random((half, len(free))) < np.linspace(0, 1, half)[:, None] ** 2
        tried = np.vstack([scattered, ~scattered, scattered ^ near[free]])
    settings = np.zeros((len(tried), len(group)), bool)
    settings[:, [column[variable] for variable in free]] = tried
    for variable in set(group) - set(free):
        sign, factors = fixings.rules[variable]
        ones = settings[:, [column[factor] for factor in factors]].sum(axis=1)
        settings[:, column[variable]] = (ones + (sign < 0)) % 2
    counts, firsts = np.unique(settings.sum(axis=1), return_index=True)
    return dict(zip(counts.tolist(), settings[firsts], strict=True))
