// An SVG plot of a few points with error bars. Unlike a time series, a curve may double back in x.

import { createSvgElement } from "../dom.js";
import { formatNumber } from "../format.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [52, 390, 8, 222]; // in the view box of 400 by 260
const MAX_TICK_INTERVALS = 6;

/** `curves` are arrays of `{ x, low, median, high }`. `marker` is an interval of x to highlight. */
export function buildCurvePlot(curves, { xLabel, formatY, minYStep, marker }) {
  const points = curves.flat();
  const xAxis = createAxis(points.map(({ x }) => x), [LEFT + 14, RIGHT - 8], 1);
  const yAxis = createAxis(points.flatMap(({ low, high }) => [low, high]), [BOTTOM, TOP], minYStep);
  const createLabel = (text, x, y, className = "") => createSvgElement("text", { x, y, class: className }, text);
  return [
    createPath("grid", yAxis.ticks.map((tick) => `M${LEFT},${yAxis.scale(tick)}H${RIGHT}`)),
    ...(marker ? buildMarker(marker, xAxis) : []),
    ...yAxis.ticks.map((tick) => createLabel(formatY(tick), LEFT - 6, yAxis.scale(tick), "y-tick")),
    ...xAxis.ticks.map((tick) => createLabel(formatNumber(tick), xAxis.scale(tick), BOTTOM + 12)),
    createLabel(xLabel, (LEFT + RIGHT) / 2, BOTTOM + 30),
    ...curves.map((curve, index) => buildCurve(curve, `curve-${index}`, xAxis, yAxis)),
  ];
}

const createPath = (className, commands) => createSvgElement("path", { class: className, d: commands.join("") });

/** Returns round `ticks` that span `values`, and the `scale` that maps their range to `start` and `end`. */
function createAxis(values, [start, end], minStep) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const roughStep = Math.max((high - low) / MAX_TICK_INTERVALS, minStep);
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= roughStep);
  const firstIndex = Math.floor(low / step);
  const intervalCount = Math.max(Math.ceil(high / step) - firstIndex, 1);
  return {
    ticks: Array.from({ length: intervalCount + 1 }, (_, index) => (firstIndex + index) * step),
    scale: (value) => start + ((value / step - firstIndex) / intervalCount) * (end - start),
  };
}

function buildMarker({ low, median, high }, { scale }) {
  const band = createPath("marker-band", [`M${scale(low)},${TOP}V${BOTTOM}H${scale(high)}V${TOP}Z`]);
  return [band, createPath("marker", [`M${scale(median)},${TOP}V${BOTTOM}`])];
}

function buildCurve(points, className, xAxis, yAxis) {
  const vertices = points.map(({ x, median }) => `${xAxis.scale(x)},${yAxis.scale(median)}`);
  const bars = points.map(({ x, low, high }) => `M${xAxis.scale(x)},${yAxis.scale(low)}V${yAxis.scale(high)}`);
  const dots = vertices.map((vertex) => `M${vertex}h0.01`);
  const paths = [createPath("bars", bars), createPath("line", [`M${vertices.join("L")}`]), createPath("dots", dots)];
  return createSvgElement("g", { class: className }, ...paths);
}
