"""The solver `dwave-anneal`: formulates, embeds, tunes and anneals."""

import importlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

import kofn
from kofn_dwave_anneal.annealing import Annealer, ChainBreak
from kofn_dwave_anneal.answer import best_answer
from kofn_dwave_anneal.devices import Device, checked_device, open_device, simulated_device
from kofn_dwave_anneal.embedding import MAX_TERMS, embed, holds_clique, is_dense, too_large
from kofn_dwave_anneal.formulation import Formulation, count_couplings, direct_formulation, folded_formulation
from kofn_dwave_anneal.tuning import Tuner
from kofn_dwave_anneal.waiting import OutOfTimeError

_TUNING_READS = 64
_FEW_VARIABLES = 32  # With the auxiliary ones. Chains this short carry every cubic term well.
_FEW_CUBIC_TERMS = 1_000
_STRONGEST_CUBIC_TERMS = 6  # Enough for real three-way interactions. More lengthen every chain for little.


class AnnealSolver(kofn.Solver):
    """Anneals on D-Wave's Pegasus graph: simulated, unless device="qpu".

    Args:
        device: "simulated", "qpu" for D-Wave's paid hardware, or a structured dimod sampler.
        reads: Reads at the tuned settings. Each tuning step takes up to 64 more.
        anneal_time: Microseconds for each read.
        constraint: Which penalty holds k.
        chain_strength: The spin coupling within a chain, in the problem's units. Tuned if None.
        linear_penalty: The weight of sum(x) - k. Tuned if None.
        quadratic_penalty: The weight of (sum(x) - k)². Tuned if None.
        chain_break: Settle a broken chain by majority vote, or discard its read.
        keep: Program only the strongest terms: a share or a count. Reads are still ranked on all of them.
        cubic_terms: With the quadratic penalty, how many cubic terms to reduce. The rest are folded.
        chip: With device="qpu", the name of the chip. By default your Ocean configuration picks it.

    Example:
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0,): 1.0, (1, 2): -1.0}), k=2)
        >>> kofn.solve(problem, "dwave-anneal", reads=10, anneal_time=1).selected
        (1, 2)
    """

    name = "dwave-anneal"

    def __init__(
        self,
        device: Any = "simulated",
        reads: Annotated[int, Field(ge=1)] = 500,
        anneal_time: Annotated[float, Field(gt=0)] = 20.0,
        constraint: Literal["auto", "linear", "quadratic"] = "auto",
        chain_strength: Annotated[float, Field(gt=0)] | None = None,
        linear_penalty: float | None = None,
        quadratic_penalty: Annotated[float, Field(ge=0)] | None = None,
        chain_break: ChainBreak = "majority",
        keep: int | float | None = None,
        cubic_terms: Annotated[int, Field(ge=0)] | None = None,
        chip: str | None = None,
    ) -> None:
        if keep is not None:
            kofn.count_to_keep(keep, 0)
        if quadratic_penalty is not None or cubic_terms is not None:
            if constraint == "linear":
                raise kofn.InputError("quadratic_penalty and cubic_terms do not go with constraint='linear'.")
            constraint = "quadratic"
        self.device, self.reads, self.anneal_time = checked_device(device, chip), reads, anneal_time
        self.chip = chip
        self.constraint, self.chain_break = constraint, chain_break
        self.keep, self.cubic_terms = keep, cubic_terms
        strengths = {
            "chain_strength": chain_strength,
            "linear_penalty": linear_penalty,
            "quadratic_penalty": quadratic_penalty,
        }
        self._given = {name: value for name, value in strengths.items() if value is not None}

    def prepare(self, problem: kofn.Problem) -> None:
        importlib.import_module("minorminer.busclique")
        if self.device == "simulated":
            simulated_device()
        elif self.device == "qpu":
            importlib.import_module("dwave.system")

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        if problem.k is None and (penalties := sorted(set(self._given) - {"chain_strength"})):
            raise kofn.InputError(f"{penalties[0]} needs a problem with a k, and this one is unconstrained.")
        deadline, rng = kofn.Deadline(time_limit), np.random.default_rng(seed)
        annealers: list[Annealer] = []
        with open_device(self.device, self.chip, deadline) as device:
            device.check_settings(self.reads, self.anneal_time)
            try:
                for formulation in self._formulations(problem, device, annealers, deadline):
                    embedding = embed(device, formulation.size, formulation.pairs, problem.hints, deadline)
                    annealer = Annealer(
                        problem,
                        formulation,
                        embedding,
                        device,
                        self.anneal_time,
                        self.chain_break,
                        rng,
                        deadline,
                    )
                    annealers.append(annealer)
                    settings = Tuner(annealer, self._given, min(self.reads, _TUNING_READS)).tune()
                    annealer.submit(settings, self.reads)
            except OutOfTimeError:
                if not any(annealer.best for annealer in annealers):
                    raise
        return best_answer(problem, annealers, stopped_by_clock=deadline.reached)

    def _formulations(
        self, problem: kofn.Problem, device: Device, annealers: list[Annealer], deadline: kofn.Deadline
    ) -> Iterator[Formulation]:
        """The one to start with and then, if the linear penalty's count jumped over k, a quadratic one."""
        if self.keep is not None:
            problem = kofn.sparsify(problem, "truncate", keep=self.keep)
        terms = count_couplings(problem.hamiltonian)
        wants_square = (
            self.constraint == "quadratic" or problem.hamiltonian.order > 2 or is_dense(problem.n, terms)
        )
        may_square = problem.k is not None and self.constraint != "linear"
        if may_square and wants_square and holds_clique(device, problem.n, deadline):
            yield self._folded(problem, device, {}, deadline)
            return
        if problem.k is not None and self.constraint == "quadratic":
            raise too_large(device, f"With the quadratic penalty, {problem.n:,} fully coupled variables")
        if terms > MAX_TERMS:
            raise too_large(device, f"{problem.n:,} variables with {terms:,} couplings")
        yield direct_formulation(problem)

        first = annealers[0]
        if (
            self.constraint == "auto"
            and first.best
            and first.best.miss
            and "linear_penalty" not in self._given
        ):
            settled = {} if holds_clique(device, problem.n, deadline) else first.undisputed()
            if holds_clique(device, problem.n - len(settled), deadline):
                yield self._folded(problem, device, settled, deadline)

    def _folded(
        self, problem: kofn.Problem, device: Device, settled: dict[int, int], deadline: kofn.Deadline
    ) -> Formulation:
        beyond_cubic = sum(count for order, count in problem.hamiltonian.count_terms().items() if order > 3)
        cubic = problem.hamiltonian.count_terms().get(3, 0)
        if (reduced := beyond_cubic + min(cubic, self.cubic_terms or 0)) > MAX_TERMS:
            raise too_large(device, f"{problem.n:,} variables with {reduced:,} terms of order 3 or more")
        if self.cubic_terms is not None:
            return folded_formulation(problem, self.cubic_terms, settled)
        if cubic <= _FEW_CUBIC_TERMS:
            whole = folded_formulation(problem, cubic, settled)
            if whole.size <= _FEW_VARIABLES or not cubic:
                return whole
        free = problem.n - len(settled)
        strongest = min(free // 4, _STRONGEST_CUBIC_TERMS)
        return folded_formulation(
            problem, strongest if holds_clique(device, free + strongest, deadline) else 0, settled
        )
