"""Nau Fig. 5: test images with the annealer's pixels, and what the decoder rebuilds from them."""

from nau_table2 import load
from paper import COLOURS, Run

import kofn

EXAMPLES = 8


def main(run: Run) -> None:
    data = load("breastmnist", run)
    options = run.size({"decoder": "conv"}, {"solver_options": {"reads": 10, "anneal_time": 1}})
    first = kofn.images.compare_methods(data, run.size(25, 3), "anneal", **options).first
    details = first.mask.details["solver_details"]
    print(
        f"{details['qubits']:,} qubits in chains of {details['mean_chain_length']:.1f}; MSE {first.mse:.4f}"
    )
    originals = data.test.scaled(slice(EXAMPLES)).reshape(-1, *data.test.shape)
    rebuilt = first.reconstruct(data.test, slice(EXAMPLES))
    with run.picture("nau-fig05", 8, 2.1) as figure:
        grid = figure.subplots(2, EXAMPLES, subplot_kw={"xticks": [], "yticks": [], "frame_on": False})
        for axes, picture in zip(grid.flat, [*originals, *rebuilt], strict=True):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
        rows, columns = first.mask.positions.T
        for axes in grid[0]:
            axes.plot(columns, rows, "s", color=COLOURS[4], markersize=2)
