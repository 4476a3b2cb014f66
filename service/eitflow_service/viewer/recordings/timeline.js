// The whole recording along the playback slider: its time axis and events, and what its analysis found.

import { decodeArray } from "../api/arrays.js";
import { createElement, createSvgElement, findElement } from "../dom.js";
import { formatClockTime } from "../format.js";

const TICK_FRACTIONS = [0, 0.25, 0.5, 0.75, 1];
const MAX_TRACE_BINS = 1500;
const MAX_EVENTS = 200;
const [TRACE_TOP, TRACE_BOTTOM, MARK_TOP] = [0.26, 0.86, 0.92]; // fractions of the height

/** `result` is the analysis's, if there is one. `onSeek` is called with the frame index of a clicked event. */
export function renderTimeline(player, result, onSeek) {
  const lastIndex = player.frames.length - 1;
  const toX = (index) => Math.min(index / lastIndex, 1);
  const formatTick = (index) => (player.hasTimestamps ? formatClockTime(player.getElapsedSeconds(index)) : index);
  const ticks = TICK_FRACTIONS.map((fraction) => createElement("span", formatTick(Math.round(fraction * lastIndex))));
  const stepLabels = (result?.steps ?? []).map(({ start, end, peep }, index) =>
    positionElement(createElement("span", peep === null ? index : `${index}: PEEP ${peep}`), toX(start), toX(end)),
  );
  findElement("#timeline").classList.toggle("analyzed", Boolean(result));
  findElement("#timeline svg").replaceChildren(...(result ? buildPaths(result, toX) : []));
  findElement("#timeline .step-labels").replaceChildren(...stepLabels);
  findElement("#timeline .scale").replaceChildren(...ticks);
  findElement("#timeline .events").replaceChildren(...createEventButtons(player.frames, toX, onSeek));
}

function positionElement(element, left, right) {
  Object.assign(element.style, { left: `${100 * left}%`, maxWidth: `${100 * (right - left)}%` });
  return element;
}

function createEventButtons(frames, toX, onSeek) {
  const indices = [...frames.keys()].filter((index) => frames[index].event).slice(0, MAX_EVENTS);
  return indices.map((index, position) => {
    const { event } = frames[index];
    const button = Object.assign(createElement("button", event), { title: event, onclick: () => onSeek(index) });
    return positionElement(button, toX(index), toX(indices[position + 1] ?? Infinity));
  });
}

function buildPaths({ steps, apneas, breaths, impedance }, toX) {
  const buildBand = ({ start, end }) => `M${toX(start)},0V1H${toX(end)}V0Z`;
  const commands = {
    "step-bands": steps.filter((_, index) => index % 2).map(buildBand),
    "apnea-bands": apneas.map(buildBand),
    "breath-marks": breaths.map(({ peak }) => `M${toX(peak)},${MARK_TOP}V1`),
    "trace": [`M${buildTraceVertices(decodeArray(impedance), toX).join("L")}`],
  };
  return Object.entries(commands).map(([name, parts]) => createSvgElement("path", { class: name, d: parts.join("") }));
}

/** Returns the minimum and maximum of each bin, so that a long recording keeps its envelope. */
function buildTraceVertices(values, toX) {
  const [binSize, vertices] = [Math.ceil(values.length / MAX_TRACE_BINS), []];
  for (let start = 0; start < values.length; start += binSize) {
    const bin = values.subarray(start, start + binSize);
    vertices.push([toX(start), Math.min(...bin)], [toX(start), Math.max(...bin)]);
  }
  const [low, high] = [Math.min, Math.max].map((select) => select(...vertices.map(([, value]) => value)));
  return vertices.map(([x, value]) => [x, TRACE_BOTTOM + ((value - low) / (high - low || 1)) * (TRACE_TOP - TRACE_BOTTOM)]);
}
