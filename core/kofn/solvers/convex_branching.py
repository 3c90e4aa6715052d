"""Branch and bound on the convex bound: lowest bound first, with short dives on threads.

Dives run in rounds, against the cutoff at the round's start, so the outcome does not depend on timing.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kofn.runtime.progress import Progress
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.leaders import Leaders
from kofn.solvers.node_kernel import FREE, propagate
from kofn.solvers.relaxation import Bounds, Node, Relaxation, step_work
from kofn.solvers.slices import SlicedRelaxation, slices_work

MAX_VARIABLES_BY_ORDER = {2: 500, 3: 300}
_DIVES_A_ROUND = 16
_DIVE_WORK = 3e7
_ROOMY_NODES = 50_000  # Past so many open nodes the dives grow long, which opens few more.
_WORK_A_LEAF = 1e5
_ROOT_STEPS = 20
_WORK_A_TRIPLE = 100
_DOUBLINGS_A_GAP = 4


class _Dive(NamedTuple):
    left_open: list[Node]
    found: list[list[int]]
    work: float


def root_work(n: int, order: int) -> float:
    """About what the first bound costs."""
    cubic = slices_work(n) + _WORK_A_TRIPLE * n**3 if order == 3 else 0.0
    return _ROOT_STEPS * step_work(n, 0) + cubic


class ConvexBranching:
    """A `Proof` for quadratic energies, and for cubic ones with a k, under any linear constraints."""

    name = "convex branch and bound"

    def __init__(self, leaders: Leaders) -> None:
        self._leaders = leaders
        self._relaxation = (SlicedRelaxation if 3 in leaders.by_order else Relaxation)(leaders)
        self._open: list[tuple[float, int, Node]] = []
        self._arrivals = itertools.count(0, -1)  # Among equal bounds, the newest node is the deepest.
        self._keep([self._relaxation.root()])
        self._first_bound = -math.inf
        self.work = 0.0

    @property
    def bound(self) -> float:
        lowest = self._open[0][0] if self._open else math.inf
        return lowest if lowest < self._cutoff else math.inf

    @property
    def least_work(self) -> float:
        """A low estimate of the work still to do, from the gap beside the size of the coefficients."""
        if not -math.inf < self.bound < self._leaders.cutoff < math.inf:
            return 0.0
        gap = (self._cutoff - self.bound) / self._open[0][2].start.scale
        return step_work(self._relaxation.n, 0) * 2.0 ** min(_DOUBLINGS_A_GAP * (gap + 1), 100)

    @property
    def _cutoff(self) -> float:
        return min(self._leaders.cutoff, self._relaxation.ceiling)

    def run(self, budget: float, deadline: Deadline) -> None:
        end = self.work + budget
        with Workers(deadline) as workers, Progress("Proving, in percent of the first gap", 100) as progress:
            while self.bound < math.inf and self.work < end:
                if self._leaders.has_enough or deadline.check():
                    return
                if self._first_bound == -math.inf:
                    self._first_bound = self.bound
                else:
                    closed = (self.bound - self._first_bound) / (self._cutoff - self._first_bound)
                    progress.update(int(100 * closed))
                self._round(end - self.work, workers, deadline)

    def _round(self, budget: float, workers: Workers, deadline: Deadline) -> None:
        cutoff, nodes = self._cutoff, list[Node]()
        while self.bound < cutoff and len(nodes) < _DIVES_A_ROUND:
            nodes.append(heapq.heappop(self._open)[2])
        allowance = min(_DIVE_WORK * 4.0 ** min(len(self._open) / _ROOMY_NODES, 100), budget / len(nodes))
        dive = functools.partial(self._dive, cutoff, allowance, workers.stop, deadline)
        dives = list(workers.map(dive, nodes, "Proving")) if len(nodes) > 1 else [dive(nodes[0])]
        for left_open, found, work in dives:
            self.work += work
            self._keep(left_open)
            for selected in found:
                self._leaders.offer(selected)

    def _keep(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            heapq.heappush(self._open, (node.bound, next(self._arrivals), node))

    def _dive(
        self, cutoff: float, allowance: float, stop: np.ndarray, deadline: Deadline, top: Node
    ) -> _Dive:
        """Search depth first, until the allowance is spent or a selection is found that moves the cutoff."""
        stack, found, work = [top], list[list[int]](), 0.0
        while stack and not found and work < allowance and not stop[0] and not deadline.check():
            node = stack.pop()
            state = node.state
            if node.bound >= cutoff:
                continue
            work += _WORK_A_LEAF
            if not propagate(self._relaxation.rows, state):
                continue
            free, ones = (state == FREE).nonzero()[0], (state == 1).nonzero()[0]
            if not len(free):
                found += self._if_promising(ones, cutoff)
                continue
            bounds = self._relaxation.bounds(node, free, ones, cutoff)
            work += bounds.work
            if not bounds.whole >= cutoff:
                stack += _children(node, free, bounds, cutoff)
                found += self._if_promising(self._rounded(free, ones, bounds.start.point), cutoff)
        return _Dive(stack, found, work)

    def _rounded(self, free: np.ndarray, ones: np.ndarray, point: np.ndarray) -> np.ndarray:
        k = self._relaxation.k
        if k is None:
            return np.concatenate([ones, free[point[free] > 0.5]])
        return np.concatenate([ones, free[np.argsort(-point[free], kind="stable")[: k - len(ones)]]])

    def _if_promising(self, ones: np.ndarray, cutoff: float) -> list[list[int]]:
        if self._relaxation.least_energy(ones) >= cutoff or self._leaders.has_seen(ones.tolist()):
            return []
        state = np.zeros(self._relaxation.n, np.int8)
        state[ones] = 1
        return [ones.tolist()] if propagate(self._relaxation.rows, state) else []


def _children(node: Node, free: np.ndarray, bounds: Bounds, cutoff: float) -> list[Node]:
    """Settle the variables that the bounds decide, and branch on one more. The likelier child is last."""
    needs_one, needs_zero = bounds.if_zero >= cutoff, bounds.if_one >= cutoff
    if (needs_one & needs_zero).any():
        return []
    state = node.state
    state[free[needs_one]] = 1
    state[free[needs_zero]] = 0
    bound = max(node.bound, bounds.whole)
    undecided = (~(needs_one | needs_zero)).nonzero()[0]
    if not len(undecided):
        return [Node(bound, state, bounds.start)]

    # A variable costs the bound u x (1 - x). Those nearer to the rarer value give smaller trees.
    point = bounds.start.point[free].clip(0, 1)
    rare = point if point.mean() <= 0.5 else 1 - point
    scores = np.abs(bounds.start.multipliers[free]) * rare * np.sqrt(1 - rare)
    chosen = undecided[scores[undecided].argmax()]
    children = []
    for bit, settled in enumerate([bounds.if_zero, bounds.if_one]):
        children.append(Node(max(bound, float(settled[chosen])), state.copy(), bounds.start))
        children[-1].state[free[chosen]] = bit
    return children if point[chosen] > 0.5 else children[::-1]
