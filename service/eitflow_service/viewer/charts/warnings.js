import { createElement, findElement, setText, setVisible, skipIfUnchanged } from "../dom.js";
import { formatCount } from "../format.js";

// Long enough to read a single frame's warning in a fast stream.
const RETENTION_MS = 4000;

/** Lists the displayed frame's warnings, and the latest recent warning of each other code. */
export class WarningList {
  #recent = new Map();

  add(frameNumber, warnings, arrivalMs) {
    for (const { code, message } of warnings) {
      this.#recent.set(code, { text: `Frame ${frameNumber}: ${message}`, arrivalMs });
    }
  }

  render(current) {
    for (const [code, { arrivalMs }] of this.#recent) {
      if (performance.now() - arrivalMs > RETENTION_MS) this.#recent.delete(code);
    }
    const others = [...this.#recent].filter(([code]) => !current.some((warning) => warning.code === code));
    this.#renderItems(current.map(({ message }) => message), others.map(([, { text }]) => text));
  }

  clear() {
    this.#renderItems([], []);
  }

  #renderItems = skipIfUnchanged((current, previous) => {
    const items = [
      ...current.map((text) => createElement("li", text)),
      ...previous.map((text) => createElement("li", text, "previous")),
    ];
    findElement("#warnings").classList.toggle("current", current.length > 0);
    setVisible("#warning-count", items.length); // On a small screen the list may be outside the viewport.
    setText("#warning-count", formatCount(items.length, "warning"));
    findElement("#warnings ul").replaceChildren(...items);
  });
}
