// Exports the page as a PNG, under a caption with the source and the time of the displayed frame.

import { getCssVariable } from "../dom.js";
import { formatClockTime } from "../format.js";
import { downloadBlob } from "./download.js";
import { paintElement } from "./page-painter.js";

const [CAPTION_HEIGHT, MARGIN] = [56, 14];
const PIXEL_RATIO = 2;
const MIN_UNIX_SECONDS = 1e9; // A smaller timestamp counts from the start of a measurement.

export function saveImage({ view, recording, result, frameNumber }) {
  const sourceName = recording?.name ?? view.stream.id;
  const { scrollWidth: width, scrollHeight: height } = document.documentElement;
  const size = { width: PIXEL_RATIO * width, height: PIXEL_RATIO * (CAPTION_HEIGHT + height) };
  const canvas = Object.assign(document.createElement("canvas"), size);
  const context = canvas.getContext("2d");
  Object.assign(context, { fillStyle: getCssVariable("page") }).fillRect(0, 0, size.width, size.height);
  context.scale(PIXEL_RATIO, PIXEL_RATIO);
  Object.assign(context, { font: `600 15px ${getCssVariable("font")}`, fillStyle: getCssVariable("text") });
  const lines = [`${recording ? "Recording" : "Stream"} ${sourceName}`, formatFrame(result, frameNumber, recording?.player)];
  lines.forEach((line, index) => context.fillText(line, MARGIN, 26 + 21 * index, width - 2 * MARGIN));
  context.translate(scrollX, scrollY + CAPTION_HEIGHT);
  for (const element of document.querySelectorAll("body > :not(#toast)")) paintElement(context, element);
  canvas.toBlob((blob) => downloadBlob(blob, `${sourceName}-frame-${frameNumber}.png`));
}

function formatFrame({ time, accepted }, frameNumber, player) {
  const hasDate = time >= MIN_UNIX_SECONDS;
  const parts = [
    `Frame ${frameNumber}`,
    player?.hasTimestamps && `${formatClockTime(player.getElapsedSeconds(frameNumber), 1)} from the start`,
    hasDate && formatDate(time),
    !hasDate && !player && `received ${formatDate(accepted)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

const formatDate = (unixSeconds) => new Date(1000 * unixSeconds).toISOString().replace("T", " ").replace("Z", " UTC");
