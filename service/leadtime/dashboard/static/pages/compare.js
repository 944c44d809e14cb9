import { same, timeLabel } from "../core/format.js";
import { useAction, useLoad } from "../core/load.js";
import { html } from "../core/view.js";
import { Banner, Card, Heading, Loaded, Refusal, Warnings } from "../ui/layout.js";
import { AliasBadges, decidingMetric, metricColumns, VerdictBanner } from "../ui/scores.js";
import { Table } from "../ui/table.js";
import { modelTrail, PromoteButton, versionFacts, VersionLink } from "../ui/versions.js";
import { CurvesCard, ImportanceCard, loadReport, SampleCard } from "./version.js";

export function ComparePage({ name, first, second }) {
  const state = useLoad((signal) => Promise.all([first, second].map((ref) => loadReport(name, ref, signal))), [name, first, second]);
  const action = useAction();
  return html`<${Loaded} state=${state}>${(reports) => html`
    <${Heading} title="Versions ${reports[0].version} and ${reports[1].version}" trail=${modelTrail(name)} />
    <${Refusal} error=${action.error} />
    <div class="pair">${reports.map((report) => html`<${Card}>
      <div class="heading">
        <h2 class="row"><${VersionLink} model=${name} number=${report.version} /><${AliasBadges} aliases=${report.aliases} /></h2>
        <${PromoteButton} class="quiet" version=${report} action=${action} />
      </div>
      <p class="muted">${versionFacts(report)}</p>
      <${VerdictBanner} verdict=${report.verdict} />
      <${Warnings} warnings=${report.warnings} />
    <//>`)}</div>
    ${!onSameRows(...reports) && html`<${Banner} tone="warn" title="These may be scored on different rows">
      <p>Their datasets, targets or splits differ, so judge each by its lead over its own baselines.</p>
    <//>`}
    <${ErrorsCard} reports=${reports} />
    <${DifferencesCard} reports=${reports} />
    ${[CurvesCard, SampleCard, ImportanceCard].map((card) => html`<div class="pair">
      ${reports.map((report) => html`<${card} report=${report} suffix=", version ${report.version}" />`)}
    </div>`)}`}<//>`;
}

/** One file uploaded twice is two datasets, but a baseline that ignores the features errs alike on both. */
function onSameRows(first, second) {
  const agree = (part) => same(part(first), part(second));
  const baselineScores = ({ baselines }) => [baselines.mean?.rows, baselines.mean?.rmse, baselines.mean?.mae, baselines.mean?.sharpe];
  if (!agree(({ targets, spec }) => [targets, spec.horizon])) return false;
  if (first.dataset != null && agree(({ dataset, spec, data_end }) => [dataset, spec.validation, data_end])) return true;
  return first.baselines.mean != null && agree(baselineScores);
}

function ErrorsCard({ reports }) {
  const deciding = reports.map(({ verdict, metrics }) => decidingMetric(verdict, metrics.validation));
  return html`<${Card} title="Validation errors" hint="The verdict goes by the column in bold."><${Table} rows=${reports} columns=${[
    { label: "Version", style: "whole", cell: ({ version }) => `Version ${version}` },
    { label: "Data end", style: "whole", cell: ({ data_end }) => timeLabel(data_end) },
    ...metricColumns(reports, ({ metrics, verdict }) => ({ ...metrics.validation, ratio: verdict.ratio }), deciding),
  ]} /><//>`;
}

function flatten(value, prefix = "") {
  if (value === null) return [];
  if (typeof value !== "object" || Array.isArray(value)) return [[prefix, typeof value === "string" ? value : JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, member]) => flatten(member, prefix ? `${prefix}.${key}` : key));
}

function DifferencesCard({ reports }) {
  const settings = reports.map(({ spec }) => new Map(flatten(spec)));
  const changed = [...new Set(settings.flatMap((each) => [...each.keys()]))].filter((key) => settings[0].get(key) !== settings[1].get(key));
  const columns = reports.map(({ version }, place) => ({ label: `Version ${version}`, style: "name", cell: (key) => settings[place].get(key) ?? "–" }));
  return html`<${Card} title="Settings that differ" hint=${!changed.length && "None."}>
    ${changed.length > 0 && html`<${Table} rows=${changed} columns=${[{ label: "Setting", cell: (key) => html`<code>${key}</code>` }, ...columns]} />`}
  <//>`;
}
