import { createElement, createRow, findElement, setVisible, skipIfUnchanged } from "../dom.js";
import { formatCoordinate, formatPercent, formatRange, formatWholePercent } from "../format.js";

/** Lists the displayed frame's objects, under the numbers of their `tracks`, which mark them in the images. */
export function renderObjects({ objects, layout }, tracks) {
  if (!objects) return;
  const unit = layout.unit ?? (layout.scale ? undefined : "radii");
  const axisNames = Object.keys(objects[0]?.centroid ?? {});
  const headings = ["Object", "Probability", ...axisNames.map((name) => (unit ? `${name}, ${unit}` : name)), "Size"];
  const formatPosition = (value) => formatCoordinate(value, layout);
  const rows = objects.map(({ kind, probability, centroid, fraction }, index) => [
    [`${tracks?.[index]?.number ?? index + 1} ${kind}`],
    [formatWholePercent(probability)],
    ...axisNames.map((name) => formatCell(centroid[name], formatPosition)),
    formatCell(fraction, formatPercent),
  ]);
  renderTable(headings, rows);
}

const formatCell = (interval, format) => [format(interval.median), formatRange(interval, format)];

const renderTable = skipIfUnchanged((headings, rows) => {
  setVisible("#objects table", rows.length);
  setVisible("#objects .note", !rows.length);
  findElement("#objects thead tr").replaceChildren(...headings.map((text) => createElement("th", text)));
  findElement("#objects tbody").replaceChildren(...rows.map(createRow));
});
