// DOM helpers. Text from the service is always inserted as a text node, never as markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export const findElement = (selector, root = document) => root.querySelector(selector);
export const cloneTemplate = (selector) => findElement(selector).content.firstElementChild.cloneNode(true);
export const getCssVariable = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const setVisible = (selector, isVisible) => findElement(selector).toggleAttribute("hidden", !isVisible);

export function createElement(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** Returns a table row. Each of `cells` is `[value, range]`, where the range is optional. */
export function createRow(cells) {
  const row = document.createElement("tr");
  for (const [value, range = ""] of cells) row.insertCell().append(value, createElement("small", range));
  return row;
}

export function createSvgElement(tag, attributes, ...children) {
  const node = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Skips unchanged `text`, so that a selection persists and screen readers do not repeat it. */
export function setText(selector, text, root = document) {
  const node = findElement(selector, root);
  if (node.textContent !== String(text)) node.textContent = text;
}

/** Wraps `callback` so that it runs only when its arguments differ from the previous call's. */
export function skipIfUnchanged(callback) {
  let previousKey;
  return (...args) => {
    const key = JSON.stringify(args);
    if (key !== previousKey) callback(...args);
    previousKey = key;
  };
}
