"""Rig objects: the schemas in which a request or a rig file describes a rig."""

import re
from abc import abstractmethod
from dataclasses import replace
from math import isqrt
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from eitflow.rigs.presets import TOOLKIT_ORIENTED_PRESETS, get_preset
from eitflow.rigs.protocols import (
    DrivenPolicy,
    ReadingOrder,
    build_dipoles,
    build_product_rig,
    build_ring_rig,
)
from eitflow.rigs.rig import MAX_ELECTRODES, MAX_READINGS, MIN_ELECTRODES, Rig
from eitflow.runtime.validation import StrictModel

MIN_WEIGHT, MAX_WEIGHT = 1e-12, 1e9  # squared products of weights must not underflow or overflow
MAX_IMBALANCE = 0.02  # of a pattern's total current; rounded or measured currents never sum to 0


def _convert_to_lists(rows: Any) -> Any:
    return rows.tolist() if isinstance(rows, np.ndarray) else rows


_ROW_LIMITS = Field(min_length=1, max_length=MAX_READINGS, fail_fast=True)
_ACCEPT_ARRAY = BeforeValidator(_convert_to_lists)

ElectrodeCount = Annotated[int, Field(ge=MIN_ELECTRODES, le=MAX_ELECTRODES, strict=True)]
Index = Annotated[int, Field(ge=0, lt=MAX_READINGS)]
Weight = Annotated[float, Field(ge=-MAX_WEIGHT, le=MAX_WEIGHT, strict=True)]
WeightRow = Annotated[list[Weight], Field(min_length=MIN_ELECTRODES, max_length=MAX_ELECTRODES)]
WeightMatrix = Annotated[list[WeightRow], _ROW_LIMITS, _ACCEPT_ARRAY]


class Orientation(StrictModel):
    """Defaults to the preset's orientation, or else to electrode 1 at the top and clockwise."""

    first_electrode_deg: float | None = Field(None, ge=-360, le=360, strict=True)
    """The angle of electrode 1 in degrees, counter-clockwise from three o'clock."""
    clockwise: StrictBool | None = None
    """Whether electrode numbers increase clockwise."""

    def apply_to(self, rig: Rig) -> Rig:
        """Return `rig` with the fields that are set here overriding its own."""
        settings = self.model_dump(include=set(RigObject.model_fields), exclude_none=True)
        if self.first_electrode_deg is not None and rig.name in TOOLKIT_ORIENTED_PRESETS:
            settings.setdefault("name", f"{rig.name}-oriented")  # so that a thorax keeps the angle
        return replace(rig, **settings) if settings else rig


class RigObject(Orientation):
    """The fields that all rig objects share."""

    name: str | None = Field(None, min_length=1, max_length=64)
    magnitudes: StrictBool | None = None
    """Whether the device reports absolute values instead of signed readings."""

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        if name and not name.isprintable():
            raise ValueError("must be one line of printable characters")
        return name

    def build_rig(self) -> Rig:
        return self.apply_to(self._build_protocol())

    @abstractmethod
    def _build_protocol(self) -> Rig: ...


class PresetRig(RigObject):
    """A preset, optionally rotated or mirrored."""

    preset: str

    def _build_protocol(self) -> Rig:
        return get_preset(self.preset)


class MatrixRig(RigObject):
    """Any protocol. A frame lists every reading of the first pattern, then of the second, ..."""

    drive: WeightMatrix
    """(pattern, electrode): currents into the body, in amperes or any multiple."""
    measure: WeightMatrix
    """(reading, electrode): weights on the electrode potentials."""
    select: Annotated[list[tuple[Index, Index]], _ROW_LIMITS, _ACCEPT_ARRAY] | None = None
    """For a subset of the combinations: each reading's zero-based `drive` and `measure` rows."""

    @classmethod
    def from_rig(cls, rig: Rig) -> Self:
        drive, drive_indices = np.unique(rig.drive, axis=0, return_inverse=True)
        measure, measure_indices = np.unique(rig.measure, axis=0, return_inverse=True)
        return cls(
            drive=drive.tolist(),
            measure=measure.tolist(),
            select=np.column_stack([drive_indices, measure_indices]).tolist(),
            **{setting: getattr(rig, setting) for setting in RigObject.model_fields},
        )

    @field_validator("drive", "measure")
    @classmethod
    def _check_row_lengths(cls, rows: list[list[float]]) -> list[list[float]]:
        for index, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise ValueError(
                    f"row {index} has {len(row)} entries, but row 0 has {len(rows[0])}"
                )
        return rows

    @field_validator("drive", "measure")
    @classmethod
    def _check_min_weight(cls, rows: list[list[float]]) -> list[list[float]]:
        for index, max_weight in enumerate(np.abs(rows).max(axis=1)):
            if 0 < max_weight < MIN_WEIGHT:
                raise ValueError(f"row {index} is below {MIN_WEIGHT:g} in every entry; scale it up")
        return rows

    @field_validator("drive")
    @classmethod
    def _check_current_conservation(cls, rows: list[list[float]]) -> list[list[float]]:
        is_balanced = np.abs(np.sum(rows, axis=1)) < MAX_IMBALANCE * np.abs(rows).sum(axis=1)
        if not is_balanced.all():
            raise ValueError(
                f"row {is_balanced.argmin()} must have currents that sum to zero; "
                "give a row per pattern and a column per electrode (is it transposed?)"
            )
        return rows

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.drive[0]) != len(self.measure[0]):
            raise ValueError(
                f"drive has {len(self.drive[0])} columns and measure {len(self.measure[0])}, "
                "but both need one per electrode (is one transposed?)"
            )
        drive_count, measure_count = row_counts = len(self.drive), len(self.measure)
        if self.select is None and drive_count * measure_count > MAX_READINGS:
            raise ValueError(
                f"{drive_count} drive rows × {measure_count} measure rows exceed the limit of "
                f"{MAX_READINGS} readings; if only a subset is measured, list it in select"
            )
        if self.select is not None and (np.max(self.select, axis=0) >= row_counts).any():
            raise ValueError(
                f"select has an index out of range for {drive_count} drive rows and "
                f"{measure_count} measure rows"
            )
        return self

    def _build_protocol(self) -> Rig:
        drive, measure = np.array(self.drive), np.array(self.measure)
        if self.select is None:
            return build_product_rig("matrices", drive, measure)
        drive_indices, measure_indices = np.transpose(self.select)
        return Rig("matrices", drive[drive_indices], measure[measure_indices])


