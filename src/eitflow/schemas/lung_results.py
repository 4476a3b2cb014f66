"""The result of analyzing one subject's chest recordings. Frames are counted through all files."""

from pydantic import Field

from eitflow.schemas.results import (
    Apnea,
    Breath,
    DocumentedModel,
    FrameWarning,
    Interval,
    Layout,
    Matrix,
    Measurement,
    ModelId,
)


class StepFigures(DocumentedModel):
    """The figures of a step's mean breath, or their differences. None if they cannot be had."""

    eeli: Measurement | None = None
    """End-expiratory lung impedance: minus the global signal, so it rises with PEEP."""
    tidal_change: Measurement | None = None
    """As for a breath: negative, because air lowers the conductivity."""
    global_inhomogeneity: Measurement | None = None
    ventilation_delay_sd: Interval | None = None
    """The sd over ventilated pixels of the time to 40% filling, as a fraction of inspiration."""
    silent_spaces: Interval | None = None
    pendelluft: Interval | None = None
    """The pixels' own peak-to-trough changes in excess of their sum's, as a fraction of it."""
    collapse: Interval | None = None
    """The fraction of the best compliance that is lost in pixels whose best PEEP is higher."""
    overdistension: Interval | None = None
    """The same for pixels whose best PEEP is lower."""
    shares: dict[str, Interval] = Field(default_factory=dict)
    centre_of_ventilation: dict[str, Interval] = Field(default_factory=dict)

    def get_intervals(self) -> dict[str, Interval | None]:
        """Return all of the intervals, keyed by their flat column names."""
        fields = {name: getattr(self, name) for name in StepFigures.model_fields}
        shares, center = fields.pop("shares"), fields.pop("centre_of_ventilation")
        return (
            fields
            | {f"share_{name}": value for name, value in shares.items()}
            | {f"centre_{name}": value for name, value in center.items()}
        )


class Step(StepFigures):
    """A period of constant ventilation."""

    start: int
    end: int
    """The index after the step's last frame."""
    breath_count: int
    """The number of settled breaths in the mean."""
    peep: float | None = None
    driving_pressure: float | None = None
    tidal_image: Matrix | None = None
    """The mean breath's median change in log conductivity."""

    def __repr__(self) -> str:
        peep = "" if self.peep is None else f", PEEP {self.peep:g}"
        return f"<Step of frames {self.start}:{self.end}{peep}, EELI {self.eeli}>"

    __str__ = __repr__


class StepDifference(StepFigures):
    """The figures of step `second` minus those of step `first`, in which shared errors cancel."""

    first: int
    second: int


class RecordingSpan(DocumentedModel):
    """One of the analyzed recordings."""

    name: str
    start: int
    end: int
    frame_rate: float | None


class LungResult(DocumentedModel):
    """Breaths, steps and their figures, against one reference and in one lung region."""

    model: ModelId
    reference_id: str | None
    recordings: list[RecordingSpan]
    breathing_rate: Measurement | None
    """Per minute, without apneas."""
    heart_rate: Measurement | None
    """Per minute."""
    crossing_peep: Measurement | None
    """The PEEP at which collapse equals overdistension."""
    warnings: list[FrameWarning]
    steps: list[Step]
    differences: list[StepDifference]
    """Between consecutive steps."""
    apneas: list[Apnea]
    breaths: list[Breath]
    impedance: Matrix
    """(frame,): minus the global signal, without the heartbeat."""
    channels: dict[str, Matrix]
    """The ventilator's signals, each (frame,)."""
    cardiac_image: Matrix | None
    """The median change in log conductivity from diastole to systole."""
    lung_region: Matrix
    """1 in the lung region, and 0 in the rest of the body."""
    layout: Layout

    def __repr__(self) -> str:
        counts = f"{len(self.breaths)} breaths, {len(self.steps)} steps"
        return f"<{type(self).__name__} of {len(self.impedance)} frames: {counts}>"

    __str__ = __repr__
