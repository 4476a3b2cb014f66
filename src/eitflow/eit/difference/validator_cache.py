"""A cache of frame validators, so that requests with the same setup calibrate only once."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from eitflow.eit.difference.calibration import CalibrationMethod
from eitflow.eit.difference.prior import ChangePrior
from eitflow.eit.difference.validation import FrameValidator
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import Setup


def get_validator(rig: Rig, setup: Setup, prior: ChangePrior) -> FrameValidator:
    """Return the cached validator for `rig`, `prior` and `setup`'s reference and calibration."""
    assert setup.reference is not None  # Guaranteed by request validation.
    return _build_validator(_ValidatorKey(rig, setup.reference, setup.calibration, prior))


@dataclass(frozen=True, eq=False)
class _ValidatorKey:
    """A validator's arguments, compared by content because every request has its own copies."""

    rig: Rig
    reference: Array
    method: CalibrationMethod
    prior: ChangePrior

    @cached_property
    def _content(self) -> tuple[object, ...]:
        rig, prior = self.rig, self.prior
        array_bytes = (array.tobytes() for array in (rig.drive, rig.measure, self.reference))
        return (*array_bytes, rig.name, rig.magnitudes, self.method, prior.cache_key)

    def __hash__(self) -> int:
        return hash(self.reference.tobytes())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ValidatorKey) and self._content == other._content


@lru_cache(maxsize=8)
def _build_validator(key: _ValidatorKey) -> FrameValidator:
    return FrameValidator(key.rig, key.reference, key.method, key.prior)
