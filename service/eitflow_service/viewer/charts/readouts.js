import { findElement, setText } from "../dom.js";
import { NO_VALUE, formatDuration } from "../format.js";

const PERCENTILES = [50, 95, 99];

/** Renders the values in the page header. One that does not apply to the source is hidden. */
export function renderReadouts({ catalog, view, recording, result, frameNumber }) {
  const rate = view?.latency.framesPerSecond;
  const ageMs = result ? catalog.clock.getElapsedMs(result.accepted) : NaN;
  const texts = {
    "#model": result?.model.name ?? NO_VALUE,
    "#reference-id": result?.reference_id?.slice(0, 6),
    "#heart-rate": view?.heartRate?.median.toFixed(0),
    "#seq": String(frameNumber ?? NO_VALUE),
    "#rate": Number.isFinite(rate) ? rate.toFixed(rate && rate < 10 ? 1 : 0) : NO_VALUE,
    "#age": !recording && formatDuration(ageMs),
    "#latency": !recording && formatLatencies(view?.latency.computePercentiles(PERCENTILES)),
  };
  for (const [selector, text] of Object.entries(texts)) {
    setText(selector, text || "");
    findElement(selector).parentElement.toggleAttribute("hidden", !text);
  }
}

function formatLatencies(latenciesMs) {
  if (latenciesMs?.[0] === undefined) return NO_VALUE;
  if (latenciesMs.at(-1) < 1000) return `${latenciesMs.map((ms) => ms.toFixed(0)).join(" · ")} ms`;
  return `${latenciesMs.map((ms) => (ms / 1000).toFixed(1)).join(" · ")} s`;
}
