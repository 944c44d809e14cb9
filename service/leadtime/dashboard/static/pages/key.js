import { adminKey, setAdminKey } from "../core/api.js";
import { html, useLayoutEffect, useRef, useState } from "../core/view.js";
import { Field } from "../ui/controls.js";
import { Banner, Heading } from "../ui/layout.js";

export function KeyPage({ error }) {
  const [[key, setKey], form] = [useState(""), useRef()];
  useLayoutEffect(() => form.current.elements[0].focus(), []);
  function onSubmit(event) {
    event.preventDefault();
    setAdminKey(key.trim());
  }
  return html`<form class="card narrow" ref=${form} onSubmit=${onSubmit}>
    <${Heading} title="This service needs a key" />
    ${adminKey.get() && html`<${Banner} tone="bad" title="That key was refused"><p>${error.message}</p><//>`}
    <${Field} label="Admin key" hint="It is kept until you close this tab." type="password" required autocomplete="off" pattern=${"\\s*[!-~]+\\s*"} value=${key} onChange=${setKey} />
    <div><button class="primary">Continue</button></div>
    <p class="hint">To make one, run <code>leadtime keys create NAME --role admin</code> on the server.</p>
  </form>`;
}
