// Choosing a file, sending it, and mending the way it is read.

import { readingMends, withOptions } from "../core/advice.js";
import { html, useRef, useState } from "../core/view.js";
import { Refusal } from "./layout.js";

const EXTENSIONS = ".csv,.tsv,.txt,.json,.xlsx,.parquet,.arrow,.feather,.gz";

/**
 * `start(file)` runs `send(file, options, signal)`, and `mend(options)` runs it again with more reading options.
 * Only the latest call counts.
 */
export function useUpload(send, firstOptions = {}) {
  const [state, setState] = useState({ options: firstOptions });
  const latest = useRef();
  async function start(file, options = state.options) {
    const attempt = (latest.current = {});
    setState((old) => ({ file, options, busy: Boolean(file), result: old.result }));
    if (!file) return;
    // The bytes are copied at once: a browser refuses to read a file that has changed since it was chosen.
    const copy = await file.arrayBuffer().then((bytes) => new File([bytes], file.name), () => null);
    const sent = copy ? send(copy, options) : Promise.reject(new Error("The file could not be opened. Choose it again."));
    const outcome = await sent.then((result) => ({ result }), (error) => ({ error }));
    if (latest.current === attempt) setState({ file: copy, options, ...outcome });
  }
  return {
    ...state,
    start,
    setOptions: (options) => start(state.file, options),
    mend: (more) => start(state.file, withOptions(state.options, more)),
    clear: () => setState({ options: firstOptions }),
  };
}

/** With `compact` it is a button. Either way, a file may be dropped on it. */
export function FileDrop({ label, hint, upload, compact }) {
  const [isOver, setOver] = useState(false);
  function onChange({ target }) {
    const [file] = target.files;
    target.value = ""; // or choosing the same name again would go unnoticed
    if (file) upload.start(file);
  }
  const dragging = (isInside) => (event) => {
    event.preventDefault();
    setOver(isInside);
    if (event.type === "drop" && event.dataTransfer.files.length) upload.start(event.dataTransfer.files[0]);
  };
  const status = upload.busy ? `Reading ${upload.file.name}…` : upload.file?.name;
  return html`<label class="${compact ? "button" : "drop"} ${isOver ? "over" : ""}" aria-busy=${Boolean(upload.busy)} onDragOver=${dragging(true)} onDragLeave=${dragging(false)} onDrop=${dragging(false)}>
    <input type="file" class="unseen" accept=${EXTENSIONS} aria-label=${label} onChange=${onChange} />
    ${compact ? label : html`<strong>${status ?? label}</strong><span class="hint">${status ? "Drop another file here, or click to choose one." : hint}</span>`}
  </label>`;
}

/** Why the file was refused, with a button for each way of reading it that the service suggests. */
export function UploadRefusal({ upload, children }) {
  const { error, file } = upload;
  return error && html`<${Refusal} error=${error} title="${file?.name ?? "The file"} was not read">
    ${readingMends(error).map(([label, options]) => html`<button type="button" onClick=${() => upload.mend(options)}>${label}</button>`)}
    ${error.isOutage && html`<button type="button" onClick=${() => upload.mend({})}>Try again</button>`}
    ${children}
  <//>`;
}
