"""Turns the best read into an answer, with an account of the run."""

from typing import Any

import numpy as np

import kofn
from kofn_dwave_anneal.annealing import Annealer, Read
from kofn_dwave_anneal.arrays import best_reads, read_details


def best_answer(problem: kofn.Problem, annealers: list[Annealer], *, stopped_by_clock: bool) -> kofn.Answer:
    """The best read, repaired to k if it must be. A repair may not do most of the choosing."""
    finishers = [(annealer.best, annealer) for annealer in annealers if annealer.best]
    if not finishers:
        raise kofn.SolverError(
            "Every read had a broken chain and was discarded. Use chain_break='majority' or a higher "
            "chain_strength."
        )
    read, annealer = min(finishers, key=lambda finisher: finisher[0])
    selected = np.flatnonzero(read.bits).tolist()
    details = _details(annealer, read) | {
        "submissions": sum(len(each.outcomes) for each in annealers),
        "reads": sum(len(outcome.bits) for each in annealers for outcome in each.outcomes),
    }
    if stopped_by_clock:
        details["stopped_by_clock"] = True
    if problem.k is not None:
        if read.miss > max(1, problem.k // 2):
            advice = "Leave the penalties and the constraint to their defaults, or use fewer variables."
            raise kofn.SolverError(
                f"The nearest read selects {len(selected)} variables and k is {problem.k}, so a classical "
                f"repair would do most of the choosing. {'Allow more time.' if stopped_by_clock else advice}"
            )
        details |= {"count_before_repair": len(selected), "energy_before_repair": read.energy}
        selected = kofn.repair_count(problem, selected)
    reads = np.concatenate([outcome.bits for each in annealers for outcome in each.outcomes])
    if annealer.chain_break == "discard":
        reads = reads[np.concatenate([one.broken_chains for each in annealers for one in each.outcomes]) == 0]
    reads = reads[problem.allows(reads)]
    energies = problem.hamiltonian.energy(reads)
    details |= read_details(energies, details["reads"])
    return kofn.Answer(selected, details=details, pool=best_reads(reads, energies))


def _details(annealer: Annealer, read: Read) -> dict[str, Any]:
    formulation, lengths, last = annealer.formulation, annealer.layout.lengths, annealer.outcomes[-1]
    details = {
        "device": annealer.device.name,
        "simulated": annealer.device.simulated,
        "reproducible": annealer.device.reproducible and not annealer.deadline.reached,
        "embedding": annealer.embedding.source,
        "qubits": int(lengths.sum()),
        "mean_chain_length": float(lengths.mean()),
        "max_chain_length": int(lengths.max()),
        "chain_strength": last.settings.chain_strength,
        "chain_break_fraction": float(last.broken_chains.mean()) / formulation.size,
        "broken_chains": read.broken_chains,
        "anneal_time": annealer.anneal_time,
    }
    if annealer.problem.hamiltonian.order > 2:
        details["auxiliary_variables"] = formulation.size - formulation.n
        details["cubic_terms"] = formulation.cubic_terms
    if formulation.constraint != "none":
        details["constraint"] = formulation.constraint
        details["linear_penalty"] = last.settings.linear_penalty
        details["share_at_k"] = float((last.counts == annealer.problem.k).mean())
    if formulation.constraint == "quadratic":
        details["quadratic_penalty"] = last.settings.quadratic_penalty
    if formulation.settled:
        details["settled_by_linear_penalty"] = len(formulation.settled)
    return details
