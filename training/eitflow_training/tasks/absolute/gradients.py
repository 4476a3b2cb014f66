"""Gradients of the log posterior density under the log-normal prior.

For standard normal noise ε, the log-likelihood's gradient is Jᵀε / σ. That is linear in ε, so a
simulation stores it for a few vectors ε instead of storing J, and an example combines them.
"""

from functools import cache

import numpy as np
from numpy.random import Generator

from eitflow.eit.absolute.fields import LogNormalPrior
from eitflow.eit.absolute.forward import CONTACT_IMPEDANCE, NOISE_SD, RIG, build_forward_model
from eitflow.eit.forward.fields import FieldSolver
from eitflow.runtime.arrays import Array, Arrays

_NOISE_VECTOR_COUNT = 16


def simulate_gradients(latents: Array, rng: Generator) -> Arrays:
    """Return `noise`, (sample, vector, reading), and its `gradients`, (sample, vector, latent)."""
    solver, modes, correction = _get_linearization_terms()
    noise = rng.standard_normal((len(latents), _NOISE_VECTOR_COUNT, RIG.reading_count), np.float32)
    gradients = np.empty((*noise.shape[:2], latents.shape[1]), np.float16)
    for index, latent in enumerate(latents):
        fields = solver.solve_fields(np.exp(modes @ latent), CONTACT_IMPEDANCE)
        jacobian = fields.compute_jacobian(RIG, modes)
        gradients[index] = noise[index] * correction @ jacobian / NOISE_SD
    return {"noise": noise.astype(np.float16), "gradients": gradients}


def add_noise_with_gradients(rows: Arrays, rng: Generator) -> tuple[Array, Array]:
    """Return noisy readings of the simulations `rows`, and the gradients at their latents."""
    weights = rng.standard_normal((len(rows["latents"]), 1, _NOISE_VECTOR_COUNT), np.float32)
    weights /= np.linalg.norm(weights, axis=2, keepdims=True)  # keeps the noise standard normal
    noise, gradients = ((weights @ rows[name])[:, 0] for name in ("noise", "gradients"))
    return rows["readings"] + NOISE_SD * noise, gradients - rows["latents"]


@cache
def _get_linearization_terms() -> tuple[FieldSolver, Array, Array]:
    """Return a solver, the log conductivity's modes, (cell, latent), and each reading's factor."""
    model = build_forward_model()
    evaluate_field = LogNormalPrior.field.build_evaluator(model.mesh.centroids)
    modes = np.ascontiguousarray(evaluate_field(np.eye(LogNormalPrior.dimension)).T)
    return FieldSolver(model.mesh), modes, model.correction.astype(np.float32)
