import { call, events } from "../api.js";
import { lossChart } from "../charts.js";
import { banner, baselinesCard, card, errorOutlet, heading, link, metricsTable, table, verdictBanner } from "../components.js";
import { fill, h, path, pause } from "../dom.js";
import { count, duration, metricsIn, moment, number, words } from "../format.js";
import { cancelButton, isLive, stage, statusBadge } from "./jobs.js";

const RETRY_MILLISECONDS = 1000;

export async function jobPage(signal, id) {
  const address = path`jobs/${id}`;
  let job = await call(address, { signal });
  const [status, facts, outcome, errors] = [h("span", { role: "status", class: "row" }), h("span"), h("div", { class: "stack" }), errorOutlet()];
  const chart = lossChart([]);
  const curves = Object.assign(card("Loss by epoch", null, chart), { hidden: true });
  const cancel = cancelButton(job, errors, async () => show(await call(address, { signal })));

  async function show(latest) {
    job = latest;
    const ending = await outcomeOf(job, signal);
    if (job !== latest) return;
    if (status.textContent !== words(job.status)) fill(status, statusBadge(job));
    fill(facts, `Submitted ${moment(job.created_at)}`, job.started_at && ` · ${duration(job)}`, job.attempts > 1 && ` · ${count(job.attempts, "attempt")}`);
    fill(outcome, ending);
    cancel.hidden = !isLive(job);
  }

  async function followJob() {
    while (isLive(job) && !signal.aborted) {
      await call(address, { query: { wait: 0.5 }, signal }).then(show).catch(() => pause(RETRY_MILLISECONDS));
    }
  }

  async function followEpochs() {
    const epochs = [];
    try {
      for await (const { name, data } of events(`${address}/events`, signal)) {
        if (name === "end") return;
        if (name !== "epoch") continue;
        // A restarted job counts from 1 again.
        epochs.splice(data.epoch - 1, Infinity, data);
        curves.hidden = epochs.length < 2;
        chart.update(epochs);
      }
    } catch {
      // The stream is opened again below.
    }
    await pause(RETRY_MILLISECONDS);
    if (isLive(job) && !signal.aborted) followEpochs();
  }

  await show(job);
  followJob();
  followEpochs();
  return [heading([`${words(job.kind)} ${job.model}`, status], { above: link("Jobs", "#/jobs"), below: facts, actions: cancel }), errors, outcome, curves];
}

async function outcomeOf(job, signal) {
  if (job.status === "failed") return banner("bad", "The job failed", h("p", {}, job.error?.message));
  if (job.status === "cancelled") return banner("warn", "Cancelled", h("p", {}, "It made no version."));
  if (isLive(job)) {
    const { done, total } = job.progress ?? {};
    const title = job.status === "queued" ? "Waiting for a free worker" : stage(job) || "Starting";
    return card(title, "You can leave this page; the job goes on.", h("progress", { "aria-label": "Progress", max: total, value: total ? done : null }));
  }
  const { verdict, metrics, baselines, folds, leaderboard, summary } = job.result ?? {};
  return [
    job.version != null && await newVersion(job, signal),
    folds && [verdictBanner(verdict), baselinesCard(metrics, baselines, "Over all folds."), card("Errors by fold", null, metricsTable("Fold", folds.map((fold) => [fold.fold, fold.metrics])))],
    leaderboard && trialsCard(leaderboard, summary),
  ];
}

function trialsCard(trials, summary = "") {
  const ownSettings = ({ spec }) => ["estimator", "training"].flatMap((part) => Object.entries(spec[part] ?? {})
    .filter(([name, value]) => name !== "kind" && trials.some((other) => JSON.stringify(other.spec[part]?.[name]) !== JSON.stringify(value)))
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`));
  const metrics = metricsIn(trials.map((trial) => trial.metrics));
  return card("Trials", `Best first. They are scored on earlier rows than the version is. ${summary}`, table([
    { label: "Kind", cell: ({ spec }) => spec.estimator.kind },
    { label: "Settings", style: "prose", cell: (trial) => ownSettings(trial).join(", ") || "defaults" },
    { label: "Score", title: "What the trials are ranked by. Lower is better.", style: "number", cell: ({ score }) => number(score) },
    { label: "By stretch", title: "Its score on each stretch of time that it ran on, latest first. The worst against the favourite's counts.", style: "prose", cell: (trial) => (trial.stretch_scores ?? []).filter((score) => score != null).map((score) => number(score)).join(", ") },
    ...metrics.map(({ key, label, format, meaning }) => ({ label, title: meaning, style: "number", cell: (trial) => format(trial.metrics[key]) })),
  ], trials));
}

async function newVersion({ model, version: number, result }, signal) {
  const base = path`models/${model}/versions/${number}`;
  const version = await call(base, { signal }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!version) return banner("warn", `Version ${number} has since been deleted`);
  return [
    verdictBanner(version.verdict),
    h("p", {}, result.promoted && "This version became the champion. ", (!result.promoted || "challenger" in result) && result.reason),
    h("div", { class: "row" }, link(`Open version ${number}`, `#/${base}`, "button primary"), version.spec.horizon != null && link("See the forecast", `#/${base}/forecast`, "button")),
  ];
}