class TableRig(RigObject):
    """A four-electrode protocol, with one table row per reading."""

    abmn: Annotated[list[tuple[Index, Index, Index, Index]], _ROW_LIMITS, _ACCEPT_ARRAY]
    """Current enters at A and leaves at B; the reading is U[M] − U[N]."""
    electrodes: ElectrodeCount | None = None
    """The electrode count. Default: inferred from the highest number in the table."""
    numbered_from: Literal[0, 1] | None = None
    """The number of the first electrode. Default: the lowest number in the table."""

    @model_validator(mode="after")
    def _check_electrode_numbers(self) -> Self:
        table = np.array(self.abmn)
        first, count = self._infer_numbering()
        if self.numbered_from is None and first == 1 and table.max() < count:
            raise ValueError(
                f"abmn contains neither 0 nor {count}, so its numbering is ambiguous; "
                "set numbered_from"
            )
        if not MIN_ELECTRODES <= count <= MAX_ELECTRODES:
            raise ValueError(
                f"abmn must have {MIN_ELECTRODES} to {MAX_ELECTRODES} electrodes, but has {count}"
            )
        is_invalid = (table < first) | (table >= first + count) | (table == table[:, [1, 0, 3, 2]])
        if is_invalid.any():
            raise ValueError(
                f"abmn row {is_invalid.any(axis=1).argmax()} needs electrodes from {first} to "
                f"{first + count - 1}, with A different from B and M different from N"
            )
        return self

    def _infer_numbering(self) -> tuple[int, int]:
        """Return the number of the first electrode and the electrode count."""
        lowest, highest = int(np.min(self.abmn)), int(np.max(self.abmn))
        first = min(lowest, 1) if self.numbered_from is None else self.numbered_from
        return first, self.electrodes or highest + 1 - first

    def _build_protocol(self) -> Rig:
        first, count = self._infer_numbering()
        a, b, m, n = np.transpose(self.abmn) - first
        return Rig("table", build_dipoles(a, b, count), build_dipoles(m, n, count))


class RingRig(RigObject):
    """Current enters at each electrode i in turn, with a reading at every electrode j."""

    protocol: str = Field(pattern=r"^(adjacent|opposite|skip-\d{1,3})$")
    """Where the current leaves: at i + 1, opposite i, or at i + 1 + n for `skip-n`."""
    sense: str = Field("adjacent", pattern=r"^(adjacent|opposite|skip-\d{1,3}|single-ended)$")
    """The second electrode of reading j, in the same notation; `single-ended` has none."""
    electrodes: ElectrodeCount = 16
    order: ReadingOrder = "fixed"
    """Whether each pattern's readings start at the first electrode, or at i."""
    sign: Literal[1, -1] = 1
    """1 for U[j] − U[j+1] with current entering at i, −1 for the reverse."""
    driven: DrivenPolicy = "dropped"
    """How frames list the readings on driven electrodes; `blank` ones are listed but ignored."""

    @field_validator("protocol", "sense", mode="before")
    @classmethod
    def _normalize_spacing(cls, text: Any, info: ValidationInfo) -> str:
        """Accept any case, and a space, an underscore or nothing in place of the hyphen."""
        spacing = re.sub(r"^(skip|single)[ _]?(?=\w)", r"\1-", str(text).strip().lower())
        names = ["adjacent", "opposite", *(["single-ended"] if info.field_name == "sense" else [])]
        if spacing not in names and not re.fullmatch(r"skip-\d{1,3}", spacing):
            raise ValueError(f"must be {', '.join(names)}, or skip-n for a number n, as in skip-4")
        return spacing

    @field_validator("order", "driven", mode="before")
    @classmethod
    def _ignore_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_spacings(self) -> Self:
        for key, spacing in (("protocol", self.protocol), ("sense", self.sense)):
            if spacing == "opposite" and self.electrodes % 2:
                raise ValueError(f"{key} 'opposite' needs an even number of electrodes")
            if spacing != "single-ended" and self._parse_step(spacing) >= self.electrodes:
                raise ValueError(f"{key} '{spacing}' skips past all {self.electrodes} electrodes")
        if self.electrodes**2 > MAX_READINGS:
            raise ValueError(
                f"electrodes: {self.electrodes} electrodes give more than {MAX_READINGS} readings; "
                f"above {isqrt(MAX_READINGS)} electrodes, list a subset in drive, measure and "
                "select, such as one reading of each reciprocal pair"
            )
        return self

    def _parse_step(self, spacing: str) -> int:
        named_steps = {"adjacent": 1, "opposite": self.electrodes // 2}
        return named_steps.get(spacing) or int(spacing.removeprefix("skip-")) + 1

    def _build_protocol(self) -> Rig:
        return build_ring_rig(
            self.protocol,
            self.electrodes,
            drive_step=self._parse_step(self.protocol),
            measure_step=None if self.sense == "single-ended" else self._parse_step(self.sense),
            order=self.order,
            sign=self.sign,
            driven=self.driven,
        )
