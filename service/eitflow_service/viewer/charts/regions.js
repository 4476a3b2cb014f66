import { cloneTemplate, findElement, setText } from "../dom.js";
import { formatNumber, formatRange, formatWholePercent } from "../format.js";
import { Chart, computeExtent } from "./chart.js";
import { TimeSeries } from "./time-series.js";

export const WAVEFORM_SECONDS = 20;

const REGION_COUNT = 4;
// The y range spans at least this and the last breath, so that noise does not fill a chart.
const MIN_GLOBAL_SPAN = 0.02;
const REGION_SPAN_FRACTION = 1 / 3;

/** The change in the whole body, and in each of its four layers or quadrants, over time. */
export class RegionCharts {
  node = findElement("#regions");
  #series = new TimeSeries(WAVEFORM_SECONDS);
  #rows;
  #snapshot; // what is displayed, which a pause holds while the series grows

  constructor(isChest) {
    setText("#regions h2 small", isChest ? "and tidal fractions" : "change in log conductivity");
    this.#rows = Array.from({ length: 1 + REGION_COUNT }, (_, index) => {
      const node = cloneTemplate("#chart-row");
      const formatTick = (value) => formatNumber(value);
      const options = { formatTick, hasTimeAxis: index === REGION_COUNT, isInverted: isChest, hasTwoTicks: true };
      return { node, chart: new Chart(findElement(".chart", node), options) };
    });
    findElement("#regions .chart-rows").replaceChildren(...this.#rows.map(({ node }) => node));
    findElement("#regions select").onchange = () => this.#renderSnapshot();
  }

  addResult({ time, signals }, isAfterSeek) {
    this.#series.add(time, signals, isAfterSeek);
  }

  render({ signals, layout }, breaths) {
    const fractions = breaths.apneaSeconds ? undefined : breaths.latest?.shares;
    const minSpan = Math.max(Math.abs(breaths.latest?.tidal_change.median ?? 0), MIN_GLOBAL_SPAN);
    this.#snapshot = { series: breaths.waveforms ?? this.#series.clone(), signals, layout, fractions, minSpan };
    this.#renderSnapshot();
  }

  dispose() {
    for (const { chart } of this.#rows) chart.dispose();
  }

  #renderSnapshot() {
    const { series, signals, layout, fractions, minSpan } = this.#snapshot;
    const [globalName, ...regionNames] = Object.keys(signals);
    const isLayers = findElement("#regions select").value === "layers";
    const names = [globalName, ...(isLayers ? regionNames.slice(0, REGION_COUNT) : regionNames.slice(REGION_COUNT))];
    const columns = names.map((name) => series.getColumns(name));
    const sharedRange = computeExtent(columns.slice(1), REGION_SPAN_FRACTION * minSpan);
    this.#rows.forEach(({ node, chart }, index) => {
      const fraction = fractions?.[names[index]];
      setText("h3", formatTitle(names[index], layout), node);
      setText("b", fraction ? formatWholePercent(fraction.median) : "", node);
      setText("span", fraction ? formatRange(fraction, formatWholePercent) : "", node);
      chart.render(columns[index], index ? sharedRange : computeExtent([columns[0]], minSpan));
    });
  }
}

function formatTitle(name, { sides }) {
  const sideName = { layer_1: sides?.top ?? "top", layer_4: sides?.bottom ?? "bottom" }[name];
  return name[0].toUpperCase() + name.slice(1).replace("_", " ") + (sideName ? `, ${sideName}` : "");
}
