import { buildCurvePlot } from "../charts/curve-plot.js";
import { FIGURES, listFigureNames } from "../charts/figures.js";
import { createElement, findElement, setText } from "../dom.js";
import { formatFixed, formatInterval, formatNumber, formatWholePercent } from "../format.js";

const LOSS_NAMES = ["Collapse", "Overdistension"];
const BOTH_LOSSES = "Collapse and overdistension";
const FRACTION_AXIS = { formatY: formatWholePercent, minYStep: 0.01 };
const NUMBER_AXIS = { formatY: formatNumber, minYStep: 1e-4 };

const menu = findElement("#peep-curves select");

/** Plots the selected figure of each step against its PEEP, or against its index if a PEEP is unknown. */
export function renderPeepCurves(result) {
  const names = listFigureNames(result.steps);
  const losses = names.includes(LOSS_NAMES[0]) ? [BOTH_LOSSES] : [];
  const options = [...losses, ...names.filter((name) => !LOSS_NAMES.includes(name))];
  menu.replaceChildren(...options.map((name) => new Option(name)));
  menu.onchange = () => renderSelection(result);
  renderSelection(result);
}

function renderSelection({ steps, crossing_peep }) {
  const names = menu.value === BOTH_LOSSES ? LOSS_NAMES : [menu.value].filter(Boolean);
  const hasPeep = steps.every(({ peep, breath_count }) => peep !== null || !breath_count);
  const curves = names.map((name) =>
    steps.flatMap((step, index) => {
      const interval = FIGURES[name].getInterval(step);
      return interval ? { x: hasPeep ? step.peep : index, ...interval } : [];
    }),
  );
  const crossing = names === LOSS_NAMES && hasPeep ? crossing_peep : undefined;
  const yAxis = FIGURES[names[0]]?.isFraction ? FRACTION_AXIS : NUMBER_AXIS;
  const options = { xLabel: hasPeep ? "PEEP" : "Step", ...yAxis, marker: crossing };
  findElement("#peep-curves svg").replaceChildren(...(curves.length ? buildCurvePlot(curves, options) : []));
  const legend = names === LOSS_NAMES ? names.map((name, index) => createElement("span", name, `curve-${index}`)) : [];
  findElement("#peep-curves .legend").replaceChildren(...legend);
  const crossingText = crossing && `They are equal at PEEP ${formatInterval(crossing, (peep) => formatFixed(peep, 1))}.`;
  const hint = steps.some(({ collapse }) => collapse) ? "" : "Collapse and overdistension need both pressures, at two PEEPs or more.";
  setText("#peep-curves .note", crossingText || hint);
}
