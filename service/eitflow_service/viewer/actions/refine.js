import { hideToast, showToast } from "./toast.js";

let abortController; // defined while a refinement is pending

export const isRefining = () => Boolean(abortController);

export function getRefineUnsupportedReason({ name, refinable }) {
  if (refinable) return undefined;
  return (
    `${name} cannot be refined. MCMC requires an exact likelihood, and this model has none: ` +
    "it learns a real device's errors from simulations."
  );
}

/** Refines the paused frame by MCMC, and displays both results. */
export async function refineFrame(view) {
  if (isRefining()) return;
  const { signal } = (abortController = new AbortController());
  const frameNumber = view.getFrameNumber(view.result);
  showToast(`Refining frame ${frameNumber} by MCMC, for up to 15 seconds.`, "busy");
  try {
    view.setRefinedResult(await view.frameRequests.send(view.result, "refine", {}, signal));
    hideToast();
  } catch (error) {
    if (!signal.aborted) showToast(`Frame ${frameNumber} was not refined: ${error.message}.`, "error");
  }
  if (!signal.aborted) abortController = undefined;
}

/** Call when the displayed frame changes, which makes a pending refinement and any message obsolete. */
export function cancelRefinement() {
  abortController?.abort();
  abortController = undefined;
  hideToast();
}
