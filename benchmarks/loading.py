"""Loading a large table, against pandas.read_csv and pyarrow.csv on the same file. See docs/reading.md.

Usage: python benchmarks/loading.py [--samples 4000] [--features 20000] [--folder DIR] [CASE ...]

Each reader runs in a fresh process. Time is CPU time, and memory is the peak over the size of the numbers.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import kofn

CASES = [f"{kind}-{way}" for kind in ("logs", "counts", "mutations") for way in ("rows", "columns")]
READERS = ("kofn", "pandas", "pyarrow")


def write_table(path: Path, case: str, n_samples: int, n_features: int) -> None:
    kind, samples_in = case.split("-")
    rng = np.random.default_rng(0)
    samples, genes = [f"s{i}" for i in range(n_samples)], [f"g{i}" for i in range(n_features)]
    spelled = np.array([f"{i / 1000:.3f}" if kind == "logs" else str(i) for i in range(100_000)], object)
    means = {"logs": 8000.0, "counts": rng.lognormal(4, 1.5, n_features), "mutations": 0.4}[kind] * np.ones(
        n_features
    )
    highest = 1 if kind == "mutations" else len(spelled) - 1
    stub, header = (samples, genes) if samples_in == "rows" else (genes, samples)
    with path.open("w") as file:
        print("sample", *header, sep=",", file=file)
        for row, name in enumerate(stub):
            cells = rng.gamma(5, 0.2, len(header)) * (means if samples_in == "rows" else means[row])
            print(
                name, ",".join(spelled[np.minimum(cells.astype(int), highest)].tolist()), sep=",", file=file
            )
    labels = pd.Series(rng.choice(["ill", "well"], n_samples), pd.Index(samples, name="sample"), name="label")
    labels.sample(frac=1, random_state=0).to_csv(path.with_suffix(".labels"))


def read_by_arrow(path: Path) -> np.ndarray:
    """At its best: on one thread, told each column's type, and in large blocks. It refuses any stray word."""
    with path.open() as file:
        names = file.readline().rstrip().split(",")[1:]
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=False, block_size=2**26),
        convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64())),
    )
    return np.concatenate([batch.to_tensor() for batch in table.select(names).to_batches()])


def measure(reader: str, path: Path) -> None:
    load_dataset = kofn.load_dataset
    kofn.available("reader")
    started = time.process_time()
    if reader == "pandas":
        pd.read_csv(path)
    elif reader == "pyarrow":
        read_by_arrow(path)
    else:
        load_dataset(path, labels=path.with_suffix(".labels"), target="label")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([time.process_time() - started, peak]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES[:2], help=", ".join(CASES))
    parser.add_argument("--samples", type=int, default=4000)
    parser.add_argument("--features", type=int, default=20000)
    parser.add_argument("--folder", type=Path, help="Keep the tables here, and use them again.")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        return measure(given.measure[0], Path(given.measure[1]))
    for case in given.cases:
        with tempfile.TemporaryDirectory() as scratch:
            path = (given.folder or Path(scratch)) / f"{case}-{given.samples}x{given.features}.csv"
            if not path.with_suffix(".labels").exists():
                write_table(path, case, given.samples, given.features)
            runs = {
                reader: json.loads(
                    subprocess.check_output([sys.executable, __file__, "--measure", reader, path])
                )
                for reader in READERS
            }
        size = 8 * given.samples * given.features
        results = [
            f"{reader} {seconds:.2f} s, memory {peak / size:.2f}" for reader, (seconds, peak) in runs.items()
        ]
        print(f"{case}: {'; '.join(results)}", flush=True)


if __name__ == "__main__":
    main()
