import { hasApiKey } from "./api/routes.js";
import { formatCount, formatSentence } from "./format.js";

/** Returns `[state, detail]`: the page's one-word state, and a sentence that explains it. */
export function getStatus({ catalog, view, recording, requestedStreamId }) {
  const { error, isLoaded, needsApiKey } = catalog;
  if (needsApiKey) return ["Rejected", hasApiKey() ? "The API key is invalid." : "This service requires an API key."];
  if (error?.status === 403) return ["Rejected", formatSentence(error.message)];
  if (error) return ["Reconnecting", `${formatSentence(error.message)} Retrying every second.`];
  if (!isLoaded) return ["Waiting", "Connecting to the service."];
  if (recording?.error) return ["Rejected", formatSentence(recording.error.message)];
  if (recording?.question) return ["Question", recording.question.text];
  if (recording && !view?.result && !view?.error) return ["Waiting", `Reading ${recording.name}.`];
  if (view) return getStreamStatus(view, recording);
  if (requestedStreamId) return ["Waiting", `There is no stream named ${requestedStreamId} yet.`];
  return ["Waiting", "There is no stream yet."];
}

function getStreamStatus({ stream, subscription, latency, result, error, isPaused, getFrameNumber }, recording) {
  if (isPaused) {
    const activity = latency.isStale || subscription.isDisconnected ? "No frames are arriving." : "The stream continues.";
    return ["Paused", `Paused at frame ${getFrameNumber(result)}.${recording ? "" : ` ${activity}`}`];
  }
  if (subscription.isDisconnected) {
    return ["Reconnecting", "The service closed the connection, or has too many subscribers."];
  }
  if (error) return ["Rejected", `Frame ${getFrameNumber(error)} could not be imaged: ${error.detail}.`];
  if (recording) return ["Playback", recording.description];
  const { id, backlog, rig, readings } = stream;
  const cause = backlog ? `${formatCount(backlog, "frame")} waiting for a worker.` : "No frames are arriving.";
  if (!result) return ["Waiting", `Stream ${id} has no result to display. ${cause}`];
  if (latency.isStale) return ["Stale", `${cause} These are the most recent images.`];
  return ["Live", `Rig ${rig}, ${formatCount(readings, "reading")} per frame.`];
}
