"""Checks of a posterior against its observation, for a problem without a likelihood.

A polynomial regression stands in for the simulator, whose code a bundle may lack.
"""

import numpy as np

from eitflow.problems.features import ObservationEncoder
from eitflow.problems.observations import ObservationBatch
from eitflow.runtime.arrays import Array, Arrays
from eitflow.schemas.results import FrameWarning

CHECKED_SAMPLE_COUNT = 64

_MAX_QUADRATIC_DIMENSION = 12
_MAX_FAILED_FRACTION = 0.1


def compute_regressors(parameters: Array) -> Array:
    """Return the monomials of standardized `parameters`: (sample, parameter) -> (sample, term)."""
    factors = np.column_stack([np.ones(len(parameters)), parameters])
    if parameters.shape[1] > _MAX_QUADRATIC_DIMENSION:
        return factors
    first, second = np.triu_indices(factors.shape[1])
    monomials: Array = factors[:, first] * factors[:, second]
    return monomials


def summarize_observations(encoder: ObservationEncoder, batch: ObservationBatch) -> Array:
    """Return the values that the regression predicts: (case, summary)."""
    scores = encoder.compute_z_scores(batch)
    if encoder.spec.is_set:
        means: Array = scores.sum(axis=1) / batch.row_counts[:, None]
        return means
    components: Array = scores.reshape(len(scores), -1) @ encoder.constants["whitening"]
    return components


def compute_misfits(constants: Arrays, summaries: Array, parameters: Array) -> Array:
    """Return the Mahalanobis distance of `summaries` from each prediction: (sample,)."""
    residuals = summaries - compute_regressors(parameters) @ constants["emulator"]
    distances: Array = np.linalg.norm(residuals @ constants["emulator_whitening"], axis=1)
    return distances


def check_fit(
    encoder: ObservationEncoder, case: ObservationBatch, parameters: Array
) -> list[FrameWarning]:
    """Warn unless one of the standardized `parameters`, (sample, parameter), explains `case`."""
    constants = encoder.constants
    if "emulator" not in constants:
        return []
    misfit = compute_misfits(constants, summarize_observations(encoder, case), parameters).min()
    if (ratio := misfit / constants["max_misfit"]) <= 1:
        return []
    message = (
        f"No posterior sample explains the observation: the best misses it by {ratio:.2g} times "
        "the limit for simulations, so the result may be wrong. Check the observation's units and "
        "order, and the simulator and the prior."
    )
    return [FrameWarning(code="poor_fit", message=message)]


def check_failures(constants: Arrays, parameters: Array) -> list[FrameWarning]:
    """Warn if the standardized `parameters` adjoin a region where the simulator failed."""
    if "probe_parameters" not in constants:
        return []
    probes = constants["probe_parameters"]
    nearest = np.argmin(np.sum(probes**2, axis=1) - 2 * parameters @ probes.T, axis=1)
    if (fraction := constants["probe_failures"][nearest].mean()) < _MAX_FAILED_FRACTION:
        return []
    message = (
        f"About {fraction:.0%} of the simulations near this posterior returned NaN or infinity and "
        "were dropped in training, so it excludes such parameters even if they are plausible. "
        "Correct the simulator, or narrow the prior, and train again."
    )
    return [FrameWarning(code="failed_simulations", message=message)]
