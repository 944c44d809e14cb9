// Shows the page that the address names.

import { keys } from "./api.js";
import { empty, link } from "./components.js";
import { fill, h, reload } from "./dom.js";
import { comparePage } from "./pages/compare.js";
import { forecastPage } from "./pages/forecast.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { keyPage } from "./pages/key.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { trainPage } from "./pages/train.js";
import { versionPage } from "./pages/version.js";

// A page takes a signal that fires when it is left, then the parts of its address.
const ROUTES = [
  ["", modelsPage],
  ["models/*", modelPage],
  ["models/*/versions/*", versionPage],
  ["models/*/versions/*/forecast", forecastPage],
  ["models/*/compare/*/*", comparePage],
  ["jobs", jobsPage],
  ["jobs/*", jobPage],
  ["train", trainPage],
  ["train/*", trainPage],
];

const main = document.querySelector("main");
const forgetKey = document.querySelector("#forget-key");
const home = () => link("Go to the models", "#/", "button");
let visit = new AbortController();

async function content(address, signal) {
  try {
    for (const [pattern, page] of ROUTES) {
      const match = address.match(new RegExp(`^${pattern.replaceAll("*", "([^/]+)")}$`));
      if (match) return await page(signal, ...match.slice(1).map(decodeURIComponent));
    }
    return empty("No such page", "The address may be mistyped.", home());
  } catch (error) {
    if (error.status === 401 || error.status === 403) return keyPage(error);
    if (error.status === 404) return empty("Not found", error.message, home());
    return empty("This page could not be loaded", error.message, h("button", { onclick: reload }, "Try again"));
  }
}

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const address = location.hash.replace(/^#\/?/, "");
  for (const tab of document.querySelectorAll("[data-section]")) {
    tab.ariaCurrent = tab.dataset.section === (address.split("/")[0] || "models") ? "page" : null;
  }
  forgetKey.hidden = !keys.get();
  const slow = setTimeout(() => signal.aborted || fill(main, h("p", { class: "muted", role: "status" }, "Loading…")), 400);
  const page = await content(address, signal);
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(main, page);
  const title = main.querySelector("h1, h2");
  document.title = `${title.firstChild.textContent} · Leadtime`;
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

forgetKey.addEventListener("click", () => {
  keys.forget();
  reload();
});
addEventListener("hashchange", show);
show();
