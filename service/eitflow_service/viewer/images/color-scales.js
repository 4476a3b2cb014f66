import { decodeArray } from "../api/arrays.js";
import { formatNumber } from "../format.js";
import { CIVIDIS, CLASSES, DIVERGING, MAGMA, VIRIDIS } from "./colormaps.js";

const RANGE_WINDOW_MS = 10_000;

// Image styles. One without a fixed `range` fits it to the data, and spans at least `minRange`.
const PROBABILITY = { title: "Inclusion probability", subtitle: "", colormap: VIRIDIS, range: [0, 1] };
const UNCERTAINTY = { title: "Uncertainty", subtitle: "standard deviation", colormap: MAGMA, minRange: [0, 0.001] };
const CHANGE = { colormap: DIVERGING, minRange: [-0.005, 0.005], isSymmetric: true };
const TIDAL = { title: "Tidal image", subtitle: "", ...CHANGE };
const MEDIAN_STYLES = {
  conductivity: { subtitle: "conductivity", colormap: CIVIDIS, minRange: [1, 1.1] },
  class: { subtitle: "class", colormap: CLASSES, range: [-1, 1], labels: ["resistive", "background", "conductive"] },
  log_change: { subtitle: "change in log conductivity", ...CHANGE },
};

/** Returns a style for tidal images whose range covers all of `images`, so that they can be compared. */
export function fitTidalStyle(images) {
  const extrema = [...TIDAL.minRange];
  for (const image of images) extendExtrema(extrema, decodeArray(image));
  return addLabels(TIDAL, roundRange(extrema, true));
}

/** The color scales of one model's images. A range expands at once but shrinks after a delay, to avoid flicker. */
export class ColorScales {
  #styles;
  #extrema = new Map();

  constructor({ quantity, layout }) {
    const median = { title: "Median", ...MEDIAN_STYLES[quantity] };
    // Only the benchmark models have a background of 1. A body's conductivity may have any magnitude.
    if (quantity === "conductivity" && layout.scale) median.minRange = [Infinity, -Infinity];
    this.#styles = { median, inclusion_probability: PROBABILITY, std: UNCERTAINTY, tidal_image: TIDAL };
  }

  /** Returns the style of `field`, with a range that covers `image` and the recent images. */
  fitStyle(field, image) {
    const style = this.#styles[field];
    const range = style.range ?? roundRange(this.#updateExtrema(field, decodeArray(image)), style.isSymmetric);
    return addLabels(style, range);
  }

  /** Adds `values` to the current window, and returns [min, max] over it and the previous window. */
  #updateExtrema(field, values) {
    let { previous, current = [], windowStartMs = -Infinity } = this.#extrema.get(field) ?? {};
    if (performance.now() - windowStartMs > RANGE_WINDOW_MS) {
      [previous, current, windowStartMs] = [current, [...this.#styles[field].minRange], performance.now()];
      this.#extrema.set(field, { previous, current, windowStartMs });
    }
    extendExtrema(current, values);
    return [Math.min(...previous, ...current), Math.max(...previous, ...current)];
  }
}

function extendExtrema(extrema, values) {
  for (const value of values) {
    if (value < extrema[0]) extrema[0] = value;
    if (value > extrema[1]) extrema[1] = value;
  }
}

function addLabels(style, range) {
  const labels = style.labels ?? [range[0], (range[0] + range[1]) / 2, range[1]].map((value) => formatNumber(value));
  return { ...style, range, labels };
}

function roundRange([low, high], isSymmetric) {
  if (isSymmetric) [low, high] = [Math.min(low, -high), Math.max(-low, high)];
  if (!(high > low)) high = low + 0.1 * (Math.abs(low) || 1);
  const step = 10 ** Math.floor(Math.log10((high - low) / 4));
  // The tolerance stops a float32 value such as 0.50000006 from adding a whole step.
  return [Math.floor(low / step + 0.01) * step, Math.ceil(high / step - 0.01) * step];
}
