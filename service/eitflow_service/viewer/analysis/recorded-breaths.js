import { sliceArray } from "../api/arrays.js";
import { TREND_SECONDS } from "../charts/breath-history.js";
import { WAVEFORM_SECONDS } from "../charts/regions.js";

/** Looks up the breath figures at a frame in the recording's analysis, so they are the same after any seek. */
export class RecordedBreaths {
  #recording;

  constructor(recording) {
    this.#recording = recording;
  }

  /** Changes whenever `getState` does for the same frame. */
  get version() {
    const { analysis } = this.#recording;
    return analysis?.result ?? analysis?.isRunning;
  }

  addResult() {}

  /** As `BreathHistory.getState`. It also has the `waveforms` up to the frame, or a `note` if there is no analysis. */
  getState(result) {
    const { analysis, player } = this.#recording;
    if (!analysis?.result) return { note: analysis?.isRunning ? "Analyzing the recording." : "The recording is not analyzed." };
    const [frameIndex, { recordings, breaths, apneas }] = [player.getFrameIndex(result), analysis.result];
    const containsFrame = ({ start, end }) => start <= frameIndex && frameIndex < end;
    const fileStart = recordings.find(containsFrame).start;
    const entries = breaths
      .filter(({ peak }) => fileStart <= peak && peak <= frameIndex)
      .map((breath) => ({ time: player.getTimestamp(breath.peak), breath }));
    const last = entries.at(-1);
    return {
      latest: last?.breath,
      trend: entries.filter(({ time }) => time >= last.time - TREND_SECONDS),
      ageSeconds: player.hasTimestamps ? result.time - last?.time : undefined,
      ageFrames: frameIndex - last?.breath.peak,
      apneaSeconds: apneas.find(containsFrame)?.seconds,
      waveforms: this.#selectWaveforms(fileStart, frameIndex),
    };
  }

  /** Returns the regions' signals before `frameIndex`, with the interface of `TimeSeries`. */
  #selectWaveforms(minIndex, frameIndex) {
    const { analysis, player } = this.#recording;
    const times = [];
    for (let index = frameIndex; index >= minIndex; index--) {
      const time = player.getTimestamp(index) - player.getTimestamp(frameIndex);
      if (time < -WAVEFORM_SECONDS) break;
      times.push(time);
    }
    times.reverse();
    const getColumns = (name) => {
      const impedance = sliceArray(analysis.waveforms[name], frameIndex + 1 - times.length, frameIndex + 1);
      const signal = Array.from(impedance, (value) => -value);
      return [times, signal, signal, signal];
    };
    return { getColumns };
  }
}
