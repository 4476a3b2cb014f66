"""Warnings that apply to every model kind. Each check returns at most one."""

from eitflow.inference.prior_predictive import OUTSIDE_PRIOR_PERCENTILE, is_outside_prior
from eitflow.schemas.results import FrameWarning, Radius, Refinement


def check_prior_support(radius: Radius, subject: str, remedy: str) -> list[FrameWarning]:
    """Warn if `radius` is an outlier. `subject` names the input; `remedy` is a full sentence."""
    if not is_outside_prior(radius):
        return []
    message = (
        f"The {subject} is more extreme than {OUTSIDE_PRIOR_PERCENTILE}% of those that the model "
        f"was trained on (radius {radius.value:.3g}), so the result may be wrong. {remedy}"
    )
    return [FrameWarning(code="outside_prior", message=message)]


def check_convergence(refinement: Refinement | None) -> list[FrameWarning]:
    """Warn if `refinement` ran and did not converge."""
    if refinement is None or refinement.converged:
        return []
    r_hat = "none" if refinement.r_hat is None else f"{refinement.r_hat:.2f}"
    message = (
        f"MCMC ({refinement.method}) stopped before it converged (R-hat {r_hat}, ESS "
        f"{refinement.ess:.0f}), so the result may be inaccurate. Increase max_seconds and use "
        "method auto."
    )
    return [FrameWarning(code="not_converged", message=message)]
