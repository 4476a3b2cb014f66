"""The `rig` field of a request: a preset's name or a rig object."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Tag

from eitflow.rigs.differential import find_single_ended
from eitflow.rigs.objects import MatrixRig, PresetRig, RigObject, RingRig, TableRig
from eitflow.rigs.presets import PRESETS, get_preset
from eitflow.rigs.rig import Rig
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import StrictModel, parse_model

_UNION_TAG_BY_KEY = {
    "preset": "named",
    "abmn": "table",
    "protocol": "ring",
    "drive": "matrices",
    "measure": "matrices",
}


def rig_object(rig: Rig) -> str | dict[str, Any]:
    """Serialize `rig` for a request: its name if it is a preset, otherwise a JSON rig object."""
    if PRESETS.get(rig.name) is rig:
        return rig.name
    return MatrixRig.from_rig(rig).model_dump(mode="json")


def _get_union_tag(rig: Any) -> str | None:
    if isinstance(rig, str):
        return "name"
    keys = type(rig).model_fields if isinstance(rig, RigObject) else rig
    if not isinstance(keys, dict):
        return None
    return next((tag for key, tag in _UNION_TAG_BY_KEY.items() if key in keys), None)


RigField = Annotated[
    Annotated[str, Tag("name")]
    | Annotated[PresetRig, Tag("named")]
    | Annotated[MatrixRig, Tag("matrices")]
    | Annotated[TableRig, Tag("table")]
    | Annotated[RingRig, Tag("ring")],
    Discriminator(
        _get_union_tag,
        custom_error_type="rig",
        custom_error_message=(
            "expected a preset's name, or an object with preset, protocol, abmn, "
            "or drive and measure"
        ),
    ),
    BeforeValidator(lambda rig: rig_object(rig) if isinstance(rig, Rig) else rig),
]


class _RigWrapper(StrictModel):
    rig: RigField


def resolve_rig(rig: RigField) -> Rig:
    """Build the Rig that a validated `rig` field describes. Raise InputError if it is unusable."""
    resolved = get_preset(rig) if isinstance(rig, str) else rig.build_rig()
    if not resolved.measure.any():
        raise InputError("the rig measures nothing: all of its measurement weights are zero")
    if resolved.magnitudes and find_single_ended(resolved).any():
        raise InputError(
            "the rig reports magnitudes of single-ended readings, whose signs cannot be restored; "
            "send signed readings"
        )
    return resolved


def parse_rig(data: Any) -> Rig:
    """Validate `data`, a preset's name or a rig object as a dict, and build its Rig."""
    return resolve_rig(parse_model(_RigWrapper, {"rig": data}).rig)
