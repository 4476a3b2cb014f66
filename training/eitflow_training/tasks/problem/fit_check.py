"""The constants with which `eitflow.problems.fit_check` checks a result."""

import numpy as np
from numpy.random import Generator
from scipy import stats

from eitflow.problems.features import ObservationEncoder
from eitflow.problems.fit_check import compute_misfits, compute_regressors, summarize_observations
from eitflow.problems.problem import InverseProblem
from eitflow.runtime.arrays import Array, Arrays, Mask
from eitflow_training.progress import console
from eitflow_training.simulate import select_rows
from eitflow_training.tasks.problem.simulation import simulate_with_failures

PROBE_COUNT = 4000
_FALSE_ALARM_RATE = 0.002
_SIGNIFICANCE_LEVEL = 1e-3
_MIN_RESIDUAL_VARIANCE = 1e-6
"""Of a standardized summary. It tolerates rounding where the simulator has no noise."""


def fit_check_constants(problem: InverseProblem, constants: Arrays, rng: Generator) -> Arrays:
    """Fit the emulator to new simulations, and record where a user's simulator fails."""
    rows, is_failed = simulate_with_failures(problem, PROBE_COUNT, rng)
    parameters = problem.prior.to_bounded(rows["latents"])
    fitted: Arrays = {}
    if problem.spec.simulator is None and is_failed.any():
        fitted |= _record_failures(problem, rows["latents"], is_failed)
    if not problem.spec.design and np.sum(~is_failed) >= PROBE_COUNT // 10:
        rows = select_rows(rows, ~is_failed)
        batch = problem.simulate_measurement(rows["values"], rows["design"], rng)
        summaries = summarize_observations(ObservationEncoder(problem.spec, constants), batch)
        fitted |= _fit_emulator(parameters[~is_failed], summaries)
    return {name: np.asarray(array, np.float32) for name, array in fitted.items()}


def _fit_emulator(parameters: Array, summaries: Array) -> Arrays:
    """Fit on the even rows, and set the limit of the misfit on the odd rows."""
    regressors = compute_regressors(parameters[::2])
    coefficients = np.linalg.lstsq(regressors, summaries[::2])[0]
    residuals = summaries[::2] - regressors @ coefficients
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    whitening = axes / np.sqrt(np.maximum(variances, _MIN_RESIDUAL_VARIANCE))
    emulator = {"emulator": coefficients, "emulator_whitening": whitening}
    misfits = compute_misfits(emulator, summaries[1::2], parameters[1::2])
    return emulator | {"max_misfit": np.array(np.quantile(misfits, 1 - _FALSE_ALARM_RATE))}


def _record_failures(problem: InverseProblem, latents: Array, is_failed: Mask) -> Arrays:
    """Report the failures. Those that depend on no parameter leave the prior unchanged."""
    summary = f"warning: {is_failed.mean():.1%} of the simulations returned NaN or infinity"
    index = _find_decisive_parameter(latents, is_failed)
    if index is None:
        console.print(f"{summary} and were dropped; no one parameter accounts for them")
        return {}
    low, high = np.quantile(problem.to_parameters(latents[is_failed])[:, index], [0.01, 0.99])
    console.print(
        f"{summary} and were dropped, mostly where {problem.spec.parameter_names[index]} is "
        f"{low:.3g} to {high:.3g}. That removes this region from the prior; a result near it "
        "has the warning failed_simulations"
    )
    probes = problem.prior.to_bounded(latents)
    return {"probe_parameters": probes, "probe_failures": is_failed.astype(np.float32)}


def _find_decisive_parameter(latents: Array, is_failed: Mask) -> int | None:
    """Return the parameter whose distribution failure changes most, if it does significantly."""
    if is_failed.all():
        return None
    p_values = stats.ks_2samp(latents[is_failed], latents[~is_failed], method="asymp").pvalue
    return int(p_values.argmin()) if p_values.min() * len(p_values) < _SIGNIFICANCE_LEVEL else None
