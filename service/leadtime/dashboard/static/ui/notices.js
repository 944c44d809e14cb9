// What became of work whose page was left before it ended.

import { plainly } from "../core/advice.js";
import { address, go, path } from "../core/address.js";
import { submitJob } from "../core/api.js";
import { html, store } from "../core/view.js";
import { Banner } from "./layout.js";

const notices = store([]);
const announce = (notice) => notices.set([...notices.get(), notice]);

/** Starts a job and opens its page. Someone who has gone elsewhere meanwhile is told, and left there. */
export async function startJob(title, route, body) {
  const start = address.get().route;
  const hasLeft = () => address.get().route !== start;
  try {
    const href = path`#/jobs/${(await submitJob(route, body)).id}`;
    if (hasLeft()) announce({ tone: "good", title: `${title} has started`, href });
    else go(href);
  } catch (error) {
    if (!hasLeft()) throw error;
    announce({ tone: "bad", title: `${title} ${error.isOutage ? "may not have started" : "did not start"}`, text: plainly(error.message) });
  }
}

export function Notices() {
  return notices.use().map((notice) => {
    const dismiss = () => notices.set(notices.get().filter((other) => other !== notice));
    return html`<${Banner} tone=${notice.tone} title=${notice.title}>
      ${notice.text && html`<p>${notice.text}</p>`}
      <div class="row">${notice.href && html`<a class="button" href=${notice.href} onClick=${dismiss}>Follow the job</a>`}<button onClick=${dismiss}>Close</button></div>
    <//>`;
  });
}
