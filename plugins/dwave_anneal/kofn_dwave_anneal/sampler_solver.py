"""The solver `dimod`: any dimod sampler."""

import pkgutil
import threading
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat

import kofn
from kofn_dwave_anneal.arrays import best_reads, read_details
from kofn_dwave_anneal.conversion import to_bqm, to_cqm, to_polynomial
from kofn_dwave_anneal.waiting import vendor_errors, wait_for

_GRACE_SECONDS = 0.7  # For a sampler that has been asked to stop to hand in what it has.
_DEFAULT_READS = 100


class DimodSolver(kofn.Solver):
    """Hands the problem to any dimod sampler.

    Args:
        sampler: A sampler of quadratic models, polynomials or constrained models, or its class's import path.
        parameters: Keywords for its sampling method.
        count_penalty: The strength of `kofn.mild_penalty`, which holds k for a sampler without constraints.

    Example:
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0,): 1.0, (1, 2): -1.0}), k=2)
        >>> kofn.solve(problem, "dimod", parameters={"num_reads": 10}).selected
        (1, 2)
    """

    name = "dimod"

    def __init__(
        self,
        sampler: Any = "dwave.samplers.SimulatedAnnealingSampler",
        parameters: dict[str, Any] | None = None,
        count_penalty: NonNegativeFloat | None = None,
    ) -> None:
        self.sampler, self.parameters, self.count_penalty = sampler, parameters or {}, count_penalty

    @property
    def keeps_constraints(self) -> bool:  # type: ignore[override]
        self._import_sampler()
        return hasattr(self.sampler, "sample_cqm")

    def _import_sampler(self) -> None:
        if isinstance(self.sampler, str):
            try:
                self.sampler = pkgutil.resolve_name(self.sampler)
            except (ImportError, AttributeError, ValueError) as error:
                raise kofn.InputError(f"The sampler {self.sampler!r} cannot be imported: {error}.") from error

    def prepare(self, problem: kofn.Problem) -> None:
        import dimod

        self._import_sampler()
        kinds = ("sample_cqm", "sample_poly", "sample_qubo")
        if not any(hasattr(self.sampler, kind) for kind in kinds):
            raise kofn.InputError(
                f"sampler must be a dimod sampler or its import path; got {self.sampler!r}."
            )
        kind = self.sampler if isinstance(self.sampler, type) else type(self.sampler)
        if issubclass(kind, dimod.Structured):
            raise kofn.InputError(
                f"{kind.__name__} takes only its own graph. Give it to the solver 'dwave-anneal' as its "
                "device, which embeds the problem."
            )
        if self.sampler is kind:
            with vendor_errors(f"{kind.__name__} could not be made"):
                self.sampler = kind()
        known = getattr(self.sampler, "parameters", {})
        for name in self.parameters:
            if name not in known:
                listed = f"Its parameters are: {', '.join(known)}." if known else "It takes none."
                raise kofn.InputError(f"{kind.__name__} has no parameter {name!r}. {listed}")

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        deadline, abandoned = kofn.Deadline(time_limit), threading.Event()
        self.prepare(problem)
        name = type(self.sampler).__name__
        offered = {
            "seed": seed % 2**31,
            "num_reads": _DEFAULT_READS,
            "interrupt_function": lambda: abandoned.is_set() or deadline.check(),
        }
        known = getattr(self.sampler, "parameters", {})
        parameters = {key: value for key, value in offered.items() if key in known} | self.parameters
        try:
            with vendor_errors(f"{name} failed"):
                bits = wait_for(
                    lambda: self._sample(problem, parameters),
                    deadline,
                    f"{name} was sampling",
                    _GRACE_SECONDS,
                )
        finally:
            abandoned.set()
        if not len(bits):
            raise kofn.SolverError(f"{name} returned no sample.")
        details: dict[str, Any] = {"sampler": name, "samples": len(bits), "reads": len(bits)}
        if deadline.reached:
            details["stopped_by_clock"] = True
        is_feasible = problem.allows(bits)
        if is_feasible.any():
            bits = bits[is_feasible]
        elif problem.k is not None:
            misses = np.abs(bits.sum(axis=1) - problem.k)
            bits = bits[misses == misses.min()]
        energies = problem.hamiltonian.energy(bits)
        details |= read_details(energies[problem.allows(bits)], len(is_feasible))
        selected = np.flatnonzero(bits[energies.argmin()]).tolist()
        pool = best_reads(bits, energies)
        if problem.k is not None:
            details["count_before_repair"] = len(selected)
            selected = kofn.repair_count(problem, selected)
        return kofn.Answer(selected, details=details, pool=pool)

    def _sample(self, problem: kofn.Problem, parameters: dict[str, Any]) -> np.ndarray:
        """The problem's own bits in each sample, from the richest model that the sampler takes."""
        if hasattr(self.sampler, "sample_cqm"):
            samples = self.sampler.sample_cqm(to_cqm(problem), **parameters)
        else:
            free = problem if problem.k is None else kofn.mild_penalty(problem, self.count_penalty)
            if hasattr(self.sampler, "sample_poly"):
                samples = self.sampler.sample_poly(to_polynomial(free), **parameters)
            else:
                samples = self.sampler.sample(to_bqm(free), **parameters)
        if not len(samples):
            return np.empty((0, problem.n), bool)
        columns = [samples.variables.index(i) for i in range(problem.n)]
        return np.repeat(samples.record.sample[:, columns] > 0, samples.record.num_occurrences, axis=0)
