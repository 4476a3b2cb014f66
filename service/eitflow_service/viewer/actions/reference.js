import { setReference } from "../api/routes.js";
import { findElement, setText } from "../dom.js";
import { formatCount } from "../format.js";
import { collectReference } from "./reference-progress.js";
import { showToast } from "./toast.js";

const dialog = findElement("#new-reference");

export function getReferenceUnsupportedReason({ name, needs_reference }, { reference_id }) {
  return needs_reference || reference_id ? undefined : `${name} images absolute conductivity, so it has no reference.`;
}

/** Asks for confirmation, because a new reference replaces the old one for every subscriber. */
export function openReferenceDialog({ stream, result, getFrameNumber }) {
  setText("#new-reference h2", `New reference for ${stream.id}`);
  setText("#new-reference [value=current]", `Use frame ${getFrameNumber(result)}`);
  findElement("form", dialog).onsubmit = async ({ submitter: { value } }) => {
    if (value === "cancel") return;
    const frameCount = findElement("input", dialog).valueAsNumber;
    const isCurrent = value === "current";
    const description = isCurrent
      ? `frame ${getFrameNumber(result)}`
      : `the mean of the next ${formatCount(frameCount, "frame")}`;
    try {
      await (isCurrent ? setReference(stream.id, { reference: result.voltages }) : collectReference(stream, frameCount));
      showToast(`Later frames are imaged against ${description}.`);
    } catch (error) {
      showToast(`The reference is unchanged: ${error.message}.`, "error");
    }
  };
  dialog.showModal();
}
