"""Whether centring, the cardinality cuts and each form help Gurobi, on real entropy-cubo and mrmr problems.

Costs are in Gurobi's work units, which do not depend on the machine's load.
"""

import itertools
import statistics

import numpy as np

import kofn
from instances import read_table
from proofs import problems as strongest_problems

TABLES = ("tcga_3tissue_rna", "tcga_brca_multiomics", "cptac_colon_rna")
SIZES = ((14, 7), (20, 10))
QUADRATIC_SIZES = ((60, 4), (60, 30))
WORK = 2.0


def outcome(problems: list[kofn.Problem], **options: object) -> str:
    try:
        results = [kofn.solve(problem, "gurobi", work=WORK, **options) for problem in problems]
    except kofn.LimitError:
        return "past the licence"
    work, gap = (statistics.median(r.details[name] for r in results) for name in ("work", "mip_gap"))
    proofs = sum(result.status == "optimal" for result in results)
    return f"{proofs} proved; " + (f"gap {gap:.1%}" if gap else f"work {work:.2f}")


def cubic() -> None:
    rng, tables = np.random.default_rng(0), [read_table(name) for name in TABLES]
    by_size = [
        [
            kofn.build_problem(
                X.sample(n, axis=1, random_state=rng), y, k, "entropy-cubo", estimator="binned"
            )
            for X, y in tables
        ]
        for n, k in SIZES
    ]
    print("form | centre | cuts |", " | ".join(f"{n}-choose-{k}" for n, k in SIZES))
    for form, centre, cuts in itertools.product(("hull", "quadratic", "compact"), *[(False, True)] * 2):
        cells = [outcome(problems, form=form, centre=centre, cuts=cuts) for problems in by_size]
        print(form, centre, cuts, *cells, sep=" | ", flush=True)


def quadratic() -> None:
    tables = list(TABLES)
    by_size = [
        [problem for _, problem in strongest_problems(tables, [size], "mrmr")] for size in QUADRATIC_SIZES
    ]
    print("form |", " | ".join(f"{n}-choose-{k}" for n, k in QUADRATIC_SIZES))
    for form in ("quadratic", "compact", "convex"):
        print(form, *(outcome(problems, form=form) for problems in by_size), sep=" | ", flush=True)


if __name__ == "__main__":
    cubic()
    quadratic()
