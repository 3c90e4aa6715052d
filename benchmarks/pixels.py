"""Pixel masks: their error on real images, and the QUBO's cost at scale. See docs/pixels.md.

Usage: python benchmarks/pixels.py [scale] [masks] [splits]
"""

import resource
import sys
import time

import numpy as np
from scipy.stats import sem

from instances import DATA
from kofn import images

SETS = ("breastmnist", "pneumoniamnist_balanced_subset", "mnist5k")
SPLITS = dict(zip((*SETS, "retinamnist"), (38, 9, 6, 6), strict=True))
TISSUE_IMAGES = 165_000


def load(name: str) -> images.ImageSet:
    return images.load_images(DATA / "images" / f"{name}.npz")


def masks() -> None:
    for name in (*SETS, "retinamnist"):
        found = images.compare_methods(load(name), 25, ["repick", "diagnostic", "greedy", "grid", "random"])
        print(name)
        for method in found.runs:
            print_row(found, method)
        worst = max(run.mse for run in found.runs["repick"])
        grid = found.runs["grid"][0].mse
        targets = (" (target 18%)", " (target: above 0)") if name in SETS else ("", "")
        print(
            f"  repick's worst run: {1 - worst / grid:.1%} below grid{targets[0]}, "
            f"{1 - worst / found.runs['greedy'][0].mse:.1%} below greedy{targets[1]}",
            flush=True,
        )


def splits() -> None:
    """One small test set cannot tell two masks apart, so draw many from all the images."""
    for name, count in SPLITS.items():
        arrays = np.load(DATA / "images" / f"{name}.npz")
        values, labels = (
            np.concatenate([arrays[f"{split}_{kind}"] for split in ("train", "val", "test")])
            for kind in ("images", "labels")
        )
        gains = []
        for seed in range(count):
            test, train = np.split(
                np.random.default_rng([1, seed]).permutation(len(values)), [len(values) // 4]
            )
            data = images.ImageSet(*(images.Images(values[rows], labels[rows]) for rows in (train, test)))
            (ours,), (grid,) = images.compare_methods(data, 25, ["diagnostic", "grid"], runs=1).runs.values()
            gains.append((ours.accuracy - grid.accuracy, 1 - ours.mse / grid.mse))
        accuracy, error = np.transpose(gains)
        print(
            f"{name}, {len(gains)} splits: diagnostic is {accuracy.mean():+.3f} ± {sem(accuracy):.3f} "
            f"more accurate than grid (target 0), with {error.mean():.0%} less error",
            flush=True,
        )


def print_row(found: images.Comparison, method: str) -> None:
    mean, deviation = np.array(found.summary(method), float) * 1000
    accuracy = found.summary(method, "accuracy")[0]
    print(f"  {method:8} MSE x 1000 {mean:.2f} ± {deviation:.2f}, accuracy {accuracy:.3f}", flush=True)


def jittered(real: images.Images, count: int) -> images.Images:
    """Real images, each shifted by up to two pixels and given noise, in eight classes as in TissueMNIST."""
    rng = np.random.default_rng(0)
    source = real.values.reshape(-1, real.height, real.width)
    picks = rng.integers(len(source), size=count)
    made = np.empty((count, real.height, real.width), np.uint8)
    for start in range(0, count, 500):
        shifted = np.roll(source[picks[start : start + 500]], rng.integers(-2, 3, 2), axis=(1, 2))
        made[start : start + 500] = (shifted + rng.integers(-8, 9, shifted.shape)).clip(0, 255)
    return images.Images(made, 4 * real.labels[picks, 0] + picks % 4)


def scale() -> None:
    real = load(SETS[1]).train
    images.pixel_qubo(jittered(real, 500))  # Compiles the kernels.
    many = jittered(real, TISSUE_IMAGES)
    wall, cpu = time.perf_counter(), time.process_time()
    problem = images.pixel_qubo(many)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"The QUBO of {problem.n} pixels from {len(many):,} images: {wall:.1f} s (target 30 s), "
        f"{cpu:.1f} s of CPU, {peak / 1e9:.2f} GB at the process's peak (target 2 GB)"
    )


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ["scale", "masks", "splits"]:
        {"scale": scale, "masks": masks, "splits": splits}[chosen]()
