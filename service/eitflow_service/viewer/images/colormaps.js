// Colormaps that are safe for color vision deficiency. The stops are evenly spaced.

const LEVEL_COUNT = 256;

function createColormap(hexColors, { isStepped = false } = {}) {
  const colors = hexColors.split(" ");
  const stops = isStepped
    ? colors.flatMap((color, index) => [index, index + 1].map((end) => [color, end / colors.length]))
    : colors.map((color, index) => [color, index / (colors.length - 1)]);
  const context = new OffscreenCanvas(LEVEL_COUNT, 1).getContext("2d", { willReadFrequently: true });
  const gradient = context.createLinearGradient(0, 0, LEVEL_COUNT, 0);
  for (const [color, offset] of stops) gradient.addColorStop(offset, color);
  context.fillStyle = gradient;
  context.fillRect(0, 0, LEVEL_COUNT, 1);
  return {
    cssGradient: `linear-gradient(90deg, ${stops.map(([color, offset]) => `${color} ${100 * offset}%`)})`,
    lookupTable: new Uint32Array(context.getImageData(0, 0, LEVEL_COUNT, 1).data.buffer),
  };
}

export const VIRIDIS = createColormap("#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725");
export const MAGMA = createColormap("#000004 #1d1147 #51127c #832681 #b73779 #e75263 #fc8961 #fec488 #fcfdbf");
export const CIVIDIS = createColormap("#00224e #1a386f #434e6c #61656f #7d7c78 #9b9476 #bcae6c #dec958 #fee838");
/** Blue for a decrease and orange for an increase, as in the library's plots, but dark at zero. */
export const DIVERGING = createColormap("#a8d8ff #4d9be0 #24588f #142b47 #0a0e14 #432710 #8a4e12 #d6841f #ffc878");
export const CLASSES = createColormap("#4d9be0 #1b2431 #f09a2e", { isStepped: true });

/** Writes `values` into `pixels` as RGBA; NaN is transparent. */
export function applyColormap(values, [low, high], colormap, pixels) {
  const scale = (LEVEL_COUNT - 1) / (high - low);
  for (let index = 0; index < values.length; index++) {
    const level = Math.min(Math.max(Math.round((values[index] - low) * scale), 0), LEVEL_COUNT - 1);
    pixels[index] = Number.isNaN(level) ? 0 : colormap.lookupTable[level];
  }
}
