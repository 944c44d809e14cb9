import { extent, formatFor } from "../core/format.js";
import { html } from "../core/view.js";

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
