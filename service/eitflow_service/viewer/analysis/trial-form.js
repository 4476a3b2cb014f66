// The form with the steps' first frames and pressures.

import { findElement } from "../dom.js";

export const trialForm = findElement("#trial");

/** Returns the options of an analysis. An empty field is omitted, so that the service detects its values. */
export function getTrialOptions() {
  const entries = [...new FormData(trialForm)].map(([name, text]) => [name, text.match(/[^\s,]+/g)?.map(Number)]);
  return Object.fromEntries(entries);
}

/** Divides the one of `steps` that contains `frameIndex`. Both parts keep its entered pressures. */
export function splitStep(steps, frameIndex) {
  const index = steps.findLastIndex(({ start }) => start <= frameIndex);
  const { peep, driving_pressure } = getTrialOptions();
  for (const [name, values] of Object.entries({ peep, driving_pressure })) {
    if (values?.length === steps.length) setField(name, values.toSpliced(index, 0, values[index]));
  }
  setField("steps", steps.map(({ start }) => start).toSpliced(index + 1, 0, frameIndex));
}

/** Shows the values that the analysis detected, or read from the file, in the fields that are empty. */
export function renderTrialPlaceholders(steps) {
  for (const [name, key] of [["steps", "start"], ["peep", "peep"], ["driving_pressure", "driving_pressure"]]) {
    const values = steps.map((step) => step[key]);
    const placeholder = values.some((value) => value !== null) && values.map((value) => value ?? "–").join(", ");
    trialForm.elements[name].placeholder = placeholder || "Automatic";
  }
}

function setField(name, values) {
  trialForm.elements[name].value = values.join(", ");
}
