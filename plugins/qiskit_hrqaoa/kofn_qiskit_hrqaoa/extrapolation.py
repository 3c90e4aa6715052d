"""Zero-noise extrapolation: amplify the noise of the two-qubit gates, then follow each value back to none.

The method is that of Temme, Bravyi and Gambetta (2017). The folding is Qiskit's. The fit is not, since
Qiskit's takes one term at a time: see benchmarks/zne.py.
"""

from collections.abc import Sequence

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_mitigation.zne import GateFoldingPass

import kofn

NOISE_FACTORS = (1, 2, 4)

# Decay per unit of noise. Past 2, a single fold leaves nothing to measure.
_RATES = np.geomspace(0.001, 2, 80)
# How widely the logarithms of one circuit's rates may scatter.
_SCATTERS = (0.25, 0.5)


def folded(circuit: QuantumCircuit, factor: int) -> QuantumCircuit:
    """A copy with `factor` times the two-qubit gates."""
    return GateFoldingPass(factor, seed=0)(circuit)


def extrapolate(measured: Sequence[kofn.qaoa.Correlations]) -> kofn.qaoa.Correlations:
    """Fit value * exp(-rate * factor) to each term's results at `NOISE_FACTORS`.

    A weak term says almost nothing about its own rate, and a free fit can then make it the strongest of
    all. So the rates are taken to be log-normal around a centre that all the terms estimate together, and
    each term averages over the rates that fit both it and them.
    """
    values, errors = np.moveaxis(np.array(measured), 0, -1)
    weights = errors**-2.0
    decays = np.exp(-np.outer(np.array(NOISE_FACTORS) - 1, _RATES))
    precision = np.einsum("tf,fr->tr", weights, decays**2)
    unamplified = np.einsum("tf,fr->tr", weights * values, decays) / precision
    evidence = (precision * unamplified**2 - np.log(precision)) / 2
    likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    apart = np.subtract.outer(np.log(_RATES), np.log(_RATES))
    priors = np.concatenate([np.exp(-((apart / scatter) ** 2) / 2) for scatter in _SCATTERS])
    priors /= priors.sum(axis=1, keepdims=True)
    fits = np.einsum("tr,pr->tp", likelihood, priors)
    support = np.log(fits).sum(axis=0)
    chances = likelihood * np.einsum("tp,pr->tr", np.exp(support - support.max()) / fits, priors)
    chances /= chances.sum(axis=1, keepdims=True)
    noiseless = unamplified * np.exp(_RATES)
    mean = (chances * noiseless).sum(axis=1)
    variance = (chances * (np.exp(2 * _RATES) / precision + (noiseless - mean[:, None]) ** 2)).sum(axis=1)
    return kofn.qaoa.Correlations(mean, np.sqrt(variance))
