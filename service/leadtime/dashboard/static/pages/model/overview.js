// A model's home: how things stand, what needs attention, and the week's few actions.

import { points, TimeChart } from "../../charts/time.js";
import { plainly } from "../../core/advice.js";
import { path, withQuery } from "../../core/address.js";
import { call, find } from "../../core/api.js";
import { count, idLabel, list, moment, percent, timeLabel, words } from "../../core/format.js";
import { useAction, useLoad } from "../../core/load.js";
import { cellsOf, records } from "../../core/tables.js";
import { html } from "../../core/view.js";
import { Button } from "../../ui/controls.js";
import { DownloadButton } from "../../ui/download.js";
import { isLive, JobsTable } from "../../ui/jobs.js";
import { Card, Loaded, Refusal, Tile } from "../../ui/layout.js";
import { startJob } from "../../ui/notices.js";
import { VerdictBadge } from "../../ui/scores.js";
import { isSeries, versionPath } from "../../ui/versions.js";
import { fanLayers, recent } from "../forecast/cards.js";
import { loadHistory, needsPlan } from "../forecast/scenario.js";
import { AddActuals } from "./actuals.js";

const SHOWN_JOBS = 4;
const LIVE_MILLISECONDS = 1500;
const IDLE_MILLISECONDS = 15_000;

