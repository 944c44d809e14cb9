import { Bars } from "../charts/bars.js";
import { LossChart, ScatterChart } from "../charts/training.js";
import { path } from "../core/address.js";
import { call, fetchFile } from "../core/api.js";
import { count, number, percent, timeLabel, words } from "../core/format.js";
import { useAction, useLoad } from "../core/load.js";
import { save } from "../core/tables.js";
import { html, useState } from "../core/view.js";
import { Button, Select } from "../ui/controls.js";
import { Card, Heading, Loaded, Refusal, Warnings } from "../ui/layout.js";
import { AliasBadges, BaselinesCard, LevelsCard, MetricsTable, VerdictBanner } from "../ui/scores.js";
import { Table } from "../ui/table.js";
import { isSeries, modelTrail, PromoteButton, versionFacts, versionPath } from "../ui/versions.js";

const SHOWN_FEATURES = 15;

/** A version with the lists that its report shows. */
export async function loadReport(name, ref, signal) {
  const version = await call(path`models/${name}/versions/${ref}`, { signal });
  const lists = ["epochs", "importance", "validation"].map(async (part) => (await call(`${versionPath(version)}/${part}`, { signal })).items);
  const [epochs, importance, sample] = await Promise.all(lists);
  return { ...version, epochs, importance, sample };
}

export function VersionPage({ name, number: ref }) {
  const [state, action] = [useLoad((signal) => loadReport(name, ref, signal), [name, ref]), useAction()];
  return html`<${Loaded} state=${state}>${(report) => {
    const [base, { validation }] = [versionPath(report), report.metrics];
    const targets = Object.entries(validation.by_target ?? {});
    const download = async () => save((await fetchFile(`${base}/checkpoint`, { accept: "*/*" })).blob, `${name}-${report.version}.safetensors`);
    const facts = versionFacts(report) + (report.data_end == null ? "" : ` · data to ${timeLabel(report.data_end)}`);
    return html`
      <${Heading} title="Version ${report.version}" trail=${modelTrail(name)} below=${facts} badges=${html`<${AliasBadges} aliases=${report.aliases} />`}>
        <${Button} action=${action} work=${download}>Download checkpoint<//>
        <${PromoteButton} version=${report} action=${action} />
        <a class="button primary" href="#/${base}/${isSeries(report) ? "forecast" : "predict"}">${isSeries(report) ? "Forecast" : "Predict"}</a>
      <//>
      <${Refusal} error=${action.error} />
      <${VerdictBanner} verdict=${report.verdict} />
      <${Warnings} warnings=${report.warnings} />
      <div class="pair"><${CurvesCard} report=${report} /><${SampleCard} report=${report} /></div>
      <${BaselinesCard} ...${report} metrics=${validation} hint="On the latest rows, which these weights never trained on." />
      <${LevelsCard} levels=${report.by_level} metrics=${validation} />
      ${targets.length > 1 && html`<${Card} title="Errors by target"><${MetricsTable} label="Target" sets=${targets} /><//>`}
      <div class="pair"><${ImportanceCard} report=${report} /><${PartsCard} parts=${report.parts} /></div>
      <details class="card"><summary>The spec, with every default</summary><pre>${JSON.stringify(report.spec, null, 2)}</pre></details>`;
  }}<//>`;
}

export function CurvesCard({ report: { epochs, best_epoch }, suffix = "" }) {
  return epochs.length > 1 && html`<${Card} title="Loss by epoch${suffix}" hint="Training stops once the validation loss no longer falls.">
    <${LossChart} epochs=${epochs} bestEpoch=${best_epoch} />
  <//>`;
}

export function SampleCard({ report: { sample, targets }, suffix = "" }) {
  const [target, setTarget] = useState(targets[0]);
  const rows = sample.filter((row) => row.target === target && row.actual != null && row.predicted != null);
  const choice = targets.length > 1 && html`<${Select} aria-label="Target" choices=${targets} value=${target} onChange=${setTarget} />`;
  return html`<${Card} title="Predicted against actual${suffix}" hint="A sample of validation rows. The nearer the dashed line, the better." actions=${choice}>
    ${rows.length ? html`<${ScatterChart} sample=${rows} />` : html`<p class="muted">No validation row has this target.</p>`}
  <//>`;
}

export function ImportanceCard({ report: { importance }, suffix = "" }) {
  const rest = importance.length - SHOWN_FEATURES;
  return importance.length > 0 && html`<${Card} title="What it relies on${suffix}" hint="How much the error grows when a column is shuffled.">
    <${Bars} items=${importance.slice(0, SHOWN_FEATURES).map((each) => [each.feature, each.importance])} />
    ${rest > 0 && html`<p class="hint">And ${count(rest, "smaller one")}.</p>`}
  <//>`;
}

function PartsCard({ parts }) {
  return parts?.length > 0 && html`<${Card} title="What it is made of" hint="A part with no weight is left out."><${Table} rows=${parts} columns=${[
    { label: "Part", cell: (part) => words(part.name) },
    { label: "Weight", style: "number", cell: (part) => percent(part.weight) },
    { label: "Validation error", style: "number", cell: (part) => number(part.validation_error) },
  ]} /><//>`;
}
