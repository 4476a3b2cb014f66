// The settings that a recording's files and content determine. An ambiguous one is undefined.

const RIG_FILE_PATTERN = /\.(toml|json)$/i;
const SIDECAR_FILE_PATTERN = /^\.|\.(prl|setup|md|pdf)$/i;
const REFERENCE_FILE_PATTERN =
  /(^|[^a-z])(ref|reference|empty|baseline|background|homogeneous)([^a-z]|$)|^datamat_1_0\./i;
const BENCHMARK_READING_COUNT = 195;
const MAX_PERIOD_RATIO = 1.5; // between a regular breath's period and the median
const MIN_REGULAR_FRACTION = 0.6; // of the recording's frames

export const findRigFile = (names) => names.find((name) => RIG_FILE_PATTERN.test(name));

export const listDataFiles = (names) =>
  names.filter((name) => !RIG_FILE_PATTERN.test(name) && !SIDECAR_FILE_PATTERN.test(name));

export function findReferenceFile(names) {
  const dataFiles = listDataFiles(names);
  const matches = dataFiles.filter((name) => REFERENCE_FILE_PATTERN.test(name));
  return dataFiles.length > 1 && matches.length === 1 ? matches[0] : undefined;
}

/** Returns the `tank` model for the recording's electrodes, and the `chests`. */
export function findCandidateModels({ electrodes }, catalog) {
  const electrodeCount = electrodes ?? 16;
  return {
    tank: catalog.findModel(`tank${electrodeCount}`) ?? catalog.findModel("disk"),
    chests: catalog.models.filter((model) => model.breathes && model.electrodes === electrodeCount),
  };
}

/** `hasSeparateReference` is whether the reference was measured apart from the frames, as a tank's is. */
export function inferModel(content, catalog, hasSeparateReference) {
  const { rig_name, frames, reference, inspirations } = content;
  if (catalog.findModel(content.model)) return catalog.findModel(content.model);
  const readingCount = frames.find(({ fault }) => !fault)?.voltages.shape[0];
  const isBenchmark = rig_name ? rig_name === "benchmark" : readingCount === BENCHMARK_READING_COUNT;
  const { tank, chests } = findCandidateModels(content, catalog);
  if (isBenchmark) return reference ? tank : catalog.findModel("star");
  if (!chests.length || frames.length === 1) return tank;
  if (hasSeparateReference) return inspirations.length ? undefined : tank;
  return chests.length === 1 && hasRegularBreathing(content) ? chests[0] : undefined;
}

/** An object that moves in a tank also causes rises and falls, but they do not recur throughout. */
function hasRegularBreathing({ inspirations, frames }) {
  const periods = inspirations.flatMap(({ period_frames }) => period_frames?.median ?? []).sort((a, b) => a - b);
  const median = periods[Math.floor(periods.length / 2)];
  const regular = periods.filter((period) => Math.max(period / median, median / period) < MAX_PERIOD_RATIO);
  const frameCount = regular.reduce((total, period) => total + period, median);
  return regular.length > 1 && frameCount > MIN_REGULAR_FRACTION * frames.length;
}

/** Returns `[readings, description]`, or `[]` if `model` uses no reference. */
export function selectReference(model, { reference, own_references }, selectedReference) {
  if (selectedReference) return [reference, selectedReference.replace(/^(\d+):(\d+)$/, formatFrameRange)];
  if (!model.needs_reference) return [];
  if (reference) return [reference, "the file's reference"];
  const { start, rest } = own_references;
  const fallback = (model.breathes && rest) || start;
  if (fallback) return [fallback.reference, fallback.description];
  throw new Error(`${model.name} images the change from a reference; add that file and select it as “Reference”`);
}

function formatFrameRange(_, start, stop) {
  return stop - start > 1 ? `frames ${start} to ${stop - 1}` : `frame ${start}`;
}
