import { ServiceClock } from "./clock.js";
import { listResources } from "./routes.js";

const POLL_INTERVAL_MS = 1000;

/** The service's streams, imaging models and rigs, updated by polling. */
export class Catalog {
  streams = [];
  models = [];
  rigs = [];
  clock = new ServiceClock();
  error; // from the most recent poll
  isLoaded = false;

  get needsApiKey() {
    return this.error?.status === 401;
  }

  findModel(name) {
    return this.models.find((model) => model.name === name);
  }

  async poll(onUpdate) {
    await this.#refresh();
    onUpdate();
    if (!this.needsApiKey) setTimeout(() => this.poll(onUpdate), POLL_INTERVAL_MS);
  }

  async #refresh() {
    try {
      if (!this.isLoaded) await this.#loadModelsAndRigs();
      const requestStartMs = performance.now();
      const { streams, time } = await listResources("streams");
      this.clock.addSample(time, requestStartMs);
      Object.assign(this, { streams, error: undefined, isLoaded: true });
    } catch (error) {
      Object.assign(this, { error, isLoaded: false }); // The service may restart with other models.
    }
  }

  async #loadModelsAndRigs() {
    const [{ models }, { rigs }] = await Promise.all([listResources("models"), listResources("rigs")]);
    Object.assign(this, { models: models.filter((model) => model.electrodes || model.needs_reference), rigs });
  }
}
