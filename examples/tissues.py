"""Write two simulated studies in which GENE1 to GENE3 are the markers: pairs.csv and grades.csv."""

import numpy as np
import pandas as pd

generator = np.random.default_rng(0)
names = [f"GENE{number}" for number in range(1, 61)]
samples = pd.Index([f"S{number:03}" for number in range(120)], name="sample")

patients, is_tumour = np.divmod(np.arange(120), 2)
genes = generator.normal(8, 2, (60, 60))[patients] + generator.normal(size=(120, 60))
genes[:, :3] += is_tumour[:, None]
pairs = pd.DataFrame(genes.round(3), samples, names)
pairs["patient"] = [f"P{number:02}" for number in patients]
pairs["tissue"] = np.where(is_tumour, "tumour", "normal")
pairs.to_csv("pairs.csv")

genes = generator.normal(8, 1, (120, 60))
severity = (genes[:, :3] - 8).sum(axis=1) + generator.logistic(size=120)
grades = pd.DataFrame(genes.round(3), samples, names)
grades["grade"] = np.array(["low", "middle", "high"])[np.digitize(severity, [-1, 1])]
grades.to_csv("grades.csv")
