"""qbsolv's .qubo files under any name, through the core's reader and writer."""

import os
from dataclasses import replace

import kofn


def write_qubo(problem: kofn.Problem, path: str | os.PathLike[str]) -> None:
    """`kofn.save_problem` as a QUBO: k and constraints become penalties, higher orders more variables.

    Example:
        >>> write_qubo(kofn.Problem(kofn.Hamiltonian(2), k=1), "pair.txt")
        >>> read_qubo("pair.txt").hamiltonian.count_terms()
        {1: 2, 2: 1}
    """
    kofn.save_problem(problem, path, format="qubo")


def read_qubo(path: str | os.PathLike[str], k: int | None = None) -> kofn.Problem:
    """`kofn.load_problem` of a .qubo file, which has no count of its own, with this `k`.

    Example:
        >>> write_qubo(kofn.Problem(kofn.Hamiltonian.from_binary({(0, 2): -1.0})), "pair.txt")
        >>> read_qubo("pair.txt", k=2).hamiltonian.binary_terms()
        {(0, 2): -1.0}
    """
    return replace(kofn.load_problem(path, format="qubo"), k=k)
