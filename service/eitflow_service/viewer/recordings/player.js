import { translateErrorMessage } from "../api/error-messages.js";
import { deleteStream, PRIVATE_STREAM_PREFIX, putStream, sendFrame, setReference } from "../api/routes.js";
import { sleep } from "../timing.js";

export const DEFAULT_FRAME_RATE = 20;

const MAX_FRAME_DELAY_MS = 1000;
const MAX_LAG_MS = 50; // the most delay that later frames compensate for
const IDLE_DELAY_MS = 10;
const RETRY_DELAY_MS = 500;
const MAX_TRACKED_FRAMES = 2000;
const MAX_FRAMES_IN_FLIGHT = 8; // so that a slow service slows the playback
const MAX_LEADING_ERRORS = 20; // after this many, the whole recording is considered invalid

export const isPlaybackStream = ({ id }) => id.startsWith(PRIVATE_STREAM_PREFIX);

/** Removes what the stream's breath detector added to `message`: after a seek, it sees unrelated frames. */
function removeBreath({ breath, ...message }) {
  return { ...message, warnings: message.warnings?.filter(({ code }) => code !== "breath_not_imaged") };
}

/** Sends a recording's frames, at their recorded rate, to a private stream that is deleted on close. */
export class Player {
  streamId = PRIVATE_STREAM_PREFIX + crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  frames;
  hasTimestamps;
  isPlaying = true;
  seekIndex; // of the last seek, until the playback resumes
  frameErrors = new Map(); // frame index -> error message
  #rate;
  #references;
  #breaths;
  #setup;
  #showStream;
  #streamUid;
  #subscription;
  #nextIndex = 0;
  #mustSendFrame = true; // even while paused
  #nextSeq = 0;
  #lastSeekSeq = -1;
  #indexBySeq = new Map();
  #isClosed = false;
  #endDelay;

  /** `showStream(stream, viewOptions)` displays the stream and returns its subscription. */
  constructor({ frames, rate, references }, setup, breaths, showStream) {
    [this.frames, this.#references, this.#breaths] = [frames, references, breaths];
    this.hasTimestamps = Boolean(rate) || frames.some(({ time }) => time !== null);
    [this.#rate, this.#setup, this.#showStream] = [rate ?? DEFAULT_FRAME_RATE, setup, showStream];
  }

  /** Resolves when the player is closed. Rejects if none of the leading frames is accepted. */
  async run() {
    await this.ensureStream();
    for (let deadlineMs = 0; !this.#isClosed; await this.#waitUntil(deadlineMs)) {
      const hasCapacity = this.#nextSeq - this.#subscription.lastSeq <= MAX_FRAMES_IN_FLIGHT;
      if (this.#mustSendFrame) deadlineMs = 0;
      const shouldSend = this.#mustSendFrame || (this.isPlaying && hasCapacity);
      const delayMs = shouldSend ? await this.#playNextFrame() : IDLE_DELAY_MS;
      deadlineMs = Math.max(deadlineMs, performance.now() - MAX_LAG_MS) + delayMs;
    }
  }

  /** Creates the stream, or recreates it if the service lost it in a restart. */
  async ensureStream() {
    const stream = await putStream(this.streamId, this.#setup);
    if (this.#isClosed) return this.close();
    if (stream.uid === this.#streamUid) return;
    if (this.#streamUid) this.#nextIndex = Math.max(this.#nextIndex - 1, 0);
    [this.#streamUid, this.#nextSeq, this.#mustSendFrame] = [stream.uid, 0, true];
    this.#subscription = this.#showStream(stream, {
      getFrameNumber: (message) => this.getFrameIndex(message),
      isAfterSeek: ({ seq }) => seq <= this.#lastSeekSeq,
      breaths: this.#breaths,
      transformMessage: removeBreath,
    });
  }

  getFrameIndex({ seq }) {
    return this.#indexBySeq.get(seq);
  }

  getTimestamp(index) {
    return this.frames[index]?.time ?? index / this.#rate;
  }

  getElapsedSeconds(index) {
    return this.getTimestamp(index) - this.getTimestamp(0);
  }

  restorePosition({ frameIndex, isPlaying }) {
    [this.#nextIndex, this.isPlaying] = [frameIndex, isPlaying];
  }

  playAfter(index) {
    [this.#nextIndex, this.isPlaying, this.seekIndex] = [(index + 1) % this.frames.length, true, undefined];
  }

  seek(index) {
    [this.#nextIndex, this.isPlaying, this.#mustSendFrame, this.seekIndex] = [index, false, true, index];
    this.#endDelay?.();
  }

  close() {
    this.#isClosed = true;
    deleteStream(this.streamId).catch(() => {}); // A private stream expires anyway.
  }

  /** A seek ends the wait early. */
  #waitUntil(deadlineMs) {
    return new Promise((resolve) => {
      this.#endDelay = resolve;
      setTimeout(resolve, this.#mustSendFrame ? 0 : deadlineMs - performance.now());
    });
  }

  /** Sends one frame, and returns the delay before the next, in ms. */
  async #playNextFrame() {
    const index = this.#nextIndex++;
    if (this.#mustSendFrame) this.#lastSeekSeq = this.#nextSeq;
    this.#mustSendFrame = false;
    this.isPlaying &&= this.#nextIndex < this.frames.length;
    const { fault } = this.frames[index];
    const errorMessage = fault ? translateErrorMessage(fault) : await this.#sendWithRetries(index);
    if (errorMessage) this.frameErrors.set(index, errorMessage);
    const isInvalid = !this.#nextSeq && this.frameErrors.size >= Math.min(this.frames.length, MAX_LEADING_ERRORS);
    if (isInvalid) throw new Error(this.frameErrors.values().next().value);
    if (errorMessage || !this.isPlaying) return 0;
    const intervalMs = 1000 * (this.getTimestamp(index + 1) - this.getTimestamp(index));
    return Math.min(Math.max(intervalMs, 0), MAX_FRAME_DELAY_MS);
  }

  /** Returns the error message if the service rejects the frame as invalid, and retries on other errors. */
  async #sendWithRetries(index) {
    for (; !this.#isClosed; await sleep(RETRY_DELAY_MS)) {
      const seq = this.#nextSeq;
      this.#indexBySeq.set(seq, index).delete(seq - MAX_TRACKED_FRAMES);
      try {
        await this.#applyReference(this.#references[this.frames[index].reference_index]);
        await sendFrame(this.streamId, { voltages: this.frames[index].voltages, time: this.getTimestamp(index), seq });
        this.#nextSeq = seq + 1;
        return undefined;
      } catch (error) {
        if (error.status === 422) return error.message;
      }
    }
  }

  /** Switches to `reference`, which is defined if the file is a recorded stream. */
  async #applyReference(reference) {
    if (!reference || reference === this.#setup.reference) return;
    await setReference(this.streamId, { reference });
    this.#setup = { ...this.#setup, reference };
  }
}
