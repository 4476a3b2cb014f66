"""Images of a body's parameters. Fine grids are interpolated, since the modes are smooth."""

from weakref import WeakKeyDictionary

import numpy as np

from eitflow.eit.gaussian.body import GaussianBody
from eitflow.eit.gaussian.posterior import GaussianFrame, PrincipalAxes
from eitflow.eit.geometry.grid import build_interpolation, get_grid_points, transform_axes
from eitflow.runtime.arrays import Array

_MAX_EVALUATED_SIZES = {2: 64, 3: 32}


class ModeRaster:
    """The modes of `body` at the points from which images of `size` pixels a side are rendered."""

    def __init__(self, body: GaussianBody, size: int) -> None:
        self.mask = self._support = body.get_mask(size)
        self._interpolation = None
        if size > (evaluated_size := _MAX_EVALUATED_SIZES[self.mask.ndim]):
            self._interpolation = build_interpolation(evaluated_size, size)
            weights = transform_axes(self._interpolation.T, self.mask[None].astype(np.float32))
            self._support = weights[0] > 0
        self.points = get_grid_points(self._support)
        """(point, dimension)"""
        modes = body.modes.evaluate_modes(self.points)
        self.basis = np.vstack([modes.T, np.ones(len(modes), np.float32)])
        """(parameter, point)"""
        self._axis_images: WeakKeyDictionary[PrincipalAxes, Array] = WeakKeyDictionary()

    def get_axis_images(self, axes: PrincipalAxes) -> Array:
        """Return the image of each of `axes` at scale 1, (latent, point)."""
        if (images := self._axis_images.get(axes)) is None:
            images = self._axis_images[axes] = axes.transform @ self.basis
        return images

    def compute_mean(self, frame: GaussianFrame) -> Array:
        """Return the mean image of `frame`, (point,)."""
        images = self.get_axis_images(frame.spread.axes)
        mean: Array = (frame.scale * frame.features[0]) @ images + frame.log_background
        return mean

    def render_images(self, values: Array) -> Array:
        """Return the images of `values`, (image, point), with NaN outside the body."""
        fill_value = np.nan if self._interpolation is None else 0
        images = np.full((len(values), *self._support.shape), fill_value, np.float32)
        images[:, self._support] = values
        if self._interpolation is None:
            return images
        return np.where(self.mask, transform_axes(self._interpolation, images), np.float32("nan"))
