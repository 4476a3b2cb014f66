// Axis-aligned slices of a volume. A `plane` is { normal, point }: an axis index, and x, y, z in [−1, 1].

import { decodeArray } from "../api/arrays.js";

export const AXIS_NAMES = ["x", "y", "z"];

export const isVolume = ({ layout }) => layout.positions?.shape[1] === 3;

/** Returns the indices of the horizontal and the vertical axis. A 2D image has no `plane`. */
export const getPlaneAxes = (plane) => [0, 1, 2].filter((axis) => axis !== (plane?.normal ?? 2));

export const toImageCoordinate = (value, axis, { center, scale }) => (value - (center?.[axis] ?? 0)) / (scale ?? 1);
export const toRecipeCoordinate = (value, axis, { center, scale }) => (center?.[axis] ?? 0) + (scale ?? 1) * value;

export const toVoxelIndex = (value, size) => Math.min(Math.max(Math.floor(((value + 1) / 2) * size), 0), size - 1);
export const toVoxelCenter = (index, size) => (2 * index + 1) / size - 1;

/** Returns the pixels of `image`, or of its slice at `plane`, with row 0 at the top. */
export const decodeImage = (image, plane) => extractSlice(decodeArray(image), image.shape.at(-1), plane);

/** `values` has the axes (z, y, x), and its y descends. */
export function extractSlice(values, size, plane) {
  if (!plane) return values;
  const [horizontal, vertical] = getPlaneAxes(plane);
  const voxel = plane.point.map((value) => toVoxelIndex(value, size));
  return Float32Array.from({ length: size ** 2 }, (_, index) => {
    [voxel[horizontal], voxel[vertical]] = [index % size, size - 1 - Math.floor(index / size)];
    return values[(voxel[2] * size + size - 1 - voxel[1]) * size + voxel[0]];
  });
}
