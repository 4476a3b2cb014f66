"""The flow of a body of any shape, in 2D or 3D."""

from functools import lru_cache

import numpy as np

from eitflow.eit.body.flow_model import BodyFlowModel
from eitflow.eit.body.geometry import map_electrodes
from eitflow.eit.body.mesh_constants import deserialize_body
from eitflow.eit.body.mesh_raster import MeshRaster
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.body.statistics import compute_inclusions, compute_interval_bounds
from eitflow.eit.difference.pairs import FlooredGapPairs
from eitflow.eit.difference.prior import NoiseModel
from eitflow.eit.imaging.frame import ImageStatistics
from eitflow.eit.imaging.objects import ObjectFinder
from eitflow.inference.adapter import ModelAssets
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import Layout

MESH_NOISE_MODEL = NoiseModel(ignores_factor=True, floor=0.05, exponent=0.9, tolerated_level=0.02)
"""Nearly proportional to the readings, so that the weak ones, which see the middle, count."""

_MAP_NAMES = ("low", "median", "high", "mean", "std", "inclusion_probability")


class MeshBodyModel(BodyFlowModel):
    def __init__(self, assets: ModelAssets, setup: Setup) -> None:
        super().__init__(assets, setup)
        mapping = map_electrodes(self.rig, self.spec.has_listed_electrodes)
        self._raster, self.layout, self._finder = _get_geometry(assets, tuple(mapping.permutation))
        self._modes = self.constants["modes"].T.astype(np.float32, order="C")
        """(cell, mode)"""
        self._bind_rig(FlooredGapPairs(self.rig.electrode_count), MESH_NOISE_MODEL, mapping)

    def compute_image_statistics(self, parameters: Array) -> ImageStatistics:
        values, inclusion = self._modes @ parameters.T, self.spec.inclusion
        weights = np.full(len(values), 1 / len(values), np.float32)
        probabilities, areas = compute_inclusions(
            values, weights > 0, weights, inclusion.of_peak, inclusion.least
        )
        mean = self._modes @ parameters.mean(axis=0)
        variance = np.vecdot(values, values) / len(parameters) - mean**2
        cell_maps = [*compute_interval_bounds(values), mean, variance.clip(0) ** 0.5, probabilities]
        images = self._raster.render_images(np.array(cell_maps), self.setup.grid)
        objects = self._finder.find_objects_in_modes(
            parameters, self._modes, min_change=inclusion.least
        )
        maps = dict(zip(_MAP_NAMES, images, strict=True))
        return ImageStatistics(maps, areas, layout=self.layout, objects=objects)

    def rasterize_samples(self, parameters: Array) -> Array:
        return self._raster.render_images(parameters @ self._modes.T, self.setup.grid)


@lru_cache(8)
def _get_geometry(
    assets: ModelAssets, permutation: tuple[int, ...]
) -> tuple[MeshRaster, Layout, ObjectFinder]:
    spec, mask = assets.manifest.recipe.problem, assets.constants["raster_mask"]
    assert isinstance(spec, BodySpec)
    body = deserialize_body(spec, assets.constants)
    layout = body.build_layout(np.array(permutation))
    return MeshRaster(body.mesh, mask), layout, ObjectFinder(mask, layout)
