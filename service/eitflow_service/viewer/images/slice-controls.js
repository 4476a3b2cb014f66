import { findElement, setVisible } from "../dom.js";
import { formatCoordinate } from "../format.js";
import { AXIS_NAMES, getPlaneAxes, toImageCoordinate, toRecipeCoordinate, toVoxelCenter, toVoxelIndex } from "./slices.js";

const form = findElement("#slices");

/** Selects the volume to display, and the point at which its three slices intersect. */
export class SliceControls {
  #point = [0, 0, 0];
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    form.reset();
    form.oninput = ({ target }) => {
      const axis = AXIS_NAMES.indexOf(target.name);
      if (axis < 0) onChange();
      else this.#movePoint([axis], [toVoxelCenter(target.valueAsNumber, Number(target.max) + 1)]);
    };
    setVisible("#slices", true);
  }

  get field() {
    return form.elements.field.value;
  }

  /** Returns the planes normal to z, y and x, through the likeliest object unless the user chose a point. */
  updatePlanes({ median, objects, layout }) {
    const [size, centroid] = [median.shape[0], form.elements.follow.checked && objects?.[0]?.centroid];
    if (centroid) this.#point = AXIS_NAMES.map((name, axis) => toImageCoordinate(centroid[name].median, axis, layout));
    const indices = this.#point.map((value) => toVoxelIndex(value, size));
    const point = indices.map((index) => toVoxelCenter(index, size));
    const planes = AXIS_NAMES.map((name, normal) => {
      Object.assign(form.elements[name], { max: size - 1, value: indices[normal] });
      const position = formatCoordinate(toRecipeCoordinate(point[normal], normal, layout), layout);
      return { normal, point, label: `${name} = ${position} ${layout.unit ?? ""}`.trim() };
    });
    return planes.reverse();
  }

  /** Moves the other two slices to `position`, the horizontal and vertical coordinate in `plane`. */
  selectPosition(plane, position) {
    this.#movePoint(getPlaneAxes(plane), position);
  }

  dispose() {
    setVisible("#slices", false);
  }

  #movePoint(axes, values) {
    axes.forEach((axis, index) => (this.#point[axis] = values[index]));
    form.elements.follow.checked = false;
    this.#onChange();
  }
}
