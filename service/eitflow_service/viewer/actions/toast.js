import { findElement, setText } from "../dom.js";

const INFO_TIMEOUT_MS = 10_000;

let timerId;

/** Reports the outcome of a user action. `kind` is "info", which times out, "busy" or "error". */
export function showToast(text, kind = "info") {
  setText("#toast p", text);
  Object.assign(findElement("#toast"), { hidden: false, className: kind });
  clearTimeout(timerId);
  if (kind === "info") timerId = setTimeout(hideToast, INFO_TIMEOUT_MS);
}

export function hideToast() {
  findElement("#toast").hidden = true;
}

findElement("#toast button").onclick = hideToast;
