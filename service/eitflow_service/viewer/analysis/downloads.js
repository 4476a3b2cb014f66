// The analysis as the files that `eitflow analyze --out` writes.

import { downloadBlob } from "../actions/download.js";
import { decodeArray, isEncodedArray } from "../api/arrays.js";

const JSON_NAME = "analysis.json";
const FLOAT32_DIGITS = 9; // enough to restore the exact value

const buttons = document.querySelectorAll("#downloads button");

export function bindDownloads(source) {
  for (const button of buttons) {
    button.onclick = () => {
      const { analysis, name } = source.recording;
      const parts = button.value === JSON_NAME ? encodeResult(analysis.result) : [analysis.files.get(button.value)];
      downloadBlob(new Blob(parts), `${name}-${button.value}`);
    };
  }
}

/** The files follow the result, as the report takes a few seconds. */
export function renderDownloads({ files }) {
  for (const button of buttons) button.disabled = button.value !== JSON_NAME && !files.has(button.value);
}

/** Returns JSON in parts, because a long recording's would exceed the maximum length of a string. */
function encodeResult({ breaths, ...otherFields }) {
  const breathParts = breaths.map((breath, index) => (index ? "," : "") + encodeJson(breath));
  return [`${encodeJson(otherFields).slice(0, -1)},"breaths":[`, ...breathParts, "]}"];
}

const encodeJson = (fields) => JSON.stringify(fields, (_, value) => (isEncodedArray(value) ? toNestedArray(value) : value));

function toNestedArray(array) {
  const values = Array.from(decodeArray(array), (value) => Number(value.toPrecision(FLOAT32_DIGITS)));
  const [rowCount, columnCount] = array.shape;
  if (!columnCount) return values;
  return Array.from({ length: rowCount }, (_, row) => values.slice(row * columnCount, (row + 1) * columnCount));
}
