"""Rigs: a device's electrodes, measurement protocol and orientation."""

from eitflow.rigs.differential import DifferentialTransform
from eitflow.rigs.field import RigField, parse_rig, resolve_rig, rig_object
from eitflow.rigs.presets import PRESETS, describe_matching_presets, find_presets
from eitflow.rigs.rig import MAX_READINGS, Rig

__all__ = [
    "MAX_READINGS",
    "PRESETS",
    "DifferentialTransform",
    "Rig",
    "RigField",
    "describe_matching_presets",
    "find_presets",
    "parse_rig",
    "resolve_rig",
    "rig_object",
]
