"""Encode images as VTK's legacy structured points, which ParaView, 3D Slicer and meshio read.

meshio cannot write this grid type, nor append to a file.
"""

import numpy as np

from eitflow.io.coordinates import compute_coordinates
from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Result


def encode_vtk_header(result: Result) -> bytes:
    """Encode the grid of `result`, and the array `inside`, which is 1 in the body and else 0."""
    coordinates = compute_coordinates(result)
    axes = [coordinates.get(name, np.zeros(1)) for name in "xyz"]
    spacing = axes[0][1] - axes[0][0]
    lines = [
        "# vtk DataFile Version 3.0",
        " ".join(filter(None, [OUTPUT_SIGNATURE, result.quantity, result.layout.unit]))
        + (f", reference {result.reference_id}" if result.reference_id else ""),
        "BINARY",
        "DATASET STRUCTURED_POINTS",
        "DIMENSIONS {} {} {}".format(*map(len, axes)),
        "ORIGIN {} {} {}".format(*(axis.min() for axis in axes)),
        f"SPACING {spacing} {spacing} {spacing}",
        f"POINT_DATA {result.median.size}\n",
    ]
    inside = np.isfinite(result.median).astype(np.float32)
    return "\n".join(lines).encode() + _encode_array("inside", inside)


def encode_vtk_images(result: Result, name_suffix: str = "") -> bytes:
    """Encode each image of `result` as an array, named as its field plus `name_suffix`."""
    images = result.get_images()
    return b"".join(_encode_array(name + name_suffix, image) for name, image in images.items())


def _encode_array(name: str, image: Array) -> bytes:
    values = image[..., ::-1, :].astype(">f4")  # VTK's y ascends
    return f"SCALARS {name} float 1\nLOOKUP_TABLE default\n".encode() + values.tobytes() + b"\n"
