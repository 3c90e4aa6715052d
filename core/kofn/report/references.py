"""The works that a methods paragraph may cite, by the words that cite them."""

_WORKS = {
    "Aalen and Johansen 1978": "Aalen OO, Johansen S. An empirical transition matrix for non-homogeneous "
    "Markov chains based on censored observations. Scand J Stat. 1978;5:141-150.",
    "Breslow and Day 1980": "Breslow NE, Day NE. Statistical methods in cancer research. Volume I: The "
    "analysis of case-control studies. Lyon: IARC; 1980.",
    "Cox 1972": "Cox DR. Regression models and life-tables. J R Stat Soc Series B. 1972;34:187-220.",
    "DerSimonian and Laird 1986": "DerSimonian R, Laird N. Meta-analysis in clinical trials. Control Clin "
    "Trials. 1986;7:177-188.",
    "Efron 1977": "Efron B. The efficiency of Cox's likelihood function for censored data. J Am Stat Assoc. "
    "1977;72:557-565.",
    "Firth 1993": "Firth D. Bias reduction of maximum likelihood estimates. Biometrika. 1993;80:27-38.",
    "Harrell et al. 1982": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA. Evaluating the yield of "
    "medical tests. JAMA. 1982;247:2543-2546.",
    "Higgins and Thompson 2002": "Higgins JPT, Thompson SG. Quantifying heterogeneity in a meta-analysis. "
    "Stat Med. 2002;21:1539-1558.",
    "Love et al. 2014": "Love MI, Huber W, Anders S. Moderated estimation of fold change and dispersion for "
    "RNA-seq data with DESeq2. Genome Biol. 2014;15:550.",
    "McCullagh 1980": "McCullagh P. Regression models for ordinal data. J R Stat Soc Series B. "
    "1980;42:109-142.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y. Inference for the generalization error. Mach Learn. "
    "2003;52:239-281.",
    "Rubin 1981": "Rubin DB. The Bayesian bootstrap. Ann Stat. 1981;9:130-134.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making. 2006;26:565-574.",
}
# The methods that other parts of kofn name without a citation.
_METHODS = {
    "Aalen-Johansen estimator": "Aalen and Johansen 1978",
    "conditional logistic regression": "Breslow and Day 1980",
    "Cox regression": "Cox 1972",
    "DESeq2's size factors": "Love et al. 2014",
    "Efron's method": "Efron 1977",
    "Firth's logistic regression": "Firth 1993",
    "Harrell's C": "Harrell et al. 1982",
    "proportional odds regression": "McCullagh 1980",
}


def with_citations(text: str) -> tuple[str, list[str]]:
    """The text with a citation at each method's first mention, and the works that it cites."""
    for method, work in _METHODS.items():
        if work not in text:
            text = text.replace(method, f"{method} ({work})", 1)
    return text, [reference for work, reference in _WORKS.items() if work in text]
