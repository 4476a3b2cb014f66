// The library's messages name Python parameters in backticks, and the service's name its flags.

const MENU_LABELS = new Map([
  ["recording", "Recording"],
  ["model", "Model"],
  ["rig", "Rig"],
  ["reference", "Reference"],
  ["first_electrode_deg", "Electrode 1"],
  ["clockwise", "Numbering"],
  ["rate", "Frames/s"],
  ["variable", "Array"],
  ["layout", "Layout"],
  ["peep", "PEEP"],
  ["driving_pressure", "Driving pressure"],
  ["steps", "First frames"],
]);

/** Replaces each parameter in `message` that has a menu by its label, and each flag by a setting's name. */
export function translateErrorMessage(message) {
  return message
    .replace(/`(\w+)`/g, (match, name) => (MENU_LABELS.has(name) ? `“${MENU_LABELS.get(name)}”` : match))
    .replace(
      /('s)? --([a-z][a-z-]*)/g,
      (_, possessive, name) => `${possessive ?? " the service's"} ${name.replaceAll("-", " ")} setting`,
    );
}
