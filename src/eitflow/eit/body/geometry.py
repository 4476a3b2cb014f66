"""A recipe's outline and electrodes in image coordinates, and their mapping to a rig's numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eitflow.eit.geometry.electrodes import ElectrodePlacement
from eitflow.eit.geometry.outline import CoordinatePairs, Outline, Points, to_points
from eitflow.eit.geometry.spec import GeometrySpec
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import InputError

# In image coordinates, whose unit is the body's radius.
_MIN_AREA = 0.3
_MAX_PERIMETER = 20

_ROTATION_TOLERANCE = 0.05
"""In electrode spacings."""


@dataclass(frozen=True)
class ElectrodeMapping:
    permutation: Indices
    """(electrode,): the model's index of each of the rig's electrodes."""
    rotation: float
    """The belt's counter-clockwise rotation, in electrode spacings from −½ to ½."""


@dataclass(frozen=True, eq=False)
class BodyGeometry:
    """A body in image coordinates: its bounding box is centered and spans [−1, 1] on one axis."""

    center: complex
    radius: float
    """With `center`, in the recipe's coordinates. The other fields are in image coordinates."""
    outline: Outline
    electrode_width: float
    arc_positions: Array
    """(electrode,): the electrode centers, as fractions of the perimeter."""
    is_belt: bool
    has_fixed_numbering: bool = False
    """Whether the recipe lists the electrodes, so that the rig's orientation does not apply."""

    @classmethod
    def from_spec(cls, spec: GeometrySpec) -> Self:
        """Normalize the geometry of `spec`. Raise ValueError, naming the key, if it is invalid."""
        placement = ElectrodePlacement.from_spec(spec)
        shape, arc_positions = placement.shape, placement.arc_positions
        (outline,) = shape.rings
        if outline.area < _MIN_AREA or outline.length > _MAX_PERIMETER:
            raise ValueError(
                f"outline has normalized area {outline.area:.2f} (minimum {_MIN_AREA}) and "
                f"perimeter {outline.length:.1f} (maximum {_MAX_PERIMETER}); simplify it"
            )
        steps = np.diff(arc_positions, append=arc_positions[0])
        if min(np.sum(steps % 1), np.sum(-steps % 1)) > 1.5:
            key = "positions" if spec.angles is None else "angles"
            raise ValueError(f"{key} must go around the body exactly once, in either direction")
        center, is_listed = complex(*shape.center), spec.has_listed_electrodes
        return cls(
            center, shape.radius, outline, placement.width, arc_positions, spec.belt, is_listed
        )

    def normalize_points(self, pairs: CoordinatePairs) -> Points:
        """Convert `pairs` from the recipe's coordinates to image coordinates."""
        return (to_points(pairs) - self.center) / self.radius

    def rotate_electrodes(self, rotation: float) -> Array:
        """Return `arc_positions`, moved counter-clockwise by `rotation` electrode spacings."""
        return self.arc_positions + rotation / len(self.arc_positions)

    def map_electrodes(self, rig: Rig) -> ElectrodeMapping:
        """Match the electrodes of `rig` to the model's."""
        return map_electrodes(rig, self.has_fixed_numbering, self.is_belt)


def map_electrodes(rig: Rig, has_fixed_numbering: bool, is_belt: bool = False) -> ElectrodeMapping:
    """Match the electrodes of `rig` to a body's, which by default run from its top, anticlockwise.

    On a non-circular outline, `rig.first_electrode_deg` measures a fraction of the perimeter.
    """
    count = rig.electrode_count
    if has_fixed_numbering:
        return ElectrodeMapping(np.arange(count), 0)
    first = (rig.first_electrode_deg - 90) / 360 * count
    rotation = first - round(first)
    if abs(rotation) > _ROTATION_TOLERANCE and not is_belt:
        raise InputError(
            f"the model has electrodes at 90° and every {360 / count:g}° from there, but none "
            f"at the rig's {rig.first_electrode_deg:g}°; correct first_electrode_deg, or list "
            "your electrode positions in the recipe"
        )
    offsets = np.arange(count) * (-1 if rig.clockwise else 1)
    return ElectrodeMapping((round(first) + offsets) % count, rotation * is_belt)
