"""Hamiltonians as Qiskit operators, and back. Variable i is qubit i."""

import numpy as np
from qiskit.quantum_info import SparsePauliOp

import kofn

_ROUNDING = 1e-12


def to_sparse_pauli_op(hamiltonian: kofn.Hamiltonian) -> SparsePauliOp:
    """The operator whose value on the basis state x is `hamiltonian.energy(x)`, constant included.

    Raises:
        InputError: If it is not a `kofn.Hamiltonian`.

    Example:
        >>> to_sparse_pauli_op(kofn.Hamiltonian.from_spin({(0, 1): 2.0}, n=3)).to_list()
        [('IZZ', (2+0j))]
    """
    if not isinstance(hamiltonian, kofn.Hamiltonian):
        raise kofn.InputError(f"Expected a kofn.Hamiltonian; got {type(hamiltonian).__name__}.")
    strings = [("Z" * len(term), term, weight) for term, weight in hamiltonian.spin_terms().items()]
    return SparsePauliOp.from_sparse_list(strings, hamiltonian.n)


def from_sparse_pauli_op(operator: SparsePauliOp) -> kofn.Hamiltonian:
    """The Hamiltonian of an operator that holds only I and Z, with real coefficients.

    Raises:
        InputError: If the operator has any other term, or unbound parameters.

    Example:
        >>> from_sparse_pauli_op(SparsePauliOp("IZZ", 2.0)).spin_terms()
        {(0, 1): 2.0}
    """
    if not isinstance(operator, SparsePauliOp):
        raise kofn.InputError(f"Expected a SparsePauliOp; got {type(operator).__name__}.")
    if operator.parameters:
        raise kofn.InputError("The operator has unbound parameters. Call `assign_parameters` first.")
    weights = operator.coeffs.astype(complex)
    off_diagonal = operator.paulis.x.any(axis=1) & (weights != 0)
    unreal = np.abs(weights.imag) > _ROUNDING * np.abs(weights).max(initial=0)
    if (wrong := np.flatnonzero(off_diagonal | unreal)).size:
        raise kofn.InputError(
            "A Hamiltonian holds only I and Z, with real coefficients; the operator has the term "
            f"{weights[wrong[0]]:g} * {operator.paulis[wrong[0]].to_label()}."
        )
    orders = operator.paulis.z.sum(axis=1)
    blocks = []
    for order in np.unique(orders):
        rows = orders == order
        qubits = np.nonzero(operator.paulis.z[rows])[1]
        blocks.append((qubits.reshape(rows.sum(), order), weights.real[rows]))
    return kofn.Hamiltonian(operator.num_qubits, blocks, "spin")
