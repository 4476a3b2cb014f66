// The marks that change with every frame, in the coordinates of geometry.js.

import { AXIS_NAMES, getPlaneAxes, toImageCoordinate } from "./slices.js";

const MIN_ARM_LENGTH = 3;

/**
 * Returns a cross over each object's 90% intervals and the trail of its track, projected onto `plane`,
 * and the lines of the other slices. `tracks` is the return value of `ObjectTracks.getTracks`.
 */
export function buildMarks({ objects, layout }, plane, tracks) {
  const axes = getPlaneAxes(plane);
  const crosses = (objects ?? []).map(({ centroid }, index) => {
    const [[left, x, right], [bottom, y, top]] = axes.map((axis) => scaleInterval(centroid, axis, layout));
    const { number = index + 1, trail = [] } = tracks?.[index] ?? {};
    return {
      number,
      path: `M${left},${-y}H${right}M${x},${-bottom}V${-top}`,
      trailPath: trail.map((point, order) => `${order ? "L" : "M"}${scalePoint(point, axes, layout)}`).join(""),
      position: [x + 9, -y - 9],
    };
  });
  const [cursorX, cursorY] = axes.map((axis) => 100 * plane?.point[axis]);
  return { crosses, cursorPath: plane ? `M${cursorX},-100v200M-100,${-cursorY}h200` : "" };
}

function scalePoint(point, axes, layout) {
  const [x, y] = axes.map((axis) => 100 * toImageCoordinate(point[axis], axis, layout));
  return [x, -y];
}

function scaleInterval(centroid, axis, layout) {
  const [low, median, high] = ["low", "median", "high"].map(
    (statistic) => 100 * toImageCoordinate(centroid[AXIS_NAMES[axis]][statistic], axis, layout),
  );
  return [Math.min(low, median - MIN_ARM_LENGTH), median, Math.max(high, median + MIN_ARM_LENGTH)];
}
