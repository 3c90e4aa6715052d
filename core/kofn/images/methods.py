"""The methods by name."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from threadpoolctl import threadpool_limits

from kofn.errors import InputError
from kofn.images.baselines import greedy_pixels, grid_pixels, lasso_pixels, random_pixels
from kofn.images.image_set import Images
from kofn.images.mask import Mask
from kofn.images.pool import PixelPool
from kofn.images.qubo import Anneal, Qubo
from kofn.images.repick import Diagnostic, Repick
from kofn.images.solving import MaskOptions, PickedPixels
from kofn.runtime.checks import checked_seed, suggestion

WITH_SOLVER: dict[str, type[Repick | Qubo]] = {
    "repick": Repick,
    "diagnostic": Diagnostic,
    "qubo": Qubo,
    "anneal": Anneal,
}
_PLAIN = {"greedy": greedy_pixels, "random": random_pixels, "grid": grid_pixels, "lasso": lasso_pixels}
COMPRESSING = ("spca", "autoencoder")
UNSEEDED = ("greedy", "grid", "lasso")
METHODS = (*WITH_SOLVER, *_PLAIN, *COMPRESSING)


def choose_mask(
    images: Images, k: int = 25, method: str = "repick", *, seed: int | None = 0, **options: Any
) -> Mask:
    """Choose k pixels on these training images. Constant pixels are never chosen.

    Args:
        images: The training images.
        k: How many pixels to choose.
        method: One of `METHODS` that selects pixels.
        seed: The same seed gives the same mask.
        **options: solver, solver_options, sparsifier, sparsifier_options, bins, relevance_weight, steps,
            free and candidates.

    Returns:
        The mask.

    Raises:
        InputError: A method, an option or k does not suit these images.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> train = kofn.images.Images(values, np.arange(40) % 2)
        >>> len(kofn.images.choose_mask(train, 3, "greedy").pixels)
        3
    """
    if not isinstance(images, Images):
        raise InputError(f"choose_mask needs kofn.images.Images; got {type(images).__name__}.")
    if checked_method(method) in COMPRESSING:
        raise InputError(f"The method {method} compresses whole images, so it has no mask.")
    settings = checked_options(options, [method])
    pool = PixelPool(images, settings.bins)
    return Chooser(pool, method, settings, k)(k, checked_seed(seed))


class Chooser:
    """One method on one pool, checked for any k up to `most`. What it builds serves every call."""

    def __init__(self, pool: PixelPool, method: str, options: MaskOptions, most: int) -> None:
        self._pool, self._method = pool, method
        pool.checked_k(most)
        if method in ("lasso", "diagnostic"):
            pool.require_labels(method)
        self._choose: Callable[[int, int], PickedPixels] = (
            WITH_SOLVER[method](pool, options)
            if method in WITH_SOLVER
            else functools.partial(_PLAIN[method], pool)
        )
        if isinstance(self._choose, Anneal):
            self._choose.check_k(most)

    def __call__(self, k: int, seed: int) -> Mask:
        with threadpool_limits(1, "blas"):  # Its idle threads spin, and starve the solver's.
            chosen, details = self._choose(k, seed)
        images = self._pool.images
        return Mask(self._pool.pixels[chosen].tolist(), images.height, images.width, self._method, details)


def checked_method(method: str) -> str:
    if method not in METHODS:
        raise InputError(
            f"There is no method {method!r}.{suggestion(str(method), METHODS)} "
            f"The methods are: {', '.join(METHODS)}."
        )
    return method


def checked_options(options: dict[str, Any], methods: list[str]) -> MaskOptions:
    """Refuse an option that is unknown, or that would do nothing for these methods."""
    known = [option.name for option in fields(MaskOptions)]
    defaults = MaskOptions()
    for name, value in options.items():
        if name not in known:
            raise InputError(f"There is no option {name!r}. The options are: {', '.join(known)}.")
        users = _USERS.get(name, tuple(WITH_SOLVER))
        if value != getattr(defaults, name) and not set(users) & set(methods):
            raise InputError(f"{name} has no effect on {', '.join(methods)}. It is for {', '.join(users)}.")
    return MaskOptions(**options)


_USERS = {
    "bins": METHODS,  # The relevance map uses it too.
    "relevance_weight": ("qubo", "anneal"),
    **dict.fromkeys(("steps", "free", "candidates"), ("repick", "diagnostic")),
}
