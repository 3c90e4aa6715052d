"""Times each feature through the command line and through Python, on tables that nothing was tuned on.

Usage: python benchmarks/features.py [growth] [outputs] [audit] [start] [levels]

growth: every feature at 200 x 1,000, and at ten times the rows and the columns.
outputs: the same for references, the report, predicting and pixel masks.
audit:  the audit's share of reading and selecting, at 8,000 x 20,000.
start:  the commands against importing pandas and scikit-learn, and the first run's compiling.
levels: 100 classes against 5, and a covariate of 20 levels against none.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import kofn

SHAPES = [(200, 1000), (2000, 1000), (200, 10_000)]
# {feature: the command, and what it reads}
FEATURES: dict[str, tuple[str, dict[str, Any]]] = {
    "select": ("select", {"target": "dx"}),
    "evaluate": ("evaluate", {"target": "dx"}),
    "evaluate, survival": ("evaluate", {"target": "months", "event": "died"}),
    "evaluate, covariate": ("evaluate", {"target": "dx", "adjust": "age"}),
    "evaluate, cohorts": ("evaluate", {"target": "dx", "cohort": "place"}),
    "evaluate, ordinal": ("evaluate", {"target": "stage", "order": "I,II,III"}),
}


def write_study(folder: Path, rows: int, columns: int) -> tuple[Path, Path]:
    """Ten shared factors, and twenty markers of a class that also shortens life."""
    rng = np.random.default_rng(rows + columns)
    ill = rng.random(rows) < 0.4
    values = rng.standard_normal((columns, rows), np.float32)
    values += rng.standard_normal((columns, 10), np.float32) @ rng.standard_normal((10, rows), np.float32) / 4
    values[:20] += ill
    ids = [f"s{row}" for row in range(rows)]
    genes = {f"G{place}": (8 + row).round(2) for place, row in enumerate(values)}
    csv.write_csv(pa.table({"sample": ids, **genes}), folder / "values.csv")
    sheet = {
        "sample": ids,
        "dx": np.where(ill, "case", "control"),
        "months": rng.exponential(np.where(ill, 20, 60)).round(1) + 0.1,
        "died": rng.integers(0, 2, rows),
        "age": rng.integers(30, 80, rows),
        "place": rng.choice(["north", "south", "west"], rows),
        "stage": np.array(["I", "II", "III"])[ill + rng.integers(0, 2, rows)],
    }
    pd.DataFrame(sheet).to_csv(folder / "sheet.csv", index=False)
    return folder / "values.csv", folder / "sheet.csv"


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def process(*arguments: Any, **environment: str) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(subprocess.run, command, check=True, capture_output=True, env=os.environ | environment)


def in_python(command: str, values: Path, sheet: Path, reading: dict[str, Any]) -> None:
    dataset = kofn.load_dataset(values, labels=sheet, **reading)
    (kofn.evaluate if command == "evaluate" else kofn.SelectKofN().fit)(dataset)


def growth(folder: Path) -> None:
    rows = {}
    for shape in SHAPES:
        values, sheet = write_study(folder, *shape)
        for name, (command, reading) in FEATURES.items():
            if shape == SHAPES[0]:
                in_python(command, values, sheet, reading)  # Imports and kernels are the command's cost.
                flags = [part for option, value in reading.items() for part in (f"--{option}", value)]
                rows[name, "command"] = process("-m", "kofn", command, values, "--labels", sheet, *flags)
            rows[name, "{:,} x {:,}".format(*shape)] = seconds(in_python, command, values, sheet, reading)
    print(pd.Series(rows).unstack().round(2).to_string())


def outputs(folder: Path) -> None:
    rows = {}
    for shape in [SHAPES[0], *SHAPES]:  # The first pass only warms up.
        values, sheet = write_study(folder, *shape)
        dataset, size = kofn.load_dataset(values, labels=sheet, target="dx"), "{:,} x {:,}".format(*shape)
        panel = kofn.fit_panel(dataset)
        side = round(shape[1] ** 0.5)
        pixels = np.random.default_rng(0).integers(0, 256, (shape[0], side, side), np.uint8)
        rows["references", size] = seconds(kofn.fit_panel, dataset, references=3)
        rows["report", size] = seconds(kofn.write_report, panel, folder / "report.html")
        rows["predict", size] = seconds(panel.predict, dataset.X)
        rows["pixels", size] = seconds(kofn.images.choose_mask, kofn.images.Images(pixels), 10)
    print(pd.Series(rows).unstack().round(2).to_string())


def audit(folder: Path) -> None:
    kofn.SelectKofN(2).fit(np.random.default_rng(0).random((300, 200)), np.arange(300) % 2)
    values, sheet = write_study(folder, 8000, 20_000)
    started = time.perf_counter()
    dataset = kofn.load_dataset(values, labels=sheet, target="dx")
    read = time.perf_counter()
    dataset = kofn.SelectKofN().audit(dataset)
    audited = time.perf_counter() - read
    rest = read - started + seconds(kofn.SelectKofN().fit, dataset)
    print(f"The audit takes {audited:.1f} s, {audited / rest:.2f} of reading and selecting ({rest:.1f} s).")


def start(folder: Path) -> None:
    values, sheet = write_study(folder, *SHAPES[0])
    study = [values, "--labels", sheet, "--target", "dx"]
    fresh = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first = process("-m", "kofn", "select", *study, "--save", folder / "p.json", **fresh)
    print(f"The first select after installing takes {first:.1f} s.")
    commands = {"select": study, "evaluate": study, "predict": [folder / "p.json", values]}
    for command, arguments in commands.items():
        own = min(process("-m", "kofn", command, *arguments, **fresh) for _ in range(3))
        peer = min(process("-c", "import pandas, sklearn") for _ in range(3))
        print(f"{command} takes {own:.2f} s, {own / peer:.2f} of importing pandas and scikit-learn.")


def levels(folder: Path) -> None:
    def evaluating(n_classes: int, n_sites: int = 0, rows: int = 500) -> float:
        rng = np.random.default_rng(0)
        classes = rng.permutation(rows) % n_classes
        X = pd.DataFrame(rng.normal(size=(rows, 1000))).add_prefix("G")
        X.iloc[:, :50] += rng.normal(size=(n_classes, 50))[classes]
        sites = pd.DataFrame({"site": rng.integers(n_sites, size=rows).astype(str)}) if n_sites else None
        return seconds(kofn.evaluate, X, pd.Series(classes).map("type {}".format), adjust=sites)

    evaluating(5, rows=100)  # Imports and kernels.
    plain = evaluating(5)
    for work, taken in {"100 classes": evaluating(100), "20 levels": evaluating(5, 20)}.items():
        print(f"evaluate with {work} takes {taken:.1f} s, {taken / plain:.1f} times that of 5 classes alone.")


if __name__ == "__main__":
    parts = {"growth": growth, "outputs": outputs, "audit": audit, "start": start, "levels": levels}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
