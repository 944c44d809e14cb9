// The frames that pages are made of.

import { plainly } from "../core/advice.js";
import { refresh } from "../core/load.js";
import { html, useEffect, useLayoutEffect, useRef } from "../core/view.js";

/** `trail` is [label, address] pairs, and the children are the page's actions. */
export function Heading({ title, badges, trail = [], below, children }) {
  useLayoutEffect(() => void (document.title = `${title} · Leadtime`), [title]);
  return html`<div class="heading">
    <div>
      ${trail.length > 0 && html`<div class="trail">${trail.map(([label, href]) => html`<a href=${href}>${label}</a>`)}</div>`}
      <h1 class="row"><span>${title}</span>${badges}</h1>
      ${below && html`<p class="muted">${below}</p>`}
    </div>
    <div class="row">${children}</div>
  </div>`;
}

export function Card({ title, hint, actions, children }) {
  return html`<section class="card" aria-label=${title}>
    ${title && html`<div class="heading">
      <div><h2>${title}</h2>${hint && html`<p class="hint">${hint}</p>`}</div>
      ${actions && html`<div class="row">${actions}</div>`}
    </div>`}
    ${children}
  </section>`;
}

export function Empty({ title, advice, children }) {
  return html`<section class="card empty"><h2>${title}</h2><p>${advice}</p><div class="row">${children}</div></section>`;
}

export function Banner({ tone, title, children }) {
  return html`<div class="banner ${tone}" role=${tone === "bad" ? "alert" : "status"}><strong>${title}</strong>${children}</div>`;
}

export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

export function Tile({ label, value, href, children }) {
  return html`<div class="card tile" role="group" aria-label=${label}>
    <span class="hint">${label}</span>
    <strong>${href ? html`<a href=${href}>${value}</a>` : value}</strong>
    <span class="hint">${children}</span>
  </div>`;
}

export function Warnings({ warnings = [], title = "Worth checking" }) {
  const messages = [...new Set(warnings.map(({ message }) => plainly(message)))];
  return messages.length > 0 && html`<${Banner} tone="warn" title=${title}><ul>${messages.map((message) => html`<li>${message}</li>`)}</ul><//>`;
}

/** Why something failed. The children are the controls that mend it. */
export function Refusal({ error, title = "That did not work", quiet, children }) {
  const box = useRef();
  useEffect(() => void (quiet || box.current?.scrollIntoView({ block: "nearest" })), [error]);
  return error && html`<div ref=${box}><${Banner} tone="bad" title=${title}>
    <p>${plainly(error.message)}</p><div class="row">${children}</div>
  <//></div>`;
}

/** Draws `children(data)` once there is data, and dims it while newer data is on its way. */
export function Loaded({ state: { data, error, loading }, children }) {
  if (error?.status === 404) return html`<${Empty} title="Not found" advice=${plainly(error.message)}><a class="button" href="#/">Go to the models</a><//>`;
  if (error) return html`<${Refusal} quiet error=${error} title="This could not be loaded"><button onClick=${refresh}>Try again</button><//>`;
  if (data === undefined) return html`<p class="loading" aria-busy="true">Loading…</p>`;
  return html`<div class="stack" aria-busy=${loading}>${children(data)}</div>`;
}
