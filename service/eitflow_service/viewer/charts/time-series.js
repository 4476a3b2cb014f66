const MAX_ROWS = 1500;
const MIN_ROWS = 40;
const GAP_ROW_COUNT = 10; // A delay longer than the span of this many rows is a gap.

/** Named credible intervals over the last `windowSeconds`, bounded by MIN_ROWS and MAX_ROWS. */
export class TimeSeries {
  #rows = []; // { time, intervals }; a row without intervals is a gap in the line
  #windowSeconds;

  constructor(windowSeconds) {
    this.#windowSeconds = windowSeconds;
  }

  clone() {
    const copy = new TimeSeries(this.#windowSeconds);
    copy.#rows = [...this.#rows];
    return copy;
  }

  /** `isAfterSeek` discards the earlier rows. */
  add(time, intervals, isAfterSeek) {
    if (isAfterSeek) this.#rows = [];
    const rows = this.#rows;
    while (rows.at(-1)?.time > time) rows.pop(); // The timestamps went backward.
    if (this.#isAfterGap(time)) rows.push({ time: rows.at(-1).time, intervals: {} });
    rows.push({ time, intervals });
    while (rows.length > (rows[0].time < time - this.#windowSeconds ? MIN_ROWS : MAX_ROWS)) rows.shift();
  }

  /** Returns the columns [time relative to the newest row, low, median, high] of interval `name`. */
  getColumns(name) {
    const latestTime = this.#rows.at(-1)?.time;
    const getColumn = (statistic) => this.#rows.map(({ intervals }) => intervals[name]?.[statistic] ?? null);
    return [this.#rows.map(({ time }) => time - latestTime), ...["low", "median", "high"].map(getColumn)];
  }

  #isAfterGap(time) {
    if (this.#rows.length < GAP_ROW_COUNT) return false;
    const [startTime, endTime] = [this.#rows.at(-GAP_ROW_COUNT).time, this.#rows.at(-1).time];
    return time - endTime > Math.max(endTime - startTime, 0.5);
  }
}
