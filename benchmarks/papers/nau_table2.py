"""Nau Table 2: the test error of each method with the convolutional decoder, over five runs.

The small size needs no PyTorch: it has the ridge decoder, and no autoencoder.
"""

from paper import COLOURS, Run

from instances import DATA
from kofn import images

# The paper's columns in its order, then kofn's default.
COLUMNS = {
    "Random": "random",
    "Sampled": "grid",
    "Lasso": "lasso",
    "qbsolv": "qubo",
    "QA (simulated)": "anneal",
    "AE": "autoencoder",
    "SPCA": "spca",
    "repick": "repick",
}


def load(name: str, run: Run) -> images.ImageSet:
    data = images.load_images(DATA / "images" / f"{name}.npz")
    if not run.is_small:
        return data
    parts = (data.train, data.test)
    return images.ImageSet(
        *(images.Images(each.values.reshape(-1, 28, 28)[:, ::4, ::4], each.labels) for each in parts)
    )


def table(name: str, run: Run) -> None:
    data = load(name, run)
    k, decoder, runs = run.size((25, "conv", 5), (3, "ridge", 2))
    options = {
        "qubo": {"solver": "qbsolv"},
        "anneal": run.size({}, {"solver_options": {"reads": 10, "anneal_time": 1}}),
    }
    errors = {}
    for title, method in COLUMNS.items():
        if run.is_small and method == "autoencoder":
            continue
        found = images.compare_methods(data, k, method, decoder=decoder, runs=runs, **options.get(method, {}))
        mean, deviation = errors[title] = [1000 * figure for figure in found.summary(method)]
        accuracy = found.summary(method, "accuracy")[0]
        print(
            f"{name}, {title}: MSE x 1000 {mean:.2f} ± {deviation:.2f}, accuracy {accuracy:.3f}", flush=True
        )
    with run.picture(f"nau-{name.split('_')[0]}", 6, 3) as figure:
        axes = figure.add_subplot(title=f"{name}, k = {k}", xlabel="test MSE x 1000")
        means, deviations = zip(*errors.values(), strict=True)
        colours = [COLOURS[{"AE": 7, "SPCA": 7, "repick": 1}.get(title, 0)] for title in errors]
        axes.barh(list(errors), means, xerr=deviations, color=colours)
        axes.invert_yaxis()


def main(run: Run) -> None:
    for name in run.size(["breastmnist", "pneumoniamnist_balanced_subset"], ["breastmnist"]):
        table(name, run)
