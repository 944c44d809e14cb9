// The address holds all that a reload or a shared link must keep: #/path?name=value.

import { store } from "./view.js";

function current() {
  const [, route, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { route, query: Object.fromEntries(new URLSearchParams(search)) };
}

export const address = store(current());
addEventListener("hashchange", () => address.set(current()));

/** A template tag that escapes what is put into a path. */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** Null and undefined are left out. A list repeats its name. */
export function withQuery(start, query) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().filter((value) => value != null).map((value) => [name, value]));
  return pairs.length ? `${start}?${new URLSearchParams(pairs)}` : start;
}

export function go(hash) {
  location.hash = hash;
}

/** This page's address, with some of its query changed. */
export function changedAddress(changes) {
  const { route, query } = address.get();
  return withQuery(`#/${route}`, { ...query, ...changes });
}

/** Changes the query, without a step in the browser's history. */
export function setQuery(changes) {
  history.replaceState(null, "", changedAddress(changes));
  address.set(current());
}

/** A list kept in the query as JSON. An address that was cut short counts as having none. */
export function listIn(text) {
  try {
    const value = JSON.parse(text);
    return Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
