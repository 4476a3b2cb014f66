import { getCssVariable } from "../dom.js";
import { formatNumber } from "../format.js";

const MAX_MARKED_POINTS = 20;

/** Plots a median and its credible interval against time, and fills its container. */
export class Chart {
  #plot;
  #resizeObserver;

  /** `formatTick` labels the y axis. Without it, the axes are hidden. A short chart `hasTwoTicks`. */
  constructor(container, options) {
    this.#plot = new uPlot(buildPlotOptions(options), [[], [], [], []], container);
    this.#resizeObserver = new ResizeObserver(([{ contentRect: { width, height } }]) => {
      if (width && height) this.#plot.setSize({ width, height });
    });
    this.#resizeObserver.observe(container);
  }

  /** Pass the same y `range` to charts that should be comparable. */
  render(columns, range = computeExtent([columns])) {
    this.#plot.batch(() => {
      this.#plot.setData(columns, false);
      this.#plot.setScale("x", { min: Math.min(columns[0][0] ?? 0, -1), max: 0 });
      this.#plot.setScale("y", { min: range[0], max: range[1] });
    });
  }

  dispose() {
    this.#resizeObserver.disconnect();
    this.#plot.destroy();
  }
}

/** Returns a y range that contains every interval of `columnSets`, with a margin, and spans `minSpan`. */
export function computeExtent(columnSets, minSpan = 0) {
  const getValues = (index) => columnSets.flatMap((columns) => columns[index]).filter((value) => value !== null);
  const [low, high] = [Math.min(...getValues(1)), Math.max(...getValues(3))];
  const margin = Math.max(0.08 * (high - low), (minSpan - (high - low)) / 2) || 0.01;
  return Number.isFinite(low) ? [low - margin, high + margin] : [0, 1];
}

/** Returns a round value near each end of the y range. Evenly spaced ticks would often be only 0. */
function computeEndTicks(_plot, _axisIndex, low, high) {
  const [step, margin] = [10 ** Math.floor(Math.log10((high - low) / 6)), 0.1 * (high - low)];
  return [Math.ceil((low + margin) / step) * step, Math.floor((high - margin) / step) * step];
}

function buildPlotOptions({ formatTick, hasTimeAxis, isInverted, hasTwoTicks }) {
  const axis = {
    show: Boolean(formatTick),
    stroke: getCssVariable("muted"),
    font: `11px ${getCssVariable("font")}`,
    grid: { stroke: getCssVariable("grid"), width: 1 },
    ticks: { show: false },
  };
  const boundSeries = { stroke: "transparent", points: { show: false } };
  const points = { show: ({ data }) => data[0].length <= MAX_MARKED_POINTS, size: 4, fill: getCssVariable("accent") };
  const formatSeconds = (_, times) => times.map((time) => `${formatNumber(time)} s`);
  return {
    width: 100,
    height: 40,
    padding: formatTick ? [6, 14, hasTimeAxis ? 0 : 4, 0] : [3, 4, 3, 4],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false }, y: { auto: false, dir: isInverted ? -1 : 1 } },
    axes: [
      { ...axis, size: hasTimeAxis ? 22 : 0, space: 80, values: hasTimeAxis ? formatSeconds : () => [] },
      {
        ...axis,
        ...(hasTwoTicks && { splits: computeEndTicks }),
        size: 56,
        space: ({ height }) => Math.min(height / 3, 30),
        values: (_, ticks) => ticks.map(formatTick),
      },
    ],
    series: [{}, boundSeries, { stroke: getCssVariable("accent"), width: 1.5, points }, boundSeries],
    bands: [{ series: [3, 1], fill: `${getCssVariable("accent")}4d` }],
  };
}
