import { iterAnalysisMessages } from "../api/routes.js";
import { sleep } from "../timing.js";

const RETRY_DELAY_MS = 2000;

/** One run of `eitflow analyze` on the service. It starts when it is created. */
export class Analysis {
  result; // as in the JSON file
  waveforms; // region -> array of its impedance at each frame
  files = new Map(); // name -> content
  progress; // a fraction, once a worker has started
  error;
  isRunning = true;
  #breaths = [];
  #differences = [];
  #abortController = new AbortController();

  constructor(modelName, upload, options) {
    this.#run(modelName, upload, options)
      .catch((error) => (this.error = this.isRunning ? error : undefined))
      .finally(() => (this.isRunning = false));
  }

  cancel() {
    this.isRunning = false;
    this.#abortController.abort();
  }

  /** Returns the figures of the later of two steps minus those of the earlier, if the service sent them. */
  findDifference(...indices) {
    return this.#differences.find(({ first, second }) => first === Math.min(...indices) && second === Math.max(...indices));
  }

  async #run(modelName, upload, options) {
    const request = { files: await upload.readFiles(), ...options };
    for (; ; await sleep(RETRY_DELAY_MS)) {
      try {
        const messages = iterAnalysisMessages(modelName, request, this.#abortController.signal);
        for await (const message of messages) this.#handleMessage(message);
        return;
      } catch (error) {
        if (error.status !== 429) throw error;
      }
    }
  }

  #handleMessage({ type, ...fields }) {
    if (type === "progress") this.progress = fields.fraction;
    if (type === "breath") this.#breaths.push(fields.breath);
    if (type === "difference") this.#differences.push(fields.difference);
    if (type === "result") [this.result, this.waveforms] = [{ ...fields.result, breaths: this.#breaths }, fields.waveforms];
    if (type === "file") this.files.set(fields.name, fields.content);
  }
}
