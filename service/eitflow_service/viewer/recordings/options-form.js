// The form with the options for reading and imaging a recording.

import { findElement } from "../dom.js";
import { findReferenceFile, findRigFile, listDataFiles } from "./defaults.js";

export const MAX_LISTED_FILES = 12;
// Option values that cannot be file names.
export const ALL_FILES = "/all";
const FRAME_RANGE = "/frames";
const ARRAY = "/array";

const AUTOMATIC = ["Automatic", ""];

export const form = findElement("#recording form");

/** Fills the menus for `fileNames`. Every selection that still exists is kept, except the files' grouping. */
export function populateForm(fileNames, { models, rigs }) {
  const dataFiles = listDataFiles(fileNames);
  const listedFiles = dataFiles.length > 1 ? dataFiles : [];
  const rigFiles = fileNames.length > 1 && fileNames.length <= MAX_LISTED_FILES ? fileNames : [];
  populateMenu("recording", [AUTOMATIC, ["All, joined", ALL_FILES]], listedFiles);
  populateMenu("model", [AUTOMATIC], models.map(({ name }) => name));
  populateMenu("rig", [AUTOMATIC], [...rigFiles, ...rigs.map(({ name }) => name)]);
  populateMenu("reference", [AUTOMATIC, ["Frames…", FRAME_RANGE], ["Array…", ARRAY]], listedFiles);
  form.elements.recording.parentElement.hidden = !listedFiles.length;
  selectValues({ recording: "" });
}

/** Sets the fields that `values` names. */
export function selectValues(values) {
  for (const [field, value] of Object.entries(values)) form.elements[field].value = value;
  toggleReferenceFields();
}

export const selectReferenceFrame = (index) => selectValues({ reference: FRAME_RANGE, from: index, to: index });

/** Returns the form's settings, with an automatic rig or reference inferred from `fileNames`. */
export function getSettings(fileNames) {
  const fields = Object.fromEntries(new FormData(form));
  const { recording, model, rig, reference, variable, layout, angle, direction, rate } = fields;
  const inferredReference = reference || recording ? undefined : findReferenceFile(fileNames);
  return {
    modelName: model,
    inferredReference,
    isFrameRange: reference === FRAME_RANGE,
    isGroupingSelected: Boolean(recording),
    uploadOptions: {
      recording: recording && recording !== ALL_FILES ? recording : undefined,
      rig: rig || findRigFile(fileNames),
      reference: formatReference(fields) || inferredReference,
      variable: variable.trim() || undefined,
      layout: layout.trim() || undefined,
      first_electrode_deg: angle ? Number(angle) : undefined,
      clockwise: direction ? direction === "clockwise" : undefined,
      rate: rate > 0 ? Number(rate) : undefined,
    },
  };
}

function formatReference({ reference, from, to, array }) {
  if (reference === FRAME_RANGE) return `${Number(from)}:${Number(to) + 1}`;
  return reference === ARRAY ? array.trim() : reference;
}

function populateMenu(field, fixedOptions, names) {
  const [menu, options] = [form.elements[field], [...fixedOptions, ...names.map((name) => [name, name])]];
  const selectedValue = menu.value;
  menu.replaceChildren(...options.map(([text, value]) => new Option(text, value, false, value === selectedValue)));
}

function toggleReferenceFields() {
  const { reference, array } = form.elements;
  findElement(".frame-range", form).hidden = reference.value !== FRAME_RANGE;
  array.hidden = reference.value !== ARRAY;
}

form.elements.reference.addEventListener("change", toggleReferenceFields);
form.onsubmit = (event) => event.preventDefault();
