import { FrameRequests } from "./api/frame-requests.js";
import { Subscription } from "./api/subscription.js";
import { BreathHistory } from "./charts/breath-history.js";
import { LatencyMonitor } from "./charts/latency.js";
import { WarningList } from "./charts/warnings.js";
import { getPanelsKey, Panels } from "./panels.js";

const IMAGE_REQUEST_DELAY_MS = 20; // from rendering one image to requesting the next: about 30 per second

/** Displays one stream. Every frame is recorded, which is cheap, but only some are rendered. */
export class StreamView {
  subscription;
  latency = new LatencyMonitor();
  panels;
  result; // the result whose images are displayed
  refinedResult;
  error; // the newest frame's error message, if it could not be imaged
  isPaused = false;
  #clock;
  #breaths;
  #breathState;
  #breathsVersion;
  #isAfterSeek;
  #warnings = new WarningList();
  #pendingResult;
  #animationFrameId;
  #areChartsDirty = false;

  /** A recording's player supplies the options. `getFrameNumber` maps a message to the number that the user sees. */
  constructor(stream, clock, options = {}) {
    const { getFrameNumber = ({ seq }) => seq, isAfterSeek = () => false, breaths = new BreathHistory() } = options;
    Object.assign(this, { stream, getFrameNumber, frameRequests: new FrameRequests(stream.id) });
    this.subscription = new Subscription(this, options.transformMessage);
    [this.#clock, this.#isAfterSeek, this.#breaths] = [clock, isAfterSeek, breaths];
  }

  /** At the displayed frame of a live chest, if the service has found it. */
  get heartRate() {
    return this.#breathState?.heartRate;
  }

  /** Records a frame's scalars and warnings. `isLive` is false if it predates the subscription. */
  onFrame(message, isLive) {
    const ageMs = this.#clock.getElapsedMs(message.accepted);
    const arrivalMs = performance.now() - (isLive ? 0 : ageMs);
    this.latency.recordArrival(arrivalMs, isLive ? ageMs : undefined);
    this.error = message.type === "error" ? message : undefined;
    if (!this.error) this.#breaths.addResult(message);
    this.#warnings.add(this.getFrameNumber(message), collectWarnings(message), arrivalMs);
    if (this.error || (this.isPaused && getPanelsKey(message) !== this.panels.key)) return;
    this.#ensurePanels(message).addResult(message, this.#isAfterSeek(message));
    this.#areChartsDirty = true;
  }

  onImages(result) {
    this.#pendingResult = result;
    this.#animationFrameId = requestAnimationFrame(() => this.#renderPendingResult());
  }

  /** Keeps the current frame displayed. The charts continue to record. */
  pause() {
    if (!this.result) return;
    this.#renderCharts();
    this.isPaused = true;
  }

  resume() {
    this.isPaused = false;
    if (this.refinedResult) this.setRefinedResult(undefined);
    this.#renderPendingResult();
  }

  setRefinedResult(refinedResult) {
    this.refinedResult = refinedResult;
    this.#ensurePanels(this.result).renderImages(this.result, refinedResult);
    this.#warnings.render((refinedResult ?? this.result).warnings);
  }

  /** Called less often than images are rendered, so that the numbers are legible. */
  refreshWarningsAndCharts() {
    if (!this.result) return;
    const hasNewBreaths = this.#breaths.version !== this.#breathsVersion;
    if (hasNewBreaths || (this.#areChartsDirty && !this.isPaused)) this.#renderCharts();
    if (!this.isPaused) this.#warnings.render(mergeWarnings(this.result, this.#breathState?.latest));
  }

  dispose() {
    cancelAnimationFrame(this.#animationFrameId);
    this.subscription.close();
    this.#warnings.clear();
    this.panels?.dispose();
  }

  #renderCharts() {
    [this.#areChartsDirty, this.#breathsVersion] = [false, this.#breaths.version];
    if (this.panels.key !== getPanelsKey(this.result)) return;
    this.#breathState = this.result.layout.sides ? this.#breaths.getState(this.result) : {};
    this.panels.renderCharts(this.result, this.#breathState);
  }

  #renderPendingResult() {
    if (this.isPaused || !this.#pendingResult) return;
    [this.result, this.#pendingResult, this.#areChartsDirty] = [this.#pendingResult, undefined, true];
    this.#ensurePanels(this.result).renderImages(this.result);
    dispatchEvent(new Event(this.#isAfterSeek(this.result) ? "seeked" : "advanced"));
    this.frameRequests.getSetup(this.result).catch(() => {}); // A prefetch: later callers get the error.
    setTimeout(() => this.subscription.requestImages(), IMAGE_REQUEST_DELAY_MS);
  }

  /** Returns the panels for the model of `result`, which a producer may change between frames. */
  #ensurePanels(result) {
    if (this.panels?.key !== getPanelsKey(result)) {
      this.panels?.dispose();
      this.panels = new Panels(result, this.frameRequests, this.getFrameNumber);
    }
    return this.panels;
  }
}

/** Returns the warnings of the displayed frame, and those of the displayed breath that have another code. */
function mergeWarnings({ warnings }, breath) {
  const hasNewCode = ({ code }) => !warnings.some((warning) => warning.code === code);
  return [...warnings, ...(breath?.warnings.filter(hasNewCode) ?? [])];
}

function collectWarnings({ type, code, detail, warnings, breath }) {
  return type === "error" ? [{ code, message: `not imaged: ${detail}` }] : [...warnings, ...(breath?.warnings ?? [])];
}
