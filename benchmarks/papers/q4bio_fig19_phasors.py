"""Q4Bio Fig. 19: a Pauli phasor of weight 3 in constant depth, and how depth grows with the weight."""

from kofn_cirq_hrqaoa import constant_depth_phasor
from paper import Run

from circuits import phasors


def main(run: Run) -> None:
    print(constant_depth_phasor("ZZZ", 0.3))
    phasors()
