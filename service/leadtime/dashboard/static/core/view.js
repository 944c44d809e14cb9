// The view library. Strings become text nodes, so users' text is never markup.

import htm from "../vendor/htm/htm.js";
import { useLayoutEffect, useState } from "../vendor/preact/hooks.js";
import { h } from "../vendor/preact/preact.js";

export { useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact/hooks.js";
export { render } from "../vendor/preact/preact.js";

export const html = htm.bind(h);

/** A value that outlives any one page. A component that calls `use` is drawn again when it changes. */
export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(value);
    },
    use() {
      const [, listener] = useState(value);
      useLayoutEffect(() => {
        listeners.add(listener);
        listener(value);
        return () => listeners.delete(listener);
      }, []);
      return value;
    },
  };
}
