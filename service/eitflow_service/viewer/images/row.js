import { findElement } from "../dom.js";
import { getGeometry } from "./geometry.js";
import { buildMarks } from "./marks.js";
import { ImagePanel } from "./panel.js";

const ELEMENT_IDS = { median: "median", inclusion_probability: "probability", std: "uncertainty" };

export const IMAGE_FIELDS = Object.keys(ELEMENT_IDS);

/** Three images of one result: its median, inclusion probability and uncertainty, or three slices of one. */
export class ImageRow {
  #panels;

  /** `onSelect(plane, position)` is called for a click on a slice. */
  constructor(idPrefix, onSelect) {
    this.#panels = Object.values(ELEMENT_IDS).map((id) => new ImagePanel(findElement(`#${idPrefix}${id}`), { onSelect }));
  }

  /** `contents` has each panel's `field` and `style`, and for a volume its `plane`. */
  render(result, contents, tracks) {
    contents.forEach(({ field, style, plane }, index) => {
      this.#panels[index].render(result[field], style, getGeometry(result, plane), plane);
      this.#panels[index].bodyImage.renderMarks(buildMarks(result, plane, tracks));
    });
  }
}
