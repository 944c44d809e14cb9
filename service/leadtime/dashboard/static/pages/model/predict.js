// Predictions from a table model, for the rows of a file.

import { Bars } from "../../charts/bars.js";
import { path } from "../../core/address.js";
import { call, fetchFile } from "../../core/api.js";
import { count, formatFor, formatted, idLabel, list } from "../../core/format.js";
import { useAction, useLoad } from "../../core/load.js";
import { html, useState } from "../../core/view.js";
import { Button, Select } from "../../ui/controls.js";
import { DownloadButton } from "../../ui/download.js";
import { Card, Loaded, Refusal, Warnings } from "../../ui/layout.js";
import { startJob } from "../../ui/notices.js";
import { Pager, Table } from "../../ui/table.js";
import { FileDrop, UploadRefusal } from "../../ui/upload.js";
import { versionPath } from "../../ui/versions.js";
import { useVersionUpload } from "../forecast/plan-bar.js";

const PAGE_ROWS = 25;
const SHOWN_COLUMNS = 8;
const SHOWN_REASONS = 12;
const ANSWERS = { quantiles: "0.1,0.9", explain: true };

export function PredictTab({ version }) {
  const upload = useVersionUpload(version);
  const names = version.features.map(({ name }) => name);
  const needed = names.length > SHOWN_COLUMNS ? `${names.slice(0, SHOWN_COLUMNS).join(", ")} and ${names.length - SHOWN_COLUMNS} more` : names.join(", ");
  return html`
    <${Card} title="Rows to predict"><${FileDrop} label="Drop a file here, or click to choose one" hint="It needs the columns ${needed}." upload=${upload} /><//>
    <${UploadRefusal} upload=${upload} />
    ${upload.result && !upload.busy && html`<${Predictions} key=${upload.result.id} version=${version} upload=${upload} />`}`;
}

function Predictions({ version, upload: { result: dataset, file, options } }) {
  const route = `${versionPath(version)}/predict`;
  const [[offset, setOffset], [chosen, setChosen], [target, setTarget]] = [useState(0), useState(0), useState(version.targets[0])];
  const state = useLoad(async (signal) => {
    const { table } = await call(path`datasets/${dataset.id}/rows`, { query: { offset, limit: PAGE_ROWS }, signal });
    return { offset, table, ...await call(route, { json: table, query: ANSWERS, signal }) };
  }, [route, offset]);
  const action = useAction();
  if (state.error?.status === 422) return html`<${Refusal} error=${state.error} title="${file.name} cannot be predicted" />`;

  const download = () => fetchFile(route, { form: { file }, query: { ...options, ...ANSWERS, keep: "*" } });
  const issue = () => startJob(`The predictions of ${version.model}`, path`models/${version.model}/forecasts`, { version: version.version, future: { dataset: dataset.id } });
  const actions = html`
    ${version.targets.length > 1 && html`<${Select} aria-label="Target" choices=${version.targets} value=${target} onChange=${setTarget} />`}
    ${version.spec.time && html`<${Button} action=${action} work=${issue} title="Store them, to be scored when their actuals come">Issue<//>`}
    <${DownloadButton} class="primary" filename="${file.name.split(".")[0]}-predicted.csv" make=${download}>Download with the file's columns<//>`;
  return html`<${Loaded} state=${state}>${(reply) => {
    const ofTarget = (rows) => rows.map((row) => row[version.targets.indexOf(target)]);
    const [predicted, low, high] = [reply.predictions, reply.quantiles["0.1"], reply.quantiles["0.9"]].map(ofTarget);
    const [format, row] = [formatFor([...low, ...high]), Math.min(chosen, predicted.length - 1)];
    const contributions = Object.entries(reply.contributions).map(([name, rows]) => [name, ofTarget(rows)]);
    const reasons = (place) => contributions.map(([name, values]) => [name, values[place]]).sort(([, one], [, other]) => Math.abs(other) - Math.abs(one));
    const withCell = (name) => html`${name}<span class="hint">${String(reply.table.data[row][columns.indexOf(name)] ?? "")}</span>`;
    const signed = formatFor([...low, ...high], { signDisplay: "exceptZero" });
    const { columns } = reply.table;
    const ids = list(version.spec.series).filter((name) => columns.includes(name));
    const naming = ids.length ? ids : columns.slice(0, 1);
    return html`
      <${Refusal} error=${action.error} />
      <${Warnings} warnings=${[...dataset.warnings, ...reply.warnings]} />
      <div class="sidebar after">
        <${Card} title="Predictions" hint=${count(dataset.rows, "row")} actions=${actions}>
          <${Table} label="Predictions" rows=${reply.table.data} columns=${[
            { label: "Row", cell: (_, place) => html`<button class="quiet" aria-label="Reasons for row ${reply.offset + place + 1}" aria-pressed=${place === row} onClick=${() => setChosen(place)}>${formatted(reply.offset + place + 1)}</button>` },
            { label: `Predicted ${target}`, style: "number deciding", cell: (_, place) => format(predicted[place]) },
            { label: "80% range", style: "number double", cell: (_, place) => `${format(low[place])} to ${format(high[place])}` },
            { label: "Main reason", style: "name double", cell: (_, place) => `${reasons(place)[0][0]} ${signed(reasons(place)[0][1])}` },
            { label: idLabel(naming), style: "name muted", cell: (cells) => idLabel(naming.map((name) => cells[columns.indexOf(name)] ?? "–")) },
          ]} />
          <${Pager} offset=${offset} size=${PAGE_ROWS} total=${dataset.rows} onChange=${setOffset} />
        <//>
        <${Card} title="Why row ${formatted(reply.offset + row + 1)} is ${format(predicted[row])}" hint="What each column adds to the usual ${format(ofTarget(reply.base)[row])}. Choose another row by its number.">
          <${Bars} label="Reasons" items=${reasons(row).slice(0, SHOWN_REASONS).map(([name, value]) => [withCell(name), value])} format=${signed} />
        <//>
      </div>`;
  }}<//>`;
}
