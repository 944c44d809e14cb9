// Buttons and fields. Each shows the value that it is given, and reports changes.

import { html, useId, useState } from "../core/view.js";

/** Runs `work` as `action`'s. It is never disabled, which would lose the focus. */
export function Button({ action, work, children, ...attributes }) {
  // The second click of a double click might meet a button that has come to mean something else.
  const onClick = (event) => event.detail < 2 && action.run(work);
  return html`<button type="button" aria-disabled=${Boolean(action.busy)} onClick=${onClick} ...${attributes}>${children}</button>`;
}

/** A button for what cannot be undone: it asks once more. */
export function ConfirmButton({ question, children, ...button }) {
  const [isAsking, setAsking] = useState(false);
  if (!isAsking) return html`<button type="button" class="quiet" aria-label=${button["aria-label"]} onClick=${() => setAsking(true)}>${children}</button>`;
  return html`<span class="row confirm">
    ${question}
    <${Button} class="quiet danger" action=${button.action} work=${() => button.work().finally(() => setAsking(false))}>Yes<//>
    <button type="button" class="quiet" onClick=${() => setAsking(false)}>No</button>
  </span>`;
}

/** `choices` are values, or [value, label] pairs. */
export function Select({ choices, value, onChange, ...attributes }) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const all = pairs.some(([known]) => known === value) ? pairs : [...pairs, [value, value]];
  return html`<select value=${value} onChange=${(event) => onChange(event.target.value)} ...${attributes}>
    ${all.map(([choice, label]) => html`<option key=${choice} value=${choice}>${label}</option>`)}
  </select>`;
}

/** With `onCommit`, typing changes only a draft, which Enter or leaving the box hands over. */
export function Input({ value = "", onChange, onCommit, multiline, ...attributes }) {
  const [draft, setDraft] = useState(null);
  const commit = (event) => {
    setDraft(null);
    onCommit(event.target.value);
  };
  const handlers = onCommit ? { onInput: (event) => setDraft(event.target.value), onChange: commit } : { onInput: (event) => onChange(event.target.value) };
  return html`<${multiline ? "textarea" : "input"} value=${draft ?? value} ...${handlers} ...${attributes} />`;
}

/** A labelled `Select` if it has `choices`, and otherwise an `Input`. */
export function Field({ label, hint, value = "", ...control }) {
  const id = useId();
  return html`<div class="field">
    <label for=${id}>${label}</label>
    <${control.choices ? Select : Input} id=${id} value=${value} aria-describedby=${hint && `${id}-hint`} ...${control} />
    ${hint && html`<span class="hint" id="${id}-hint">${hint}</span>`}
  </div>`;
}

export function Check({ checked, onChange, children, ...attributes }) {
  return html`<label class="check">
    <input type="checkbox" checked=${checked} onChange=${(event) => onChange(event.target.checked)} ...${attributes} />${children}
  </label>`;
}

/** A few choices side by side, as [value, label] pairs. */
export function Segments({ label, choices, value, onChange }) {
  return html`<div class="segments" role="group" aria-label=${label}>
    ${choices.map(([choice, text]) => html`<button type="button" aria-pressed=${choice === value} onClick=${() => onChange(choice)}>${text}</button>`)}
  </div>`;
}
