"""The cubic objective of Q4Bio (Eq. 12)."""

import math

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.objective import Candidates, Objective
from kofn.model.terms import all_subsets


class EntropyCubo(Objective):
    """The mean information about the label in the panel's singles, pairs and triples, weighted by alpha."""

    name = "entropy-cubo"

    def __init__(self, alpha: tuple[float, float, float] = (0.0, 0.0, 1.0)) -> None:
        if len(alpha) != 3 or min(alpha) < 0 or not math.isclose(sum(alpha), 1.0, abs_tol=1e-6):
            raise InputError(f"alpha must be three weights, none negative, that sum to 1; got {alpha}.")
        self.alpha = alpha

    def build(self, candidates: Candidates) -> Hamiltonian:
        k = candidates.k
        top = min(k, 3)
        # A panel of fewer than three has no triples, so its highest order takes their weight.
        weights = [*self.alpha[: top - 1], sum(self.alpha[top - 1 :])]
        blocks = []
        for order in range(top, 0, -1):  # The largest first, so that a size limit is met before any work.
            if weight := weights[order - 1]:
                subsets = all_subsets(candidates.n, order)
                blocks.append(
                    (subsets, -weight / math.comb(k, order) * candidates.information.about_label(order))
                )
        return Hamiltonian(candidates.n, blocks)
