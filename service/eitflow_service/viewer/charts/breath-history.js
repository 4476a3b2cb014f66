export const TREND_SECONDS = 120;

const MAX_BREATHS = 200;
const MAX_HEART_RATE_AGE_SECONDS = 10;
const MIN_PAUSE_SECONDS = 10;
const MAX_BREATH_SECONDS = 10;

/** The breaths that a live stream's results report. `RecordedBreaths` has the same interface. */
export class BreathHistory {
  #entries = [];
  #startTime = Infinity;
  #lastHeartRate;

  addResult({ seq, time, breath, heart_rate }) {
    if (heart_rate) this.#lastHeartRate = { time, interval: heart_rate };
    while (this.#entries.at(-1)?.seq >= seq || this.#entries.at(-1)?.time > time) this.#entries.pop();
    this.#startTime = Math.min(this.#startTime, time);
    if (breath && this.#entries.push({ seq, time, breath }) > MAX_BREATHS) this.#entries.shift();
  }

  /**
   * Returns the state at the frame of `result`: its `latest` breath, the `trend` of `{ time, breath }` that ends
   * with it, and `ageSeconds` since that breath, or since the first frame if there is none. During an apnea,
   * `apneaSeconds` is its duration. `heartRate` is the last one that the stream reported, if it is recent.
   */
  getState({ seq, time, apnea }) {
    const entries = this.#entries.filter((entry) => entry.seq <= seq);
    const last = entries.at(-1);
    const trend = entries.filter((entry) => entry.time >= last.time - TREND_SECONDS);
    const [latest, ageSeconds] = [last?.breath, time - (last?.time ?? this.#startTime)];
    // The service reports an apnea only if the frames have timestamps.
    const apneaSeconds = apnea?.seconds ?? (isBreathOverdue(latest, ageSeconds) ? ageSeconds : undefined);
    const hasHeartRate = Math.abs(time - this.#lastHeartRate?.time) <= MAX_HEART_RATE_AGE_SECONDS;
    return { latest, trend, ageSeconds, apneaSeconds, heartRate: hasHeartRate ? this.#lastHeartRate.interval : undefined };
  }
}

/** Whether the next breath is overdue by a pause. A breath is reported only once it has ended. */
function isBreathOverdue(latest, ageSeconds) {
  const breathSeconds = Math.min(60 / (latest?.rate?.median ?? 0), MAX_BREATH_SECONDS);
  return ageSeconds > breathSeconds + MIN_PAUSE_SECONDS;
}
