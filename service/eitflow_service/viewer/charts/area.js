import { findElement, setText } from "../dom.js";
import { formatNumber, formatPercent, formatRange } from "../format.js";
import { Chart, computeExtent } from "./chart.js";
import { TimeSeries } from "./time-series.js";

const WINDOW_SECONDS = 30;
const MIN_Y_LIMIT = 0.02; // otherwise an empty tank's noise would fill the chart

/** The inclusion area and its credible interval over time. */
export class AreaChart {
  node = findElement("#area");
  #series = new TimeSeries(WINDOW_SECONDS);
  #chart = new Chart(findElement("#area .chart"), {
    formatTick: (fraction) => `${formatNumber(100 * fraction)}%`,
    hasTimeAxis: true,
  });

  addResult({ time, area }, isAfterSeek) {
    this.#series.add(time, { area }, isAfterSeek);
  }

  render({ area }) {
    setText("#area .readout b", formatPercent(area.median));
    setText("#area .readout span", formatRange(area, formatPercent));
    const columns = this.#series.getColumns("area");
    this.#chart.render(columns, [0, Math.max(computeExtent([columns])[1], MIN_Y_LIMIT)]);
  }

  dispose() {
    this.#chart.dispose();
  }
}
