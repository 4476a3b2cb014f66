"""The linear map from a whitened change to one rig's readings."""

import numpy as np

from eitflow.eit.difference.estimator import LinearEstimator
from eitflow.eit.difference.prior import ChangePrior
from eitflow.eit.quality.electrodes import compute_drive_fault_jacobian, find_distributed_drives
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Mask
from eitflow.runtime.errors import InputError

_RANK_TOLERANCE = 1e-11


def select_non_driven_readings(rig: Rig) -> Mask:
    """Return a mask of `rig`'s readings that use no driven electrode, or of all if those are few.

    Readings on driven electrodes may clip, and on measured tanks they do not improve the image.
    """
    is_non_driven: Mask = np.count_nonzero(rig.drive * rig.measure, axis=1) == 0
    return is_non_driven if is_non_driven.mean() > 0.25 else np.ones_like(is_non_driven)


class LinearObservationModel:
    """The SVD of `rig`'s noise-weighted sensitivity, with the nuisance directions projected out.

    Those are the contact impedances, the columns of `nuisance`, (reading, column), and a factor
    common to all readings if the noise model ignores it.
    """

    def __init__(self, rig: Rig, prior: ChangePrior, nuisance: Array) -> None:
        self.rig, noise_model = rig, prior.noise_model
        expected = rig.compute_readings(prior.reference_transfer)
        self.weights = 1 / noise_model.compute_sd(expected)
        """(reading,): the reciprocal of each reading's sd at noise level 1."""
        self.sensitivity = self.weights[:, None] * prior.compute_sensitivity(rig)
        """(reading, coordinate): the Jacobian of the weighted readings by the relative change."""
        background = self.weights * expected
        self.readings_to_factor = background / (background @ background)
        """(reading,): maps a weighted change to its part that is common to all readings."""

        factor_columns = [expected] if noise_model.ignores_factor else []
        # An excluded electrode still carries current, perhaps a wrong one, in a distributed drive.
        is_excluded = rig.drive[find_distributed_drives(rig)].any(axis=0) & ~rig.measure.any(axis=0)
        drive_faults = compute_drive_fault_jacobian(rig, np.asarray(is_excluded))
        nuisance = np.column_stack(
            [rig.drive * rig.measure, *factor_columns, nuisance, drive_faults]
        )
        self.nuisance_basis = _orthogonalize_columns(self.weights[:, None] * nuisance)
        """(reading, direction): orthonormal."""
        confounded = self.nuisance_basis @ (self.nuisance_basis.T @ self.sensitivity)
        jacobian = (self.sensitivity - confounded) @ prior.covariance_root

        eigenvalues, eigenvectors = np.linalg.eigh(jacobian.T @ jacobian)
        is_nonzero = eigenvalues > _RANK_TOLERANCE * max(eigenvalues[-1], 1)
        if is_nonzero.sum() < prior.min_rank:
            raise InputError(
                f"the usable readings of rig '{rig.name}' contain only {is_nonzero.sum()} "
                f"independent values (minimum {prior.min_rank}); "
                "check its drive and measure patterns"
            )
        eigenvalues, eigenvectors = eigenvalues[is_nonzero], eigenvectors[:, is_nonzero]
        self.estimator = LinearEstimator(eigenvalues, eigenvectors.T, noise_model.clips_outliers)
        self.pooling = prior.build_pooling_matrix(self.estimator.directions)
        self.signal_basis = jacobian @ (eigenvectors / np.sqrt(eigenvalues))
        """(reading, direction): orthonormal. The estimator's z is the weighted change in it."""


def _orthogonalize_columns(columns: Array) -> Array:
    """Return an orthonormal basis of the span of `columns`, which may be linearly dependent."""
    norms = np.linalg.norm(columns, axis=0)
    columns = columns[:, norms > 0] / norms[norms > 0]
    eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns)
    is_nonzero = eigenvalues > 1e-9
    basis: Array = columns @ (eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]))
    return basis
