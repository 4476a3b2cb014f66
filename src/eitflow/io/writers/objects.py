"""The object columns of a frame: a fixed number of slots, likeliest first."""

from math import nan

import numpy as np

from eitflow.analysis.objects.tracking import ObjectTracker
from eitflow.io.coordinates import get_image_dims
from eitflow.io.writers.scalars import flatten_intervals
from eitflow.runtime.arrays import Arrays
from eitflow.schemas.results import Result

SLOT_COUNT = 6

Cells = dict[str, float | str]


class ObjectTable:
    """Must be given a recording's results in order. It has no columns if they have no objects."""

    def __init__(self, template: Result) -> None:
        self._has_objects = template.objects is not None
        self._tracker = ObjectTracker(template.layout.scale or 1)
        intervals = dict.fromkeys([*reversed(get_image_dims(template)), "fraction"])
        self._empty_slot: Cells = {"track": nan, "kind": "", "probability": nan}
        self._empty_slot |= flatten_intervals(intervals)

    def build_cells(self, result: Result | None) -> Cells:
        """Return a column per slot and field, such as `object_1_x_median`."""
        if not self._has_objects:
            return {}
        return {"object_count": _count_objects(result)} | {
            f"object_{number}_{name}": value
            for number, slot in enumerate(self._fill_slots(result), 1)
            for name, value in slot.items()
        }

    def build_arrays(self, result: Result | None) -> Arrays:
        """Return an array of shape (slot,) per field, such as `object_x_median`."""
        if not self._has_objects:
            return {}
        slots = self._fill_slots(result)
        return {"object_count": np.array(_count_objects(result), float)} | {
            f"object_{name}": np.array(
                [slot[name] for slot in slots], "U10" if name == "kind" else float
            )
            for name in self._empty_slot
        }

    def _fill_slots(self, result: Result | None) -> list[Cells]:
        objects = (result and result.objects) or []
        slots: list[Cells] = [
            {
                "track": track,
                "kind": item.kind,
                "probability": item.probability,
                **flatten_intervals({**item.centroid, "fraction": item.fraction}),
            }
            for item, track in zip(objects, self._tracker.assign_tracks(objects), strict=True)
        ]
        return (slots + [self._empty_slot] * SLOT_COUNT)[:SLOT_COUNT]


def _count_objects(result: Result | None) -> float:
    return len(result.objects or ()) if result else nan
