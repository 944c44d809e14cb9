import { setQuery } from "../core/address.js";
import { words } from "../core/format.js";
import { useAction, usePages } from "../core/load.js";
import { html } from "../core/view.js";
import { Select } from "../ui/controls.js";
import { JobsTable, STATUS_TONES } from "../ui/jobs.js";
import { Card, Empty, Heading, Loaded, Refusal } from "../ui/layout.js";

const STATUSES = [["", "Any status"], ...Object.keys(STATUS_TONES).map((status) => [status, words(status)])];
const REFRESH_MILLISECONDS = 1500;

export function JobsPage({ query: { status, model } }) {
  const [jobs, action] = [usePages("jobs", { status, model }, { every: () => REFRESH_MILLISECONDS }), useAction()];
  return html`
    <${Heading} title=${model ? `Jobs of ${model}` : "Jobs"}>
      <${Select} aria-label="Status" choices=${STATUSES} value=${status ?? ""} onChange=${(value) => setQuery({ status: value || null })} />
    <//>
    <${Refusal} error=${action.error} />
    <${Loaded} state=${jobs}>${(items) => (items.length
      ? html`<${Card}><${JobsTable} jobs=${items} more=${jobs.more} action=${action} /><//>`
      : html`<${Empty} title=${status ? `No ${status} jobs` : "No jobs yet"} advice="Training, backtests and forecasts run here, in the background.">
          <a class="button" href="#/train">Train a model</a>
        <//>`)}<//>`;
}
