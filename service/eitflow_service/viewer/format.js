// Formatting of numbers and messages for display.

export const NO_VALUE = "–";

export const formatNumber = (value, digits = 3) => String(Number(value.toPrecision(digits))).replace("-", "−");
export const formatFixed = (value, decimals) => (Number(value.toFixed(decimals)) || 0).toFixed(decimals).replace("-", "−");
export const formatPercent = (fraction) => `${formatFixed(100 * fraction, 1)}%`;
export const formatWholePercent = (fraction) => `${formatFixed(100 * fraction, 0)}%`;
export const formatRange = ({ low, high }, formatValue) => `${formatValue(low)} to ${formatValue(high)}`;
export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const formatInterval = (interval, format) => `${format(interval.median)} (${formatRange(interval, format)})`;
export const formatArea = (area) => formatInterval(area, formatPercent);

/** Rounds a position in the recipe's coordinates to about a hundredth of the body's radius. */
export function formatCoordinate(value, { scale }) {
  return formatFixed(value, Math.max(2 - Math.round(Math.log10(scale ?? 1)), 0));
}

/** Formats `seconds` as minutes and seconds, such as 61:05.2. */
export function formatClockTime(seconds, decimals = 0) {
  const rounded = Number(Math.max(seconds, 0).toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(100 + (rounded % 60)).toFixed(decimals).slice(1)}`;
}

/** Capitalizes `text` and ends it with a period. A leading identifier, such as tank16, keeps its case. */
export function formatSentence(text) {
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()).replace(/\.?$/, ".");
}

export function formatDuration(milliseconds) {
  if (!Number.isFinite(milliseconds)) return NO_VALUE;
  if (milliseconds < 1000) return `${milliseconds.toFixed(0)} ms`;
  if (milliseconds < 120_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${(milliseconds / 60_000).toFixed(0)} min`;
}
