// Event handlers and enabled states of the buttons and menus.

import { getReferenceUnsupportedReason, openReferenceDialog } from "./actions/reference.js";
import { getRefineUnsupportedReason, isRefining, refineFrame } from "./actions/refine.js";
import { saveImage } from "./actions/save-image.js";
import { showToast } from "./actions/toast.js";
import { bindAnalysisControls } from "./analysis/analysis-controls.js";
import { storeApiKey } from "./api/routes.js";
import { findElement, setText, skipIfUnchanged } from "./dom.js";
import { selectReferenceFrame } from "./recordings/options-form.js";
import { bindPlaybackBar } from "./recordings/playback-bar.js";
import { bindRecordingControls } from "./recordings/recording-controls.js";

export function bindControls(source) {
  bindToolbar(source);
  bindRecordingControls(source);
  bindPlaybackBar(source);
  bindAnalysisControls(source);
  findElement("#streams").onchange = ({ target }) => source.selectStream(target.value);
  addEventListener("popstate", () => source.syncWithAddress());
  findElement("#login").onsubmit = (event) => {
    event.preventDefault();
    storeApiKey(findElement("#key").value.trim());
    location.reload();
  };
}

export function renderControls({ model, result, isPaused, isSingleFrame, streams, view, recording }) {
  renderStreamMenu(streams.map(({ id }) => id), !recording && view?.stream.id, Boolean(recording));
  findElement("#save").disabled = !model;
  findElement("#refine").disabled = !model || isRefining() || Boolean(view.refinedResult);
  findElement("#pause").disabled = !model || (isSingleFrame && !isPaused);
  findElement("#reference").disabled = !model || isSingleFrame;
  setText("#pause span", !isPaused ? "Pause" : recording ? "Play" : "Resume");
  findElement("#pause").classList.toggle("paused", isPaused);
  // These stay enabled so that a tap can show the reason: a touch screen has no tooltips.
  findElement("#refine").classList.toggle("unsupported", Boolean(model && getRefineUnsupportedReason(model)));
  const hasNoReference = Boolean(model && getReferenceUnsupportedReason(model, result));
  findElement("#reference").classList.toggle("unsupported", hasNoReference);
}

function bindToolbar(source) {
  const requireSupport = (getReason, handler) => () => {
    const reason = getReason(source.model, source.result);
    if (reason) showToast(reason);
    else handler();
  };
  findElement("#pause").onclick = () => (source.isPaused ? source.resume() : source.pause());
  findElement("#save").onclick = () => saveImage(source);
  findElement("#refine").onclick = requireSupport(getRefineUnsupportedReason, () => {
    source.pause();
    refineFrame(source.view);
  });
  findElement("#reference").onclick = requireSupport(getReferenceUnsupportedReason, () => {
    if (!source.recording) return openReferenceDialog(source.view);
    selectReferenceFrame(source.frameNumber);
    source.reopenRecording();
  });
}

const renderStreamMenu = skipIfUnchanged((ids, selectedId, isRecording) => {
  const placeholder = new Option(isRecording ? "Recording" : ids.length ? "Select a stream" : "No streams");
  Object.assign(placeholder, { hidden: true, defaultSelected: !selectedId });
  const options = ids.map((id) => new Option(id, id, false, id === selectedId));
  findElement("#streams").replaceChildren(placeholder, ...options);
});
