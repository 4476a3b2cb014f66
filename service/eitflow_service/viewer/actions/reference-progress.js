import { getStream, setReference } from "../api/routes.js";
import { findElement, setText, setVisible } from "../dom.js";
import { formatCount } from "../format.js";
import { showToast } from "./toast.js";

// The running collection. Only the page that started it has its `previousReference`.
let collection;

/** Has `stream` average its next `frameCount` frames, and keeps the current reference for a cancellation. */
export async function collectReference(stream, frameCount) {
  const { setup, reference_frames_left, next_seq } = await getStream(stream.id);
  // During a collection, the stream's reference is a provisional one.
  const previousReference = reference_frames_left ? collection?.previousReference : setup.reference;
  await setReference(stream.id, { frames: frameCount });
  collection = { uid: stream.uid, frameCount, previousReference, minEndSeq: Number(next_seq) + frameCount };
}

/** `stream` is the displayed stream's state at the last poll, if there is one. */
export function renderReferenceProgress(stream) {
  const framesLeft = stream?.reference_frames_left;
  // A poll that predates the collection also has no frames left.
  const hasEnded = !framesLeft && (collection?.isPolled || stream?.next_seq >= collection?.minEndSeq);
  if (hasEnded || collection?.uid !== stream?.uid) collection = undefined;
  setVisible("#reference-progress", framesLeft);
  if (!framesLeft) return;
  collection ??= { uid: stream.uid, frameCount: framesLeft };
  collection.isPolled = true;
  const { frameCount, previousReference } = collection;
  setText("#reference-progress span", `Collecting the reference: ${formatCount(framesLeft, "frame")} left.`);
  Object.assign(findElement("#reference-progress progress"), { max: frameCount, value: frameCount - framesLeft });
  const onclick = () => restoreReference(stream.id, previousReference);
  Object.assign(findElement("#reference-progress button"), { hidden: !previousReference, onclick });
}

async function restoreReference(streamId, reference) {
  try {
    await setReference(streamId, { reference });
    showToast("Later frames are imaged against the previous reference.");
  } catch (error) {
    showToast(`The reference is still being collected: ${error.message}.`, "error");
  }
}
