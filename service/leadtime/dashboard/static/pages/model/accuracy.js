// How the stored forecasts did against what then happened.

import { StepErrors } from "../../charts/bars.js";
import { points, TimeChart } from "../../charts/time.js";
import { changedAddress, listIn, setQuery } from "../../core/address.js";
import { call } from "../../core/api.js";
import { formatted, idLabel, levelLabel, list, percent, same, timeLabel, words } from "../../core/format.js";
import { useLoad } from "../../core/load.js";
import { cellsOf, records } from "../../core/tables.js";
import { html, useState } from "../../core/view.js";
import { Segments, Select } from "../../ui/controls.js";
import { Card, Empty, Loaded, Warnings } from "../../ui/layout.js";
import { BaselinesCard, metricColumns, VerdictBanner } from "../../ui/scores.js";
import { Pager, Table } from "../../ui/table.js";
import { isSeries } from "../../ui/versions.js";
import { loadHistory } from "../forecast/scenario.js";

const PAGE_ROWS = 10;
const [DRAWN_FORECASTS, LISTED_FORECASTS] = [8, 100];
const NOT_YET = "A forecast is scored once it has been issued, and actuals for its steps have been added. Both are on the overview.";

export function AccuracyTab({ base, version, query }) {
  const state = useLoad((signal) => call(`${base}/accuracy`, { query: { by: isSeries(version) ? "step" : null, level: query.level }, signal }), [base, query.level]);
  return html`<${Loaded} state=${state}>${(accuracy) => {
    const spelt = (level) => (level ?? list(version.spec.series)).join();
    return html`
      ${accuracy.levels.length > 1 && html`<${Segments} label="Level" value=${spelt(accuracy.level)} onChange=${(level) => setQuery({ level, series: null })}
        choices=${accuracy.levels.map((level) => [spelt(level), level ? levelLabel(level) : "Each series"])} />`}
      ${accuracy.metrics.rows
        ? html`<${Scores} key=${spelt(accuracy.level)} base=${base} version=${version} query=${query} accuracy=${accuracy} />`
        : html`<${Empty} title="Nothing to score yet" advice=${NOT_YET}><a class="button" href="#/${base}">Go to the overview</a><//>`}`;
  }}<//>`;
}

function Scores({ base, version, query, accuracy }) {
  const { level } = accuracy;
  const ids = level ?? list(version.spec.series);
  const groupings = [...(level ? [] : list(version.spec.static)), ...(ids.length > 1 ? ids : []), "origin", "version"];
  const grouping = groupings.includes(query.by) ? query.by : groupings[0];
  const [worst, groups, steps] = [useScores(base, level, ids), useScores(base, level, [grouping]), records(accuracy.table)];
  const id = listIn(query.series) ?? (ids.length ? worst.data?.rows[0] && cellsOf(worst.data.rows[0], ids) : []);
  const seriesLink = (cells) => html`<a href=${changedAddress({ series: JSON.stringify(cells) })} aria-current=${same(cells, id)}>${idLabel(cells)}</a>`;
  const named = { origin: "When it was issued", version: "Version" };
  return html`
    <${VerdictBanner} verdict=${accuracy.verdict} />
    <${Warnings} warnings=${accuracy.warnings} />
    ${isSeries(version) && id && html`<${PastForecasts} base=${base} version=${version} level=${level} id=${id} target=${query.target} />`}
    ${ids.length > 0 && html`<${Card} title="Worst ${level ? "groups" : "series"}" hint="Sort by any column${isSeries(version) ? ", and choose one to draw it above" : ""}.">
      <${ScoresTable} scores=${worst} name=${isSeries(version) ? seriesLink : idLabel} />
    <//>`}
    <${Card} title="By group" actions=${html`<${Select} aria-label="Group by" choices=${groupings.map((name) => [name, named[name] ?? name])} value=${grouping} onChange=${(by) => setQuery({ by })} />`}>
      <${ScoresTable} scores=${groups} name=${([value]) => (grouping === "origin" ? timeLabel(value) : String(value))} />
    <//>
    ${isSeries(version) && html`<${Card} title="By step ahead" hint="Total error over the total of the actual values (WAPE).">
      <${StepErrors} items=${steps.map(({ step, wape }) => [step, wape])} format=${percent} />
    <//>`}
    <${BaselinesCard} ...${accuracy} hint="On the same steps, from what was known when each forecast was issued." />`;
}

/** One page of the scores by some columns. The service sorts, since there may be very many. */
function useScores(base, level, by) {
  const [chosen, setChosen] = useState({});
  const { sort = "-mae", offset = 0 } = same(chosen.by, by) ? chosen : {};
  const state = useLoad(async (signal) => {
    if (!by.length) return null;
    const { table, count } = await call(`${base}/accuracy`, { query: { by: by.join(), level: level?.join(), sort, offset, limit: PAGE_ROWS }, signal });
    return { by, rows: records(table), total: count };
  }, [base, by, sort, offset]);
  return { ...state, sort, offset, change: (changes) => setChosen({ by, sort, offset: 0, ...changes }) };
}

function ScoresTable({ scores, name }) {
  return html`<${Loaded} state=${scores}>${({ by, rows, total }) => html`
    <${Table} label="Scores by ${idLabel(by)}" rows=${rows} sort=${scores.sort} onSort=${(sort) => scores.change({ sort })} columns=${[
      { label: by.length === 1 ? words(by[0]) : idLabel(by), style: "name", sort: by[0], cell: (row) => name(cellsOf(row, by)) },
      { label: "Rows", style: "number", sort: "rows", cell: (row) => formatted(row.rows) },
      ...metricColumns(rows, (row) => row).map((column) => ({ ...column, sort: column.key })),
    ]} />
    <${Pager} offset=${scores.offset} size=${PAGE_ROWS} total=${total} onChange=${(offset) => scores.change({ offset })} />`}<//>`;
}

function PastForecasts({ base, version, level, id, target: asked }) {
  const { spec, targets } = version;
  const target = targets.includes(asked) ? asked : targets[0];
  const state = useLoad(async (signal) => {
    const options = { query: { series: id }, signal };
    const [listed, history] = await Promise.all([call(`${base}/forecasts`, { query: { limit: LISTED_FORECASTS }, signal }), loadHistory(version, id, level, signal)]);
    const items = listed.items.filter(({ by }) => same(by, level)).slice(0, DRAWN_FORECASTS);
    // A forecast from before a series began does not hold it.
    const rowsOf = (item) => call(`${base}/forecasts/${item.id}`, options).then((reply) => records(reply.forecast), (error) => (error.isOutage ? Promise.reject(error) : []));
    return { id, history, past: await Promise.all(items.map(async (item) => ({ ...item, rows: await rowsOf(item) }))) };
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
