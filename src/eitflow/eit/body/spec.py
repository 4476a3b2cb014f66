"""The `problem` section of a body model's recipe. Class and field names are stored.

The outline, the electrodes and the organs share one arbitrary length unit. Other lengths are in
body radii, where the radius is half of the outline's width or height, whichever is larger.
"""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from eitflow.eit.body.geometry import BodyGeometry
from eitflow.eit.difference.spec import DifferenceSpec
from eitflow.eit.geometry.spec import GeometrySpec, Polygon
from eitflow.eit.geometry.spec_validation import validate_geometry
from eitflow.runtime.validation import StrictModel
from eitflow.schemas.recipes import ProblemSpec

Bounds = tuple[float, float]
"""The lower and upper bound of a log-uniform distribution."""


def _limit_bounds(minimum: float, maximum: float) -> object:
    def validate_bounds(bounds: Bounds) -> Bounds:
        if not minimum <= min(bounds) <= max(bounds) <= maximum:
            raise ValueError(f"both bounds must be between {minimum:g} and {maximum:g}")
        if bounds[0] > bounds[1]:
            raise ValueError("the lower bound must come first")
        return bounds

    return AfterValidator(validate_bounds)


class Part(StrictModel):
    """One additive term of a prior sample's change, positive or negative with equal probability."""

    share: float = Field(1.0, gt=0, le=1)
    """The probability that a prior sample includes this term."""
    strengths: Annotated[Bounds, _limit_bounds(1e-4, 10)] = (1.0, 1.0)
    """Multiples of the sample's amplitude."""


class SmoothField(Part):
    lengths: Annotated[Bounds, _limit_bounds(0.1, 3)] = (0.15, 0.8)
    """Correlation lengths."""


class Objects(Part):
    """Ellipses at random positions in the body."""

    most: int = Field(2, ge=1, le=8)
    """The maximum number of ellipses."""
    radii: Annotated[Bounds, _limit_bounds(0.03, 0.7)] = (0.1, 0.4)


class Organ(Part):
    """A region at a known position that is also in the reference, and changes as a unit."""

    outlines: tuple[Polygon, ...] = Field(min_length=1, max_length=8)
    conductivities: Annotated[Bounds, _limit_bounds(0.01, 100)] = (1.0, 1.0)
    """The conductivity in the reference, relative to the background's."""
    variation: float = Field(0.08, ge=0, le=0.3)
    """The sd of the boundary's position."""
    unevenness: float = Field(0.6, ge=0, le=2)
    """The maximum spatial sd of the logarithm of the organ's change."""
    silent_share: float = Field(0.0, ge=0, le=1)
    """The probability that part of the organ does not change."""


class Prior(StrictModel):
    amplitudes: Annotated[Bounds, _limit_bounds(1e-4, 6)]
    """The amplitude of a sample's change in log conductivity."""
    field: SmoothField | None = None
    objects: Objects | None = None
    organs: dict[str, Organ] = Field({}, max_length=8)
    background: float = Field(0.05, ge=0, le=1)
    """The maximum spatial sd of the reference's log conductivity."""
    spreading: float = Field(0.0, ge=0, le=2)
    """For a body taller than its electrodes: the maximum depth exponent of current spreading."""

    @model_validator(mode="after")
    def _require_part(self) -> Self:
        if not (self.field or self.objects or self.organs):
            raise ValueError("the prior has no terms; add a table for field, objects or organs")
        return self


class Errors(StrictModel):
    noise: Annotated[Bounds, _limit_bounds(1e-6, 0.2)] = (1e-4, 0.01)
    """The noise sd, relative to a typical reading."""
    shape: float = Field(0.01, ge=0, le=0.12)
    """The sd of the true outline's deformation."""
    placement: float = Field(0.03, ge=0, le=0.2)
    """The maximum sd of an electrode's position, relative to the distance to its neighbor."""
    movement: float = Field(0.0, ge=0, le=0.2)
    """The maximum stretch of the outline between reference and frame, at amplitude 1."""


class Inclusion(StrictModel):
    """The thresholds above which a change counts towards `inclusion_probability` and `area`."""

    of_peak: float = Field(0.3, ge=0, lt=1)
    """A fraction of the sample's maximum absolute change."""
    least: PositiveFloat = 0.1
    """An absolute change in log conductivity."""


DEFAULT_PRIOR = Prior(
    amplitudes=(0.3, 5),
    objects=Objects(radii=(0.08, 0.35)),
    field=SmoothField(share=0.5, strengths=(0.001, 0.03)),
)
"""One or two objects in a tank of water that drifts slightly."""


class BodySpec(GeometrySpec, DifferenceSpec):
    kind: Literal["body"]
    prior: Prior | None = None
    """Default: DEFAULT_PRIOR."""
    errors: Errors = Errors()
    inclusion: Inclusion = Inclusion()
    breathes: bool = False
    """Whether sequences of frames are searched for breaths."""
    modes: int = Field(64, ge=8, le=256)
    """The number of principal components of an image."""
    mesh_refinement: float = Field(1.0, ge=0.5, le=3)
    """The divisor of the training meshes' node spacing."""
    protocols: PositiveInt = 64
    """The number of random training rigs, some with missing electrodes, besides the adjacent."""
    favoured_rigs: tuple[str, ...] = Field((), max_length=8, repr=False)
    """Presets that training uses as often as the adjacent rig, and from which it derives others."""
    widening: float = Field(1.0, ge=1, le=3)
    """The inflation of the samples about their mean in release 0.2. Calibration overrides it."""

    @property
    def default_inflation(self) -> float:
        return self.widening

    @property
    def electrode_count(self) -> int:
        return self.electrodes

    @property
    def is_thorax(self) -> bool:
        return self.breathes

    @property
    def training_prior(self) -> Prior:
        return self.prior or DEFAULT_PRIOR

    @property
    def is_ring(self) -> bool:
        """Whether a flow for this body has the features and the checks of one electrode ring."""
        return self.is_simple_polygon and self.prior is not None and 8 <= self.electrodes <= 32

    def __hash__(self) -> int:
        return hash((self.radius, self.outline, self.positions))

    @model_validator(mode="after")
    def _validate_geometry(self) -> Self:
        validate_geometry(self)
        if self.is_ring:
            self._validate_organs(BodyGeometry.from_spec(self))
        return self

    def _validate_organs(self, geometry: BodyGeometry) -> None:
        for name, organ in self.training_prior.organs.items():
            for polygon in organ.outlines:
                if not geometry.outline.contains(geometry.normalize_points(polygon)).any():
                    raise ValueError(
                        f"prior.organs.{name}.outlines contains a polygon outside the body; "
                        "use the coordinates of the body's outline"
                    )


def needs_mesh_flow(spec: ProblemSpec) -> bool:
    """Return whether `spec` is a body whose flow cannot assume one ring of electrodes in 2D."""
    return isinstance(spec, BodySpec) and not spec.is_ring
