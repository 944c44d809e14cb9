// What belongs to the model and not to a version: its actuals, plan, stored forecasts and schedule.

import { call, find, send } from "../../core/api.js";
import { formatted, levelLabel, list, moment, timeLabel } from "../../core/format.js";
import { changing, useAction, useLoad, usePages } from "../../core/load.js";
import { html } from "../../core/view.js";
import { ConfirmButton } from "../../ui/controls.js";
import { DownloadButton } from "../../ui/download.js";
import { Card, Loaded, Refusal, Warnings } from "../../ui/layout.js";
import { Table } from "../../ui/table.js";
import { FileDrop, UploadRefusal, useUpload } from "../../ui/upload.js";
import { VersionLink } from "../../ui/versions.js";
import { needsPlan, planFile } from "../forecast/scenario.js";
import { AddActuals, takeBack } from "./actuals.js";
import { ScheduleCard } from "./schedule.js";

export function DataTab({ base, version }) {
  return html`
    <${ActualsCard} base=${base} />
    ${needsPlan(version) && html`<${PlanCard} base=${base} version=${version} />`}
    <${ForecastsCard} base=${base} name=${version.model} />
    <${ScheduleCard} base=${base} version=${version} />`;
}

function ActualsCard({ base }) {
  const [revisions, action] = [usePages(`${base}/actuals/revisions`, { limit: 10 }), useAction()];
  return html`<${Card} title="Actuals" hint="Each file is laid over the table that the champion was trained on, and can be taken back.">
    <${AddActuals} base=${base} />
    <${Refusal} error=${action.error} />
    ${revisions.data?.length > 0 && html`<${Table} label="Revisions" rows=${revisions.data} more=${revisions.more} rowKey=${({ revision }) => revision} columns=${[
      { label: "File", cell: ({ revision }) => `Revision ${revision}` },
      { label: "Added", style: "whole double", cell: ({ created_at }) => moment(created_at) },
      { label: "New rows", style: "number", cell: ({ added }) => formatted(added) },
      { label: "Changed rows", style: "number", cell: ({ changed }) => formatted(changed) },
      { label: "Data end", style: "whole", cell: ({ data_end }) => timeLabel(data_end) },
      { style: "number", cell: ({ revision }) => html`<${ConfirmButton} aria-label="Take back revision ${revision}" question="Remove these rows?" action=${action} work=${takeBack(base, revision)}>Take back<//>` },
    ]} />`}
  <//>`;
}

function PlanCard({ base, version }) {
  const route = `${base}/plan`;
  const upload = useUpload((file, query) => changing(() => call(route, { method: "PUT", form: { file }, query }))());
  const [plan, action] = [useLoad((signal) => find(route, { query: { limit: 1 }, signal }), [route]), useAction()];
  const remove = changing(() => send(route, { method: "DELETE" }).then(upload.clear));
  const hint = `The ${list(version.spec.known_future).join(", ")} ahead, for every forecast that brings no plan of its own. ${plan.data ? "One is in place." : plan.data === null ? "There is none yet." : ""}`;
  return html`<${Card} title="Plan" hint=${hint} actions=${html`
    ${plan.data && html`<${ConfirmButton} question="Remove the plan?" action=${action} work=${remove}>Remove<//>`}
    <${DownloadButton} filename="${version.model}-plan.csv" make=${() => planFile(version, {})}>Download template<//>`}>
    <${FileDrop} label=${plan.data ? "Replace the plan" : "Add a plan"} hint="The template has a row for each series and step ahead. Fill it in, and drop it here." upload=${upload} />
    <${UploadRefusal} upload=${upload} />
    <${Warnings} warnings=${upload.result?.warnings} />
    <${Refusal} error=${action.error} />
  <//>`;
}

function ForecastsCard({ base, name }) {
  const [forecasts, action] = [usePages(`${base}/forecasts`, { limit: 10 }), useAction()];
  return html`<${Card} title="Issued forecasts" hint="Each is kept as it was issued.">
    <${Refusal} error=${action.error} />
    <${Loaded} state=${forecasts}>${(items) => (items.length ? html`<${Table} label="Issued forecasts" rows=${items} more=${forecasts.more} rowKey=${({ id }) => id} columns=${[
      { label: "Issued", style: "whole", cell: ({ created_at }) => moment(created_at) },
      { label: "From data up to", style: "whole", cell: ({ origin }) => timeLabel(origin) },
      items.some(({ by }) => by) && { label: "Of", cell: ({ by }) => (by ? levelLabel(by) : "Each series") },
      { label: "By", cell: ({ version }) => html`<${VersionLink} model=${name} number=${version} />` },
      { label: "Rows", style: "number", cell: ({ rows }) => formatted(rows) },
      { style: "number", cell: ({ id }) => html`<div class="row end">
        <${DownloadButton} class="quiet" route="${base}/forecasts/${id}" filename="${name}-forecast-${id}.csv">Download<//>
        <${ConfirmButton} question="Delete it for good?" action=${action} work=${changing(() => send(`${base}/forecasts/${id}`, { method: "DELETE" }))}>Delete<//>
      </div>` },
    ]} />` : html`<p class="muted">None yet.</p>`)}<//>
  <//>`;
}
