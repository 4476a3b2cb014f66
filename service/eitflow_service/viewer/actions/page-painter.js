// Paints the page's elements on a canvas, at the positions where the browser laid them out.

const GRADIENT_STOP_PATTERN = /(rgba?\([^)]*\)) ([\d.]+)%/g;

/** Paints `element` and its visible descendants. `context` must have the viewport's coordinates. */
export function paintElement(context, element) {
  const style = getComputedStyle(element);
  if (style.display === "none" || style.visibility === "hidden") return;
  const box = element.getBoundingClientRect();
  context.save();
  context.globalAlpha *= style.opacity;
  if (element instanceof HTMLElement) paintBox(context, box, style);
  if (element instanceof HTMLElement && style.overflow !== "visible") context.clip(createRectangle(box));
  if (element.matches("canvas, img")) paintImage(context, element, box);
  else if (element.matches("path")) paintPath(context, element, style);
  else if (element.matches("input, select")) paintControl(context, element, box, style);
  else paintChildren(context, element, box, style);
  context.restore();
}

function createRectangle({ x, y, width, height }, radius = 0) {
  const path = new Path2D();
  path.roundRect(x, y, width, height, radius);
  return path;
}

function paintBox(context, box, style) {
  const rectangle = createRectangle(box, parseFloat(style.borderTopLeftRadius));
  const stops = [...style.backgroundImage.matchAll(GRADIENT_STOP_PATTERN)];
  const gradient = context.createLinearGradient(box.left, 0, box.right, 0);
  for (const [, color, percent] of stops) gradient.addColorStop(percent / 100, color);
  Object.assign(context, { fillStyle: stops.length ? gradient : style.backgroundColor }).fill(rectangle);
  const [top, left] = [style.borderTopWidth, style.borderLeftWidth].map(parseFloat);
  context.fillStyle = context.strokeStyle = top ? style.borderTopColor : style.borderLeftColor;
  if (top && left) context.stroke(rectangle);
  else context.fillRect(box.x, box.y, left || box.width, left ? box.height : top);
}

/** As `object-fit: contain`. */
function paintImage(context, image, box) {
  const scale = Math.min(box.width / image.width, box.height / image.height);
  const [width, height] = [scale * image.width, scale * image.height];
  if (scale) context.drawImage(image, box.x + (box.width - width) / 2, box.y + (box.height - height) / 2, width, height);
}

function paintPath(context, element, { fill, fillRule, stroke, strokeWidth, strokeLinecap, vectorEffect }) {
  const [path, matrix] = [new Path2D(), element.getScreenCTM()];
  path.addPath(new Path2D(element.getAttribute("d")), matrix);
  const lineWidth = parseFloat(strokeWidth) * (vectorEffect === "none" ? matrix.a : 1);
  Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth, lineCap: strokeLinecap, lineJoin: "round" });
  if (fill !== "none") context.fill(path, fillRule);
  if (stroke !== "none") context.stroke(path);
}

function paintControl(context, control, box, style) {
  context.fillStyle = style.color;
  if (control.type === "range") {
    context.fillRect(box.x + (control.value / control.max) * (box.width - 2), box.y, 2, box.height);
    return;
  }
  const text = "checked" in control && control.checked ? "✓" : getControlText(control);
  paintText(context, text, box.x + parseFloat(style.paddingLeft), box.y + box.height / 2, style);
}

function getControlText(control) {
  if (control.matches("[type=checkbox], [type=radio]")) return "";
  return control.selectedOptions?.[0]?.text ?? (control.value || control.placeholder || "");
}

function paintChildren(context, element, box, style) {
  const beforeStyle = getComputedStyle(element, "::before");
  const beforeText = beforeStyle.content.match(/^"(.+)"$/)?.[1];
  if (beforeText) paintText(context, beforeText, box.x, box.y + 0.7 * parseFloat(style.fontSize), beforeStyle);
  for (const child of element.childNodes) {
    if (child instanceof Element) paintElement(context, child);
    else if (child instanceof Text) paintTextNode(context, child, style);
  }
}

/** Paints each character at its own position, which reproduces the line breaks and the digits' widths. */
function paintTextNode(context, node, style) {
  const [range, matrix] = [new Range(), node.parentElement.getScreenCTM?.()];
  for (const { 0: character, index } of node.data.matchAll(/\S/gu)) {
    range.setStart(node, index);
    range.setEnd(node, index + character.length);
    const { x, y, width, height } = range.getBoundingClientRect();
    const text = style.textTransform === "uppercase" ? character.toUpperCase() : character;
    paintText(context, text, x + width / 2, y + height / 2, style, { matrix, textAlign: "center" });
  }
}

/** SVG text has a `matrix`. */
function paintText(context, text, x, y, style, { matrix, textAlign = "left" } = {}) {
  const font = `${style.fontWeight} ${parseFloat(style.fontSize) * (matrix?.a ?? 1)}px ${style.fontFamily}`;
  const fillStyle = matrix ? style.fill : style.color;
  Object.assign(context, { font, fillStyle, textAlign, textBaseline: "middle" }).fillText(text, x, y);
}
