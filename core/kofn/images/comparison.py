"""Fits methods on the training images and scores them on the test images."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.images.decoders import Decoder, accuracies, check_decoder, fit_decoder, mean_squared_error
from kofn.images.image_set import Images, ImageSet
from kofn.images.mask import Mask
from kofn.images.methods import COMPRESSING, UNSEEDED, Chooser, checked_method, checked_options
from kofn.images.pool import PixelPool
from kofn.images.solving import MaskOptions
from kofn.images.sparse_pca import fit_sparse_pca
from kofn.runtime.checks import checked_seed, whole_number
from kofn.runtime.progress import track

PAPER_RUNS = 5


@dataclass(frozen=True)
class Run:
    """One method with one seed, scored on the test images.

    Attributes:
        mask: None for a method that compresses.
        mse: The mean squared error over all values, scaled from 0 to 1.
        accuracy: Of a logistic regression on the same numbers that the decoder gets. None without labels.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> data = kofn.images.ImageSet(kofn.images.Images(values[:30]), kofn.images.Images(values[30:]))
        >>> kofn.images.compare_methods(data, 4, "grid").first.mse > 0
        True
    """

    mask: Mask | None
    decoder: str
    seed: int
    mse: float
    accuracy: float | None
    balanced_accuracy: float | None
    _encode: Callable[[Images], np.ndarray] = field(repr=False, compare=False)
    _decode: Decoder = field(repr=False, compare=False)
    _shape: tuple[int, int, int] = field(repr=False)

    def reconstruct(self, images: Images, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Images x height x width x channels from 0 to 1, rebuilt from the pixels or the code alone."""
        if images.shape != self._shape:
            raise InputError(f"This run takes images of shape {self._shape}; got {images.shape}.")
        return self._decode(self._encode(images)[rows]).reshape(-1, *self._shape)


@dataclass(frozen=True)
class Comparison:
    """The runs of each method, in the order in which the methods were named.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> data = kofn.images.ImageSet(kofn.images.Images(values[:30]), kofn.images.Images(values[30:]))
        >>> list(kofn.images.compare_methods(data, 4, ["greedy", "grid"]).runs)
        ['greedy', 'grid']
    """

    data: ImageSet
    k: int
    runs: dict[str, list[Run]]
    pool: PixelPool = field(repr=False)
    options: MaskOptions = field(repr=False)

    @property
    def first(self) -> Run:
        """The first run that has a mask, or the very first. Taking the best would tune on test images."""
        firsts = [runs[0] for runs in self.runs.values()]
        return next((run for run in firsts if run.mask), firsts[0])

    def summary(self, method: str, measure: str = "mse") -> tuple[float | None, float | None]:
        """The mean over the runs, and the sample standard deviation if there are several."""
        values = [getattr(run, measure) for run in self.runs[method]]
        if values[0] is None:
            return None, None
        deviation = float(np.std(np.subtract(values, values[0]), ddof=1)) if len(values) > 1 else None
        return float(np.mean(values)), deviation


def score_mask(data: ImageSet, mask: Mask, *, decoder: str = "ridge", seed: int | None = 0) -> Run:
    """Fit a decoder and a classifier on the mask's pixels of the training images, and test them.

    Args:
        data: The training and test images.
        mask: For images of their size.
        decoder: As for `compare_methods`, and so is `seed`.

    Returns:
        The errors on the test images.

    Raises:
        InputError: The mask is for images of another size.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> data = kofn.images.ImageSet(kofn.images.Images(values[:30]), kofn.images.Images(values[30:]))
        >>> kofn.images.score_mask(data, kofn.images.Mask([0, 5], 4, 4)).mse > 0
        True
    """
    _check_mask(mask, data.train)
    check_decoder(decoder, data.train, len(mask.pixels) * data.train.channels)
    pixels = list(mask.pixels)
    return _score(data, mask, lambda images: images.scaled(pixels=pixels), decoder, checked_seed(seed))


def compare_methods(
    data: ImageSet,
    k: int = 25,
    methods: str | Mask | Sequence[str | Mask] = "repick",
    *,
    decoder: str = "ridge",
    runs: int | None = None,
    seed: int | None = 0,
    **options: Any,
) -> Comparison:
    """Choose, decode and score with each method.

    Args:
        data: The training and test images.
        k: How many pixels. A method that compresses gets as many numbers as k pixels hold.
        methods: Names from `METHODS`, and at most one ready mask, which is listed as "saved".
        decoder: "ridge" or "conv". The autoencoder always has the latter.
        runs: By default one for a single method, and five for several. Run i has the seed `seed` + i.
        seed: The same seed gives the same result.
        **options: As for `choose_mask`.

    Returns:
        Each method's runs.

    Raises:
        InputError: A method, an option or k does not suit these images.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> data = kofn.images.ImageSet(kofn.images.Images(values[:30]), kofn.images.Images(values[30:]))
        >>> len(kofn.images.compare_methods(data, 4, "greedy").first.mask.pixels)
        4
    """
    listed = [methods] if isinstance(methods, str | Mask) else list(methods)
    named = {"saved" if isinstance(each, Mask) else checked_method(each): each for each in listed}
    if not named or sum(isinstance(each, Mask) for each in listed) > 1:
        raise InputError("Give at least one method, and at most one ready mask.")
    count = (PAPER_RUNS if len(named) > 1 else 1) if runs is None else whole_number("runs", runs, 1, 1000)
    first_seed, settings = checked_seed(seed), checked_options(options, list(named))
    pool = PixelPool(data.train, settings.bins)
    k = whole_number("k", k, 1) if list(named) == ["saved"] else pool.checked_k(k)
    runners = {name: _runner(data, pool, k, method, decoder, settings) for name, method in named.items()}
    done: dict[str, list[Run]] = {name: [] for name in named}
    tasks = [(name, (first_seed + run) % 2**32) for name in named for run in range(count)]
    for name, run_seed in track(tasks, "Runs", len(tasks)):
        repeats = done[name] and decoder == "ridge" and name in (*UNSEEDED, "saved")
        done[name].append(replace(done[name][0], seed=run_seed) if repeats else runners[name](run_seed))
    return Comparison(data, k, done, pool, settings)


