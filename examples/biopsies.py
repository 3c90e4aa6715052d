"""Write a simulated study for the recipes: read counts of paired biopsies, prices, and two qPCR runs.

GENE1 to GENE6 differ in tumours, GENE1 the most. It is also the dearest to measure.
"""

import numpy as np
import pandas as pd

generator = np.random.default_rng(0)
genes = [f"GENE{number}" for number in range(1, 201)]
typical = generator.uniform(6, 11, len(genes))
effects = np.zeros(len(genes))
effects[:6] = [1.5, -1, 1, -0.8, 0.8, 0.8]


def biopsies(prefix: str, n_patients: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The log2 expression of each patient's normal and tumour tissue, and their sample sheet."""
    patients = np.repeat([f"{prefix}{number}" for number in range(n_patients)], 2)
    sheet = pd.DataFrame({"patient": patients, "tissue": ["normal", "tumour"] * n_patients})
    sheet.index = pd.Index(sheet["patient"] + "-" + sheet["tissue"], name="sample")
    own_levels = generator.normal(0, 0.5, (n_patients, len(genes))).repeat(2, axis=0)
    noise = generator.normal(0, 0.7, own_levels.shape)
    logs = typical + own_levels + noise + np.outer(sheet["tissue"] == "tumour", effects)
    return pd.DataFrame(logs, sheet.index, genes), sheet


logs, sheet = biopsies("P", 80)
depths = generator.uniform(0.5, 2, (len(logs), 1))
counts = pd.DataFrame(generator.poisson(depths * 2**logs), logs.index, genes)
counts.T.rename_axis("gene").to_csv("counts.csv")
sheet.to_csv("samples.csv")

prices = pd.Series(5, pd.Index(genes, name="feature"), name="cost")
prices["GENE1"] = 28
prices.to_csv("prices.csv")

for name, prefix in {"qpcr.csv": "Q", "qpcr_later.csv": "R"}.items():
    logs, sheet = biopsies(prefix, 50)
    input_amounts = generator.normal(0, 1, (len(logs), 1))
    (36 - logs - input_amounts).round(2).join(sheet["tissue"]).to_csv(name)
