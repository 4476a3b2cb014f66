import { createElement, createSvgElement } from "../dom.js";
import { applyColormap } from "./colormaps.js";

/** A raster image, masked to the body's outline. */
export class BodyImage {
  node = createElement("div", "", "body-image");
  canvas = document.createElement("canvas");
  #geometry;
  #overlay = createSvgElement("svg", { viewBox: "-100 -100 200 200" });
  #markLayer = createSvgElement("svg", { viewBox: "-100 -100 200 200", class: "marks" });
  #hasElectrodes;
  #imageData;

  constructor({ hasElectrodes }) {
    this.#hasElectrodes = hasElectrodes;
    this.node.classList.toggle("with-electrodes", hasElectrodes);
    this.node.append(this.canvas, this.#overlay, this.#markLayer);
  }

  render(values, { range, colormap }, geometry) {
    const gridSize = Math.sqrt(values.length);
    if (this.#imageData?.width !== gridSize) {
      this.#imageData = new ImageData(gridSize, gridSize);
      Object.assign(this.canvas, { width: gridSize, height: gridSize });
    }
    const pixels = new Uint32Array(this.#imageData.data.buffer);
    applyColormap(values, range, colormap, pixels);
    if (!geometry.isSlice) dilatePixels(pixels, gridSize);
    this.canvas.getContext("2d").putImageData(this.#imageData, 0, 0);
    if (geometry !== this.#geometry) this.#renderOverlay(geometry);
  }

  /** `marks` is the return value of `buildMarks`. */
  renderMarks(marks) {
    const cursor = marks.cursorPath ? [createSvgElement("path", { class: "cursor", d: marks.cursorPath })] : [];
    this.#markLayer.replaceChildren(...cursor, ...marks.crosses.map(createObjectMark));
  }

  /** Returns the image coordinates of a pointer event, in [−1, 1] with y upward. */
  getPosition({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.#overlay.getScreenCTM().inverse());
    return [x / 100, -y / 100];
  }

  #renderOverlay(geometry) {
    this.#geometry = geometry;
    this.node.classList.toggle("slice", Boolean(geometry.isSlice));
    const { outlinePath, electrodes, sides } = geometry;
    const markers = this.#hasElectrodes ? [...electrodes.map(createElectrode), ...sides.map(createSideLabel)] : [];
    // A static mask is cheaper for the browser than clipping each new image.
    const mask = createSvgElement("path", { class: "mask", d: `M-101,-101h202v202h-202Z${outlinePath}` });
    this.#overlay.replaceChildren(mask, createSvgElement("path", { class: "outline", d: outlinePath }), ...markers);
  }
}

/** Fills transparent pixels from a neighbor, so that the outline, not the grid, defines the edge. */
function dilatePixels(pixels, gridSize) {
  for (let pass = 0; pass < 2; pass++) {
    const source = pixels.slice();
    for (let index = 0; index < pixels.length; index++) {
      if (source[index]) continue;
      const column = index % gridSize;
      const rowNeighbor = (column > 0 && source[index - 1]) || (column < gridSize - 1 && source[index + 1]);
      pixels[index] = rowNeighbor || source[index - gridSize] || source[index + gridSize] || 0;
    }
  }
}

function createElectrode({ number, isBad, contactPath, crossPath, labelPosition: [x, y] }) {
  const contact = createSvgElement("path", { class: "contact", d: contactPath });
  const children = [contact, createSvgElement("text", { x, y }, number)];
  if (isBad) children.push(createSvgElement("path", { class: "cross", d: crossPath }));
  return createSvgElement("g", { class: isBad ? "electrode bad" : "electrode" }, ...children);
}

function createObjectMark({ number, path, trailPath, position: [x, y] }) {
  const children = [createSvgElement("path", { d: path }), createSvgElement("text", { x, y }, number)];
  return createSvgElement("g", { class: "object" }, ...children, createSvgElement("path", { class: "trail", d: trailPath }));
}

function createSideLabel({ name, labelPosition: [x, y] }) {
  return createSvgElement("text", { class: "side", x, y }, name);
}
