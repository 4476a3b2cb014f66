// Converts a result's layout to SVG paths, in coordinates where the image spans ±100 and y points down.

import { decodeArray } from "../api/arrays.js";
import { AXIS_NAMES, getPlaneAxes } from "./slices.js";

const CIRCLE_VERTEX_COUNT = 120;
const ELECTRODE_LABEL_OFFSET = 13.5;
const SIDE_LABEL_OFFSET = 27;
const MIN_ELECTRODE_RANGE = 0.1; // A slice shows the electrodes within this distance, or their half width.

const cache = new Map(); // the normal of a slice, or undefined -> { key, geometry }

/**
 * Returns the geometry of a 2D result, or of a 3D result's slice at `plane`. It is the same object while the
 * layout is unchanged, so that callers can compare by identity.
 */
export function getGeometry({ layout, warnings }, plane) {
  const badElectrodes = warnings
    .filter(({ code }) => code === "bad_electrode")
    .flatMap(({ electrodes }) => electrodes ?? []);
  const { outline, positions, holes, ...otherFields } = layout;
  const arrayBytes = [outline, positions, ...(holes ?? [])].map((array) => array?.data);
  const key = `${JSON.stringify(otherFields)} ${arrayBytes} ${badElectrodes} ${plane?.point[plane.normal]}`;
  if (key !== cache.get(plane?.normal)?.key) {
    const geometry = plane ? buildSliceGeometry(layout, badElectrodes, plane) : buildGeometry(layout, badElectrodes);
    cache.set(plane?.normal, { key, geometry });
  }
  return cache.get(plane?.normal).geometry;
}

function buildGeometry(layout, badElectrodes) {
  const { electrodes: electrodeCount, first_electrode_deg, clockwise, outline, positions, holes } = layout;
  const vertices = outline ? decodePoints(outline) : buildCircle(CIRCLE_VERTEX_COUNT, 0, false);
  const rings = [vertices, ...(holes ?? []).map((hole) => decodePoints(hole))];
  const centers = positions ? decodePoints(positions) : buildCircle(electrodeCount, first_electrode_deg, clockwise);
  const width = 100 * (layout.electrode_width ?? Math.PI / electrodeCount);
  return {
    outlinePath: rings.map((ring) => `M${ring.join("L")}Z`).join(""),
    electrodes: centers.map((center, index) => ({
      ...buildElectrode(center, computeBoundaryNormal(rings, center), width),
      number: index + 1,
      isBad: badElectrodes.includes(index + 1),
    })),
    sides: layout.sides ? buildSideLabels(layout.sides, vertices) : [],
  };
}

/** The voxels define a slice's edge. It shows the electrodes near it, and every bad one. */
function buildSliceGeometry({ positions, electrode_width, sides }, badElectrodes, plane) {
  const [values, axes] = [decodeArray(positions), getPlaneAxes(plane)];
  const maxDistance = Math.max(MIN_ELECTRODE_RANGE, (electrode_width ?? 0) / 2);
  const electrodes = decodePoints(positions, axes).flatMap(([x, y], index) => {
    const [isBad, angle] = [badElectrodes.includes(index + 1), Math.atan2(y, x)];
    if (!isBad && Math.abs(values[3 * index + plane.normal] - plane.point[plane.normal]) > maxDistance) return [];
    return { ...buildElectrode([x, y], [Math.cos(angle), Math.sin(angle)], 5), number: index + 1, isBad };
  });
  const [horizontal, vertical] = axes.map((axis) => AXIS_NAMES[axis]);
  const axisLabels = [
    { name: `${horizontal} →`, labelPosition: [88, 112] },
    { name: `${vertical} ↑`, labelPosition: [-114, -92] },
  ];
  const sideLabels = sides && plane.normal === 2 ? buildSideLabels(sides, [[0, -100], [0, 100]]) : axisLabels;
  return { outlinePath: "M-100,-100h200v200h-200Z", electrodes, sides: sideLabels, isSlice: true };
}

function decodePoints(array, [horizontal, vertical] = [0, 1]) {
  const [values, [rowCount, columnCount]] = [decodeArray(array), array.shape];
  const getValue = (row, axis) => 100 * values[columnCount * row + axis];
  return Array.from({ length: rowCount }, (_, row) => [getValue(row, horizontal), -getValue(row, vertical)]);
}

/** Returns the unit normal out of the body at `point`, on the nearest of `rings`: the outline, then the holes. */
function computeBoundaryNormal(rings, point) {
  const normals = rings.map((ring) => computeOutwardNormal(ring, point));
  const distances = normals.map(({ minDistance }) => minDistance);
  const index = distances.indexOf(Math.min(...distances));
  return normals[index].normal.map((component) => (index ? -component : component));
}

function buildCircle(pointCount, startDegrees, clockwise) {
  return Array.from({ length: pointCount }, (_, index) => {
    const angle = 2 * Math.PI * (startDegrees / 360 + (clockwise ? -index : index) / pointCount);
    return [100 * Math.cos(angle), -100 * Math.sin(angle)];
  });
}

/** Returns a ring's distance from (x, y), and its unit normal there: the edges', weighted by inverse distance. */
function computeOutwardNormal(vertices, [x, y]) {
  let [normalX, normalY, signedArea, minDistance] = [0, 0, 0, Infinity];
  vertices.forEach(([ax, ay], index) => {
    const [bx, by] = vertices[(index + 1) % vertices.length];
    const projection = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2);
    const fraction = Math.min(Math.max(projection, 0), 1);
    const distance = Math.hypot(x - ax - fraction * (bx - ax), y - ay - fraction * (by - ay));
    const weight = 1 / (1 + distance) ** 4 / Math.hypot(bx - ax, by - ay);
    normalX += weight * (by - ay);
    normalY += weight * (ax - bx);
    minDistance = Math.min(minDistance, distance);
    signedArea += ax * by - bx * ay;
  });
  const length = Math.hypot(normalX, normalY) * Math.sign(signedArea);
  return { normal: [normalX / length, normalY / length], minDistance };
}

function buildElectrode([x, y], [normalX, normalY], width) {
  const offsetPoint = (normal, tangent) => [
    x + normal * normalX - tangent * normalY,
    y + normal * normalY + tangent * normalX,
  ];
  const [crossX, crossY] = offsetPoint(-11, 0);
  return {
    contactPath: `M${offsetPoint(1.5, -width / 2)}L${offsetPoint(1.5, width / 2)}`,
    crossPath: `M${crossX - 4.5},${crossY - 4.5}l9,9m0,-9l-9,9`,
    labelPosition: offsetPoint(ELECTRODE_LABEL_OFFSET, 0),
  };
}

function buildSideLabels({ top, bottom, left, right }, vertices) {
  const yValues = vertices.map(([, y]) => y);
  const topY = Math.max(Math.min(...yValues) - SIDE_LABEL_OFFSET, -124);
  const bottomY = Math.min(Math.max(...yValues) + SIDE_LABEL_OFFSET, 124);
  return [
    { name: top, labelPosition: [0, topY] },
    { name: bottom, labelPosition: [0, bottomY] },
    { name: left, labelPosition: [-102, topY + SIDE_LABEL_OFFSET / 2] },
    { name: right, labelPosition: [102, topY + SIDE_LABEL_OFFSET / 2] },
  ];
}
