"""Score `nonlinear` at the second paper's point: m = 0.2, e = 0.1 and a noise sd of 1e-4."""

import numpy as np

import eitflow
from testing.problems.nonlinear import DESIGN, NOISE, TRUTH, compute_mean_error


def main(repeats: int = 200) -> None:
    slope = 3 * DESIGN**2 * TRUTH**2 + np.exp(-abs(0.2 - DESIGN))
    print(f"mean error {compute_mean_error(eitflow.load('nonlinear'), repeats):.2e}")
    print(f"the exact posterior's {2 / np.sqrt(np.pi) * NOISE / slope:.2e}")
