// Calls to the public API.

import { withQuery } from "./address.js";
import { store } from "./view.js";

const KEY = "leadtime-key"; // it lives only as long as the tab
const AWAY_STATUSES = [0, 502, 503, 504];

export const adminKey = store(sessionStorage.getItem(KEY));
export const keyRefusal = store(null);
export const isOutOfContact = store(false);

export function setAdminKey(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  adminKey.set(key);
  keyRefusal.set(null);
}

export class ApiError extends Error {
  constructor(status, { detail, errors }) {
    super(detail);
    this.status = status;
    this.location = errors?.[0]?.loc ?? [];
    this.isOutage = AWAY_STATUSES.includes(status);
  }
}

function unanswered(error) {
  if (error.name === "AbortError") throw error;
  isOutOfContact.set(true);
  throw new ApiError(0, { detail: "The service did not answer. It is safe to try again." });
}

/** Give `json`, or `form` for multipart: its files go as they are, and its other members as JSON. */
export async function send(path, { query = {}, json, form, accept, headers = {}, ...options } = {}) {
  const [body, given] = [form ? multipart(form) : JSON.stringify(json), new Headers(headers)];
  if (adminKey.get()) given.set("Authorization", `Bearer ${adminKey.get()}`);
  if (json) given.set("Content-Type", "application/json");
  if (accept) given.set("Accept", accept);
  const request = { method: body ? "POST" : "GET", headers: given, body, ...options };
  const response = await fetch(withQuery(`v1/${path}`, query), request).catch(unanswered);
  isOutOfContact.set(AWAY_STATUSES.includes(response.status));
  if (response.ok) return response;
  const error = new ApiError(response.status, await response.json().catch(() => ({ detail: `The service answered ${response.status}.` })));
  if (error.status === 401 || error.status === 403) keyRefusal.set(error);
  throw error;
}

function multipart(members) {
  const body = new FormData();
  for (const [name, value] of Object.entries(members)) {
    if (value) body.append(name, value instanceof Blob ? value : JSON.stringify(value));
  }
  return body;
}

export async function call(path, options) {
  return (await send(path, options)).json().catch(unanswered);
}

/** As `call`, but null where there is no such thing. */
export function find(path, options) {
  return call(path, options).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

/** A reply that is a file, and the warnings that came with it. */
export async function fetchFile(path, options) {
  const response = await send(path, { accept: "text/csv", ...options });
  return { blob: await response.blob().catch(unanswered), warnings: JSON.parse(response.headers.get("Leadtime-Warnings") ?? "[]") };
}

const unconfirmed = new Map();

/** Starts a job, even if the tab is then closed. Until its reply is seen, asking again gives the same job. */
export async function submitJob(path, json) {
  const request = JSON.stringify([path, json]);
  if (!unconfirmed.has(request)) unconfirmed.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const keepalive = new Blob([request]).size < 60_000; // browsers refuse it for a longer body
  const job = await call(path, { json, keepalive, headers: { "Idempotency-Key": unconfirmed.get(request) } });
  unconfirmed.delete(request);
  return job;
}

/** Server-sent events, read with fetch because EventSource cannot send a key. */
export async function* events(path, signal) {
  const reader = (await send(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unread + chunk.value).split(/\r?\n\r?\n/);
    unread = blocks.pop();
    for (const block of blocks) {
      const [name, data] = [/^event: ?(.*)$/m, /^data: ?([^\r\n]*)/m].map((field) => block.match(field)?.[1]);
      if (name && data) yield { name, data: JSON.parse(data) };
    }
  }
}
