// The figures of a breath, of a step, or of the difference between two steps.

import { formatFixed, formatNumber, formatPercent, formatWholePercent } from "../format.js";

const FRACTION = { isFraction: true, format: formatWholePercent, formatChange: formatPercent };
const SIGNAL = { format: (value) => formatNumber(Number(value.toFixed(4)), 2) };
const INDEX = { format: (value) => formatFixed(value, 2) };

/** `getInterval` returns nothing if the figure is missing. `formatChange`, if any, formats a difference. */
export const FIGURES = {
  "End-expiratory impedance": { ...SIGNAL, getInterval: (item) => item.eeli },
  "Tidal change": { ...SIGNAL, getInterval: (item) => item.tidal_change },
  "Right lung fraction": { ...FRACTION, getInterval: (item) => item.shares.right },
  "Left lung fraction": { ...FRACTION, getInterval: (item) => item.shares.left },
  "Center, front to back": { ...FRACTION, getInterval: (item) => item.centre_of_ventilation.front_to_back },
  "Center, right to left": { ...FRACTION, getInterval: (item) => item.centre_of_ventilation.right_to_left },
  "Inhomogeneity": { ...INDEX, getInterval: (item) => item.global_inhomogeneity },
  "Delay, standard deviation": { ...FRACTION, getInterval: (item) => item.ventilation_delay_sd },
  "Silent spaces": { ...FRACTION, getInterval: (item) => item.silent_spaces },
  "Pendelluft": { ...FRACTION, getInterval: (item) => item.pendelluft },
  "Collapse": { ...FRACTION, getInterval: (item) => item.collapse },
  "Overdistension": { ...FRACTION, getInterval: (item) => item.overdistension },
};

/** Returns the names of the figures that any of `steps` has. */
export const listFigureNames = (steps) => Object.keys(FIGURES).filter((name) => steps.some(FIGURES[name].getInterval));
