import { FIGURES, listFigureNames } from "../charts/figures.js";
import { createRow, findElement, setVisible } from "../dom.js";
import { NO_VALUE, formatCount, formatRange } from "../format.js";
import { fitTidalStyle } from "../images/color-scales.js";
import { getGeometry } from "../images/geometry.js";
import { ImagePanel } from "../images/panel.js";

const cards = ["#step-a", "#step-b"].map((selector) => ({
  menu: findElement(`${selector} select`),
  container: findElement(`${selector} > div`),
  panel: new ImagePanel(findElement(`${selector} > div`), {}),
}));

/** Shows two steps of `analysis` side by side. All steps share one color scale. */
export function renderStepComparison(analysis) {
  const { steps } = analysis.result;
  const style = fitTidalStyle(steps.flatMap(({ tidal_image }) => tidal_image ?? []));
  cards.forEach(({ menu }, side) => {
    menu.replaceChildren(...steps.map((step, index) => new Option(formatStep(step, index), index)));
    menu.selectedIndex = side * (steps.length - 1);
    menu.onchange = () => renderSelection(analysis, style);
  });
  renderSelection(analysis, style);
}

function renderSelection(analysis, style) {
  const { steps } = analysis.result;
  const [first, second] = cards.map(({ menu }) => menu.selectedIndex);
  for (const { menu, container, panel } of cards) {
    const { tidal_image, breath_count } = steps[menu.selectedIndex];
    const subtitle = `mean of ${formatCount(breath_count, "breath")}`;
    container.classList.toggle("empty", !tidal_image);
    if (tidal_image) panel.render(tidal_image, { ...style, subtitle }, getGeometry(analysis.result));
  }
  const difference = analysis.findDifference(first, second);
  const rows = listFigureNames(steps).map((name) => {
    const { getInterval, format, formatChange = format } = FIGURES[name];
    const change = orientInterval(difference && getInterval(difference), first < second);
    const cells = [first, second].map((index) => formatCell(getInterval(steps[index]), format));
    const row = createRow([[name], ...cells, formatCell(change, formatChange)]);
    row.classList.toggle("changed", change?.low * change?.high > 0);
    return row;
  });
  findElement("#step-figures tbody").replaceChildren(...rows);
  setVisible("#step-figures .single-step", steps.length === 1);
}

/** Steps are counted from 0, as in the tables. */
const formatStep = ({ peep }, index) => `Step ${index}${peep === null ? "" : `, PEEP ${peep}`}`;

const formatCell = (interval, format) => (interval ? [format(interval.median), formatRange(interval, format)] : [NO_VALUE]);

function orientInterval(interval, isForward) {
  return !interval || isForward ? interval : { median: -interval.median, low: -interval.high, high: -interval.low };
}