def error_against_k(
    data: ImageSet, sizes: Iterable[int], method: str = "repick", *, seed: int | None = 0, **options: Any
) -> dict[int, float]:
    """{k: test error with the ridge decoder}, for a mask chosen afresh at each k.

    Args:
        data: The training and test images.
        sizes: The values of k.
        method: As for `choose_mask`, and so are `seed` and `options`.

    Raises:
        InputError: A method, an option or k does not suit these images.

    Example:
        >>> values = np.random.default_rng(0).random((40, 4, 4))
        >>> data = kofn.images.ImageSet(kofn.images.Images(values[:30]), kofn.images.Images(values[30:]))
        >>> list(kofn.images.error_against_k(data, [2, 4], "greedy"))
        [2, 4]
    """
    if checked_method(method) in COMPRESSING:
        raise InputError(f"The method {method} has no mask. Call compare_methods for each k.")
    settings = checked_options(options, [method])
    return curve(data, PixelPool(data.train, settings.bins), sizes, method, settings, checked_seed(seed))


def curve(
    data: ImageSet, pool: PixelPool, sizes: Iterable[int], method: str, options: MaskOptions, seed: int
) -> dict[int, float]:
    ascending = sorted({pool.checked_k(k) for k in sizes})
    largest = max(ascending, default=1)
    check_decoder("ridge", data.train, largest * data.train.channels)
    choose = Chooser(pool, method, options, largest)
    errors = {}
    for k in track(ascending, f"Error against k for {method}", len(ascending)):
        pixels = list(choose(k, seed).pixels)
        decode = fit_decoder("ridge", data.train.scaled(pixels=pixels), data.train, seed)
        errors[k] = mean_squared_error(decode, data.test.scaled(pixels=pixels), data.test)
    return errors


def _runner(
    data: ImageSet, pool: PixelPool, k: int, method: str | Mask, decoder: str, options: MaskOptions
) -> Callable[[int], Run]:
    """Check that the method can run, and return what runs it with a seed."""
    size = k * data.train.channels
    check_decoder(decoder, data.train, size)
    if isinstance(method, Mask):
        _check_mask(method, data.train)
        if len(method.pixels) != k:
            raise InputError(f"The mask has {len(method.pixels)} pixels, and k is {k}.")
        return lambda seed: score_mask(data, method, decoder=decoder, seed=seed)
    if method == "spca":
        return lambda seed: _score(data, None, _in_batches(fit_sparse_pca(pool, size, seed)), decoder, seed)
    if method == "autoencoder":
        check_decoder("conv", data.train, size)
        return lambda seed: _autoencode(data, size, seed)
    choose = Chooser(pool, method, options, k)
    return lambda seed: score_mask(data, choose(k, seed), decoder=decoder, seed=seed)


def _autoencode(data: ImageSet, size: int, seed: int) -> Run:
    from kofn.images.networks import fit_autoencoder

    encode, decode = fit_autoencoder(data.train, size, seed)
    return _score(data, None, _in_batches(encode), "conv", seed, decode)


def _in_batches(encode: Callable[[np.ndarray], np.ndarray]) -> Callable[[Images], np.ndarray]:
    return lambda images: np.concatenate([encode(images.scaled(rows)) for rows in images.batches()])


def _score(
    data: ImageSet,
    mask: Mask | None,
    encode: Callable[[Images], np.ndarray],
    decoder: str,
    seed: int,
    decode: Decoder | None = None,
) -> Run:
    train_codes, test_codes = encode(data.train), encode(data.test)
    decode = decode or fit_decoder(decoder, train_codes, data.train, seed)
    error = mean_squared_error(decode, test_codes, data.test)
    plain, balanced = accuracies(train_codes, data.train, test_codes, data.test)
    return Run(mask, decoder, seed, error, plain, balanced, encode, decode, data.train.shape)


def _check_mask(mask: Mask, images: Images) -> None:
    if (mask.height, mask.width) != (images.height, images.width):
        raise InputError(
            f"The mask is for images of {mask.height} x {mask.width}, and these are "
            f"{images.height} x {images.width}."
        )
