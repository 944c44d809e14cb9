// An order sheet: the stock that covers each series' lead time with a chosen probability.

import { setQuery } from "../../core/address.js";
import { call } from "../../core/api.js";
import { formatFor, formatted, idLabel, list, stepName, timeLabel } from "../../core/format.js";
import { useLoad } from "../../core/load.js";
import { cellsOf, csv, records } from "../../core/tables.js";
import { html } from "../../core/view.js";
import { Field } from "../../ui/controls.js";
import { DownloadButton } from "../../ui/download.js";
import { Card, Loaded, Warnings } from "../../ui/layout.js";
import { Table } from "../../ui/table.js";
import { FileDrop, UploadRefusal } from "../../ui/upload.js";
import { versionPath } from "../../ui/versions.js";
import { PlanBar, useVersionUpload } from "../forecast/plan-bar.js";
import { forecast, needsPlan, scenarioIn } from "../forecast/scenario.js";
import { Unforecast } from "../forecast/tab.js";

const PAGE_ROWS = 50;
const LARGEST_PAGE = 100_000;
const STOCK_COLUMNS = { steps: /^(steps|lead.?time)$/i, on_hand: /^(on.?hand|stock)$/i, on_order: /^on.?order$/i };

/** An uploaded table's rows as {id, steps, on_hand, on_order}. Without `limit`, all of them. */
async function loadStock(dataset, idColumns, limit, signal) {
  const rows = [];
  let table;
  do {
    ({ table } = await call(`datasets/${encodeURIComponent(dataset)}/rows`, { query: { limit: limit ?? LARGEST_PAGE, offset: rows.length }, signal }));
    for (const row of table.data) rows.push(row);
  } while (!limit && table.data.length === LARGEST_PAGE);
  const ids = idColumns.map((name) => table.columns.findIndex((column) => column.trim().toLowerCase() === name.toLowerCase()));
  const places = Object.entries(STOCK_COLUMNS).map(([name, pattern]) => [name, table.columns.findIndex((column) => pattern.test(column.trim()))]);
  if (ids.includes(-1) || places.every(([, place]) => place < 0)) {
    throw new Error(`The file of lead times needs the columns ${[...idColumns, "and any of lead_time, on_hand and on_order"].join(", ")}. It has ${table.columns.join(", ")}.`);
  }
  const amount = (name, cell) => {
    if (cell != null && typeof cell !== "number") throw new Error(`In the file of lead times, ${name} holds “${cell}”, which is not a number.`);
    return cell;
  };
  return rows.map((row) => ({ id: ids.map((place) => row[place]), ...Object.fromEntries(places.map(([name, place]) => [name, amount(name, row[place])])) }));
}

/** The sheet's first `limit` lines, or all. */
async function loadSheet(version, { scenario, level, steps, dataset, target, search }, limit, signal) {
  const idColumns = list(version.spec.series);
  const listed = () => call(`${versionPath(version)}/series`, { query: { limit, search }, signal }).then(({ items }) => items);
  const stock = dataset ? await loadStock(dataset, idColumns, search ? undefined : limit, signal) : idColumns.length && limit ? await listed() : null;
  const matches = ({ id }) => !dataset || !limit || search.toLowerCase().split(/\s+/).every((word) => idLabel(id).toLowerCase().includes(word));
  const wanted = stock?.filter(matches).slice(0, limit);
  if (wanted && !wanted.length) return { lines: [], warnings: [] };
  const quantile = Number((level / 100).toPrecision(12));
  const members = { totals: true, quantiles: [quantile], series: idColumns.length ? wanted?.map(({ id }) => id) : undefined };
  const reach = dataset && idColumns.length
    ? { lead_times: { columns: [...idColumns, "steps"], data: wanted.map((item) => [...item.id, item.steps ?? steps]) } }
    : { horizon: wanted?.[0].steps ?? steps };
  const { totals, warnings } = await forecast(version, scenario, { ...members, ...reach }, signal);
  const byId = new Map(wanted?.map((item) => [item.id.join("\0"), item]));
  const lines = records(totals).map((row) => {
    const [id, expected, cover] = [cellsOf(row, idColumns), row[target], row[`${target}_q${quantile}`]];
    const item = byId.get(id.join("\0")) ?? {};
    const order = Math.max(0, Math.ceil(cover - (item.on_hand ?? 0) - (item.on_order ?? 0)));
    return { ...item, id, steps: item.steps ?? steps, until: row.last_step, expected, safety: cover - expected, cover, order };
  });
  return { lines, warnings };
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
    if (!(Number.isInteger(settings.steps) && settings.steps >= 1 && settings.steps <= horizon)) throw new Error(`The lead time must be a whole number from 1 to ${horizon}, which is as far as this version forecasts.`);
    return loadSheet(version, settings, PAGE_ROWS, signal);
  }, [version.version, settings], { delay: 150 });
  async function file() {
    const { lines, warnings } = await loadSheet(version, settings);
    const columns = [...list(series), "lead_time", "covers_until", "expected", "safety_stock", "stock_needed", "on_hand", "on_order", "order"];
    const data = lines.map((line) => [...line.id, ...cellsOf(line, ["steps", "until", "expected", "safety", "cover", "on_hand", "on_order", "order"])]);
    return { blob: csv({ columns, data }), warnings };
  }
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
      <${DownloadButton} class="primary" filename="${version.model}-orders.csv" make=${file}>Download the whole sheet<//>`}>
      ${state.error && !state.error.isOutage ? html`<${Unforecast} error=${state.error} query=${query} />` : html`<${Loaded} state=${state}>${(sheet) => html`<${Sheet} ...${sheet} series=${list(series)} />`}<//>`}
    <//>`;
}

function Sheet({ lines, warnings, series }) {
  const format = formatFor(lines.map(({ cover }) => cover));
  const amount = (label, name, spell = format) => lines.some((line) => line[name] != null) && { label, style: "number", cell: (line) => spell(line[name]) };
  if (!lines.length) return html`<p class="hint">No series matches.</p>`;
  return html`
    <${Warnings} warnings=${warnings} />
    <${Table} label="Orders" rows=${lines} columns=${[
      series.length > 0 && { label: idLabel(series), style: "name", cell: ({ id }) => idLabel(id) },
      amount("Lead time", "steps", formatted),
      { label: "Covers until", style: "whole", cell: ({ until }) => timeLabel(until) },
      amount("Expected", "expected"), amount("Safety stock", "safety"), amount("On hand", "on_hand", formatted), amount("On order", "on_order", formatted),
      { ...amount("Order", "order", formatted), style: "number deciding" },
    ]} />
    ${lines.length === PAGE_ROWS && html`<p class="hint">The first ${PAGE_ROWS}. The download has them all.</p>`}`;
}
