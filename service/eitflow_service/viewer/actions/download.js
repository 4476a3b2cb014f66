const URL_LIFETIME_MS = 60_000; // The browser reads the URL after the click has returned.

export function downloadBlob(blob, fileName) {
  const url = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href: url, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(url), URL_LIFETIME_MS);
}
