const MAX_SAMPLES = 20;

/** Estimates the service's clock, which may have any offset from the browser's. */
export class ServiceClock {
  #samples = [];
  #offsetMs = NaN;

  /** Records a time read between `requestStartMs` and now. The shortest round trip bounds the offset best. */
  addSample(serviceSeconds, requestStartMs) {
    const roundTripMs = performance.now() - requestStartMs;
    const sample = { roundTripMs, offsetMs: 1000 * serviceSeconds - (requestStartMs + roundTripMs / 2) };
    // performance.now() stops while the machine is suspended.
    const hasOffsetChanged = Math.abs(sample.offsetMs - this.#offsetMs) > roundTripMs + 50;
    this.#samples = hasOffsetChanged ? [sample] : [sample, ...this.#samples.slice(0, MAX_SAMPLES - 1)];
    this.#offsetMs = this.#samples.reduce((a, b) => (a.roundTripMs <= b.roundTripMs ? a : b)).offsetMs;
  }

  getElapsedMs(serviceSeconds) {
    return Math.max(performance.now() + this.#offsetMs - 1000 * serviceSeconds, 0);
  }
}
