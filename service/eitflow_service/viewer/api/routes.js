// The gateway's routes. URLs are relative, so the page also works behind a path prefix.

import { translateErrorMessage } from "./error-messages.js";

const API_KEY_ITEM = "eitflow.key";
const MSGPACK = "application/msgpack";
// It is held only in memory, so no other page or caller can address this page's private streams.
const STREAM_SECRET = encodeHex(crypto.getRandomValues(new Uint8Array(16)));

export const PRIVATE_STREAM_PREFIX = "dropped.";

/** A response with an error status. */
class HttpError extends Error {
  constructor(status, detail) {
    super(translateErrorMessage(detail));
    this.status = status;
  }
}

/** The key is stored until the tab closes, and is sent only in headers, because URLs are logged. */
export const storeApiKey = (key) => sessionStorage.setItem(API_KEY_ITEM, key);
export const hasApiKey = () => API_KEY_ITEM in sessionStorage;

export const listResources = (path) => sendRequest("GET", path, undefined, { signal: AbortSignal.timeout(5000) });
export const putStream = (id, setup) => sendRequest("PUT", getStreamPath(id), setup);
export const deleteStream = (id) => sendRequest("DELETE", getStreamPath(id), undefined, { keepalive: true });
export const sendFrame = (id, frame) => sendRequest("POST", `${getStreamPath(id)}/frames`, frame);
export const setReference = (id, body) => sendRequest("POST", `${getStreamPath(id)}/reference`, body);
export const readRecording = (upload) => sendRequest("POST", "recordings", upload);
// A seed may have 63 bits, which a JavaScript number would round.
export const getStream = (id) => sendRequest("GET", getStreamPath(id), undefined, { useBigInt64: true });

/** `operation` is "posterior" or "refine". */
export function runInference(modelName, operation, request, signal) {
  return sendRequest("POST", `eit/${encodeURIComponent(modelName)}/${operation}`, request, { signal });
}

/** Yields the messages of an analysis as they arrive. Throws if it fails, or if the response ends early. */
export async function* iterAnalysisMessages(modelName, request, signal) {
  const { body } = await fetchResponse("POST", `eit/${encodeURIComponent(modelName)}/analysis`, request, { signal });
  try {
    for await (const message of MessagePack.decodeMultiStream(body)) {
      if (message.type === "end") return;
      if (message.type === "error") throw new HttpError(message.status, message.detail);
      yield message;
    }
  } catch (error) {
    if (error instanceof HttpError) throw error;
  }
  throw new Error("the connection to the service was lost");
}

export function openResultSocket(id, afterSeq, onMessage) {
  const url = new URL(`v1/${getStreamPath(id)}/results?images=on_request&after=${afterSeq}`, location);
  url.protocol = url.protocol.replace("http", "ws");
  // A page cannot add headers to a websocket's handshake, but it can offer subprotocols.
  const keyProtocols = hasApiKey() ? [`key.${encodeHex(new TextEncoder().encode(sessionStorage[API_KEY_ITEM]))}`] : [];
  const secretProtocols = id.startsWith(PRIVATE_STREAM_PREFIX) ? [`secret.${STREAM_SECRET}`] : [];
  const socket = new WebSocket(url, ["eitflow", ...keyProtocols, ...secretProtocols]);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    const message = MessagePack.decode(data);
    message.detail &&= translateErrorMessage(message.detail);
    onMessage(message);
  };
  return socket;
}

const getStreamPath = (id) => `streams/${encodeURIComponent(id)}`;

async function sendRequest(method, path, body, { useBigInt64, ...options } = {}) {
  const response = await fetchResponse(method, path, body, options);
  return response.status === 204 ? undefined : MessagePack.decode(await response.arrayBuffer(), { useBigInt64 });
}

async function fetchResponse(method, path, body, options) {
  const authorization = hasApiKey() ? { Authorization: `Bearer ${sessionStorage[API_KEY_ITEM]}` } : {};
  const isPrivate = path === "streams" || path.startsWith(`streams/${PRIVATE_STREAM_PREFIX}`);
  const secret = isPrivate ? { "X-Stream-Secret": STREAM_SECRET } : {};
  const response = await fetch(`v1/${path}`, {
    method,
    headers: { Accept: MSGPACK, "Content-Type": MSGPACK, ...authorization, ...secret },
    body: body && MessagePack.encode(body, { useBigInt64: true, ignoreUndefined: true }),
    ...options,
  }).catch(() => Promise.reject(new Error("the service is unreachable")));
  if (response.ok) return response;
  const problem = await response.json().catch(() => undefined);
  throw new HttpError(response.status, String(problem?.detail ?? `the server returned HTTP ${response.status}`));
}

function encodeHex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
