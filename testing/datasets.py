"""The public tank data sets and their accuracy metrics."""

import json
from pathlib import Path

import numpy as np
from matplotlib.path import Path as Polygon
from scipy.io import loadmat

from eitflow.eit.imaging.grid import get_pixel_centers, to_image
from eitflow.rigs import PRESETS, parse_rig
from eitflow.schemas.requests import Setup
from eitflow_training.tasks.tank.scoring import compute_dice

KIT4_LABELS_PATH = Path(__file__).parent / "data/kit4_labels.json"
"""The targets' outlines, model-labelled from the data set's photographs."""

KIT4_PROTOCOLS = {
    "all": np.arange(1264),
    "adjacent": np.arange(256),
    **{f"skip-{skip}": 256 * skip + np.arange(256) for skip in (1, 2, 3)},
}
"""The indices of each protocol's readings in a KIT4 frame."""


def drop_electrodes(rig, frame, electrodes, value=np.nan):
    """Return `frame` with `value` in every reading that drives or measures any of `electrodes`."""
    is_affected = rig.drive[:, electrodes].any(axis=1) | rig.measure[:, electrodes].any(axis=1)
    return np.where(is_affected, value, frame)


class Kit4Dataset:
    """The KIT4 tank's frames, by case name. Case "1_0" is the empty tank."""

    rig = PRESETS["kit4"]

    def __init__(self, directory):
        self._labels = json.loads(KIT4_LABELS_PATH.read_text())["cases"]
        self._frames = {
            path.stem.removeprefix("datamat_"): loadmat(path)["Uel"].T.ravel()
            for path in sorted(directory.glob("datamat_*.mat"))
        }
        self.targets = [case for case in self._frames if self._labels.get(case)]
        self.out_of_prior_cases = [case for case in self._frames if case[0] in "678"]

    def get_frame(self, case):
        return self._frames[case].copy()

    def list_objects(self, case):
        """Return the labeled objects of `case`, each a (sign, center, fraction of the tank)."""
        return [
            (1 if shape["material"] == "metal" else -1, shape["centre"], shape["radius"] ** 2)
            for shape in self._labels[case]
        ]

    def rasterize_truth(self, case):
        """Return the labeled classes of `case` on a 64 × 64 grid: 1 for metal, −1 for plastic."""
        points = get_pixel_centers(64)
        classes = np.zeros(len(points))
        for shape in self._labels[case]:
            if "vertices" in shape:
                is_inside = Polygon(shape["vertices"]).contains_points(points)
            else:
                is_inside = np.linalg.norm(points - shape["centre"], axis=1) < shape["radius"]
            classes[is_inside] = 1 if shape["material"] == "metal" else -1
        return to_image(classes, 64)

    def reconstruct_cases(self, model, protocol, cases, dead_electrode=None):
        """Return results by case, with the readings of `dead_electrode` (from 0) set to zero."""
        indices = KIT4_PROTOCOLS[protocol]
        rig, reference = self.rig.select_readings(indices), self.get_frame("1_0")[indices]
        session = model.create_session(Setup(rig=rig, reference=reference))
        dropped = [] if dead_electrode is None else [dead_electrode]
        return {
            case: session.sample_posterior(
                drop_electrodes(rig, self.get_frame(case)[indices], dropped, 0)
            )
            for case in cases
        }

    def compute_mean_dice(self, results):
        """Return the mean Dice coefficient of the labeled cases in `results`."""
        cases = [case for case in self.targets if case in results]
        return np.mean(
            [compute_dice(results[case].median, self.rasterize_truth(case)) for case in cases]
        )


class KtcDataset:
    """The four training targets of the Kuopio Tomography Challenge 2023."""

    def __init__(self, directory):
        empty = loadmat(directory / "ref.mat")
        matrices = {"drive": empty["Injref"].T.tolist(), "measure": empty["Mpat"].T.tolist()}
        self.rig = parse_rig(matrices | {"first_electrode_deg": 90, "clockwise": False})
        self.reference = empty["Uelref"].ravel()
        self.frames = [loadmat(directory / f"data{n}.mat")["Uel"].ravel() for n in range(1, 5)]
        class_codes = [loadmat(directory / f"true{n}.mat")["truth"] for n in range(1, 5)]
        self.truths = np.array([0, -1, 1])[class_codes]

    def reconstruct_level(self, model, level):
        """Return the results at difficulty `level`. Each level above 1 drops two electrodes."""
        session = model.create_session(Setup(rig=self.rig, reference=self.reference, grid=256))
        dropped = list(range(2 * (level - 1)))
        return [
            session.sample_posterior(drop_electrodes(self.rig, frame, dropped))
            for frame in self.frames
        ]

    def score_results(self, results):
        """Return the challenge's scores: the mean structural similarity of the two class masks."""
        return [
            np.mean([_compute_ssim(truth == sign, result.median == sign) for sign in (-1, 1)])
            for result, truth in zip(results, self.truths, strict=True)
        ]


def _compute_ssim(truth, result):
    offsets = np.subtract.outer(*[np.arange(256)] * 2)
    window = np.exp(-0.5 * (offsets / 80) ** 2) * (np.abs(offsets) <= 160)
    window /= window.sum(axis=1, keepdims=True)
    # The local means of the two masks and of their product.
    t, r, tr = window @ np.array([truth, result, truth & result], float) @ window.T
    luminance = (2 * t * r + 1e-4) / (t**2 + r**2 + 1e-4)
    return np.mean(luminance * (2 * (tr - t * r) + 9e-4) / (t - t**2 + r - r**2 + 9e-4))
