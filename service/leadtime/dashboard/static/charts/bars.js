import { extent, formatFor, percent } from "../core/format.js";
import { html } from "../core/view.js";
import { TimeChart } from "./time.js";

/** `items` are [label, value] pairs. A value below 0 reaches to the left. */
export function Bars({ label, items, format }) {
  const [low, high] = extent([0, ...items.map(([, value]) => value)]);
  const spell = format ?? formatFor([low, high]);
  const share = (length) => `${(100 * length) / (high - low || 1)}%`;
  return html`<div class="bars" role="list" aria-label=${label}>${items.map(([name, value]) => html`<div role="listitem">
    <span>${name}</span>
    <div><div class="bar ${value < 0 ? "below" : ""}" style=${{ marginLeft: share(Math.min(value, 0) - low), width: share(Math.abs(value)) }} /></div>
    <span class="muted number">${spell(value)}</span>
  </div>`)}</div>`;
}

const MOST_LABELLED_STEPS = 14;

/** `items` are [step, error] pairs. */
export function StepErrors({ items, format }) {
  const [label, scale] = format === percent ? ["Error, %", 100] : ["Error", 1];
  return items.length > MOST_LABELLED_STEPS
    ? html`<${TimeChart} label="Error by step" height=${230} layers=${[{ label, shape: "bar", colour: "accent", points: items.map(([step, value]) => [[step], value * scale]) }]} />`
    : html`<${Bars} label="Error by step" items=${items.map(([step, value]) => [`Step ${step}`, value])} format=${format} />`;
}
