"""Exact correlations at any depth, under any mixer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kofn.qaoa.ansatz import Ansatz
from kofn.qaoa.backend import Backend, Circuit, Correlations, Plan, Term
from kofn.qaoa.full_space import FullSpace, check_width
from kofn.qaoa.mixers import MIXERS
from kofn.qaoa.space import Space, probabilities_in, run_stoppably
from kofn.qaoa.subspace import Subspace, check_selections
from kofn.runtime.threads import Deadline


class StateVector(Backend):
    """The core's exact simulator: 2^n amplitudes under the X mixer, and C(n, k) under an XY mixer.

    Example:
        >>> import kofn
        >>> circuit = Circuit(kofn.Hamiltonian.from_spin({(0, 1): 1.0}), [np.pi / 4], [-np.pi / 8])
        >>> StateVector().correlations(circuit, [(0, 1)]).values.round(6).tolist()
        [-1.0]
    """

    mixers = MIXERS

    def __init__(self) -> None:
        self._deadline = Deadline(None)

    def begin(self, plan: Plan) -> None:
        """Refuse a plan that would not fit in memory, with a `LimitError`."""
        check_size(plan.qubits, plan.k)
        self._deadline = plan.deadline

    def correlations(self, circuit: Circuit, terms: Sequence[Term], seed: int = 0) -> Correlations:
        """Exact values, with errors of 0. The seed is not used."""

        def simulate(stop: np.ndarray) -> np.ndarray:
            space = space_for(Ansatz(circuit.hamiltonian, circuit.mixer, circuit.k), stop)
            state = space.evolve(space.energies(circuit.hamiltonian), circuit.gammas, circuit.betas)
            return space.correlations(probabilities_in(state), terms)

        return Correlations(run_stoppably(simulate, self._deadline, "Simulating"), np.zeros(len(terms)))

    def details(self) -> Mapping[str, Any]:
        """That the run was simulated, and by what."""
        return {"simulated": True, "simulator": "statevector"}


def space_for(ansatz: Ansatz, stop: np.ndarray) -> Space:
    space = (
        FullSpace(ansatz.n, stop) if ansatz.k is None else Subspace(ansatz.n, ansatz.k, ansatz.mixer, stop)
    )
    if ansatz.warm_start is not None:
        space.warm_start(ansatz.warm_start)
    return space


def check_size(n: int, k: int | None) -> None:
    if k is None:
        check_width(n)
    else:
        check_selections(n, k)
