import { findElement } from "../dom.js";

/** Calls `onFiles` with the files that are dropped on the page, or with those of a dropped directory. */
export function listenForDrops(onFiles) {
  const overlay = findElement("#drop-overlay");
  const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
  document.ondragenter = (event) => (overlay.hidden = !hasFiles(event));
  overlay.ondragleave = () => (overlay.hidden = true);
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    overlay.hidden = true;
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    onFiles((await Promise.all(items.map(listFiles))).flat());
  };
}

async function listFiles(item) {
  const entry = item.webkitGetAsEntry();
  if (!entry?.isDirectory) return [item.getAsFile()];
  const [reader, entries] = [entry.createReader(), []];
  const readBatch = () => new Promise((...callbacks) => reader.readEntries(...callbacks));
  for (let batch = await readBatch(); batch.length; batch = await readBatch()) entries.push(...batch);
  const files = entries.filter(({ isFile }) => isFile);
  return Promise.all(files.map((file) => new Promise((...callbacks) => file.file(...callbacks))));
}
