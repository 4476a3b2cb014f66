"""The implementation of a result's `plot`, `to_xarray`, `to_arviz` and `to_vtk` methods.

Matplotlib and xarray are slow to import, so each function imports only the one that it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from eitflow.io.vtk import encode_vtk_header, encode_vtk_images
from eitflow.runtime.files import write_atomically
from eitflow.schemas.problem_results import ProblemResult
from eitflow.schemas.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import Dataset, DataTree


def plot_result(result: Result | ProblemResult) -> "Figure":
    """Plot `result`: an EIT frame's images, or an inverse problem's posterior."""
    from eitflow.io.plots.frame import plot_frame
    from eitflow.io.plots.problem import plot_problem

    return plot_frame(result) if isinstance(result, Result) else plot_problem(result)


def to_xarray(result: Result | ProblemResult) -> "Dataset":
    """Convert every array of `result`. Intervals lie along `band`: low, median and high."""
    from eitflow.io.datasets import build_dataset

    return build_dataset(result)


def to_arviz(result: Result | ProblemResult) -> "DataTree":
    """Convert the samples of `result` to one chain of the ArviZ group `posterior`."""
    from eitflow.io.datasets import build_inference_data

    return build_inference_data(result)


def write_vtk(result: Result, path: Path) -> None:
    """Write the images of `result` to `path` atomically, as a legacy VTK file."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(encode_vtk_header(result) + encode_vtk_images(result))
