const MAX_STEP = 0.5; // in body radii; this and the next are as in eitflow.analysis.objects.tracking
const MAX_MISSED_FRAMES = 10;
const TRAIL_FRAMES = 100;
const MAX_FRAMES = 4 * TRAIL_FRAMES; // The displayed frame is not always the newest.

/** Follows objects from frame to frame, and numbers them as the `track` column of a results file does. */
export class ObjectTracks {
  #frames = []; // { seq, detections }, each detection a { number, kind, position }
  #trackCount = 0;
  #cache = new WeakMap(); // keeps the tracks of a paused result

  addResult({ seq, objects, layout }, isAfterSeek) {
    if (isAfterSeek) [this.#frames, this.#trackCount] = [[], 0];
    const detections = objects.map(({ kind, centroid }) => ({
      kind,
      position: Object.values(centroid).map(({ median }) => median),
    }));
    this.#matchDetections(detections, MAX_STEP * (layout.scale ?? 1));
    for (const detection of detections) detection.number ??= ++this.#trackCount;
    if (this.#frames.push({ seq, detections }) > MAX_FRAMES) this.#frames.shift();
  }

  /** Returns the `number` of each of the result's objects, and the `trail` of its recent positions. */
  getTracks(result) {
    if (!this.#cache.has(result)) {
      const frames = this.#frames.filter(({ seq }) => seq <= result.seq).slice(-TRAIL_FRAMES);
      const history = frames.flatMap(({ detections }) => detections);
      const getTrail = (number) => history.filter((item) => item.number === number).map(({ position }) => position);
      this.#cache.set(result, frames.at(-1)?.detections.map(({ number }) => ({ number, trail: getTrail(number) })));
    }
    return this.#cache.get(result);
  }

  /** Continues the tracks greedily: a more recent one has priority, then a nearer one. */
  #matchDetections(detections, maxStep) {
    const visitedNumbers = new Set();
    for (const frame of this.#frames.slice(-MAX_MISSED_FRAMES - 1).reverse()) {
      const latest = frame.detections.filter(({ number }) => !visitedNumbers.has(number));
      const pairs = latest
        .flatMap((previous) => detections.map((detection) => ({ previous, detection })))
        .map((pair) => ({ ...pair, step: computeDistance(pair.previous.position, pair.detection.position) }))
        .filter(({ previous, detection, step }) => previous.kind === detection.kind && step <= maxStep);
      for (const { previous, detection } of pairs.sort((a, b) => a.step - b.step)) {
        if (!detections.some(({ number }) => number === previous.number)) detection.number ??= previous.number;
      }
      for (const { number } of latest) visitedNumbers.add(number);
    }
  }
}

const computeDistance = (a, b) => Math.hypot(...a.map((value, axis) => value - b[axis]));
