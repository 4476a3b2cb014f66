import { decodeArray } from "../api/arrays.js";
import { findElement, setText } from "../dom.js";
import { BodyImage } from "./body-image.js";
import { getGeometry } from "./geometry.js";
import { extractSlice } from "./slices.js";
import { sleep } from "../timing.js";

const TILE_COUNT = 4;
// More samples than tiles, because a model may inflate its samples about their mean.
const REQUEST_OVERRIDES = { include: ["sample_images"], samples: 64 };
const VOLUME_OVERRIDES = { ...REQUEST_OVERRIDES, grid: 32 }; // A volume's size is cubic in `grid`.
const REQUEST_DELAY_MS = 250;
const RETRY_DELAY_MS = 1500;

/** Displays posterior samples: the result's own if it has them, otherwise from throttled requests. */
export class SampleGrid {
  #tiles = Array.from({ length: TILE_COUNT }, () => new BodyImage({ hasElectrodes: false }));
  #frameRequests;
  #getFrameNumber;
  #latestFrame;
  #renderedFrame;
  #isFetching = false;
  #isDisposed = false;

  constructor(frameRequests, getFrameNumber) {
    this.#frameRequests = frameRequests;
    this.#getFrameNumber = getFrameNumber;
    findElement("#samples .tiles").replaceChildren(...this.#tiles.map(({ node }) => node));
    for (const selector of [".note", ".error-message"]) setText(`#samples ${selector}`, "");
  }

  /** `plane` selects the slice of a 3D result. */
  showResult(result, style, plane) {
    this.#latestFrame = { result, style, plane };
    if (result.sample_images?.shape[0] >= TILE_COUNT) this.#render(result.sample_images, this.#latestFrame);
    else if (!this.#isFetching) this.#fetchUntilCurrent();
  }

  dispose() {
    this.#isDisposed = true;
  }

  async #fetchUntilCurrent() {
    this.#isFetching = true;
    while (this.#renderedFrame !== this.#latestFrame && !this.#isDisposed) {
      await sleep(await this.#fetchSamples(this.#latestFrame));
    }
    this.#isFetching = false;
  }

  /** Returns the delay before the next request, in ms. */
  async #fetchSamples(frame) {
    try {
      const overrides = frame.plane ? VOLUME_OVERRIDES : REQUEST_OVERRIDES;
      const { sample_images } = await this.#frameRequests.send(frame.result, "posterior", overrides);
      if (!this.#isDisposed) this.#render(sample_images, frame);
      return REQUEST_DELAY_MS;
    } catch (error) {
      if (!this.#isDisposed) setText("#samples .error-message", `No samples for this frame: ${error.message}.`);
      return RETRY_DELAY_MS;
    }
  }

  #render(images, frame) {
    const { result, style, plane } = frame;
    const [values, size] = [decodeArray(images), images.shape[1]];
    const [valueCount, geometry] = [values.length / images.shape[0], getGeometry(result, plane)];
    this.#tiles.forEach((tile, index) => {
      const sample = values.subarray(index * valueCount, (index + 1) * valueCount);
      tile.render(extractSlice(sample, size, plane), style, geometry);
    });
    const subject = plane ? `At ${plane.label};` : "Each is";
    setText("#samples .note", `${subject} consistent with frame ${this.#getFrameNumber(result)}.`);
    setText("#samples .error-message", "");
    this.#renderedFrame = frame;
  }
}
