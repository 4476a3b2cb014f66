"""The keys of a recipe's `[problem]` section that describe a body and its electrodes.

All lengths are in one unit, and y points upwards in 2D. Class and field names are stored.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, ValidationInfo, field_validator
from pydantic_core import PydanticKnownError

from eitflow.eit.geometry.outline import validate_polygon
from eitflow.rigs.rig import MAX_ELECTRODES, MIN_ELECTRODES
from eitflow.runtime.validation import StrictModel

METERS_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Length = Annotated[float, Field(ge=1e-9, le=1e9)]
Position = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]
Polygon = Annotated[
    tuple[tuple[Coordinate, Coordinate], ...],
    Field(min_length=3, max_length=1000),
    AfterValidator(validate_polygon),
]


class GeometrySpec(StrictModel):
    radius: Length | None = None
    """The radius of a circular body centered at (0, 0)."""
    outline: Polygon | None = None
    box: tuple[Length, Length, Length] | None = Field(None, repr=False)
    """The side lengths along x, y and z of a box centered at the origin."""
    mesh: str | None = Field(None, repr=False)
    """The path of a mesh file."""
    mesh_digest: str | None = Field(None, repr=False)
    """The SHA-256 digest of the mesh file, which `resolve_mesh_file` fills in."""
    holes: tuple[Polygon, ...] = Field((), max_length=64, repr=False)
    """Insulating holes in `radius` or `outline`. In 3D they run through the whole height."""
    height: Length | None = Field(None, repr=False)
    """Extrudes `radius` or `outline` from z = 0."""
    depth: Length | None = Field(None, repr=False)
    """The thickness of a 2D body."""
    unit: Literal["m", "cm", "mm"] | None = Field(None, repr=False)
    electrodes: int = Field(ge=MIN_ELECTRODES, le=MAX_ELECTRODES)
    electrode_width: PositiveFloat | None = Field(None, validate_default=True)
    electrode_height: PositiveFloat | None = Field(None, repr=False)
    """In 3D. Default: `electrode_width`."""
    positions: tuple[Position, ...] | None = Field(None, max_length=MAX_ELECTRODES)
    """Electrode centers, in order. Default: evenly spaced from the top, numbered by the rig."""
    angles: tuple[Coordinate, ...] | None = Field(None, max_length=MAX_ELECTRODES)
    """`positions` for a circular body, in degrees counter-clockwise from the positive x axis."""
    interior_electrodes: tuple[int, ...] = Field((), max_length=MAX_ELECTRODES, repr=False)
    """The one-based numbers of the `positions` that are rods of diameter `electrode_width`."""
    belt: bool = False
    """Whether evenly spaced electrodes may be rotated by any angle that the rig specifies."""

    @field_validator("electrode_width")
    @classmethod
    def _require_width(cls, width: float | None, info: ValidationInfo) -> float | None:
        if width is None and info.data.get("mesh") is None:
            raise PydanticKnownError("missing")
        return width

    @property
    def has_listed_electrodes(self) -> bool:
        """Whether the electrodes are numbered here, so that a rig's orientation does not apply."""
        return any(key is not None for key in (self.positions, self.angles, self.mesh))

    @property
    def is_simple_polygon(self) -> bool:
        """Whether the body is 2D, with no holes and with all electrodes on its outline."""
        return not (self.box or self.mesh or self.height or self.holes or self.interior_electrodes)
