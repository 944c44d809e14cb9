// One forecast as a chart, as its parts, and as a table in which the plan can be changed.

import { points, TimeChart } from "../../charts/time.js";
import { setQuery } from "../../core/address.js";
import { count, formatFor, formatted, list, same, stepName, timeLabel, words } from "../../core/format.js";
import { useLoad } from "../../core/load.js";
import { cellsOf, records } from "../../core/tables.js";
import { html } from "../../core/view.js";
import { Input, Select } from "../../ui/controls.js";
import { Card, Loaded } from "../../ui/layout.js";
import { Table } from "../../ui/table.js";
import { forecast, keyColumns, withChange } from "./scenario.js";

export const QUANTILES = [0.1, 0.25, 0.75, 0.9];
const [LEAST_HISTORY, HORIZONS_OF_HISTORY] = innerWidth < 600 ? [26, 3] : [60, 5];
const PART_COLOURS = ["part-1", "part-2", "part-3", "part-4", "part-5", "part-6"];

const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);

/** The history that is worth drawing before a forecast of this many steps. */
export function recent(history, steps) {
  return history.slice(-Math.max(LEAST_HISTORY, HORIZONS_OF_HISTORY * steps));
}

/** The layers of a forecast. One that `follows` the history opens from the row before its first. The history may go on past that. */
export function fanLayers(history, rows, time, target, follows = true) {
  const first = points(history, time).findIndex(([when]) => same(when, cellsOf(rows[0], list(time))));
  const start = follows || first >= 0 ? points(history.slice(0, first < 0 ? undefined : first).slice(-1), time, target, target) : [];
  const ahead = (...names) => [...start, ...points(rows, time, ...names)];
  const band = (label, low, high, opacity) => `${target}_q${low}` in rows[0] && { label, shape: "band", colour: "accent", opacity, points: ahead(`${target}_q${low}`, `${target}_q${high}`) };
  return [
    band("80% range", 0.1, 0.9, 0.16),
    band("50% range", 0.25, 0.75, 0.26),
    { label: "Actual", colour: "ink", width: 1.5, points: points(history, time, target) },
    { label: "Forecast", colour: "accent", points: ahead(target) },
  ];
}

export function ForecastCard({ view: { name, subject, history, rows, other }, version: { spec }, target, actions, children }) {
  const [title, total, before] = [[target, name].filter(Boolean).join(": "), sum(rows, target), other && sum(other.rows, target)];
  const change = before ? ` (${formatted(total / before - 1, { style: "percent", maximumFractionDigits: 1, signDisplay: "exceptZero" })})` : "";
  const format = formatFor([total]);
  const hint = `${format(total)} over ${subject.start ? "these" : "the next"} ${count(rows.length, stepName(spec))}${other ? `, against ${format(before)} ${other.label.toLowerCase()}${change}` : ""}.`;
  const layers = fanLayers(recent(history, rows.length), rows, spec.time, target, !subject.start);
  const beside = other && { label: other.label, shape: "dashed", colour: "second", points: points(other.rows, spec.time, target) };
  return html`<${Card} title=${title} hint=${hint} actions=${actions}>
    <${TimeChart} label="History and forecast of ${title}" layers=${layers.toSpliced(-1, 0, beside)} now=${points(history.slice(-1), spec.time)[0]?.[0]} />
    <div class="row">${children}</div>
  <//>`;
}

/** The parts cost several forecasts, so they follow the chart and do not hold it up. */
export function PartsCard({ view: { subject, scenario }, version, target }) {
  const state = useLoad(async (signal) => records((await forecast(version, scenario, { ...subject, explain: true }, signal)).forecast), [version.version, subject, scenario]);
  return html`<${Loaded} state=${state}>${(rows) => html`<${Parts} rows=${rows} spec=${version.spec} target=${target} />`}<//>`;
}

function Parts({ rows, spec, target }) {
  const [prefix, base] = [`${target}:`, `${target}:base`];
  const names = Object.keys(rows[0]).filter((name) => name.startsWith(prefix) && name !== base);
  const label = (part) => (["season", "holidays", "other"].includes(part) ? words(part) : part);
  const layers = names.map((name, place) => rows.some((row) => row[name]) && {
    label: label(name.slice(prefix.length)), shape: "bar", colour: PART_COLOURS[place % PART_COLOURS.length], points: points(rows, spec.time, name),
  });
  const usual = sum(rows, base) / rows.length;
  const hint = `What each part adds to, or takes from, a base of about ${formatFor([usual])(usual)} each ${stepName(spec)}.`;
  return layers.some(Boolean) && html`<${Card} title="What the forecast is made of" hint=${hint}>
    <${TimeChart} label="Parts of the forecast" layers=${layers} height=${230} />
  <//>`;
}

export function StepsCard({ view: { rows, plan, other, quantiles }, version, target, changes }) {
  const [time, keys] = [list(version.spec.time), keyColumns(version)];
  const format = formatFor(rows.flatMap((row) => cellsOf(row, [target, `${target}_q0.1`, `${target}_q0.9`])));
  const values = (label, from, name) => ({ label, style: "number", cell: (_, step) => format(from[step]?.[name]) });
  const planned = (name) => ({ label: name, style: "number plan", cell: (_, step) => {
    const row = plan[plan.length - rows.length + step]; // it also has the steps before those shown
    const changed = changes.find((change) => same(cellsOf(change, keys), cellsOf(row, keys)))?.[name];
    const onChange = (value) => setQuery({ changes: JSON.stringify(withChange(changes, version, row, name, value)).replace(/^\[\]$/, "") || null });
    return html`<${PlanCell} label="${name} at ${timeLabel(cellsOf(row, time))}" type=${version.features.find((feature) => feature.name === name)?.type}
      value=${changed ?? row[name]} isChanged=${changed != null} onChange=${onChange} />`;
  } });
  return html`<${Card} title="Step by step" hint=${plan && "Change a cell of the plan to see what would follow. Empty it to undo that."}>
    <div class="tall"><${Table} label="Forecast" rows=${rows} columns=${[
      { label: time.join(", "), style: "whole", cell: (row) => timeLabel(cellsOf(row, time)) },
      ...(plan ? list(version.spec.known_future).map(planned) : []),
      other && values("Before", other.rows, target),
      { ...values("Forecast", rows, target), style: "number deciding" },
      values("Low (10%)", rows, `${target}_q0.1`),
      values("High (90%)", rows, `${target}_q0.9`),
      ...quantiles.map((level) => values(`Quantile ${formatted(100 * level)}%`, rows, `${target}_q${level}`)),
    ]} /></div>
  <//>`;
}

function PlanCell({ label, type, value, isChanged, onChange }) {
  const shared = { "aria-label": label, class: isChanged ? "changed" : "", value: String(value ?? "") };
  if (type === "boolean") return html`<${Select} ...${shared} choices=${[["", ""], ["true", "Yes"], ["false", "No"]]} onChange=${(text) => onChange(text ? text === "true" : null)} />`;
  return html`<${Input} ...${shared} type=${type === "number" ? "number" : "text"} step="any" onCommit=${(text) => onChange(text === "" ? null : type === "number" ? Number(text) : text)} />`;
}
