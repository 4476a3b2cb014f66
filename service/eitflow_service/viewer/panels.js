import { AreaChart } from "./charts/area.js";
import { BreathCharts } from "./charts/breaths.js";
import { renderComparison } from "./charts/comparison.js";
import { renderObjects } from "./charts/objects.js";
import { renderRadius } from "./charts/radius.js";
import { RegionCharts } from "./charts/regions.js";
import { findElement, setVisible } from "./dom.js";
import { ColorScales } from "./images/color-scales.js";
import { IMAGE_FIELDS, ImageRow } from "./images/row.js";
import { SampleGrid } from "./images/samples.js";
import { SliceControls } from "./images/slice-controls.js";
import { isVolume } from "./images/slices.js";
import { ObjectTracks } from "./images/tracks.js";

/** Results with different keys need different panels. A Gaussian model's quantity depends on its reference. */
export const getPanelsKey = ({ model, quantity }) => `${model.name} ${quantity}`;

/** The images and charts that apply to one model's results. */
export class Panels {
  #selectPosition = (plane, position) => this.#sliceControls.selectPosition(plane, position);
  #flowRow = new ImageRow("", this.#selectPosition);
  #refinedRow = new ImageRow("refined-", this.#selectPosition);
  #colorScales;
  #sampleGrid;
  #sliceControls;
  #charts;
  #tracks;
  #renderedResults;
  #planes = [];

  constructor(result, frameRequests, getFrameNumber) {
    const isChest = Boolean(result.layout.sides);
    this.key = getPanelsKey(result);
    this.#colorScales = new ColorScales(result);
    this.#sampleGrid = new SampleGrid(frameRequests, getFrameNumber);
    if (isVolume(result)) this.#sliceControls = new SliceControls(() => this.renderImages(...this.#renderedResults));
    this.#charts = [isChest ? new BreathCharts(this.#colorScales) : new AreaChart()];
    if (result.signals) this.#charts.push(new RegionCharts(isChest));
    for (const { node } of this.#charts) node.hidden = false;
    if (result.objects) this.#tracks = new ObjectTracks();
    setVisible("#objects", result.objects);
  }

  /** `isAfterSeek` is whether `result` does not continue the earlier results. */
  addResult(result, isAfterSeek) {
    this.#tracks?.addResult(result, isAfterSeek);
    for (const chart of this.#charts) chart.addResult?.(result, isAfterSeek);
  }

  /** Renders `result`, and `refinedResult` if given, on the same color scales. */
  renderImages(result, refinedResult) {
    this.#renderedResults = [result, refinedResult];
    this.#planes = this.#sliceControls?.updatePlanes(result) ?? [];
    const fitStyle = (field) => {
      if (refinedResult) this.#colorScales.fitStyle(field, refinedResult[field]);
      return this.#colorScales.fitStyle(field, result[field]);
    };
    const fields = IMAGE_FIELDS.map((field) => this.#sliceControls?.field ?? field);
    const styles = Object.fromEntries([...new Set(["median", ...fields])].map((field) => [field, fitStyle(field)]));
    const contents = fields.map((field, index) => ({ field, style: styles[field], plane: this.#planes[index] }));
    this.#flowRow.render(result, contents, this.#tracks?.getTracks(result));
    this.#sampleGrid.showResult(result, styles.median, this.#planes[0]);
    findElement("main").classList.toggle("comparing", Boolean(refinedResult));
    if (!refinedResult) return;
    this.#refinedRow.render(refinedResult, contents);
    renderComparison(result, refinedResult);
  }

  /** `breaths` is the return value of `BreathHistory.getState`. */
  renderCharts(result, breaths) {
    renderRadius(result.radius);
    renderObjects(result, this.#tracks?.getTracks(result));
    for (const chart of this.#charts) chart.render(result, breaths, this.#planes[0]);
  }

  dispose() {
    this.#sampleGrid.dispose();
    this.#sliceControls?.dispose();
    for (const chart of this.#charts) {
      chart.node.hidden = true;
      chart.dispose();
    }
  }
}
