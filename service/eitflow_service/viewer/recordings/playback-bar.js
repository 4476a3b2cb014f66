// The playback position, and the controls that change it.

import { findElement, setText, setVisible } from "../dom.js";
import { formatClockTime } from "../format.js";
import { renderTimeline } from "./timeline.js";

const slider = findElement("#timeline input");
// Each returns the breath to step to. A breath is displayed at its end-inspiration.
const BREATH_FINDERS = {
  "#previous-breath": (breaths, frameIndex) => breaths.findLast(({ peak }) => peak < frameIndex),
  "#next-breath": (breaths, frameIndex) => breaths.find(({ peak }) => peak > frameIndex),
};

let rendered = {};

export function bindPlaybackBar(source) {
  slider.oninput = () => source.seek(slider.valueAsNumber);
  for (const selector in BREATH_FINDERS) {
    findElement(selector).onclick = () => {
      const breath = findBreath(source, selector);
      if (breath) source.seek(breath.peak);
    };
  }
}

export function renderPlaybackBar(source) {
  const { recording, frameNumber = 0 } = source;
  const [player, result] = [recording?.player, recording?.analysis?.result];
  const isSeries = player?.frames.length > 1;
  setVisible("#recording", recording);
  setVisible("#timeline", isSeries);
  setText("#recording h2", recording?.name ?? "");
  setText("#recording output", isSeries ? formatPosition(player, frameNumber) : "");
  for (const selector in BREATH_FINDERS) {
    Object.assign(findElement(selector), { hidden: !result, disabled: !result || !findBreath(source, selector) });
  }
  if (isSeries && (player !== rendered.player || result !== rendered.result)) {
    renderTimeline(player, result, (index) => source.seek(index));
  }
  rendered = { player, result };
  renderSlider(source);
}

/** Must follow every displayed frame, because a key moves the slider relative to its value. */
export function renderSlider({ recording, frameNumber = 0 }) {
  const player = recording?.player;
  if (!player || slider.matches(":active")) return;
  Object.assign(slider, { max: player.frames.length - 1, value: player.seekIndex ?? frameNumber });
}

/** Counts from a pending seek, so that quick clicks each move by a breath. */
function findBreath({ recording: { analysis, player }, frameNumber }, selector) {
  return BREATH_FINDERS[selector](analysis.result.breaths, player.seekIndex ?? frameNumber ?? 0);
}

function formatPosition(player, frameIndex) {
  const timeText = player.hasTimestamps ? `${formatClockTime(player.getElapsedSeconds(frameIndex), 1)} · ` : "";
  return `${timeText}${frameIndex} / ${player.frames.length - 1}`;
}
