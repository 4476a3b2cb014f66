import { openResultSocket } from "./routes.js";

const MAX_REPLAYED_FRAMES = 400;

/**
 * Receives one stream's results across reconnections. Every frame's scalars arrive, but images are
 * sent only on request, for the newest frame, so a slow screen or network causes no backlog.
 */
export class Subscription {
  lastSeq = -1; // the last frame that was received or skipped
  isDisconnected = false;
  #listener;
  #transformMessage;
  #socket;
  #firstLiveSeq;
  #previousResultCount = 0;
  #needsImages = true;
  #isRequestPending = false;

  /** `listener` implements `onFrame(message, isLive)` and `onImages(result)`. */
  constructor(listener, transformMessage = (message) => message) {
    [this.#listener, this.#transformMessage] = [listener, transformMessage];
  }

  /** Connects, or reconnects to skip ahead if too far behind. Call with the stream's state at each poll. */
  ensureConnected({ id, next_seq, backlog, first_kept_seq }) {
    const resultCount = next_seq - backlog;
    const isLagging = this.#socket && this.lastSeq < this.#previousResultCount - MAX_REPLAYED_FRAMES;
    this.#previousResultCount = resultCount;
    if (this.#socket && !isLagging) return;
    if (isLagging) this.close();
    if (this.lastSeq >= next_seq) this.lastSeq = next_seq - 1; // Redis has rolled back.
    const oldestSeq = Math.max(first_kept_seq, resultCount - (isLagging ? 1 : MAX_REPLAYED_FRAMES));
    const afterSeq = Math.max(Math.min(this.lastSeq, resultCount - 2), oldestSeq - 1);
    [this.lastSeq, this.#firstLiveSeq, this.#isRequestPending] = [Math.max(this.lastSeq, afterSeq), resultCount, false];
    this.#socket = openResultSocket(id, afterSeq, (message) => this.#handleMessage(this.#transformMessage(message)));
    this.#socket.onopen = () => (this.isDisconnected = false);
    this.#socket.onclose = () => ([this.#socket, this.isDisconnected] = [undefined, true]);
  }

  requestImages() {
    this.#needsImages = true;
    this.#sendImageRequestIfReady();
  }

  close() {
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    [this.#socket, this.isDisconnected] = [undefined, false];
  }

  #handleMessage(message) {
    if (message.rollback) {
      [this.lastSeq, this.#firstLiveSeq] = [message.first - 1, message.first];
      return this.#sendImageRequestIfReady();
    }
    if (message.seq > this.lastSeq) this.#listener.onFrame(message, message.seq >= this.#firstLiveSeq);
    this.lastSeq = Math.max(this.lastSeq, message.seq ?? message.last);
    if (message.median) {
      this.#needsImages = this.#isRequestPending = false;
      this.#listener.onImages(message);
    }
    this.#sendImageRequestIfReady();
  }

  #sendImageRequestIfReady() {
    const isReplayComplete = this.lastSeq >= this.#firstLiveSeq - 1;
    if (!this.#needsImages || this.#isRequestPending || !isReplayComplete) return;
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#isRequestPending = true;
    this.#socket.send("images");
  }
}
