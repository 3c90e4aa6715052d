"""Which methods can prove a problem, and how the work is shared when two of them can."""

import functools
import math
from collections.abc import Sequence

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.terms import all_subsets
from kofn.runtime.threads import Deadline
from kofn.solvers import branching, convex_branching, enumeration
from kofn.solvers.branching import ShareBranching
from kofn.solvers.convex_branching import ConvexBranching, root_work
from kofn.solvers.enumeration import Enumeration, enumeration_work
from kofn.solvers.goal import Goal
from kofn.solvers.leaders import Leaders, Proof
from kofn.solvers.qubo_enumeration import FEWEST_VARIABLES
from kofn.solvers.tables import active_terms

Method = type[ShareBranching] | type[Enumeration] | type[ConvexBranching]
_METHODS: dict[str, Method] = {each.name: each for each in (ShareBranching, Enumeration, ConvexBranching)}

# Problems this small need no convex bound, and are spared its compilation.
_FEW_SELECTIONS = 1e9
_FEW_CONSTRAINED_SELECTIONS = 1e5
_QUICK_ENUMERATION = 1e7
_HEAD_START = 8  # Of the shares, in convex bounds of the root.
_SHARE_OF_ENUMERATION = 0.25  # What the convex bound may spend in the hope of sparing an enumeration.
# The two are about as fast where the ratio of their gaps, times the number of picks to make, is this.
_EVEN_LEAD = 70
_SHARPNESS = 6
_LEAST_SHARE = 0.025


def methods_for(problem: Problem, pool: int = 1) -> list[Method]:
    """No method if the problem is past the limits, or else one, or one and then the convex bound."""
    order, n, k = _order(problem), problem.n, problem.k
    methods: list[Method] = []
    is_small = False
    has_few_rows = len(problem.constraints) <= branching.MAX_CONSTRAINTS
    if k is not None and n <= branching.MAX_VARIABLES_BY_ORDER.get(order, 0) and has_few_rows:
        methods.append(ShareBranching)
        is_small = math.comb(n, k) <= (
            _FEW_CONSTRAINED_SELECTIONS if problem.constraints else _FEW_SELECTIONS
        )
    elif (work := enumeration_work(problem, pool)) <= enumeration.MAX_WORK:
        methods.append(Enumeration)
        is_small = work <= _QUICK_ENUMERATION
    fits = n <= convex_branching.MAX_VARIABLES_BY_ORDER.get(order, 0) and (order == 2 or k is not None)
    if fits and not is_small:
        methods.append(ConvexBranching)
    return methods


def race(leaders: Leaders, budget: float, deadline: Deadline, gives_up: bool) -> Sequence[Proof]:
    """Run the methods that suit, until one has a proof or `budget` is spent. Returns those that ran.

    Args:
        gives_up: Leave the budget unspent where the first convex bound shows that it cannot suffice.
    """
    problem = leaders.problem
    methods = methods_for(problem, leaders.size)
    gives_up &= not problem.constraints  # Under them, a few branches can close a wide gap.
    if methods[0] is ShareBranching:
        return _race_shares(leaders, ConvexBranching in methods, budget, deadline, gives_up)
    proofs: list[Proof] = []
    needed = enumeration_work(problem, leaders.size) if Enumeration in methods else math.inf
    can_enumerate = Enumeration in methods and needed <= budget
    if ConvexBranching in methods:
        convex = ConvexBranching(leaders)
        proofs.append(convex)
        allowed = _SHARE_OF_ENUMERATION * needed if can_enumerate else budget
        convex.run(min(allowed, 1), deadline)
        if not gives_up or convex.least_work <= allowed:
            convex.run(allowed - convex.work, deadline)
    if not proofs or (can_enumerate and proofs[0].bound < math.inf):
        proofs.append(Enumeration(leaders))
        proofs[-1].run(budget, deadline)
    return proofs


def _race_shares(
    leaders: Leaders, has_rival: bool, budget: float, deadline: Deadline, gives_up: bool
) -> Sequence[Proof]:
    """After a head start for the shares, the two take turns. The tighter bound gets most of each."""
    shares = ShareBranching(leaders)
    proofs: list[Proof] = [shares]

    def left() -> float:
        if leaders.has_enough or any(proof.bound == math.inf for proof in proofs) or deadline.check():
            return 0.0
        return budget - sum(proof.work for proof in proofs)

    turn = _HEAD_START * root_work(leaders.problem.n, _order(leaders.problem)) if has_rival else math.inf
    shares.run(min(turn, budget), deadline)
    if left() <= 0:
        return proofs
    convex = ConvexBranching(leaders)
    proofs.append(convex)
    convex.run(1, deadline)
    while left() > 0:
        share = _convex_share(leaders, shares.bound, convex.bound)
        if gives_up and share > 0.5 and convex.least_work > budget:
            break
        turn = min(2 * turn, left())
        convex.run(share * turn, deadline)
        shares.run(min((1 - share) * turn, left()), deadline)
    return proofs


def _convex_share(leaders: Leaders, by_shares: float, convex: float) -> float:
    """The convex bound's share of a turn, from the two bounds so far."""
    n, k, cutoff = leaders.problem.n, leaders.problem.k or 0, leaders.cutoff
    if not max(by_shares, convex) < cutoff < math.inf:
        return 0.5
    lead = (cutoff - by_shares) / (cutoff - convex) * min(k, n - k) / _EVEN_LEAD
    odds = min(lead, 1 / _LEAST_SHARE) ** _SHARPNESS
    return min(max(odds / (1 + odds), _LEAST_SHARE), 1 - _LEAST_SHARE)


def _order(problem: Problem) -> int:
    return max(2, *active_terms(problem), 0)


def compile_methods(problem: Problem, pool: int) -> None:
    """Only the kernels that such a problem needs."""
    for method in methods_for(problem, pool):
        is_qubo = method is Enumeration and enumeration.is_qubo(problem, pool)
        _compile(method.name, min(_order(problem), 3), is_qubo)


@functools.cache
def _compile(name: str, order: int, is_qubo: bool) -> None:
    n = FEWEST_VARIABLES if is_qubo else 6
    subsets = all_subsets(n, order)
    problem = Problem(Hamiltonian(n, [(subsets, subsets.prod(axis=1) % 5 - 2.5)]), None if is_qubo else 3)
    _METHODS[name](Leaders(problem, Goal())).run(math.inf, Deadline(None))
