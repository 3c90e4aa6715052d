"""Nau Fig. 4: the lowest energy at each number of pixels, under the quadratic and the linear penalty."""

from dataclasses import replace

import numpy as np
from paper import Run

import kofn
from instances import DATA

SEARCH = {"walks": 3, "moves": 3000}


def main(run: Run) -> None:
    k, couplings = run.size((25, 2000), (4, 100))
    train = kofn.images.load_images(DATA / "images" / "breastmnist.npz").train
    every = run.size(2, 7)
    spaced = train.values.reshape(-1, train.height, train.width)[:, ::every, ::every]
    dense = kofn.images.pixel_qubo(kofn.images.Images(spaced, train.labels), k)
    sparse = kofn.sparsify(dense, "truncate", keep=couplings)
    counts = np.arange(2 * k + 1)
    with run.picture("nau-fig04", 8, 2.8) as figure:
        for axes, problem in zip(figure.subplots(1, 2), (dense, sparse), strict=True):
            chosen = [
                kofn.solve(replace(problem, k=count), "tabu", **SEARCH).selected for count in counts.tolist()
            ]
            plain = np.array([problem.hamiltonian.energy_of(selected) for selected in chosen])
            slope = (plain[k + 1] - plain[k - 1]) / 2
            if problem is dense:
                kind, penalised = (
                    "quadratic",
                    kofn.quadratic_penalty(problem, 1.1 * (plain[k] - plain[k - 1])),
                )
            else:
                kind, penalised = "linear", kofn.linear_penalty(problem, -slope)
            energies = np.array([penalised.hamiltonian.energy_of(selected) for selected in chosen])
            title = f"{kind}: {penalised.hamiltonian.count_terms()[2]:,} couplings"
            print(f"{title}; the lowest energy is at {energies.argmin()} pixels, and k is {k}")
            axes.plot(counts, plain, "--", label="no penalty")
            axes.plot(counts, energies, label="with the penalty")
            axes.axvline(k, color="grey", linestyle=":")
            axes.set(title=title, xlabel="pixels", ylabel="lowest energy", yscale="symlog")
            axes.set_ylim(bottom=plain.min() - 1)
            axes.yaxis.set_major_formatter("{x:g}")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
