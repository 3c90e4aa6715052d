"""Q4Bio Fig. 3: the gene DHX8, and its five quantile bins."""

import numpy as np
from paper import COLOURS, Run

import kofn
from hrqaoa import read_table


def main(run: Run) -> None:
    gene = read_table("cptac_colon_rna")[0][["DHX8"]]
    values = gene["DHX8"].to_numpy()
    codes = np.asarray(kofn.discretize(gene)).ravel()
    print("Samples in each bin:", *np.bincount(codes))
    with run.picture("q4bio-fig03", 7, 2.3) as figure:
        before, after = figure.subplots(1, 2, width_ratios=(2, 1))
        before.hist([values[codes == code] for code in range(5)], 25, stacked=True)
        before.set(xlabel="DHX8, on a log scale", ylabel="samples")
        after.bar(range(5), np.bincount(codes), color=COLOURS)
        after.set(xlabel="bin", xticks=range(5))
