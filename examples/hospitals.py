"""Write three simulated cohorts on their own scales. GENE1 and GENE2 add to age, and GENE3 only echoes it."""

import numpy as np
import pandas as pd

generator = np.random.default_rng(0)
for hospital, size in {"north": 150, "south": 120, "west": 100}.items():
    patients = pd.Index([f"{hospital}{number:03}" for number in range(size)], name="sample")
    genes = pd.DataFrame(generator.normal(size=(size, 60)), patients, [f"GENE{n}" for n in range(1, 61)])
    age = generator.normal(size=size)
    genes["GENE3"] += 2 * age
    responds = age + genes["GENE1"] - genes["GENE2"] + generator.logistic(size=size) > 0
    measured = genes * generator.uniform(0.5, 2, 60) + generator.uniform(4, 12, 60)
    clinical = {"age": (60 + 10 * age).round(), "response": np.where(responds, "yes", "no")}
    measured.round(3).assign(**clinical).to_csv(f"{hospital}.csv")
