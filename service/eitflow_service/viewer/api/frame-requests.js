import { getStream, runInference } from "./routes.js";

/** Sends one-shot requests for a stream's frames, with the rig, reference and options that imaged them. */
export class FrameRequests {
  #streamId;
  #setupId;
  #setupPromise;

  constructor(streamId) {
    this.#streamId = streamId;
  }

  async send(result, operation, overrides, signal) {
    const request = { ...(await this.getSetup(result)), voltages: result.voltages, include: [], ...overrides };
    return runInference(result.model.name, operation, request, signal);
  }

  /** Fetches and caches a result's setup. Call it early: the service stores only the current setup. */
  getSetup({ setup_id }) {
    if (setup_id !== this.#setupId) [this.#setupId, this.#setupPromise] = [setup_id, this.#fetchSetup(setup_id)];
    return this.#setupPromise;
  }

  async #fetchSetup(expectedId) {
    const { setup, setup_id } = await getStream(this.#streamId).catch((error) => {
      this.#setupId = undefined;
      throw error;
    });
    if (setup_id !== expectedId) throw new Error("the stream's reference or options have changed since this frame");
    return setup;
  }
}
