"""The arrays that .npz, .mat and .nc files share, with one row per frame or per breath."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eitflow.io.coordinates import get_image_dims
from eitflow.io.writers.objects import ObjectTable
from eitflow.io.writers.scalars import (
    extract_breath_scalars,
    extract_frame_scalars,
    format_warning_codes,
)
from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.runtime.arrays import Arrays
from eitflow.schemas.results import Breath, Result

_TIDAL_FIELDS = ("tidal_image", "tidal_low", "tidal_high")


class Column(NamedTuple):
    dims: tuple[str, ...]
    """The axes' names. The first is "frame" or "breath"."""
    template: NDArray[Any]
    """Has the shape and type of every row."""


class RowBuilder:
    def __init__(self, template: Result) -> None:
        """Build rows with the fields and shapes of `template`."""
        self._template, self._images = template, template.get_images()
        self._objects = ObjectTable(template)
        frame_row = self.build_frame_row(FrameOutcome(0, None, None))
        breath_row = self.build_breath_row(None) if template.layout.sides else {}
        self.columns = {
            name: Column((axis, *self._get_row_dims(name, value)), value)
            for axis, row in (("frame", frame_row), ("breath", breath_row))
            for name, value in row.items()
        }

    def build_frame_row(self, outcome: FrameOutcome) -> Arrays:
        result, scalars = outcome.result, extract_frame_scalars(outcome, self._template)
        electrodes = np.arange(1, self._template.layout.electrodes + 1)
        return {
            **{
                name: getattr(result, name) if result else np.full_like(image, np.nan)
                for name, image in self._images.items()
            },
            **{name: np.array(value) for name, value in scalars.items()},
            "warnings": np.array(format_warning_codes(outcome), dtype="U96"),
            "bad_electrodes": np.isin(electrodes, result.bad_electrodes if result else []),
            "reference_id": np.array((result and result.reference_id) or "", dtype="U12"),
            **self._objects.build_arrays(result),
        }

    def build_breath_row(self, breath: Breath | None) -> Arrays:
        row: Arrays = {name: getattr(breath, name, self._template.median) for name in _TIDAL_FIELDS}
        scalars = extract_breath_scalars(breath)
        return row | {name: np.array(float(value)) for name, value in scalars.items()}

    def _get_row_dims(self, name: str, value: NDArray[Any]) -> tuple[str, ...]:
        if value.ndim == 1:
            return ("object",) if name.startswith("object_") else ("electrode",)
        return get_image_dims(self._template) if value.ndim else ()
