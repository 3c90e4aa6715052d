"""The sparsifier that keeps what a device can run with little or no routing."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import NonNegativeInt

import kofn
from kofn_qiskit_hrqaoa import devices


def current_couplers(device: devices.Device) -> list[tuple[int, int, float]]:
    from kofn_qiskit_hrqaoa.targets import working_couplers

    return working_couplers(devices.target_of(device))


class HeavyHex(kofn.Sparsifier):
    """Place the heaviest spin terms on an IBM device's couplers, and keep those within max_swaps.

    Args:
        device: A name or a Qiskit backend, whose working couplers to use. Reading an IBM device's is free.
        max_swaps: The most swaps that one term may need to bring its qubits together.
    """

    name = "heavy-hex"

    def __init__(
        self, device: devices.Device = devices.DEFAULT_LATTICE, max_swaps: NonNegativeInt = 0
    ) -> None:
        devices.check_device(device)
        self.device = device if devices.has_lattice(device) else devices.DEFAULT_LATTICE
        self.max_swaps = max_swaps
        self.read_couplers: Callable[[devices.Device], list[tuple[int, int, float]]] = current_couplers
        self._layout: list[int] = []

    @classmethod
    def from_hints(cls, hints: Mapping[str, Any], n: int, device: devices.Device) -> "HeavyHex":
        """The sparsifier that left these hints. It keeps their layout for any problem of `n` variables.

        Hints hold only a name, so the solver's `device` stands in if it has that name.
        """
        from kofn_qiskit_hrqaoa.placement import checked_layout

        options = {name: hints[name] for name in ("device", "max_swaps") if name in hints}
        if options.get("device") == devices.name_of(device):
            options["device"] = device
        made = kofn.make_part("sparsifier", cls.name, options)
        assert isinstance(made, cls)
        made._layout = checked_layout(hints["layout"], n)
        return made

    def sparsify(self, problem: kofn.Problem, *, seed: int) -> kofn.Problem:
        import networkx as nx

        from kofn_qiskit_hrqaoa.placement import check_connected, lattice_of, place, swaps_needed

        name = devices.name_of(self.device)
        lattice = lattice_of(self.read_couplers(self.device), problem.n, name)
        layout = self._layout
        if len(layout) != problem.n:
            layout = place(problem.hamiltonian.spin_terms(), problem.n, lattice)
        check_connected(layout, lattice, name)
        # Routes stay inside the patch, so a circuit is never wider than its problem.
        distance = nx.floyd_warshall_numpy(lattice.subgraph(layout), layout)
        blocks = [
            terms if order < 2 else terms.where(swaps_needed(terms.indices, distance) <= self.max_swaps)
            for order, terms in problem.hamiltonian.arrays("spin").items()
        ]
        hints = {"device": name, "layout": layout, "max_swaps": self.max_swaps}
        return kofn.Problem(kofn.Hamiltonian(problem.n, blocks, "spin"), problem.k, hints=hints)
