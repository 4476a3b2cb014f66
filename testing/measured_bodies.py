"""The measured ACT5 box, Ottawa pail and RPI phantom, with their recipes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.rigs import PRESETS
from eitflow.rigs.protocols import build_product_rig

RECIPE_DIRECTORY = Path(__file__).parent / "data/bodies"
ACT5_SPHERE_CM = (4.25, -8.5, -4.25)


def read_act5(directory, case):
    """Return the rig and the frames, (100, reading), of `case`: "saline" or "1targ"."""
    data = loadmat(directory / f"ACT5_05282021_100_{case}_opt_gr.mat")
    rig = build_product_rig("act5", data["current_patterns"].T, np.eye(32))
    return rig, data["frame_voltage"].T.reshape(-1, rig.reading_count)


def read_ottawa(directory, phantom):
    """Return the rig, the reference and the frames of `phantom`: "ph3t2" or "ph2t1"."""
    data = loadmat(directory / f"avgdata_{phantom}.mat")
    rig = replace(PRESETS["eidors-256"], first_electrode_deg=0.0, clockwise=False)
    frames = [data[key].ravel() for key in sorted(data) if key.startswith("vvAvg")]
    return rig, data["vvRef"].ravel(), frames


def read_rpi(directory):
    """Return the rig, and the frames in volts of the saline alone and of the phantom."""
    data = loadmat(directory / "Rensselaer_EIT_Phantom.mat")
    angles = np.outer(np.arange(1, 17), 2 * np.pi * np.arange(1, 33) / 32)
    rig = build_product_rig(
        "rpi", 2e-4 * np.vstack([np.cos(angles), np.sin(angles[:-1])]), np.eye(32)
    )
    return rig, *(data[key].ravel().real / 1000 for key in ("ACT2006_homog", "ACT2000_phant"))


def get_centroid(detected_object):
    """Return the median position of `detected_object`, (dimension,)."""
    return np.array([interval.median for interval in detected_object.centroid.values()])


def build_rpi_regions():
    """Return each region's true conductivity in S/m and its 64 × 64 mask, by name.

    An organ's region lies within 3 cm of a model-labelled center, and the saline's along the wall.
    """
    axis = 15 * get_pixel_axis(64)
    points = axis - 1j * axis[:, None]
    return {
        "saline": (0.424, np.abs(np.abs(points) - 13.75) < 0.75),
        "lung at +x": (0.24, np.abs(points - (7.5 + 2j)) < 3),
        "lung at -x": (0.24, np.abs(points - (-7.5 + 2j)) < 3),
        "heart": (0.75, np.abs(points + 7j) < 3),
    }
