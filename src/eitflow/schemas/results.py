"""Result schemas for EIT."""

from math import log10
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)

from eitflow.numerics.quantiles import INTERVAL_LEVELS, compute_quantiles
from eitflow.runtime.arrays import Array
from eitflow.schemas.result_base import ResultBase, import_views

Quantity = Literal["conductivity", "class", "log_change"]


def _build_array_schema(dimension_count: int, *, allow_volumes: bool = False) -> Any:
    schema: dict[str, Any] = {"type": ["number", "null"]}
    if allow_volumes:
        schema = {"type": ["number", "null", "array"], "items": schema}
    for _ in range(dimension_count):
        schema = {"type": "array", "items": schema}
    return WithJsonSchema(schema)


_Float32 = Annotated[
    Array,
    PlainValidator(lambda values: np.asarray(values, dtype=np.float32)),
    PlainSerializer(lambda array: array),
]
Matrix = Annotated[_Float32, _build_array_schema(2)]
Image = Annotated[_Float32, _build_array_schema(2, allow_volumes=True)]
ImageStack = Annotated[_Float32, _build_array_schema(3, allow_volumes=True)]


class Interval(BaseModel):
    """A posterior median with its central 90% interval."""

    median: float
    low: float
    high: float

    @classmethod
    def from_samples(cls, samples: Array) -> Self:
        """Summarize `samples` of shape (sample,)."""
        low, median, high = compute_quantiles(samples, INTERVAL_LEVELS).tolist()
        return cls(median=median, low=low, high=high)

    def __str__(self) -> str:
        return format(self)

    def __format__(self, format_spec: str) -> str:
        format_spec = format_spec or ".1%"
        return (
            f"{self.median:{format_spec}} ({self.low:{format_spec}} to {self.high:{format_spec}})"
        )


class NumericInterval(Interval):
    """An interval that is not a fraction, and so is not printed as a percentage."""

    def __format__(self, format_spec: str) -> str:
        return super().__format__(format_spec or ".3g")


Measurement = Annotated[Interval, AfterValidator(lambda value: NumericInterval(**dict(value)))]


class Radius(BaseModel):
    """A frame's distance from the model's prior-predictive distribution, and its percentile."""

    value: float
    percentile: float


class FrameWarning(BaseModel):
    code: str
    message: str
    electrodes: list[int] | None = None


class ModelId(BaseModel):
    name: str
    hash: str


