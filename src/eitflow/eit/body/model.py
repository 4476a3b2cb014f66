"""The body model: the change in log conductivity inside an outline, against a reference."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial

import numpy as np

from eitflow.eit.body.flow_model import BodyFlowModel
from eitflow.eit.body.geometry import ElectrodeMapping
from eitflow.eit.body.gpu import create_body_reduction
from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.body.statistics import compute_inclusions, compute_intervals
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.difference.prior import BODY_NOISE_MODEL
from eitflow.eit.geometry.outline import to_pairs
from eitflow.eit.imaging.frame import ImageStatistics
from eitflow.eit.imaging.gpu_reducer import GpuImageReducer
from eitflow.eit.imaging.objects import ObjectFinder
from eitflow.inference.adapter import ModelAssets
from eitflow.numerics.medians import compute_moments
from eitflow.numerics.sample_products import QuantizedMatrix
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import Gpu
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import DetectedObject, Layout

_MAP_NAMES = ("median", "mean", "std", "inclusion_probability")

_get_raster = lru_cache(16)(BodyRaster)


class BodyModel(BodyFlowModel):
    """The flow of a 2D body with one ring of electrodes."""

    def __init__(self, assets: ModelAssets, setup: Setup) -> None:
        super().__init__(assets, setup)
        self.raster = _get_raster(self.spec)
        self.modes = self.raster.extract_cells(self.constants["modes"])
        """(cell, mode)"""
        self._quantized_modes = QuantizedMatrix(self.modes)
        self.signal_matrix = self.raster.weights @ self.modes
        """(region, mode): maps parameters to the regions' signals."""
        mapping = self.raster.geometry.map_electrodes(self.rig)
        self.layout = _build_layout(self.raster, mapping)
        self._bind_rig(GapPairs(self.rig.electrode_count), BODY_NOISE_MODEL, mapping)

    def compute_cell_values(self, parameters: Array) -> Array:
        """Evaluate `parameters` on the raster: (sample, mode) -> (cell, sample)."""
        return self._quantized_modes.multiply_samples(parameters)

    def compute_image_statistics(self, parameters: Array) -> ImageStatistics:
        raster, inclusion = self.raster, self.spec.inclusion
        values = self.compute_cell_values(parameters)
        probabilities, areas = compute_inclusions(
            values, raster.is_inner, raster.weights[0], inclusion.of_peak, inclusion.least
        )
        cell_maps = np.vstack([compute_moments(values), probabilities])
        return self._build_statistics(
            cell_maps, areas, self.signal_matrix @ parameters.T, parameters
        )

    def rasterize_samples(self, parameters: Array) -> Array:
        return self.raster.render_images(self.compute_cell_values(parameters).T, self.setup.grid)

    def create_gpu_reducer(self, gpu: Gpu) -> GpuImageReducer:
        reduction = create_body_reduction(gpu, self.spec, self.raster, self.modes)
        return GpuImageReducer(
            self._compute_transform, reduction, self._build_statistics, self.calibration.inflation
        )

    def _build_statistics(
        self, cell_maps: Array, areas: Array, signals: Array, parameters: Array
    ) -> ImageStatistics:
        """Combine `cell_maps`, (map, cell), `areas`, (sample,), and `signals`, (region, sample).

        The objects are found in `parameters`, (sample, mode).
        """
        images = self.raster.render_images(cell_maps, self.setup.grid)
        maps = dict(zip(_MAP_NAMES, images, strict=True))
        intervals = compute_intervals(self.raster.regions, signals)
        objects = None if self.spec.is_thorax else self._find_objects(parameters)
        return ImageStatistics(maps, areas, intervals, self.layout, objects)

    @cached_property
    def _find_objects(self) -> Callable[[Array], list[DetectedObject]]:
        return partial(
            ObjectFinder(self.raster.inner_mask, self.layout).find_objects_in_modes,
            basis=self.modes[self.raster.is_inner],
            min_change=self.spec.inclusion.least,
        )


def _build_layout(raster: BodyRaster, mapping: ElectrodeMapping) -> Layout:
    geometry = raster.geometry
    arc_positions = geometry.rotate_electrodes(mapping.rotation)[mapping.permutation]
    positions = geometry.outline.interpolate(arc_positions)
    return Layout(
        electrodes=len(positions),
        first_electrode_deg=round(float(np.degrees(np.angle(positions[0]))), 1) % 360,
        clockwise=bool(np.sum(np.diff(arc_positions, append=arc_positions[0]) % 1) > 1.5),
        outline=to_pairs(geometry.outline.vertices),
        positions=to_pairs(positions),
        electrode_width=geometry.electrode_width,
        sides=raster.sides,
        center=[geometry.center.real, geometry.center.imag],
        scale=geometry.radius,
    )
