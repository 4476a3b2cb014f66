// The bar with a chest recording's analysis: its progress, its summary, and the choice of view.

import { translateErrorMessage } from "../api/error-messages.js";
import { createElement, findElement, setText, setVisible, skipIfUnchanged } from "../dom.js";
import { formatCount, formatFixed, formatInterval, formatSentence } from "../format.js";
import { bindDownloads, renderDownloads } from "./downloads.js";
import { renderPeepCurves } from "./peep-curves.js";
import { renderStepComparison } from "./step-comparison.js";
import { renderTrialPlaceholders, splitStep, trialForm } from "./trial-form.js";

let renderedResult;

export const isStepViewSelected = () => findElement("#views [value=steps]").checked;

export function bindAnalysisControls(source) {
  bindDownloads(source);
  findElement("#cancel-analysis").onclick = () => source.recording.analysis.cancel();
  findElement("#analyze").onclick = () => source.recording.analyze();
  trialForm.onsubmit = (event) => {
    event.preventDefault();
    source.recording.analyze();
  };
  findElement("#split-step").onclick = () => {
    splitStep(source.recording.analysis.result.steps, source.frameNumber);
    source.recording.analyze();
  };
}

export function renderAnalysisControls({ recording, frameNumber }) {
  const { analysis } = recording ?? {};
  const { result, progress, isRunning, error } = analysis ?? {};
  setVisible("#analysis", analysis);
  setVisible("#steps", analysis && isStepViewSelected());
  if (!analysis) return;
  setText("#analysis-status", formatStatus(analysis));
  findElement("#analysis-status").classList.toggle("warning", Boolean(error));
  for (const selector of ["#analysis progress", "#cancel-analysis"]) setVisible(selector, isRunning && !result);
  findElement("#analysis progress").value = progress ?? 0;
  setVisible("#analyze", error || (!isRunning && !result));
  setVisible("#downloads", result);
  renderDownloads(analysis);
  renderWarnings(result?.warnings.map(({ message }) => translateErrorMessage(message)) ?? []);
  findElement("#steps").classList.toggle("waiting", !result);
  findElement("#split-step").disabled = !result || !frameNumber || result.steps.some(({ start }) => start === frameNumber);
  setText("#split-step", `Split at frame ${frameNumber ?? 0}`);
  if (result && result !== renderedResult) {
    renderStepComparison(analysis);
    renderPeepCurves(result);
  }
  renderTrialPlaceholders(result?.steps ?? []);
  renderedResult = result;
}

function formatStatus({ result, progress, isRunning, error }) {
  if (error) return formatSentence(`the analysis failed: ${error.message}`);
  if (result) return formatSummary(result);
  if (!isRunning) return "The analysis was cancelled.";
  return progress === undefined ? "Waiting for a worker to start the analysis." : "Analyzing the recording.";
}

function formatSummary({ breaths, steps, apneas, breathing_rate, heart_rate }) {
  const formatRate = (rate, decimals) => `${formatInterval(rate, (value) => formatFixed(value, decimals))} per minute`;
  const parts = [
    formatCount(breaths.length, "breath") + (breathing_rate ? ` at ${formatRate(breathing_rate, 1)}` : ""),
    heart_rate && `heart rate ${formatRate(heart_rate, 0)}`,
    formatCount(steps.length, "step"),
    apneas.length && formatCount(apneas.length, "apnea"),
  ];
  return parts.filter(Boolean).join(" · ");
}

const renderWarnings = skipIfUnchanged((messages) => {
  findElement("#analysis ul").replaceChildren(...messages.map((message) => createElement("li", message)));
});
