"""A Hamiltonian's two lowest orders as plain arrays, and what an array of reads says."""

import numpy as np

import kofn

_MOST_OFFERED = 100


def quadratic_arrays(hamiltonian: kofn.Hamiltonian) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every variable's binary coefficient, the coupled pairs, and their coefficients."""
    by_order = hamiltonian.arrays("binary")
    linear = np.zeros(hamiltonian.n)
    if 1 in by_order:
        linear[by_order[1].indices[:, 0]] = by_order[1].coefficients
    pairs, weights = by_order.get(2, (np.empty((0, 2), np.int32), np.empty(0)))
    return linear, pairs, weights


def read_details(feasible_energies: np.ndarray, reads: int) -> dict[str, float]:
    """The figures by which `kofn bench` compares a sampler with uniform draws."""
    details = {"feasible_share": len(feasible_energies) / reads}
    if len(feasible_energies):
        details["mean_energy"] = float(feasible_energies.mean())
        details["best_share"] = float((feasible_energies == feasible_energies.min()).sum() / reads)
    return details


def best_reads(bits: np.ndarray, energies: np.ndarray) -> list[list[int]]:
    """The lowest distinct reads, among which the core looks for a pool and for one within the constraints."""
    _, firsts = np.unique(bits, axis=0, return_index=True)
    lowest = firsts[np.argsort(energies[firsts], kind="stable")[:_MOST_OFFERED]]
    return [np.flatnonzero(read).tolist() for read in bits[lowest]]
