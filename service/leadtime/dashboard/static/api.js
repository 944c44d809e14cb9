// Calls to the public API. The key lives only as long as the tab.

const KEY = "leadtime-key";

export const keys = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function send(path, { query = {}, json, headers = {}, ...options } = {}) {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value != null && value !== "") search.append(name, value);
  }
  if (keys.get()) headers.Authorization = `Bearer ${keys.get()}`;
  if (json !== undefined) {
    headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(json);
  }
  const response = await fetch(`v1/${path}?${search}`, { headers, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new ApiError(0, "The service does not answer. Is it running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  throw new ApiError(response.status, problem.detail);
}

export async function call(path, options) {
  return (await send(path, options)).json();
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
