"""Sees what passes between the core and a solver, before the core corrects it."""

import signal
import threading
import time
from collections.abc import Callable

from kofn.model.problem import Answer, Problem
from kofn.model.solver import Solver

_DELIVERY_SECONDS = 0.05


class Watched(Solver):
    """Stands in for a solver, and keeps the problem that it was handed, its answer and its time."""

    problem: Problem
    answer: Answer
    seconds: float

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.max_order, self.keeps_k = solver.max_order, solver.keeps_k
        self.keeps_constraints = solver.keeps_constraints
        self.count_penalty = solver.count_penalty
        vars(self)["name"] = getattr(solver, "name", type(solver).__name__)

    def prepare(self, problem: Problem) -> None:
        self.problem = problem
        self.solver.prepare(problem)

    def solve(self, problem: Problem, *, time_limit: float | None, seed: int) -> Answer:
        return self._watch(lambda: self.solver.solve(problem, time_limit=time_limit, seed=seed))

    def solve_pool(self, problem: Problem, size: int, *, time_limit: float | None, seed: int) -> Answer:
        return self._watch(lambda: self.solver.solve_pool(problem, size, time_limit=time_limit, seed=seed))

    def _watch(self, run: Callable[[], Answer]) -> Answer:
        started = time.monotonic()
        try:
            self.answer = run()
        finally:
            self.seconds = time.monotonic() - started
        return self.answer


def swallows_ctrl_c(work: Callable[[], object], after: float) -> bool:
    """Press Ctrl-C `after` seconds into `work`, unless it is over. True if no KeyboardInterrupt came out."""
    pressed = threading.Event()

    def press() -> None:
        pressed.set()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    timer = threading.Timer(after, press)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        try:
            work()
        finally:
            timer.cancel()
            timer.join()
            time.sleep(_DELIVERY_SECONDS)
    except KeyboardInterrupt:
        if not pressed.is_set():  # A person pressed it.
            raise
        return False
    finally:
        signal.signal(signal.SIGINT, previous)
    return pressed.is_set()
