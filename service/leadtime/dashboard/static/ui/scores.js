// Metrics and verdicts.

import { plainly } from "../core/advice.js";
import { formatFor, levelLabel, number, percent, words } from "../core/format.js";
import { html } from "../core/view.js";
import { Badge, Banner, Card } from "./layout.js";
import { Table } from "./table.js";

export const METRICS = {
  scaled_pinball: ["Scaled pinball", number, "The error of the whole range forecast, on each series' own scale"],
  pinball: ["Pinball", number, "The error of the forecast quantiles, in the target's unit"],
  loss: ["Loss", number, "What training makes small"],
  rmse: ["RMSE", number, "Root mean squared error, in the target's unit"],
  mae: ["MAE", number, "Mean absolute error, in the target's unit"],
  r2: ["R²", number, "The share of the variation explained"],
  mase: ["MASE", number, "Error over that of repeating the last season in the history"],
  wape: ["WAPE", percent, "Total error over the total of the actual values"],
  bias: ["Bias", number, "How far the predictions lie above the actual values, on average"],
  coverage_80: ["80% holds", percent, "The share of actual values inside the 80% interval"],
  cost: ["Cost", number, "The mean cost of predicting too little or too much, in your prices"],
  sharpe: ["Sharpe", number, "Mean return over its standard deviation"],
  hit_rate: ["Hit rate", percent, "The share of times with a gain"],
  turnover: ["Turnover", number, "Mean change of the positions"],
  ratio: ["Against baseline", number, "Error over the best baseline's. Below 1 is better."],
};
const ONLY_IF_DECIDING = ["scaled_pinball", "pinball", "loss"];
const FINDINGS = { no_better: "No better than a baseline", unclear: "No clear lead", too_few_rows: "Too few rows to judge", overlap: "Too little to judge" };

/** The metric that a verdict goes by. */
export function decidingMetric(verdict, metrics) {
  return [verdict.metric, "scaled_pinball", "pinball", "loss"].find((key) => metrics[key] != null);
}

/** A column for each metric that some row has, with the `deciding` ones first. */
export function metricColumns(rows, metricsOf, deciding = []) {
  const keys = new Set([...deciding, ...Object.keys(METRICS).filter((key) => !ONLY_IF_DECIDING.includes(key))]);
  return [...keys].filter((key) => key in METRICS && rows.some((row) => metricsOf(row)[key] != null)).map((key) => {
    const [label, spell, title] = METRICS[key];
    const format = spell === number ? formatFor([0, ...rows.map((row) => metricsOf(row)[key])]) : spell;
    return { key, label, title, style: deciding.includes(key) ? "number deciding" : "number", cell: (row) => format(metricsOf(row)[key]) };
  });
}

/** `sets` are [name, metrics] pairs. */
export function MetricsTable({ label, sets, deciding }) {
  return html`<${Table} columns=${[{ label, style: "name", cell: ([name]) => name }, ...metricColumns(sets, ([, metrics]) => metrics, deciding)]} rows=${sets} />`;
}

export function BaselinesCard({ metrics, baselines, verdict, hint }) {
  const sets = [[html`<strong>This model</strong>`, metrics], ...Object.entries(baselines).map(([name, set]) => [words(name), set])];
  return html`<${Card} title="Errors beside the baselines" hint=${hint}>
    <${MetricsTable} label="Method" sets=${sets} deciding=${[decidingMetric(verdict, metrics)]} />
  <//>`;
}

export function LevelsCard({ levels = [], metrics }) {
  const sets = [...levels.map((level) => [levelLabel(level.by), level.metrics]), ["Each series", metrics]];
  return levels.length > 0 && html`<${Card} title="Errors by level" hint="Sums are surer than their members, whose errors partly cancel.">
    <${MetricsTable} label="Level" sets=${sets} />
  <//>`;
}

export function VerdictBanner({ verdict }) {
  return html`<${Banner} tone=${verdict.beats_baselines ? "good" : "warn"} title="Verdict"><p>${plainly(verdict.summary)}</p><//>`;
}

export function VerdictBadge({ verdict: { beats_baselines, ratio, finding } }) {
  if (!beats_baselines) return html`<${Badge} tone="warn">${FINDINGS[finding] ?? "Not shown to beat a baseline"}<//>`;
  return html`<${Badge} tone="good">${ratio > 0 && ratio < 1 ? `${Math.floor(100 * (1 - ratio))}% better than baselines` : "Beats the baselines"}<//>`;
}

export const AliasBadges = ({ aliases }) => aliases.map((alias) => html`<${Badge} tone=${alias === "champion" ? "busy" : ""}>${alias}<//>`);
