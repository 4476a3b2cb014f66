"""The common interface of the compared methods."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from eitflow import Model
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import Setup

TRAINED_DIRECTORY = Path(__file__).parent / "trained"

ImageEstimate = tuple[Array, Array | None]
"""The conductivity's mean and, where the method has one, its sd; both (64, 64)."""


class Method(NamedTuple):
    family: str
    setting: str
    reconstruct: Callable[[Array], ImageEstimate]


def create_flow_method(family: str, model: Model, sample_count: int) -> Method:
    session = model.create_session(Setup(samples=sample_count))

    def reconstruct_image(voltages: Array) -> ImageEstimate:
        result = session.sample_posterior(voltages)
        return result.mean, result.std

    return Method(family, f"{sample_count:,} samples", reconstruct_image)
