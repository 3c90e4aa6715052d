"""Improves a mask by choosing a few of its pixels again, given the rest."""

import numpy as np

from kofn.images.pool import PixelPool
from kofn.images.solving import MaskOptions, PickedPixels, solver_chain
from kofn.model.problem import Problem
from kofn.objectives.reconstruction import reconstruction_energy
from kofn.objectives.variance import Moments
from kofn.runtime.checks import whole_number
from kofn.runtime.progress import track

_STEPS_PER_PIXEL = 12
# The search ends when every pixel has led this many steps in a row to no gain.
_IDLE_ROUNDS = 3
_MOST_CANDIDATES = 200
_LEAST_GAIN = 1e-10
# Distances are stretched by up to this factor at random, so that a pixel's next step is another problem.
_JITTER = 3.0


class Repick:
    """Starts from the greedy mask. A step is kept only if it explains more, so no solver can do harm."""

    def __init__(self, pool: PixelPool, options: MaskOptions) -> None:
        self._pool = pool
        self._chain = solver_chain(options, "auto")
        exact_order = min(3, self._chain.solver.max_order or 3)
        self._free = exact_order if options.free is None else whole_number("free", options.free, 1, 3)
        self._candidates = whole_number("candidates", options.candidates, self._free + 1, _MOST_CANDIDATES)
        self._steps = None if options.steps is None else whole_number("steps", options.steps, 0)

    @property
    def moments(self) -> Moments:
        return self._pool.moments

    def __call__(self, k: int, seed: int) -> PickedPixels:
        moments = self.moments
        rng = np.random.default_rng(seed)
        chosen = moments.greedy(k)
        at_start = float(moments.explained(chosen[None])[0])
        steps = _STEPS_PER_PIXEL * k if self._steps is None else self._steps
        solved = improved = idle = 0
        by_clock = False
        for step in track(range(steps), "Re-picking", steps):
            slots = self._nearest(chosen, chosen[[step % k]], rng)[: self._free]
            kept, free = np.delete(chosen, slots), len(slots)
            candidates = self._candidates_for(chosen[slots], kept, rng)
            local = moments.given(kept, candidates)
            _, result = self._chain.solve(
                Problem(reconstruction_energy(local, free), free), int(rng.integers(2**31))
            )
            by_clock |= bool(result.details.get("stopped_by_clock"))
            before, after = local.explained(
                np.array([np.searchsorted(candidates, chosen[slots]), result.selected])
            )
            solved, idle = solved + 1, idle + 1
            if after > before + _LEAST_GAIN:
                chosen[slots] = candidates[list(result.selected)]
                improved, idle = improved + 1, 0
            elif idle >= _IDLE_ROUNDS * k:
                break
        return chosen, {
            "solver": self._chain.solver.name,
            "steps": solved,
            "improving_steps": improved,
            "explained_by_greedy": at_start,
            "explained": float(moments.explained(chosen[None])[0]),
            "stopped_by_clock": by_clock,
        }

    def _candidates_for(self, freed: np.ndarray, kept: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The freed pixels, the best stand-in for each, the best pixel anywhere, and then neighbours."""
        moments = self.moments
        others = np.delete(np.arange(len(self._pool)), np.r_[kept, freed])
        wanted = freed.tolist()
        if len(others):
            contexts = [np.r_[kept, np.delete(freed, slot)] for slot in range(len(freed))]
            wanted += [others[moments.gains(context)[others].argmax()] for context in (*contexts, kept)]
            wanted += others[self._nearest(others, freed, rng)[: self._candidates]].tolist()
        return np.sort(list(dict.fromkeys(wanted))[: self._candidates])

    def _nearest(self, pixels: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The order of `pixels` by their rough distance from the closest of `centres`."""
        offsets = self._pool.positions[pixels, None] - self._pool.positions[centres]
        distances = np.linalg.norm(offsets, axis=2).min(axis=1)
        return np.argsort(distances * rng.uniform(1, _JITTER, len(pixels)))


class Diagnostic(Repick):
    """Re-picks for the images and their labels together."""

    @property
    def moments(self) -> Moments:
        return self._pool.labelled_moments
