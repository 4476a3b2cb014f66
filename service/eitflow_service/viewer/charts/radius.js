import { findElement, setText } from "../dom.js";

// The gauge's ticks are evenly spaced, which magnifies the tail. The last segment is the warning zone.
const TICK_PERCENTILES = [0, 50, 90, 99, 100];
const WARNING_PERCENTILE = 99;

export function renderRadius({ value, percentile }) {
  setText("#radius .readout b", value.toPrecision(3));
  setText("#radius .readout span", `percentile ${percentile.toFixed(1)}`);
  findElement("#radius").classList.toggle("out-of-prior", percentile > WARNING_PERCENTILE);
  findElement("#radius i").style.left = `${100 * computeGaugePosition(percentile)}%`;
}

function computeGaugePosition(percentile) {
  const segment = TICK_PERCENTILES.findIndex((_, index) => percentile <= TICK_PERCENTILES[index + 1]);
  const [low, high] = TICK_PERCENTILES.slice(segment);
  return (segment + (percentile - low) / (high - low)) / (TICK_PERCENTILES.length - 1);
}
