// An order sheet: the stock that covers each series' lead time with a chosen probability.

import { setQuery } from "../../core/address.js";
import { call, fetchFile } from "../../core/api.js";
import { formatFor, formatted, idLabel, list, stepName, timeLabel } from "../../core/format.js";
import { useLoad } from "../../core/load.js";
import { cellsOf, records } from "../../core/tables.js";
import { html } from "../../core/view.js";
import { Field } from "../../ui/controls.js";
import { DownloadButton } from "../../ui/download.js";
import { Card, Loaded, Warnings } from "../../ui/layout.js";
import { Table } from "../../ui/table.js";
import { FileDrop, UploadRefusal } from "../../ui/upload.js";
import { versionPath } from "../../ui/versions.js";
import { PlanBar, useVersionUpload } from "../forecast/plan-bar.js";
import { needsPlan, scenarioIn, underScenario } from "../forecast/scenario.js";
import { Unforecast } from "../forecast/tab.js";

const PAGE_ROWS = 50;

/** `ask` is `call` or `fetchFile`. */
function sheet(version, { scenario, level, steps, dataset, target }, narrowing, signal, ask) {
  const members = { service_level: Number((level / 100).toPrecision(12)), lead_time: steps, target, stock: dataset && { dataset }, ...narrowing };
  return underScenario(version, scenario, members, signal, (request) => ask(`${versionPath(version)}/orders`, request));
}

export function OrdersTab({ base, version, query }) {
  const [{ horizon, series }, { targets }] = [version.spec, version];
  const settings = {
    scenario: scenarioIn(query), level: Number(query.level ?? 95), steps: Number(query.steps ?? Math.min(horizon, 4)),
    dataset: query.lead_times, target: targets.includes(query.target) ? query.target : targets[0], search: query.search ?? "",
  };
  const upload = useVersionUpload(version, ({ id }) => setQuery({ lead_times: id }));
  const state = useLoad((signal) => {
    if (!(settings.level > 0 && settings.level < 100)) throw new Error("The service level must be above 0% and below 100%.");
    return sheet(version, settings, { search: settings.search, limit: PAGE_ROWS }, signal, call);
  }, [version.version, settings], { delay: 150 });
  const bound = (name) => ({ value: String(settings[name]), onCommit: (value) => setQuery({ [name]: value || null }) });
  return html`
    ${needsPlan(version) && html`<${PlanBar} base=${base} version=${version} scenario=${settings.scenario} />`}
    <${Card} title="What to cover" hint="If you order once a period, add that period to the lead time.">
      <div class="form">
        <${Field} label="Service level (%)" hint="The chance that the stock lasts." type="number" min="1" max="99.9" step="any" ...${bound("level")} />
        <${Field} label="Lead time in ${stepName(version.spec)}s" hint="Unless the file gives one." type="number" min="1" max=${horizon} ...${bound("steps")} />
        ${targets.length > 1 && html`<${Field} label="Target" choices=${targets} value=${settings.target} onChange=${(target) => setQuery({ target })} />`}
      </div>
      <${FileDrop} label="Lead times and stock" upload=${upload}
        hint="${settings.dataset ? "An uploaded file is in use. Drop another" : "Optional. Drop a file"} with ${[...list(series), "lead_time, on_hand and on_order"].join(", ")}." />
      ${settings.dataset && html`<div><button onClick=${() => (upload.clear(), setQuery({ lead_times: null }))}>Leave out the file</button></div>`}
    <//>
    <${UploadRefusal} upload=${upload} />
    <${Warnings} warnings=${upload.result?.warnings} />
    <${Card} title="Order sheet" actions=${html`
      ${list(series).length > 0 && html`<input type="search" aria-label="Find a series" placeholder="Find a series" value=${settings.search} onInput=${(event) => setQuery({ search: event.target.value || null })} />`}
      <${DownloadButton} class="primary" filename="${version.model}-orders.csv" make=${() => sheet(version, settings, {}, undefined, fetchFile)}>Download the whole sheet<//>`}>
      ${state.error && !state.error.isOutage ? html`<${Unforecast} error=${state.error} query=${query} />` : html`<${Loaded} state=${state}>${({ orders, warnings }) => html`<${Sheet} lines=${records(orders)} warnings=${warnings} series=${list(series)} />`}<//>`}
    <//>`;
}

function Sheet({ lines, warnings, series }) {
  const format = formatFor(lines.map((line) => line.stock_needed));
  const amount = (label, name, spell = format) => lines.some((line) => line[name] != null) && { label, style: "number", cell: (line) => spell(line[name]) };
  if (!lines.length) return html`<${Warnings} warnings=${warnings} /><p class="hint">No series matches.</p>`;
  return html`
    <${Warnings} warnings=${warnings} />
    <${Table} label="Orders" rows=${lines} columns=${[
      series.length > 0 && { label: idLabel(series), style: "name", cell: (line) => idLabel(cellsOf(line, series)) },
      amount("Lead time", "lead_time", formatted),
      { label: "Covers until", style: "whole", cell: (line) => timeLabel(line.covers_until) },
      amount("Expected", "expected"), amount("Safety stock", "safety_stock"), amount("On hand", "on_hand", formatted), amount("On order", "on_order", formatted),
      { ...amount("Order", "order", formatted), style: "number deciding" },
    ]} />
    ${lines.length === PAGE_ROWS && html`<p class="hint">The first ${PAGE_ROWS}. The download has them all.</p>`}`;
}