class DocumentedModel(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Layout(DocumentedModel):
    """The electrodes' positions in the images; angles run counter-clockwise from three o'clock."""

    electrodes: int
    first_electrode_deg: float
    clockwise: bool
    outline: Matrix | None = None
    """(corner, 2): x and y, with y upwards. Without it the body is the unit disk."""
    positions: Matrix | None = None
    """(electrode, 2 or 3): x, y and in 3D z of each electrode's center."""
    electrode_width: float | None = None
    sides: dict[str, str] | None = None
    """For a chest: the subject's side at the image's top, bottom, left and right."""
    holes: list[Matrix] | None = None
    """The outline of each hole, (corner, 2)."""
    center: list[float] | None = None
    """The recipe's coordinates of the images' center."""
    scale: float | None = None
    """Half the images' side, in the recipe's units: recipe = center + scale × image coordinates."""
    unit: str | None = None
    """The recipe's unit of length."""


class DetectedObject(DocumentedModel):
    """A connected region that conducts better or worse than its surroundings."""

    kind: Literal["conductive", "resistive"]
    probability: float
    """The posterior probability that the object exists. The intervals assume that it does."""
    centroid: dict[str, Interval]
    """x, y and in 3D z: in radii for a round tank, and in the recipe's coordinates for a body."""
    fraction: Interval
    """The fraction of the body that the object fills."""

    def describe(self, layout: Layout) -> str:
        """Return one line of text, with positions in the unit of `layout`."""
        digits = max(2 - round(log10(layout.scale or 1)), 0)
        position = ", ".join(f"{axis} {value:z.{digits}f}" for axis, value in self.centroid.items())
        unit = layout.unit or ("" if layout.scale else "radii")
        return (
            f"{self.kind}, probability {self.probability:.2f}, at {position} {unit}".rstrip()
            + f", {self.fraction} of the body"
        )


class Refinement(BaseModel):
    """MCMC diagnostics, and bounds on the flow's distance from the exact posterior."""

    method: str
    acceptance: float
    ess: float
    forward_solves: int
    converged: bool
    tv_bounds: tuple[float, float]
    kl_bounds: tuple[float, float]
    pareto_k: float | None = None
    r_hat: float | None = None

    def __str__(self) -> str:
        return (
            f"{self.method}: acceptance {self.acceptance:.1%}, ESS {self.ess:.0f}, "
            f"{'converged' if self.converged else 'NOT converged'}"
        )


class Breath(DocumentedModel):
    """One inspiration: its last frame, imaged against its first.

    A pixel's ventilation is its decrease in log conductivity. The lung region is anatomical, and
    the same for every breath.
    """

    start: int
    """The seq of the end-expiration frame."""
    peak: int
    """The seq of the end-inspiration frame."""
    period_frames: Measurement | None = None
    """The number of frames between the half-rise points of the previous and this inspiration."""
    rate: Measurement | None = None
    """Breaths per minute, from `period_frames` and the frame timestamps."""
    tidal_image: Matrix
    """The median change in log conductivity, which is negative where air entered."""
    tidal_low: Matrix
    tidal_high: Matrix
    tidal_change: Measurement
    """The change in log conductivity, averaged over the body."""
    shares: dict[str, Interval]
    """Each region's fraction of the total ventilation."""
    centre_of_ventilation: dict[str, Interval]
    """The ventilation-weighted center of the lungs, as fractions of the body's depth and width."""
    global_inhomogeneity: Measurement
    """The lung region's summed absolute deviation from its median ventilation, divided by its total
    ventilation, after a Gaussian blur with a standard deviation of 5% of the body's width."""
    silent_spaces: Interval | None = None
    """The fraction of the lung region with at most 10% of its maximum ventilation."""
    eeli: Measurement | None = None
    """End-expiratory lung impedance: minus the global signal at `start`, against the reference."""
    ventilation_delay_sd: Interval | None = None
    """The sd over ventilated pixels of the time to 40% filling, as a fraction of inspiration."""
    pendelluft: Interval | None = None
    """The pixels' own peak-to-trough changes in excess of their sum's, as a fraction of it."""
    warnings: list[FrameWarning]

    def get_intervals(self) -> dict[str, Interval | None]:
        """Return all of the breath's intervals, keyed by their flat column names."""
        return {
            "period_frames": self.period_frames,
            "rate": self.rate,
            "tidal_change": self.tidal_change,
            **{f"share_{name}": value for name, value in self.shares.items()},
            **{f"centre_{name}": value for name, value in self.centre_of_ventilation.items()},
            "global_inhomogeneity": self.global_inhomogeneity,
            "silent_spaces": self.silent_spaces,
            "eeli": self.eeli,
            "ventilation_delay_sd": self.ventilation_delay_sd,
            "pendelluft": self.pendelluft,
        }

    def __repr__(self) -> str:
        rate = f", {self.rate.median:.1f} a minute" if self.rate else ""
        return f"<Breath of frames {self.start} to {self.peak}{rate}, right {self.shares['right']}>"

    __str__ = __repr__


class Apnea(DocumentedModel):
    """A pause of at least 10 s, between two crossings of half of the tidal change."""

    start: int
    end: int
    """The seq after its last frame."""
    seconds: float
    phase: Literal["expiration", "inspiration"]


class Result(ResultBase, DocumentedModel):
    """A frame's posterior. Images are (grid, grid), row 0 at the top, NaN outside the body.

    A 3D body's images are stacks of these from the bottom up, with the axes (z, y, x).
    """

    quantity: Quantity
    median: Image
    mean: Image
    std: Image
    low: Image | None = None
    """With `high`, each pixel's central 90% interval, from the models that compute it."""
    high: Image | None = None
    inclusion_probability: Image
    conductive_probability: Image | None = None
    resistive_probability: Image | None = None
    area: Interval
    objects: list[DetectedObject] | None = None
    """For a tank, or a body that is not a chest: the objects in it, likeliest first."""
    signals: dict[str, Interval] | None = None
    """For a body model: the change integrated over each region, divided by the body's area."""
    breath: Breath | None = None
    """For a chest: set on the frame at which the end of an inspiration is detected."""
    heart_rate: Measurement | None = None
    """For a chest: beats per minute, set with each breath and at least every 5 s, if found."""
    apnea: Apnea | None = None
    """For a chest: set on every frame of a pause in breathing, from its tenth second on."""
    radius: Radius
    warnings: list[FrameWarning]
    samples: Matrix | None = None
    sample_images: ImageStack | None = None
    layout: Layout
    model: ModelId
    reference_id: str | None = None
    """A hash of the reference that the frame was imaged against, if there is one."""
    timing_ms: dict[str, float]
    refinement: Refinement | None = None
    seq: int | None = None
    time: float | None = None

    def __repr__(self) -> str:
        warnings = ", ".join(warning.code for warning in self.warnings) or "no warnings"
        frame = "" if self.seq is None else f" #{self.seq}"
        summary = f"area {self.area}"
        if self.signals and self.layout.sides:
            summary = f"global {self.signals['global']:.3f}{', a breath' if self.breath else ''}"
        return f"<Result{frame} of {self.model.name}: {summary}, {warnings}>"

    __str__ = __repr__

    def get_images(self) -> dict[str, Array]:
        """Return the per-pixel statistics that this result has, by field name."""
        arrays = {name: value for name, value in self if isinstance(value, np.ndarray)}
        return {name: array for name, array in arrays.items() if not name.startswith("sample")}

    def to_vtk(self, path: str | Path) -> None:
        """Write the images to the legacy VTK file `path`, with the coordinates of `to_xarray`."""
        import_views().write_vtk(self, Path(path))

    @property
    def bad_electrodes(self) -> list[int]:
        """The one-based numbers of the electrodes that any warning names."""
        return sorted({number for warning in self.warnings for number in warning.electrodes or ()})
