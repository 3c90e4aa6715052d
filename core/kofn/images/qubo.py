"""Nau's mutual-information QUBO: whole, and cut down to fit an annealer."""

import functools
from dataclasses import replace

import numpy as np

from kofn.errors import InputError, PluginError
from kofn.images.image_set import Images
from kofn.images.pool import PixelPool, best_of_each_block
from kofn.images.solving import MaskOptions, PickedPixels, solver_chain
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.terms import all_subsets
from kofn.objectives.build import build_problem
from kofn.plugins.registry import available, make_part
from kofn.solvers.chain import SolverChain

ANNEALER = "dwave-anneal"
ANNEAL_COUPLINGS = 2000


def pixel_qubo(images: Images, k: int = 25, *, bins: int = 5, relevance_weight: float = 1.0) -> Problem:
    """The paper's QUBO on the pixels that vary. Each variable's name is its pixel's flat index.

    Args:
        images: Training images with labels.
        k: How many pixels to choose.
        bins: A pixel's quantile bins.
        relevance_weight: The paper's is 1.

    Raises:
        InputError: The images have no labels, or fewer than k pixels vary.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> train = kofn.images.Images(values, np.arange(40) % 2)
        >>> kofn.images.pixel_qubo(train, 3).n
        16
    """
    pool = PixelPool(images, bins)
    k = pool.checked_k(k)
    pool.require_labels("qubo")
    return Problem(_energy(pool, slice(None), relevance_weight), k, list(map(str, pool.pixels)))


def _energy(pool: PixelPool, among: slice | np.ndarray, weight: float) -> Hamiltonian:
    several = len(pool.labels) > 1
    energy = build_problem(
        pool.brightness[:, among],
        pool.labels[0],
        1,
        "mrmr",
        estimator="binned",
        bins=pool.bins,
        target_type="classes",
        relevance_weight=0 if several else weight,
    ).hamiltonian
    if several:
        energy += Hamiltonian(energy.n, [(all_subsets(energy.n, 1), -weight * pool.relevance[among])])
    return energy


class Qubo:
    """Every pixel is a variable."""

    name = "qubo"

    def __init__(self, pool: PixelPool, options: MaskOptions) -> None:
        pool.require_labels(self.name)
        mrmr = make_part("objective", "mrmr", {"relevance_weight": options.relevance_weight})
        self._pool, self._weight = pool, mrmr.relevance_weight
        self._chain = self._chain_for(options)

    def _chain_for(self, options: MaskOptions) -> SolverChain:
        return solver_chain(options, "auto")

    @functools.cached_property
    def variables(self) -> np.ndarray:
        return np.arange(len(self._pool))

    @functools.cached_property
    def _hamiltonian(self) -> Hamiltonian:
        return _energy(self._pool, self.variables, self._weight)

    def __call__(self, k: int, seed: int) -> PickedPixels:
        _, result = self._chain.solve(Problem(self._hamiltonian, k), seed)
        account = {
            "solver": self._chain.solver.name,
            "variables": len(self.variables),
            "energy": self._hamiltonian.energy_of(result.selected),
            "status": result.status,
            "solver_details": result.details,
        }
        if self._chain.sparsifier is not None:
            account["sparsified_energy"] = result.energy
        return self.variables[list(result.selected)], account


class Anneal(Qubo):
    """The most relevant pixel of each 2 x 2 block, and the strongest couplings.

    The annealer's plugin imposes k by the linear penalty, which it tunes on its own samples.
    """

    name = "anneal"

    def _chain_for(self, options: MaskOptions) -> SolverChain:
        if options.solver is None and ANNEALER not in available("solver"):
            raise PluginError(
                f"The method anneal needs the solver {ANNEALER}. In a clone of kofn, run "
                "`pip install . ./plugins/dwave_anneal`; or name another solver."
            )
        if options.solver in (None, ANNEALER):
            options = replace(options, solver_options={"constraint": "linear", **options.solver_options})
        return solver_chain(options, ANNEALER, ANNEAL_COUPLINGS)

    @functools.cached_property
    def variables(self) -> np.ndarray:
        return best_of_each_block(self._pool.positions, 2 * self._pool.block, self._pool.relevance)

    def check_k(self, k: int) -> None:
        if k > len(self.variables):
            raise InputError(
                f"The method anneal keeps one pixel of each block, so it cannot choose k = {k}: "
                f"there are {len(self.variables)} blocks."
            )
