// What several pages say about a job, and do with it.

import { plainly } from "../core/advice.js";
import { path } from "../core/address.js";
import { send } from "../core/api.js";
import { duration, moment, words } from "../core/format.js";
import { changing } from "../core/load.js";
import { html } from "../core/view.js";
import { Button } from "./controls.js";
import { Badge } from "./layout.js";
import { VerdictBadge } from "./scores.js";
import { Table } from "./table.js";
import { VersionLink } from "./versions.js";

export const STATUS_TONES = { queued: "", running: "busy", succeeded: "good", failed: "bad", cancelled: "warn" };

/** A scheduled run has it as one of its stages. */
export const trainingOf = ({ result }) => result?.retrain ?? result;
export const isLive = (job) => job.status === "queued" || job.status === "running";
export const StatusBadge = ({ job }) => html`<${Badge} tone=${STATUS_TONES[job.status]}>${words(job.status)}<//>`;

export function stage({ progress }) {
  if (!progress) return "";
  return words(progress.stage) + (progress.total && progress.done != null ? `: ${progress.done} of at most ${progress.total}` : "");
}

export function CancelButton({ job, action, ...attributes }) {
  const work = changing(() => send(path`jobs/${job.id}/cancel`, { method: "POST" }));
  return isLive(job) && html`<${Button} action=${action} work=${work} ...${attributes}>Cancel<//>`;
}

function outcome(job) {
  const { verdict, forecast } = job.result ?? {};
  if (job.version != null) return html`<${VersionLink} model=${job.model} number=${job.version} />${trainingOf(job)?.promoted && ", promoted"}`;
  if (verdict) return html`<${VerdictBadge} verdict=${verdict} />`;
  return job.status === "running" ? stage(job) : forecast ? "Issued" : plainly(job.error?.message);
}

export function JobsTable({ jobs, more, action, ofOneModel }) {
  return html`<${Table} rows=${jobs} more=${more} rowKey=${({ id }) => id} columns=${[
    { label: "Job", style: "name", cell: (job) => html`<a href=${path`#/jobs/${job.id}`}>${words(job.kind)}${!ofOneModel && ` ${job.model}`}</a>` },
    { label: "Status", cell: (job) => html`<${StatusBadge} job=${job} />` },
    { label: "Outcome", style: "name double", cell: outcome },
    { label: "Submitted", style: "whole double", cell: (job) => moment(job.created_at) },
    { label: "Took", style: "number", cell: duration },
    action && { style: "number", cell: (job) => html`<${CancelButton} class="quiet" job=${job} action=${action} />` },
  ]} />`;
}
