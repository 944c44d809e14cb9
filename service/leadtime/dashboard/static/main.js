// Shows the page that the address names.

import { address } from "./core/address.js";
import { adminKey, isOutOfContact, keyRefusal, setAdminKey } from "./core/api.js";
import { html, render, useErrorBoundary, useLayoutEffect, useRef } from "./core/view.js";
import { ComparePage } from "./pages/compare.js";
import { JobPage } from "./pages/job.js";
import { JobsPage } from "./pages/jobs.js";
import { KeyPage } from "./pages/key.js";
import { ModelPage } from "./pages/model.js";
import { ModelsPage } from "./pages/models.js";
import { TrainPage } from "./pages/train.js";
import { VersionPage } from "./pages/version.js";
import { Banner, Empty, Refusal } from "./ui/layout.js";
import { Notices } from "./ui/notices.js";

// A page is given its address's named parts, and its `query`.
const ROUTES = [
  ["", ModelsPage],
  ["models/:name", ModelPage],
  ["models/:name/:tab", ModelPage],
  ["models/:name/versions/:number", VersionPage],
  ["models/:name/versions/:number/:tab", ModelPage],
  ["models/:name/compare/:first/:second", ComparePage],
  ["jobs", JobsPage],
  ["jobs/:id", JobPage],
  ["train", TrainPage],
  ["train/:name", TrainPage],
];
const SECTIONS = [["Models", "#/", "models"], ["Jobs", "#/jobs", "jobs"], ["Train", "#/train", "train"], ["API", "docs"]];

function Page({ route, query }) {
  const [[fault], main] = [useErrorBoundary(reportError), useRef()];
  useLayoutEffect(() => {
    if (!main.current.contains(document.activeElement)) main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  const matches = ROUTES.map(([pattern, page]) => [route.match(`^${pattern.replace(/:(\w+)/g, "(?<$1>[\\w.-]+)")}$`), page]);
  const [match, page] = matches.find(([found]) => found) ?? [];
  const home = html`<a class="button" href="#/">Go to the models</a>`;
  return html`<main tabindex="-1" ref=${main}>${
    fault ? html`<${Refusal} error=${fault} title="This page could not be shown">${home}<//>`
    : match ? html`<${page} ...${match.groups} query=${query} />`
    : html`<${Empty} title="No such page" advice="The address may be mistyped.">${home}<//>`
  }</main>`;
}

function App() {
  const [{ route, query }, key, refusal] = [address.use(), adminKey.use(), keyRefusal.use()];
  const section = route.split("/")[0] || "models";
  return html`
    <header class="top">
      <a class="brand" href="#/"><img src="dashboard/icon.svg" alt="" width="24" height="24" /><span>Leadtime</span></a>
      <nav aria-label="Main">${SECTIONS.map(([label, href, name]) => html`<a href=${href} aria-current=${name === section ? "page" : undefined}>${label}</a>`)}</nav>
      ${key && html`<button class="quiet" onClick=${() => setAdminKey(null)}>Forget key</button>`}
    </header>
    ${refusal ? html`<main><${KeyPage} error=${refusal} /></main>` : html`<${Page} key="${route} ${key}" route=${route} query=${query} />`}
    <div class="notices">
      ${isOutOfContact.use() && html`<${Banner} tone="warn" title="Contact with the service is lost"><p>What you see may be out of date. It will catch up once the service answers.</p><//>`}
      <${Notices} />
    </div>`;
}

render(html`<${App} />`, document.getElementById("app"));
