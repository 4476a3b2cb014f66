// Questions about ambiguous recordings. Each choice has a `label`, and the menu `values` that it selects.

import { formatSentence } from "../format.js";
import { findCandidateModels } from "./defaults.js";
import { ALL_FILES, MAX_LISTED_FILES } from "./options-form.js";

// In a reader's error message, a suggested layout with roles, or a list of those without.
const LAYOUT_PATTERN = /(?<=“Layout” )[a-z-]+:[a-z,]*[a-z]|(?<=give just [a-z, ]*)(rows|columns|blocks)/g;

/** Returns the question of how the files belong together, unless that is evident or already answered. */
export function findGroupingQuestion({ files, frames, reference, inspirations }, settings, model) {
  if (settings.isGroupingSelected) return undefined;
  const { inferredReference, uploadOptions } = settings;
  // A chest's "baseline" is usually a recording of its own.
  if (inferredReference && inspirations.length) return buildGroupingQuestion([inferredReference, ...files]);
  if (files.length < 2) return undefined;
  if (frames.length > files.length) return buildGroupingQuestion(files, inferredReference, uploadOptions.reference);
  const isReferenceAmbiguous = !reference && files.length <= MAX_LISTED_FILES && model?.needs_reference !== false;
  return isReferenceAmbiguous ? buildReferenceQuestion(files) : undefined;
}

/** Returns the question of how a table's cells make up frames, if that is why it was rejected with `error`. */
export function findLayoutQuestion({ message }) {
  const choices = message.match(LAYOUT_PATTERN)?.map((layout) => ({ label: layout, values: { layout } }));
  return choices && { text: formatSentence(message), choices };
}

export function buildModelQuestion(content, catalog) {
  const { tank, chests } = findCandidateModels(content, catalog);
  const buildChoice = (subject, { name }) => ({ label: `${subject} (${name})`, values: { model: name } });
  return {
    text: "Is this a tank or a chest? For another body, select its “Model” above.",
    choices: [buildChoice("A tank", tank), ...chests.map((model) => buildChoice("A chest", model))],
  };
}

function buildReferenceQuestion(files) {
  const choices = files.map((name) => ({ label: name, values: { reference: name } }));
  return {
    text: "Which file is the reference, such as the empty tank?",
    choices: [...choices, { label: "None: one series, against its start", values: { recording: ALL_FILES } }],
  };
}

function buildGroupingQuestion(files, inferredReference, reference) {
  const common = inferredReference ? { reference: inferredReference } : {};
  const buildChoice = (label, values) => ({ label, values: { ...common, ...values } });
  const pairs = files.length === 2 && !reference ? [files, files.toReversed()] : [];
  return {
    text: "These files may be separate recordings. What should be played?",
    choices: [
      ...files.slice(0, MAX_LISTED_FILES).map((name) => buildChoice(`Only ${name}`, { recording: name })),
      ...pairs.map(([first, second]) => buildChoice(`${first} against ${second}`, { recording: first, reference: second })),
      buildChoice("All, joined in name order", { recording: ALL_FILES }),
    ],
  };
}
