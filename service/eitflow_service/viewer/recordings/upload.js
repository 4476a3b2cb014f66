import { readRecording } from "../api/routes.js";
import { sleep } from "../timing.js";

const MAX_UPLOAD_MEGABYTES = 64; // The service's limit, checked here to avoid a failing upload.
const RETRY_DELAY_MS = 1000;
const TRANSIENT_STATUSES = [429, 503, undefined]; // An unreachable service gives no status.

/** Has the service parse `files`: one upload at a time, and none if the options are unchanged. */
export class Upload {
  static #queue = Promise.resolve();
  #cache = {};

  constructor(files) {
    this.files = files;
  }

  /** Rejects without an upload if `signal` aborts while an earlier upload is in progress. */
  readContent(options, signal) {
    const content = Upload.#queue.then(async () => {
      const key = JSON.stringify(options);
      if (key !== this.#cache.key) this.#cache = { key, content: await this.#sendWithRetries(options, signal) };
      return this.#cache.content;
    });
    Upload.#queue = Promise.allSettled([content]).then(() => undefined);
    return content;
  }

  /** Returns each file's content by its name. */
  async readFiles() {
    const { files } = this;
    if (files.reduce((total, { size }) => total + size, 0) > MAX_UPLOAD_MEGABYTES * 2 ** 20) {
      throw new Error(`the files exceed the limit of ${MAX_UPLOAD_MEGABYTES} MB; use eitflow image, which has no limit`);
    }
    const entries = files.map(async (file) => [file.name, new Uint8Array(await file.arrayBuffer())]);
    const contents = Object.fromEntries(await Promise.all(entries));
    if (Object.keys(contents).length < files.length) throw new Error("two files have the same name; remove one");
    return contents;
  }

  async #sendWithRetries(options, signal) {
    const files = await this.readFiles();
    for (; ; await sleep(RETRY_DELAY_MS)) {
      signal.throwIfAborted();
      try {
        return await readRecording({ files, ...options });
      } catch (error) {
        if (!TRANSIENT_STATUSES.includes(error.status)) throw error;
      }
    }
  }
}
