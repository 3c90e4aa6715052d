"""QAOA circuits made of Pauli-Z phasors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import networkx as nx
from qiskit import QuantumCircuit
from qiskit.circuit.library import XXPlusYYGate

import kofn
from kofn_qiskit_hrqaoa.dicke import dicke_state

Term = tuple[int, ...]


def qaoa_circuit(
    hamiltonian: kofn.Hamiltonian,
    gammas: Sequence[float],
    betas: Sequence[float],
    couplers: Iterable[Sequence[int]] = (),
    *,
    mixer: kofn.qaoa.Mixer = "x",
    k: int | None = None,
) -> QuantumCircuit:
    """The gates of a `kofn.qaoa.Circuit`, without measurements.

    Args:
        hamiltonian: Its variable i is qubit i. Terms may have any order.
        gammas: The cost angle of each layer.
        betas: The mixer angle of each layer.
        couplers: Pairs of variables that will be neighbours on the device. A term whose variables they
            connect gets CNOTs along them alone.
        mixer: "x", or "xy-ring" or "xy-complete", which start from a Dicke state.
        k: The count that an XY mixer keeps.

    Raises:
        InputError: If the angles do not pair up, or an XY mixer has no k.

    Example:
        >>> pair = kofn.Hamiltonian.from_spin({(0, 1): 1.0})
        >>> dict(qaoa_circuit(pair, [0.3], [-0.4]).count_ops())
        {'h': 2, 'cx': 2, 'rx': 2, 'rz': 1}
    """
    asked = kofn.qaoa.Circuit(hamiltonian, gammas, betas, mixer=mixer, k=k)
    graph = nx.empty_graph(hamiltonian.n)
    graph.add_edges_from(couplers)
    weights = hamiltonian.spin_terms()
    steps = _parity_walk([term for term in weights if term], graph)
    if asked.k is None:
        circuit = QuantumCircuit(hamiltonian.n)
        circuit.h(circuit.qubits)
    else:
        circuit = dicke_state(hamiltonian.n, asked.k)
    for gamma, beta in zip(gammas, betas, strict=True):
        for cnots, term, holder in steps:
            for control, target in cnots:
                circuit.cx(control, target)
            if term:
                circuit.rz(2 * gamma * weights[term], holder)
        if asked.k is None:
            circuit.rx(2 * beta, circuit.qubits)
        for pair in asked.pairs:
            circuit.append(XXPlusYYGate(2 * beta), pair)
    return circuit


def _parity_walk(terms: list[Term], graph: nx.Graph) -> list[tuple[list[tuple[int, int]], Term, int]]:
    """Steps of (CNOTs, term, qubit): after the CNOTs, the qubit holds the term's parity.

    Terms with one hub share their CNOTs, since the hub goes from one parity straight to the next.
    A step with an empty term only undoes CNOTs.
    """
    steps: list[tuple[list[tuple[int, int]], Term, int]] = [([], t, t[0]) for t in terms if len(t) == 1]
    distance = dict(nx.all_pairs_shortest_path_length(graph))
    # Hubs of one colour are not neighbours, so their CNOTs can run side by side.
    colour = nx.greedy_color(graph, "connected_sequential_bfs")
    stars = defaultdict(list)
    trees = []
    for term in sorted((term for term in terms if len(term) > 1), key=lambda term: (-len(term), term)):
        hub = min(term, key=lambda v: (sum(distance[v].get(u, len(graph)) for u in term), colour[v]))
        if len(term) > 3 and nx.is_connected(graph.subgraph(term)):
            ladder = [(child, parent) for parent, child in nx.bfs_edges(graph.subgraph(term), hub)]
            trees += [(ladder[::-1], term, hub), (ladder, (), hub)]
        else:
            stars[hub].append(term)
    for hub in sorted(stars, key=lambda v: (colour[v], v)):
        held = {hub}
        for term in [*_in_near_order(stars[hub], hub), ()]:
            wanted = {hub, *term}
            steps.append(([(control, hub) for control in sorted(held ^ wanted)], term, hub))
            held = wanted
    return steps + trees


def _in_near_order(terms: list[Term], hub: int) -> list[Term]:
    """In Gray-code order, in which neighbours differ in the fewest variables."""

    def gray_rank(term: Term) -> int:
        rank = 0
        for variable in term:
            if variable != hub:
                rank ^= (2 << variable) - 1
        return rank

    return sorted(terms, key=gray_rank)