export function OverviewTab({ base, model, version }) {
  const jobs = useLoad(async (signal) => (await call("jobs", { query: { model: model.name, limit: SHOWN_JOBS }, signal })).items, [base],
    { every: (items) => (items.some(isLive) ? LIVE_MILLISECONDS : IDLE_MILLISECONDS) });
  const latest = useLoad(async (signal) => (await call(`${base}/forecasts`, { query: { limit: 1 }, signal })).items[0] ?? null, [base, jobs.data?.filter(isLive).length ?? 0]);
  const accuracy = useLoad((signal) => (latest.data ? call(`${base}/accuracy`, { signal }) : null), [base, latest.data?.id]).data;
  const schedule = useLoad((signal) => find(`${base}/schedule`, { signal }), [base]).data;
  const plan = useLoad((signal) => planWarnings(version, signal), [base, version.version]).data;
  const action = useAction();
  const start = (title, route) => () => startJob(`${title} ${model.name}`, `${base}/${route}`, {});
  const [wape, dataEnd] = [accuracy?.metrics?.wape, model.data_end ?? version.data_end];
  return html`
    <div class="tiles">
      ${dataEnd != null && html`<${Tile} label="Data end" value=${timeLabel(dataEnd)} href="#/${base}/data">
        ${dataEnd === version.data_end ? "As in training" : html`Trained up to <span class="whole">${timeLabel(version.data_end)}</span>`}
      <//>`}
      <${Tile} label=${model.aliases.champion ? "Champion" : "Latest version"} value="Version ${version.version}" href="#/${versionPath(version)}"><${VerdictBadge} verdict=${version.verdict} /><//>
      <${Tile} label=${isSeries(version) ? "Past forecasts" : "Past predictions"} value=${wape == null ? "Not scored yet" : `${percent(wape)} error`} href="#/${base}/accuracy">
        ${wape == null ? "Actuals that follow an issued forecast score it" : html`<${VerdictBadge} verdict=${accuracy.verdict} />`}
      <//>
      <${Tile} label="Next run" value=${schedule ? moment(schedule.next_run) : "Not scheduled"} href="#/${base}/data">
        ${schedule ? [schedule.retrain && "Retrains", schedule.forecast && "Issues a forecast"].filter(Boolean).join(" · ") : "Set a schedule under Data"}
      <//>
    </div>
    <${Attention} items=${attention({ base, model, version, latest: latest.data, accuracy, plan, job: jobs.data?.[0] })} />
    <${Card} title="This week" actions=${html`
      <${Button} action=${action} work=${start("Retraining", "retrain")}>Retrain<//>
      ${isSeries(version) && html`<${Button} class="primary" action=${action} work=${start("The forecast of", "forecasts")}>Issue a forecast<//>`}`}
      hint="Add what has happened, ${isSeries(version) ? "then issue a forecast, which is stored and scored later" : "to score past predictions and to retrain"}.">
      <${Refusal} error=${action.error}>${needsPlan(version) && html`<a class="button" href="#/${base}/data">Go to the plan</a>`}<//>
      <${AddActuals} base=${base} />
    <//>
    ${latest.data && html`<${LatestForecast} base=${base} version=${version} stored=${latest.data} />`}
    ${jobs.data?.length > 0 && html`<${Card} title="Latest jobs" actions=${html`<a href=${withQuery("#/jobs", { model: model.name })}>All</a>`}><${JobsTable} ofOneModel jobs=${jobs.data} /><//>`}`;
}

/** One series stands for all: a plan that falls short does so as time moves on, for all alike. */
async function planWarnings(version, signal) {
  if (!needsPlan(version)) return [];
  const first = list(version.spec.series).length ? (await call(`${versionPath(version)}/series`, { query: { limit: 1 }, signal })).items[0].id : null;
  return (await call(`${versionPath(version)}/plan-template`, { json: { series: first && [first] }, signal })).warnings;
}

/** [text, link's label, address] for each thing to look at. */
function attention({ base, model, version, latest, accuracy, plan = [], job }) {
  const [versions, report] = [`#/${base}/versions`, `#/${versionPath(version)}`];
  const { champion } = model.aliases;
  return [
    job?.status === "failed" && [`The last job (${job.kind}) failed. ${plainly(job.error?.message)}`, "Open it", path`#/jobs/${job.id}`],
    !champion && ["No version is the champion, so calls that name none are refused.", "Promote one", versions],
    champion < model.latest_version && [`Version ${model.latest_version} is newer than the champion.`, "Compare them", `#/${base}/compare/${champion}/${model.latest_version}`],
    plan.length > 0 && ["The plan does not cover every step ahead, so a whole forecast cannot be issued.", "Add a plan", `#/${base}/data`],
    latest && isSeries(version) && (latest.revision !== model.revision || latest.version !== version.version) && ["The data or the champion have changed since the latest forecast was issued."],
    accuracy?.degraded && ["The latest forecasts did clearly worse than this model should.", "See where", `#/${base}/accuracy`],
    accuracy?.verdict.ratio > 1 && [`Past forecasts did worse than the ${words(accuracy.verdict.best_baseline).toLowerCase()} baseline.`, "See where", `#/${base}/accuracy`],
    !version.verdict.beats_baselines && [plainly(version.verdict.summary), "Read the report", report],
    version.warnings.length > 0 && latest !== undefined && latest?.version !== version.version && [`Training gave ${count(version.warnings.length, "warning")}.`, "Read the report", report],
  ].filter(Boolean);
}

function Attention({ items }) {
  return items.length > 0 && html`<div class="banner warn" role="status" aria-label="Needs attention"><strong>Needs attention</strong>
    <ul>${items.map(([text, label, href]) => html`<li>${text} ${href && html`<a href=${href}>${label}</a>`}</li>`)}</ul>
  </div>`;
}

function LatestForecast({ base, version, stored }) {
  const route = `${base}/forecasts/${stored.id}`;
  const { spec, targets: [target] } = version;
  const state = useLoad(async (signal) => {
    if (!isSeries(version)) return null;
    const id = cellsOf(records((await call(route, { query: { limit: 1 }, signal })).forecast)[0], stored.by ?? list(spec.series));
    const [reply, history] = await Promise.all([call(route, { query: { series: id }, signal }), loadHistory(version, id, stored.by, signal).catch(() => [])]);
    return { id, rows: records(reply.forecast), history, follows: !reply.members.start };
  }, [route]);
  const hint = `Issued ${moment(stored.created_at)} by version ${stored.version}, from data up to ${timeLabel(stored.origin)}. ${count(stored.rows, "row")}.`;
  return html`<${Card} title="Latest forecast" hint=${hint} actions=${html`<${DownloadButton} route=${route} filename="${version.model}-forecast.csv">Download CSV<//>`}>
    <${Loaded} state=${state}>${(view) => view && html`
      <h3>${[target, idLabel(view.id)].filter(Boolean).join(": ")} ${view.id.length > 0 && html`<a href="#/${base}/forecast">See the others</a>`}</h3>
      <${TimeChart} label="Latest forecast" height=${260} layers=${fanLayers(recent(view.history, view.rows.length), view.rows, spec.time, target, view.follows)}
        now=${points(view.history.slice(-1), spec.time)[0]?.[0]} />`}<//>
  <//>`;
}
