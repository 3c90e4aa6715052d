"""Write a simulated study, expression.csv and clinical.csv, in which GENE1 to GENE3 set the hazard."""

import numpy as np
import pandas as pd

generator = np.random.default_rng(0)
patients = pd.Index([f"P{number:03}" for number in range(200)], name="patient")
genes = pd.DataFrame(generator.normal(8, 1, (200, 60)), patients, [f"GENE{n}" for n in range(1, 61)])
risk = (genes[["GENE1", "GENE2", "GENE3"]] - 8) @ [0.7, -0.6, 0.5]
death, last_contact = generator.exponential(60 * np.exp(-risk)), generator.uniform(12, 120, 200)
genes.round(3).to_csv("expression.csv")
clinical = {
    "OS_MONTHS": np.minimum(death, last_contact).round(1),
    "OS_STATUS": np.where(death <= last_contact, "1:DECEASED", "0:LIVING"),
}
pd.DataFrame(clinical, patients).to_csv("clinical.csv")
