import { Analysis } from "../analysis/analysis.js";
import { RecordedBreaths } from "../analysis/recorded-breaths.js";
import { getTrialOptions } from "../analysis/trial-form.js";
import { formatCount } from "../format.js";
import { inferModel, selectReference } from "./defaults.js";
import { getSettings } from "./options-form.js";
import { DEFAULT_FRAME_RATE, Player } from "./player.js";
import { buildModelQuestion, findGroupingQuestion, findLayoutQuestion } from "./questions.js";

const formatFileNames = (names) => (names.length > 3 ? `${names[0]} to ${names.at(-1)}` : names.join(", "));

/** One playback of an `Upload`, with the form's current settings, through a temporary stream. */
export class Recording {
  player;
  analysis; // of a chest
  error;
  question; // what the user must answer before the playback can start
  #summary;
  #modelName;
  #uploadOptions;
  #startPosition;
  #abortController = new AbortController();

  /** `startPosition` is the `position` of the playback that this one continues, if any. */
  constructor(upload, startPosition) {
    [this.upload, this.#startPosition] = [upload, startPosition];
    this.name = formatFileNames(upload.files.map(({ name }) => name));
  }

  get description() {
    const { frames, frameErrors, hasTimestamps } = this.player;
    const [index, errorMessage] = [...frameErrors].at(-1) ?? [];
    const errorText = `${formatCount(frameErrors.size, "frame")} skipped, such as frame ${index}: ${errorMessage}.`;
    const isRateUnknown = !hasTimestamps && frames.length > 1;
    const rateText = `The frame rate is unknown, so it plays at ${DEFAULT_FRAME_RATE} frames/s.`;
    return [this.#summary, isRateUnknown && rateText, errorMessage && errorText].filter(Boolean).join(" ");
  }

  /** `frameIndex` is that of the displayed frame, if there is one. */
  getPosition(frameIndex) {
    if (frameIndex === undefined) return this.#startPosition;
    return { frameIndex, frameCount: this.player.frames.length, isPlaying: this.player.isPlaying };
  }

  async play(catalog, showStream) {
    try {
      const [settings, { signal }] = [getSettings(this.upload.files.map(({ name }) => name)), this.#abortController];
      const content = await this.upload.readContent(settings.uploadOptions, signal);
      signal.throwIfAborted();
      const hasSeparateReference = Boolean(content.reference) && !settings.isFrameRange;
      const model = catalog.findModel(settings.modelName) ?? inferModel(content, catalog, hasSeparateReference);
      this.question = findGroupingQuestion(content, settings, model);
      if (!model) this.question ??= buildModelQuestion(content, catalog);
      if (this.question) return;
      [this.#modelName, this.#uploadOptions] = [model.name, settings.uploadOptions];
      this.player = new Player(content, this.#buildSetup(model, content), new RecordedBreaths(this), showStream);
      if (model.breathes && content.frames.length > 1) this.analyze();
      if (this.#startPosition?.frameCount === content.frames.length) this.player.restorePosition(this.#startPosition);
      await this.player.run();
    } catch (error) {
      this.analysis?.cancel();
      this.question = findLayoutQuestion(error);
      if (!this.question) this.error = error;
    }
  }

  /** Starts the analysis, or repeats it with the steps and pressures that are now entered. */
  analyze() {
    this.analysis?.cancel();
    this.analysis = new Analysis(this.#modelName, this.upload, { ...this.#uploadOptions, ...getTrialOptions() });
  }

  close() {
    this.#abortController.abort();
    this.player?.close();
    this.analysis?.cancel();
  }

  #buildSetup(model, content) {
    const [reference, referenceDescription] = selectReference(model, content, this.#uploadOptions.reference);
    const rigText = content.rig_name ? `, rig ${content.rig_name}` : "";
    const referenceText = referenceDescription ? `, against ${referenceDescription}` : "";
    this.name = formatFileNames(content.files);
    this.#summary = `${formatCount(content.frames.length, "frame")}${rigText}${referenceText}.`;
    return { model: model.name, rig: content.rig, reference };
  }
}
