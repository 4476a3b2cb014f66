// Entry point: starts polling, and refreshes the text and charts ten times a second.

import { renderReferenceProgress } from "./actions/reference-progress.js";
import { hideToast } from "./actions/toast.js";
import { isStepViewSelected, renderAnalysisControls } from "./analysis/analysis-controls.js";
import { renderReadouts } from "./charts/readouts.js";
import { bindControls, renderControls } from "./controls.js";
import { findElement, setText, setVisible, skipIfUnchanged } from "./dom.js";
import { renderPlaybackBar, renderSlider } from "./recordings/playback-bar.js";
import { renderRecordingControls } from "./recordings/recording-controls.js";
import { SourceSelector } from "./source-selector.js";
import { getStatus } from "./status.js";

const RENDER_INTERVAL_MS = 100;

const source = new SourceSelector();

const renderStatus = skipIfUnchanged((state, detail) => {
  // An action that failed while the service was unreachable can now be repeated.
  if (document.body.dataset.state === "reconnecting" && state !== "Reconnecting") hideToast();
  document.body.dataset.state = state.toLowerCase();
  for (const selector of ["#state", "#empty h2"]) setText(selector, state);
  for (const selector of ["#status-detail", "#empty p"]) setText(selector, detail);
});

const renderLogin = skipIfUnchanged((needsApiKey) => {
  setVisible("#login", needsApiKey);
  if (needsApiKey) findElement("#key").focus();
});

function renderPage() {
  const { catalog, view, recording, result } = source;
  const [state, detail] = getStatus(source);
  renderStatus(state, detail);
  setVisible("#status-detail", result);
  setVisible("main", result && !(recording?.analysis && isStepViewSelected()));
  findElement("main").classList.toggle("single-frame", source.isSingleFrame);
  setVisible("#empty", !result);
  renderLogin(catalog.needsApiKey);
  setVisible("#hints", state === "Waiting" && !recording);
  renderReadouts(source);
  renderControls(source);
  renderPlaybackBar(source);
  renderAnalysisControls(source);
  renderRecordingControls(source);
  renderReferenceProgress(view?.stream);
  view?.refreshWarningsAndCharts();
}

bindControls(source);
source.startPolling();
setInterval(renderPage, RENDER_INTERVAL_MS);
addEventListener("seeked", renderPage); // The figures then change together with the images.
addEventListener("advanced", () => renderSlider(source));
