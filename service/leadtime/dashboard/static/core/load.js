// Hooks for reading from the service, and for acting on it.

import { call } from "./api.js";
import { store, useLayoutEffect, useRef, useState } from "./view.js";

export const RETRY_MILLISECONDS = 1500;
const POLL_PATIENCE_MILLISECONDS = 10_000;
const PAGE_SIZE = 25;

const generation = store(0);

/** Reads again whatever is on the screen. */
export function refresh() {
  generation.set(generation.get() + 1);
}

/**
 * Runs `load(signal)` whenever `inputs` change, and gives {data, error, loading}. While it is loading, `data`
 * is that of the inputs before. `every(data)` gives the milliseconds after which to load again, if any.
 */
export function useLoad(load, inputs, { every, delay = 0 } = {}) {
  const [state, setState] = useState({});
  const key = JSON.stringify(inputs);
  useLayoutEffect(() => {
    const stop = new AbortController();
    let timer;
    async function run() {
      const signal = every ? AbortSignal.any([stop.signal, AbortSignal.timeout(POLL_PATIENCE_MILLISECONDS)]) : stop.signal;
      const { data, error } = await (async () => load(signal))().then((data) => ({ data }), (error) => ({ error }));
      if (stop.signal.aborted) return;
      setState((old) => (error?.isOutage && old.key === key && old.data !== undefined ? old : { key, data, error }));
      const pause = error ? error.isOutage && RETRY_MILLISECONDS : every?.(data);
      if (pause) timer = setTimeout(run, pause);
    }
    if (delay && state.key) timer = setTimeout(run, delay);
    else run();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, generation.use()]);
  const loading = state.key !== key;
  return { data: state.data, error: loading ? undefined : state.error, loading };
}

/** As `useLoad` for a paged list. `data` is its items so far, and `more` adds a page while there is one. */
export function usePages(path, query = {}, options = {}) {
  const [wanted, setWanted] = useState({});
  const list = JSON.stringify([path, query]);
  const pages = wanted[list] ?? 1;
  const state = useLoad(async (signal) => {
    const items = [];
    let cursor;
    for (let count = 0; count < pages && cursor !== null; count++) {
      const page = await call(path, { query: { limit: PAGE_SIZE, ...query, cursor }, signal });
      items.push(...page.items);
      cursor = page.next;
    }
    return { items, cursor };
  }, [list, pages], options);
  return { ...state, data: state.data?.items, more: state.data?.cursor ? () => setWanted({ [list]: pages + 1 }) : undefined };
}

/** `run(work)` does one piece of work at a time, and keeps its `result` or `error`. Leaving does not stop it. */
export function useAction() {
  const [state, setState] = useState({});
  const isBusy = useRef(false);
  async function run(work) {
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ busy: true });
    try {
      setState({ result: await work() });
    } catch (error) {
      setState({ error });
    }
    isBusy.current = false;
  }
  return { ...state, run, clear: () => setState({}) };
}

/** The page is read again afterwards, also after a refusal, whose cause may be a colleague's change. */
export const changing = (work) => () => work().finally(refresh);
