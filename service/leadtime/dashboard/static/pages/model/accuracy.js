// How the stored forecasts did against what then happened.

import { Bars } from "../../charts/bars.js";
import { points, TimeChart } from "../../charts/time.js";
import { changedAddress, listIn, setQuery } from "../../core/address.js";
import { call } from "../../core/api.js";
import { formatted, idLabel, list, percent, same, timeLabel, words } from "../../core/format.js";
import { useLoad } from "../../core/load.js";
import { cellsOf, records } from "../../core/tables.js";
import { html, useState } from "../../core/view.js";
import { Select } from "../../ui/controls.js";
import { Card, Empty, Loaded, Warnings } from "../../ui/layout.js";
import { BaselinesCard, metricColumns, VerdictBanner } from "../../ui/scores.js";
import { Pager, Table } from "../../ui/table.js";
import { isSeries, versionPath } from "../../ui/versions.js";

const PAGE_ROWS = 10;
const DRAWN_FORECASTS = 8;
const NOT_YET = "A forecast is scored once it has been issued, and actuals for its steps have been added. Both are on the overview.";

export function AccuracyTab({ base, version, query }) {
  const state = useLoad((signal) => call(`${base}/accuracy`, { query: { by: isSeries(version) ? "step" : null }, signal }), [base]);
  const ids = list(version.spec.series);
  const groupings = [...list(version.spec.static), ...(ids.length > 1 ? ids : []), "origin", "version"];
  const grouping = groupings.includes(query.by) ? query.by : groupings[0];
  const worst = useScores(base, ids);
  const id = listIn(query.series) ?? (ids.length ? worst.data?.rows[0] && cellsOf(worst.data.rows[0], ids) : []);
  const groups = useScores(base, [grouping]);
  return html`<${Loaded} state=${state}>${(accuracy) => {
    const steps = records(accuracy.table);
    if (!accuracy.metrics.rows) return html`<${Empty} title="Nothing to score yet" advice=${NOT_YET}><a class="button" href="#/${base}">Go to the overview</a><//>`;
    const seriesLink = (cells) => html`<a href=${changedAddress({ series: JSON.stringify(cells) })} aria-current=${same(cells, id)}>${idLabel(cells)}</a>`;
    const named = { origin: "When it was issued", version: "Version" };
    return html`
      <${VerdictBanner} verdict=${accuracy.verdict} />
      <${Warnings} warnings=${accuracy.warnings} />
      ${isSeries(version) && id && html`<${PastForecasts} base=${base} version=${version} id=${id} target=${query.target} />`}
      ${ids.length > 0 && html`<${Card} title="Worst series" hint="Sort by any column${isSeries(version) ? ", and choose a series to draw it above" : ""}.">
        <${ScoresTable} scores=${worst} name=${isSeries(version) ? seriesLink : idLabel} />
      <//>`}
      <${Card} title="By group" actions=${html`<${Select} aria-label="Group by" choices=${groupings.map((name) => [name, named[name] ?? name])} value=${grouping} onChange=${(by) => setQuery({ by })} />`}>
        <${ScoresTable} scores=${groups} name=${([value]) => (grouping === "origin" ? timeLabel(value) : String(value))} />
      <//>
      ${isSeries(version) && html`<${Card} title="By step ahead" hint="Total error over the total of the actual values (WAPE).">
        <div class="tall"><${Bars} label="Error by step" items=${steps.map(({ step, wape }) => [`Step ${step}`, wape])} format=${percent} /></div>
      <//>`}
      <${BaselinesCard} ...${accuracy} hint="On the same steps, from what was known when each forecast was issued." />`;
  }}<//>`;
}

/** One page of the scores by some columns. The service sorts, since there may be very many. */
function useScores(base, by) {
  const [chosen, setChosen] = useState({});
  const { sort = "-mae", offset = 0 } = same(chosen.by, by) ? chosen : {};
  const state = useLoad(async (signal) => {
    if (!by.length) return null;
    const { table, count } = await call(`${base}/accuracy`, { query: { by: by.join(), sort, offset, limit: PAGE_ROWS }, signal });
    return { by, rows: records(table), total: count };
  }, [base, by, sort, offset]);
  return { ...state, sort, offset, change: (changes) => setChosen({ by, sort, offset: 0, ...changes }) };
}

function ScoresTable({ scores, name }) {
  return html`<${Loaded} state=${scores}>${({ by, rows, total }) => html`
    <${Table} dense label="Scores by ${idLabel(by)}" rows=${rows} sort=${scores.sort} onSort=${(sort) => scores.change({ sort })} columns=${[
      { label: by.length === 1 ? words(by[0]) : idLabel(by), style: "name", sort: by[0], cell: (row) => name(cellsOf(row, by)) },
      { label: "Rows", style: "number", sort: "rows", cell: (row) => formatted(row.rows) },
      ...metricColumns(rows, (row) => row).map((column) => ({ ...column, sort: column.key })),
    ]} />
    <${Pager} offset=${scores.offset} size=${PAGE_ROWS} total=${total} onChange=${(offset) => scores.change({ offset })} />`}<//>`;
}

function PastForecasts({ base, version, id, target: asked }) {
  const { spec, targets } = version;
  const target = targets.includes(asked) ? asked : targets[0];
  const state = useLoad(async (signal) => {
    const options = { query: { series: id }, signal };
    const [{ items }, history] = await Promise.all([call(`${base}/forecasts`, { query: { limit: DRAWN_FORECASTS }, signal }), call(`${versionPath(version)}/history`, options)]);
    // A forecast from before a series began does not hold it.
    const rowsOf = (item) => call(`${base}/forecasts/${item.id}`, options).then((reply) => records(reply.forecast), (error) => (error.isOutage ? Promise.reject(error) : []));
    return { id, history: records(history.table), past: await Promise.all(items.map(async (item) => ({ ...item, rows: await rowsOf(item) }))) };
  }, [base, id]);
  const choice = targets.length > 1 && html`<${Select} aria-label="Target" choices=${targets} value=${target} onChange=${(value) => setQuery({ target: value })} />`;
  return html`<${Card} title="Past forecasts and what happened" hint="Up to the last ${DRAWN_FORECASTS} that were issued. Older ones are paler." actions=${choice}>
    <${Loaded} state=${state}>${({ id, history, past }) => {
      const title = [target, idLabel(id)].filter(Boolean).join(": ");
      const issued = ({ origin, rows }, age) => ({ label: `From ${timeLabel(origin)}`, legend: "Forecasts", colour: "accent", opacity: 1 - (0.75 * age) / past.length, points: points(rows, spec.time, target) });
      const earliest = new Set(past.map(({ rows }) => String(points(rows, spec.time)[0]?.[0])));
      const actuals = points(history, spec.time, target);
      const first = actuals.findIndex(([time]) => earliest.has(String(time)));
      return html`<h3>${title}</h3><${TimeChart} label="Past forecasts of ${title}" layers=${[
        ...past.map(issued),
        { label: "Actual", colour: "ink", points: actuals.slice(Math.max(first - spec.horizon, 0)) },
      ]} />`;
    }}<//>
  <//>`;
}
