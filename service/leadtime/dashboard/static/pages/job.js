import { LossChart } from "../charts/training.js";
import { plainly } from "../core/advice.js";
import { path, withQuery } from "../core/address.js";
import { call, events, find, isOutOfContact } from "../core/api.js";
import { count, duration, formatted, moment, number, timeLabel, words } from "../core/format.js";
import { RETRY_MILLISECONDS, useAction, useLoad } from "../core/load.js";
import { html, useEffect, useState } from "../core/view.js";
import { CancelButton, isLive, stage, StatusBadge, trainingOf } from "../ui/jobs.js";
import { Badge, Banner, Card, Heading, Loaded, Refusal, Warnings } from "../ui/layout.js";
import { metricColumns, VerdictBanner } from "../ui/scores.js";
import { Table } from "../ui/table.js";
import { isChampion, isSeries, PromoteButton, versionPath } from "../ui/versions.js";
import { Backtest } from "./backtest.js";

const REFRESH_MILLISECONDS = 400;

export function JobPage({ id, query }) {
  const state = useLoad((signal) => call(path`jobs/${id}`, { signal }), [id], { every: (job) => isLive(job) && REFRESH_MILLISECONDS });
  const [action, epochs, isCutOff] = [useAction(), useEpochs(id, state.data !== undefined), isOutOfContact.use()];
  return html`<${Loaded} state=${state}>${(job) => {
    const facts = [`Submitted ${moment(job.created_at)}`, job.started_at && duration(job), job.attempts > 1 && count(job.attempts, "attempt")];
    const status = isCutOff && isLive(job) ? html`<${Badge} tone="warn">Unknown<//>` : html`<${StatusBadge} job=${job} />`;
    return html`
      <${Heading} title="${words(job.kind)} ${job.model}" trail=${[["Jobs", "#/jobs"], [job.model, withQuery("#/jobs", { model: job.model })]]} below=${facts.filter(Boolean).join(" · ")} badges=${html`<span class="row" role="status">${status}</span>`}>
        <${CancelButton} job=${job} action=${action} />
      <//>
      <${Refusal} error=${action.error} />
      <${Outcome} job=${job} query=${query} />
      ${epochs.length > 1 && html`<${Card} title="Loss by epoch"><${LossChart} epochs=${epochs} /><//>`}`;
  }}<//>`;
}

/** The epochs so far, from the job's stream of events. It is opened again if it is cut. */
function useEpochs(id, exists) {
  const [shown, setShown] = useState([]);
  useEffect(() => {
    const [stop, epochs] = [new AbortController(), []];
    let isNew = false;
    async function follow() {
      for await (const { name, data } of events(path`jobs/${id}/events`, stop.signal)) {
        if (name === "end") return;
        if (name !== "epoch") continue;
        epochs.splice(data.epoch - 1, Infinity, data); // a restarted job counts from 1 again
        isNew = true;
      }
      throw new Error("The stream was cut.");
    }
    const keepFollowing = () => stop.signal.aborted || follow().catch(() => setTimeout(keepFollowing, RETRY_MILLISECONDS));
    const timer = setInterval(() => {
      if (isNew) setShown([...epochs]);
      isNew = false;
    }, REFRESH_MILLISECONDS / 2);
    if (exists) keepFollowing();
    return () => {
      stop.abort();
      clearInterval(timer);
    };
  }, [id, exists]);
  return shown;
}

function Outcome({ job, query }) {
  const { result, model } = job;
  const reopen = (label) => job.spec && job.dataset && html`<a class="button" href=${withQuery(path`#/train/${model}`, { job: job.id })}>${label}</a>`;
  if (job.status === "failed") {
    return html`<${Banner} tone="bad" title="The job failed"><p>${plainly(job.error?.message)}</p><div class="row">${reopen("Change the settings")}</div><//>`;
  }
  if (job.status === "cancelled") return html`<${Banner} tone="warn" title="Cancelled"><p>It stored nothing.</p><//>`;
  if (isLive(job)) {
    const { done, total } = job.progress ?? {};
    return html`<${Card} title=${job.status === "queued" ? "Waiting for a free worker" : stage(job) || "Starting"} hint="You can leave this page; the job goes on.">
      <progress key=${Boolean(total)} aria-label="Progress" ...${total ? { max: total, value: done } : {}} />
    <//>`;
  }
  return html`
    ${result?.actuals && html`<${Banner} tone="good" title="${count(result.actuals.added, "row")} added, ${formatted(result.actuals.changed)} changed">
      <p>The data end at ${timeLabel(result.actuals.data_end)}.${result.plan && " The plan was loaded too."}</p>
    <//>`}
    ${job.version != null && html`<${NewVersion} job=${job} />`}
    ${result?.forecast != null && html`<${Banner} tone="good" title="The forecast is issued and stored">
      <div class="row"><a class="button primary" href=${path`#/models/${model}`}>See it</a></div>
    <//>`}
    <${Warnings} warnings=${[result?.actuals, result?.plan, result].flatMap((part) => part?.warnings ?? [])} />
    ${result?.folds && html`<${Backtest} job=${job} query=${query} /><div>${reopen("Train with these settings")}</div>`}
    ${result?.leaderboard && html`<${TrialsCard} trials=${result.leaderboard} summary=${result.summary} />`}`;
}

function NewVersion({ job }) {
  const [base, result, action] = [versionPath(job), trainingOf(job), useAction()];
  return html`<${Loaded} state=${useLoad((signal) => find(base, { signal }), [base])}>${(version) => (version ? html`
    <${VerdictBanner} verdict=${version.verdict} />
    <${Warnings} warnings=${version.warnings} />
    <p>${result.promoted && "This version became the champion. "}${(!result.promoted || "challenger" in result) && plainly(result.reason)}${!result.promoted && isChampion(version) && " This version has been promoted since."}</p>
    <div class="row">
      <a class="button primary" href="#/${base}/${isSeries(version) ? "forecast" : "predict"}">${isSeries(version) ? "See the forecast" : "Predict"}</a>
      <a class="button" href="#/${base}">Open version ${job.version}</a>
      <${PromoteButton} version=${version} action=${action} />
    </div>
    <${Refusal} error=${action.error} />` : html`<${Banner} tone="warn" title="Version ${job.version} has since been deleted" />`)}<//>`;
}

function TrialsCard({ trials, summary = "" }) {
  const ownSettings = ({ spec }) => ["estimator", "training"].flatMap((part) => Object.entries(spec[part] ?? {})
    .filter(([name, value]) => name !== "kind" && trials.some((other) => JSON.stringify(other.spec[part]?.[name]) !== JSON.stringify(value)))
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`));
  const byStretch = (trial) => (trial.stretch_scores ?? []).filter((score) => score != null).map(number).join(", ");
  return html`<${Card} title="Trials" hint="Best first. They are scored on earlier rows than the version is. ${plainly(summary)}"><${Table} rows=${trials} columns=${[
    { label: "Kind", cell: ({ spec }) => spec.estimator.kind },
    { label: "Settings", style: "prose", cell: (trial) => ownSettings(trial).join(", ") || "defaults" },
    { label: "Score", title: "What the trials are ranked by. Lower is better.", style: "number", cell: ({ score }) => number(score) },
    { label: "By stretch", title: "Its score on each stretch of time that it ran on, latest first.", cell: byStretch },
    ...metricColumns(trials, (trial) => trial.metrics),
  ]} /><//>`;
}
