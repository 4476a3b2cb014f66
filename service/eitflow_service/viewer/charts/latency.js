const MAX_SAMPLES = 1000;
const STALE_TIMEOUT_MS = 2000;
const STALE_INTERVALS = 3;

/** Measures the frame rate, and the latency from the gateway accepting a frame to its result arriving. */
export class LatencyMonitor {
  #arrivalTimes = [];
  #latencies = [];

  /** `latencyMs` is undefined for a frame that predates the subscription. */
  recordArrival(arrivalMs, latencyMs) {
    pushBounded(this.#arrivalTimes, arrivalMs);
    if (latencyMs !== undefined) pushBounded(this.#latencies, latencyMs);
  }

  get framesPerSecond() {
    return this.isStale ? 0 : 1000 / this.#intervalMs;
  }

  get isStale() {
    const idleMs = performance.now() - (this.#arrivalTimes.at(-1) ?? -Infinity);
    return idleMs > Math.max(STALE_TIMEOUT_MS, STALE_INTERVALS * this.#intervalMs || 0);
  }

  computePercentiles(levels) {
    const sorted = Float32Array.from(this.#latencies).sort();
    return levels.map((level) => sorted[Math.ceil((level / 100) * sorted.length) - 1]);
  }

  /** The mean over the last two seconds of arrivals, or the last interval if that is longer. */
  get #intervalMs() {
    const newestMs = this.#arrivalTimes.at(-1);
    const firstIndex = this.#arrivalTimes.findIndex((arrivalMs) => newestMs - arrivalMs < STALE_TIMEOUT_MS);
    const recentTimes = this.#arrivalTimes.slice(Math.min(firstIndex, this.#arrivalTimes.length - 2));
    return (newestMs - recentTimes[0]) / (recentTimes.length - 1);
  }
}

function pushBounded(values, value) {
  if (values.push(value) > MAX_SAMPLES) values.shift();
}
