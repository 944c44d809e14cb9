import { path } from "../../core/address.js";
import { find, send } from "../../core/api.js";
import { moment } from "../../core/format.js";
import { changing, useAction, useLoad } from "../../core/load.js";
import { html, useState } from "../../core/view.js";
import { Button, Check, ConfirmButton, Field } from "../../ui/controls.js";
import { Card, Loaded, Refusal } from "../../ui/layout.js";
import { startJob } from "../../ui/notices.js";
import { isSeries } from "../../ui/versions.js";
import { needsPlan } from "../forecast/scenario.js";

const OTHER = "other";
const TIMES = [["0 6 * * *", "Each day at 06:00"], ["0 6 * * MON", "Each Monday at 06:00"], ["0 6 1 * *", "The 1st of each month at 06:00"], [OTHER, "Another time"]];

export function ScheduleCard({ base, version }) {
  const route = `${base}/schedule`;
  const [state, action, [edits, setEdits]] = [useLoad((signal) => find(route, { signal }), [route]), useAction(), useState({})];
  const stored = state.data;
  const hint = stored ? html`The next run is at ${moment(stored.next_run)}. ${stored.last_job && html`<a href=${path`#/jobs/${stored.last_job}`}>Last run: ${stored.last_status}</a>`}` : "None is set.";
  const actions = stored && html`
    <${ConfirmButton} question="Remove the schedule?" action=${action} work=${changing(() => send(route, { method: "DELETE" }))}>Remove<//>
    <${Button} action=${action} work=${() => startJob(`The run of ${version.model}`, `${route}/run`, {})}>Run now<//>`;
  return html`<${Card} title="Schedule" hint=${hint} actions=${actions}><${Loaded} state=${state}>${() => {
    const fresh = { cron: TIMES[1][0], timezone: Intl.DateTimeFormat().resolvedOptions().timeZone, retrain: true, forecast: isSeries(version) ? {} : null };
    const { next_run, last_job, last_status, isCustom, ...schedule } = { ...(stored ?? fresh), ...edits };
    const set = (member) => (value) => setEdits({ ...edits, [member]: value });
    const time = isCustom || !TIMES.some(([cron]) => cron === schedule.cron) ? OTHER : schedule.cron;
    const source = (member, label) => {
      const change = (part) => (value) => {
        const next = { source: "", query: "", ...schedule[member], [part]: value };
        set(member)(next.source || next.query ? next : null);
      };
      return html`
        <${Field} label="Source of the ${label}" hint="A name that the operator has defined." value=${schedule[member]?.source} onChange=${change("source")} />
        <${Field} label="Query for the ${label}" multiline spellcheck=${false} value=${schedule[member]?.query} onChange=${change("query")} />`;
    };
    return html`
      <div class="form">
        <${Field} label="When" choices=${TIMES} value=${time} onChange=${(cron) => setEdits({ ...edits, isCustom: cron === OTHER, ...(cron !== OTHER && { cron }) })} />
        ${time === OTHER && html`<${Field} label="As cron" hint="Minute, hour, day, month and weekday." value=${schedule.cron} onChange=${set("cron")} />`}
        <${Field} label="Time zone" value=${schedule.timezone} onChange=${set("timezone")} />
      </div>
      <div class="row spaced">
        <${Check} checked=${schedule.retrain} onChange=${set("retrain")}>Retrain, and promote if it is better<//>
        ${isSeries(version) && html`<${Check} checked=${schedule.forecast != null} onChange=${(isOn) => set("forecast")(isOn ? stored?.forecast ?? {} : null)}>Issue a forecast<//>`}
      </div>
      <details open=${Boolean(stored?.actuals || stored?.plan) || undefined}>
        <summary>Load from a database first</summary>
        <div class="form halves">${source("actuals", "actuals")}${needsPlan(version) && source("plan", "plan")}</div>
      </details>
      <${Refusal} error=${action.error} />
      <div><${Button} class="primary" action=${action} work=${changing(() => send(route, { method: "PUT", json: schedule }))}>Save the schedule<//></div>`;
  }}<//><//>`;
}
