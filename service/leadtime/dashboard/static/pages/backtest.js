// A backtest's result: its scores, and its predictions over what happened.

import { StepErrors } from "../charts/bars.js";
import { points, TimeChart } from "../charts/time.js";
import { changedAddress, listIn, path, setQuery } from "../core/address.js";
import { call } from "../core/api.js";
import { idLabel, list, same, timeLabel } from "../core/format.js";
import { useLoad } from "../core/load.js";
import { records } from "../core/tables.js";
import { html, useState } from "../core/view.js";
import { Select } from "../ui/controls.js";
import { DownloadButton } from "../ui/download.js";
import { Card, Loaded } from "../ui/layout.js";
import { BaselinesCard, decidingMetric, LevelsCard, metricColumns, METRICS, MetricsTable, VerdictBanner } from "../ui/scores.js";
import { Pager, Table } from "../ui/table.js";

const MOST_ROWS_DRAWN = 5000;
const PAGE_ROWS = 10;

export function Backtest({ job, query }) {
  const { verdict, metrics, folds, by_step: steps = [], by_series: series = [] } = job.result;
  const [worst] = series.toSorted((one, other) => other.metrics.mae - one.metrics.mae);
  const id = job.spec.series?.length ? listIn(query.series) ?? list(worst?.series) : [];
  const byStep = ["wape", "mae"].find((key) => metrics[key] != null);
  const foldName = (fold) => `${fold.fold}: ${timeLabel(fold.start)} to ${timeLabel(fold.end)}`;
  return html`
    <${VerdictBanner} verdict=${verdict} />
    <${PredictionsCard} job=${job} id=${id} target=${query.target} />
    ${id.length > 0 && html`<${SeriesCard} series=${series} chosen=${id} />`}
    <${BaselinesCard} ...${job.result} hint="Over all folds." />
    <${LevelsCard} levels=${job.result.by_level} metrics=${metrics} />
    <${Card} title="Errors by fold"><${MetricsTable} label="Fold" sets=${folds.map((fold) => [foldName(fold), fold.metrics])} deciding=${[decidingMetric(verdict, metrics)]} /><//>
    ${job.spec.horizon && steps.length > 1 && html`<${Card} title="${METRICS[byStep][0]} by step ahead">
      <${StepErrors} items=${steps.map((each) => [each.step, each.metrics[byStep]])} format=${METRICS[byStep][1]} />
    <//>`}`;
}

function PredictionsCard({ job, id, target: asked }) {
  const [route, targets] = [path`jobs/${job.id}/predictions`, list(job.spec.target)];
  const target = asked ?? targets[0];
  const state = useLoad(async (signal) => ({ id, ...await call(route, { query: { series: id, limit: MOST_ROWS_DRAWN }, signal }) }), [route, id]);
  const actions = html`
    ${targets.length > 1 && html`<${Select} aria-label="Target" choices=${targets} value=${target} onChange=${(value) => setQuery({ target: value })} />`}
    <${DownloadButton} route=${route} filename="${job.model}-backtest.csv">Download all predictions<//>`;
  return html`<${Card} title="Predictions and what happened" hint="Each fold was trained only on the rows before it." actions=${actions}>
    <${Loaded} state=${state}>${({ id, table }) => {
      const timeColumns = table.columns.slice(list(job.spec.series).length, table.columns.indexOf("fold"));
      const rows = records(table).map((row, place) => (timeColumns.length ? row : { ...row, "": place + 1 }));
      const time = timeColumns.length ? timeColumns : [""];
      const folds = [...Map.groupBy(rows, (row) => row.fold)];
      const actuals = new Map(points(rows, time, `${target}_actual`).map((point) => [String(point[0]), point]));
      const title = [target, idLabel(id)].filter(Boolean).join(": ");
      return html`<h3>${title}</h3><${TimeChart} label="Backtest of ${title}" layers=${[
        ...folds.map(([, own]) => ({ label: "80% range", shape: "band", colour: "accent", opacity: 0.18, points: points(own, time, `${target}_q0.1`, `${target}_q0.9`) })),
        { label: "Actual", colour: "ink", width: 1.5, points: [...actuals.values()] },
        ...folds.map(([fold, own]) => ({ label: `Fold ${fold}`, legend: "Predicted", colour: "accent", points: points(own, time, target) })),
      ]} />`;
    }}<//>
  <//>`;
}

function SeriesCard({ series, chosen }) {
  const [{ sort, offset }, setOrder] = useState({ sort: "-mae", offset: 0 });
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const sorted = series.toSorted((one, other) => sign * ((one.metrics[key] ?? 0) - (other.metrics[key] ?? 0)));
  const link = (id) => html`<a href=${changedAddress({ series: JSON.stringify(id) })} aria-current=${same(id, chosen)}>${idLabel(id)}</a>`;
  const columns = [
    { label: "Series", style: "name", cell: (each) => link(list(each.series)) },
    ...metricColumns(series, (each) => each.metrics).map((column) => ({ ...column, sort: column.key })),
  ];
  return html`<${Card} title="Errors by series" hint="Choose one to draw it above.">
    <${Table} rows=${sorted.slice(offset, offset + PAGE_ROWS)} columns=${columns} sort=${sort} onSort=${(next) => setOrder({ sort: next, offset: 0 })} />
    <${Pager} offset=${offset} size=${PAGE_ROWS} total=${series.length} onChange=${(next) => setOrder({ sort, offset: next })} />
  <//>`;
}
