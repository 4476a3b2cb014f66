import { cloneTemplate, findElement, setText } from "../dom.js";
import { NO_VALUE, formatCount, formatRange } from "../format.js";
import { getGeometry } from "../images/geometry.js";
import { ImagePanel } from "../images/panel.js";
import { TREND_SECONDS } from "./breath-history.js";
import { Chart } from "./chart.js";
import { FIGURES } from "./figures.js";
import { TimeSeries } from "./time-series.js";

const RATE_NAME = "Breaths per minute";

const RATE_FIGURE = { getInterval: (breath) => breath.rate, format: (rate) => rate.toFixed(1) };
const METRICS = { [RATE_NAME]: RATE_FIGURE, ...FIGURES };
// The menu selects one of these groups.
const GROUPS = {
  distribution: [
    RATE_NAME,
    "Tidal change",
    "Right lung fraction",
    "Left lung fraction",
    "Center, front to back",
    "Center, right to left",
    "Inhomogeneity",
  ],
  timing: ["End-expiratory impedance", "Delay, standard deviation", "Pendelluft", "Silent spaces"],
};

const menu = findElement("#breath select");

/** The last breath's tidal image and metrics, with a trend chart for each metric. */
export class BreathCharts {
  node = findElement("#breath");
  #tidalPanel = new ImagePanel(findElement("#tidal"), { hasElectrodes: false });
  #colorScales;
  #rows;
  #renderedBreath;

  constructor(colorScales) {
    this.#colorScales = colorScales;
    this.#rows = Object.values(GROUPS).flat().map((name) => {
      const node = cloneTemplate("#chart-row");
      setText("h3", name, node);
      return { name, node, chart: new Chart(findElement(".chart", node), {}) };
    });
    findElement("#breath .chart-rows").replaceChildren(...this.#rows.map(({ node }) => node));
    this.node.classList.add("waiting");
    menu.onchange = () => this.#showSelectedGroup();
    this.#showSelectedGroup();
  }

  /** `breaths` is the return value of `BreathHistory.getState`. `plane` selects the slice of a 3D result. */
  render(result, breaths, plane) {
    const { latest, trend, note = "Waiting for a complete breath." } = breaths;
    const hasApnea = Boolean(breaths.apneaSeconds);
    this.node.classList.toggle("waiting", !latest);
    this.node.classList.toggle("apnea", hasApnea);
    setText("#breath > .note", note);
    setText("#breath-age", formatAge(breaths));
    for (const { name, node } of this.#rows) {
      const { getInterval, format } = METRICS[name];
      const interval = latest && !(hasApnea && name === RATE_NAME) && getInterval(latest);
      setText("b", interval ? format(interval.median) : NO_VALUE, node);
      setText("span", interval ? formatRange(interval, format) : "", node);
    }
    if (latest && latest !== this.#renderedBreath) {
      const style = this.#colorScales.fitStyle("tidal_image", latest.tidal_image);
      this.#tidalPanel.render(latest.tidal_image, style, getGeometry(result, plane), plane);
      this.#renderTrends(trend);
    }
    this.#renderedBreath = latest;
  }

  dispose() {
    for (const { chart } of this.#rows) chart.dispose();
  }

  #showSelectedGroup() {
    for (const { name, node } of this.#rows) node.hidden = !GROUPS[menu.value].includes(name);
  }

  #renderTrends(trend) {
    const series = new TimeSeries(TREND_SECONDS);
    for (const { time, breath } of trend) {
      const intervals = this.#rows.map(({ name }) => [name, METRICS[name].getInterval(breath)]);
      series.add(time, Object.fromEntries(intervals));
    }
    for (const { name, chart } of this.#rows) chart.render(series.getColumns(name));
  }
}

function formatAge({ latest, ageSeconds, ageFrames, apneaSeconds }) {
  if (apneaSeconds) return `Apnea: no breath for ${apneaSeconds.toFixed(0)} s`;
  if (!latest) return "";
  return `${ageSeconds === undefined ? formatCount(ageFrames, "frame") : `${ageSeconds.toFixed(0)} s`} before this frame`;
}
