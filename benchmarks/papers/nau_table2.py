"""Nau et al., Table 2: the test error of each method with the convolutional decoder, over five runs.

Usage: python benchmarks/papers/nau_table2.py [FILE.npz]    (by default breastmnist)
"""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from instances import DATA
from kofn import images
from kofn.report.html import new_figure
from kofn.runtime.sections import COLOURS

# The paper's columns in its order, then kofn's default.
COLUMNS = {
    "Random": ("random", {}),
    "Sampled": ("grid", {}),
    "Lasso": ("lasso", {}),
    "qbsolv": ("qubo", {"solver": "qbsolv"}),
    "QA (simulated)": ("anneal", {}),
    "AE": ("autoencoder", {}),
    "SPCA": ("spca", {}),
    "repick": ("repick", {}),
}


def main(source: Path) -> None:
    data = images.load_images(source)
    errors = {}
    print("| method | test MSE x 1000 | accuracy |\n|---|---|---|")
    for title, (method, options) in COLUMNS.items():
        found = images.compare_methods(data, 25, method, decoder="conv", runs=5, **options)
        mean, deviation = errors[title] = [1000 * figure for figure in found.summary(method)]
        accuracy = found.summary(method, "accuracy")[0]
        print(f"| {title} | {mean:.2f} ± {deviation:.2f} | {accuracy:.3f} |", flush=True)
    with new_figure(6, 3) as figure:
        axes = figure.add_subplot(title=f"{source.stem}, k = 25", xlabel="test MSE x 1000")
        means, deviations = zip(*errors.values(), strict=True)
        colours = [COLOURS[{"AE": 7, "SPCA": 7, "repick": 1}.get(title, 0)] for title in errors]
        axes.barh(list(errors), means, xerr=deviations, color=colours)
        axes.invert_yaxis()
        picture = f"nau-{source.stem.split('_')[0]}.png"
        figure.savefig(Path(__file__).parents[2] / "docs" / "images" / picture, dpi=100)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DATA / "images" / "breastmnist.npz")
