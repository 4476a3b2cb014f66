import { cancelRefinement } from "./actions/refine.js";
import { Catalog } from "./api/catalog.js";
import { isPlaybackStream } from "./recordings/player.js";
import { Recording } from "./recordings/recording.js";
import { StreamView } from "./stream-view.js";

const getAddressedStreamId = () => new URLSearchParams(location.search).get("stream");
const formatAddress = (id) => `?${new URLSearchParams({ stream: id })}`;

/** Selects what the page displays: one of the service's streams, or an uploaded recording. */
export class SourceSelector {
  catalog = new Catalog();
  view;
  recording;
  requestedStreamId = getAddressedStreamId();

  get streams() {
    return this.catalog.streams.filter((stream) => !isPlaybackStream(stream));
  }

  /** The displayed result. Undefined once the API key is rejected, so that the login form appears. */
  get result() {
    return this.catalog.needsApiKey ? undefined : this.view?.result;
  }

  /** The displayed frame's seq, or its index in the recording. */
  get frameNumber() {
    return this.result && this.view.getFrameNumber(this.result);
  }

  get model() {
    return this.result && this.catalog.findModel(this.result.model.name);
  }

  get isSingleFrame() {
    return this.recording?.player?.frames.length === 1;
  }

  get isPaused() {
    const player = this.recording?.player;
    return Boolean(this.view?.isPaused || (player && !player.isPlaying && !this.isSingleFrame));
  }

  startPolling() {
    this.catalog.poll(() => this.#syncWithCatalog());
  }

  pause() {
    this.view.pause();
    if (this.recording) this.recording.player.isPlaying = false;
  }

  resume() {
    cancelRefinement();
    this.recording?.player.playAfter(this.frameNumber);
    this.view.resume();
  }

  seek(index) {
    cancelRefinement();
    this.recording.player.seek(index);
    this.view?.resume();
  }

  selectStream(id) {
    history.pushState(null, "", formatAddress(id));
    this.requestedStreamId = id;
    this.closeRecording();
  }

  /** Shows the stream in the address, if a history navigation has changed it. */
  syncWithAddress() {
    if (getAddressedStreamId() === this.requestedStreamId) return;
    this.requestedStreamId = getAddressedStreamId();
    this.closeRecording();
  }

  openRecording(upload, startPosition) {
    this.recording?.close();
    this.#showStream(undefined);
    this.recording = new Recording(upload, startPosition);
    this.recording.play(this.catalog, (stream, viewOptions) => this.#showStream(stream, viewOptions));
  }

  /** Applies the form's settings to the open recording, and continues at the displayed frame. */
  reopenRecording() {
    this.openRecording(this.recording.upload, this.recording.getPosition(this.frameNumber));
  }

  closeRecording() {
    this.recording?.close();
    this.recording = undefined;
    this.#showStream(undefined);
    this.#syncWithCatalog();
  }

  #syncWithCatalog() {
    const { catalog, view, recording } = this;
    if (catalog.error) return view?.subscription.close();
    const currentStream = catalog.streams.find(({ uid }) => uid === view?.stream.uid);
    if (currentStream) {
      view.stream = currentStream;
      view.subscription.ensureConnected(currentStream);
    } else if (recording) {
      if (view) recording.player.ensureStream().catch(() => {}); // The next poll retries.
    } else if (!view?.isPaused) {
      this.#requestFirstStreamByDefault();
      this.#showStream(this.streams.find(({ id }) => id === this.requestedStreamId));
    }
  }

  /** Puts the first stream in the address, so that neither a restart nor a reload moves the page to another. */
  #requestFirstStreamByDefault() {
    if (this.requestedStreamId || !this.streams.length) return;
    this.requestedStreamId = this.streams[0].id;
    history.replaceState(null, "", formatAddress(this.requestedStreamId));
  }

  #showStream(stream, viewOptions) {
    cancelRefinement();
    this.view?.dispose();
    this.view = stream && new StreamView(stream, this.catalog.clock, viewOptions);
    this.view?.subscription.ensureConnected(stream);
    return this.view?.subscription;
  }
}
