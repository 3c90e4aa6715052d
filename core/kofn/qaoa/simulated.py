"""`hrqaoa` and `rqaoa`, on the core's own simulators."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.qaoa.backend import Backend, Circuit, Correlations, Plan, Term
from kofn.qaoa.circuit_solvers import CircuitSolver, OptimisingSolver, TransferSolver
from kofn.qaoa.closed_form import closed_form, has_closed_form
from kofn.qaoa.mixers import MIXERS, Mixer
from kofn.qaoa.sampling import DEFAULT_SAMPLES, MAX_SAMPLES, SamplingFormula
from kofn.qaoa.statevector import StateVector

# Past this width the sampling formula is much the quicker.
_WIDEST_EXACT = 22

SimulatorName = Literal["auto", "statevector", "sampling"]


class _Simulator(Backend):
    """Whichever simulator suits the plan and the circuit."""

    mixers = MIXERS

    def __init__(self, name: SimulatorName, samples: int) -> None:
        self._name = name
        self._samples = samples
        self._chosen: Backend = StateVector()
        self._is_closed_form = False

    def begin(self, plan: Plan) -> None:
        if _is_sampled(self._name, plan.qubits, plan.p, plan.mixer):
            self._chosen = SamplingFormula(self._samples)
            self._is_closed_form = self._name == "auto"
        self._chosen.begin(plan)

    def correlations(self, circuit: Circuit, terms: Sequence[Term], seed: int) -> Correlations:
        # A sparse graph has many edges alike, and the strongest of as many samples would overstate them all.
        self._is_closed_form = self._is_closed_form and has_closed_form(circuit.hamiltonian)
        if self._is_closed_form:
            return closed_form(circuit, terms)
        return self._chosen.correlations(circuit, terms, seed)

    def details(self) -> Mapping[str, Any]:
        if self._is_closed_form:
            return {"simulated": True, "simulator": "closed form"}
        return self._chosen.details()


@dataclass(kw_only=True, eq=False)
class _Simulated(CircuitSolver):
    """
    Attributes:
        simulator: "auto" is the state vector, except past 22 qubits at p = 1 under the X mixer. There it is
            an exact formula if the circuit is sparse and quadratic, and else the sampling formula.
        samples: For each evaluation by the sampling formula.
    """

    simulator: SimulatorName = "auto"
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] = DEFAULT_SAMPLES

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        is_sampled = _is_sampled(self.simulator, problem.n, self.p, self.mixer)
        _compile(SamplingFormula if is_sampled else StateVector, self.mixer)

    def default_pool_size(self) -> int | None:
        return None if self.mixer == "x" else 20

    def backend(self) -> Backend:
        return _Simulator(self.simulator, self.samples)


@dataclass(kw_only=True, eq=False)
class Hrqaoa(_Simulated, TransferSolver):
    """Hyper-RQAOA, simulated: fixes edges with angles trained on small donors, then finishes.

    The method is that of "Toward Quantum-Enabled Biomarker Discovery: An Outlook from Q4Bio", Eq. 14-15.

    Example:
        A subclass gives a rule a name of its own, which a plugin can register.

        >>> import kofn
        >>> @dataclass(kw_only=True, eq=False)
        ... class ByWeight(Hrqaoa):
        ...     name = "by-weight"
        ...     rule: kofn.qaoa.EdgeRule | str = "weight"
        >>> kofn.solve(Problem(Hamiltonian.from_spin({(0, 1): 1.0})), ByWeight()).details["evaluations"]
        0
    """

    name = "hrqaoa"


@dataclass(kw_only=True, eq=False)
class Rqaoa(_Simulated, OptimisingSolver):
    """Recursive QAOA, simulated: fixes edges with angles optimised at full size, then finishes.

    The method is that of Bravyi, Kliesch, Koenig and Tang (2020).
    """

    name = "rqaoa"

    def default_pool_size(self) -> int | None:
        return 20


def _is_sampled(name: SimulatorName, qubits: int, p: int, mixer: Mixer) -> bool:
    return name == "sampling" or (name == "auto" and p == 1 and mixer == "x" and qubits > _WIDEST_EXACT)


@functools.cache
def _compile(simulator: type[Backend], mixer: Mixer) -> None:
    circuit = Circuit(Hamiltonian.from_spin({(0, 1): 1.0}), [0.1], [0.1], mixer=mixer, k=1)
    simulator().correlations(circuit, [(0,)], 0)
