// The controls that choose a recording's files and settings.

import { trialForm } from "../analysis/trial-form.js";
import { createElement, findElement, setVisible } from "../dom.js";
import { listenForDrops } from "./drop.js";
import { form, MAX_LISTED_FILES, populateForm, selectValues } from "./options-form.js";
import { Upload } from "./upload.js";

let rendered = {};

export function bindRecordingControls(source) {
  const openFiles = (files) => {
    form.reset();
    findElement("#views [value=frame]").checked = true;
    replaceFiles(source, files);
  };
  const showFilePicker = (onFiles) => {
    const picker = Object.assign(findElement("#files"), { value: "" });
    picker.onchange = () => picker.files.length && onFiles([...picker.files]);
    picker.click();
  };
  const addFiles = (files) => replaceFiles(source, [...source.recording.upload.files, ...files]);
  listenForDrops((files) => files.length && openFiles(files));
  findElement("#open").onclick = () => showFilePicker(openFiles);
  findElement("#add").onclick = () => showFilePicker(addFiles);
  findElement("#close-recording").onclick = () => source.closeRecording();
  form.onchange = ({ target }) => {
    if (target.name === "recording") trialForm.reset();
    source.reopenRecording();
  };
  addEventListener("pagehide", () => source.recording && source.closeRecording());
}

/** Renders a button to remove each file, and one for each answer to the recording's question. */
export function renderRecordingControls(source) {
  const { question, upload, error } = source.recording ?? {};
  const { layout } = form.elements;
  const needsLayout = (question?.text ?? error?.message)?.includes("“Layout”");
  layout.parentElement.hidden = !needsLayout && !layout.value && document.activeElement !== layout;
  if (question === rendered.question && upload === rendered.upload) return;
  rendered = { question, upload };
  const files = upload?.files.length > 1 && upload.files.length <= MAX_LISTED_FILES ? upload.files : [];
  findElement("#file-list").replaceChildren(...files.map((file) => createRemoveButton(source, file)));
  setVisible("#file-list", files.length);
  findElement("#choices").replaceChildren(...(question?.choices ?? []).map((choice) => createChoice(source, choice)));
}

function replaceFiles(source, files) {
  trialForm.reset(); // Its steps and pressures belong to the previous files.
  populateForm(files.map(({ name }) => name), source.catalog);
  source.openRecording(new Upload(files));
}

function createRemoveButton(source, file) {
  const onclick = () => replaceFiles(source, source.recording.upload.files.filter((other) => other !== file));
  return Object.assign(createElement("button", `${file.name} ×`), { onclick, ariaLabel: `Remove ${file.name}` });
}

function createChoice(source, { label, values }) {
  const onclick = () => {
    selectValues(values);
    source.reopenRecording();
  };
  return Object.assign(createElement("button", label), { onclick });
}
