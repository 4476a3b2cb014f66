import { cloneTemplate, createElement, findElement, setText, skipIfUnchanged } from "../dom.js";
import { BodyImage } from "./body-image.js";
import { decodeImage } from "./slices.js";

/** An image with its title and colorbar. */
export class ImagePanel {
  node = cloneTemplate("#panel");
  bodyImage;
  #plane;

  constructor(container, { hasElectrodes = true, onSelect }) {
    this.bodyImage = new BodyImage({ hasElectrodes });
    findElement(".viewport", this.node).append(this.bodyImage.node);
    this.bodyImage.node.onclick = (event) => this.#plane && onSelect?.(this.#plane, this.bodyImage.getPosition(event));
    container.replaceChildren(this.node);
  }

  /** `plane` selects the slice of an `image` that is a volume. */
  render(image, style, geometry, plane) {
    this.#plane = plane;
    this.bodyImage.render(decodeImage(image, plane), style, geometry);
    const title = plane ? `${style.title}, ${plane.label}` : style.title;
    this.#renderLegend(title, style.subtitle, style.colormap.cssGradient, style.labels);
  }

  #renderLegend = skipIfUnchanged((title, subtitle, cssGradient, labels) => {
    setText("h2 span", title, this.node);
    setText("h2 small", subtitle, this.node);
    findElement(".colorbar", this.node).style.background = cssGradient;
    findElement(".scale", this.node).replaceChildren(...labels.map((label) => createElement("span", label)));
  });
}
