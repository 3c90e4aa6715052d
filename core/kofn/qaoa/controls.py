"""Edge fixing with no circuit: what a quantum ranking has to beat."""

from kofn.model.problem import Problem
from kofn.qaoa.recursion import EdgeFixingSolver, Ranker
from kofn.qaoa.rules import RULES
from kofn.runtime.threads import Deadline


class RandomFixing(EdgeFixingSolver):
    """A control for hrqaoa: fixes random terms with random signs, then finishes."""

    name = "random-fixing"

    def ranker(self, problem: Problem, rounds: int, deadline: Deadline) -> Ranker:
        return Ranker(RULES["random"])


class WeightFixing(EdgeFixingSolver):
    """A control for hrqaoa: fixes the term with the largest coefficient, with no circuit, then finishes."""

    name = "weight-fixing"

    def ranker(self, problem: Problem, rounds: int, deadline: Deadline) -> Ranker:
        return Ranker(RULES["weight"])
