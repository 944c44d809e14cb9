// A scenario is the plan that a page forecasts with: an uploaded one or the model's own, and changed cells over it.

import { listIn, path } from "../../core/address.js";
import { call, fetchFile, find } from "../../core/api.js";
import { list, same } from "../../core/format.js";
import { cellsOf, records } from "../../core/tables.js";
import { isChampion, versionPath } from "../../ui/versions.js";

const PARQUET = "application/vnd.apache.parquet";

export const scenarioIn = (query) => ({ plan: query.plan, changes: listIn(query.changes) ?? [] });
export const needsPlan = ({ spec }) => list(spec.known_future).length > 0;
export const hasPlan = ({ model }, signal) => find(path`models/${model}/plan`, { query: { limit: 1 }, signal });
export const keyColumns = ({ spec }) => [...list(spec.series), ...list(spec.time)];

/** The changes, with one cell of a plan's row set. With no value, that cell's change is taken back. */
export function withChange(changes, version, row, column, value) {
  const keys = keyColumns(version);
  const earlier = changes.find((change) => same(cellsOf(change, keys), cellsOf(row, keys)));
  const { [column]: _, ...others } = earlier ?? Object.fromEntries(keys.map((key) => [key, row[key]]));
  const change = value == null ? others : { ...others, [column]: value };
  return [...changes.filter((other) => other !== earlier), ...(Object.keys(change).length > keys.length ? [change] : [])];
}

/** A series' last rows or, with `by`, a group's sums. As a query, the grand total is an empty `by`. */
export async function loadHistory(version, series, by, signal) {
  return records((await call(`${versionPath(version)}/history`, { query: { series, by: by?.length === 0 ? "" : by }, signal })).table);
}

function templateRequest(version, { plan, changes = [] }, { series, end }) {
  return [`${versionPath(version)}/plan-template`, { series, end, future: plan && { dataset: plan }, changes: changes.length ? { data: changes } : undefined }];
}

/** Every row that a forecast of all series needs, as a file. */
export function planFile(version, scenario, { end, ...options } = {}) {
  const [route, json] = templateRequest(version, scenario, { end });
  return fetchFile(route, { json, ...options });
}

/** Has `ask` send the request for a forecast under the scenario. Charts and downloads both go through it, so they agree. */
export async function underScenario(version, scenario, members, signal, ask) {
  async function withPlan(request, { table, warnings }) {
    const reply = await ask({ ...request, signal });
    return { ...reply, plan: table, warnings: [...warnings, ...reply.warnings] };
  }
  if (!needsPlan(version)) return ask({ json: members, signal });
  if (members.series ? !members.by : !list(version.spec.series).length) {
    const [route, json] = templateRequest(version, scenario, members);
    const template = await call(route, { json, signal });
    return withPlan({ json: { ...members, future: template.table } }, template);
  }
  // The whole plan is large, so it is fetched only where the model's own will not do. It holds no new series, so a
  // scenario that is drawn beside another takes the same way as that one.
  const isOwnPlan = !scenario.plan && !scenario.changes?.length && !scenario.label && await hasPlan(version, signal);
  const reply = isOwnPlan && await ask({ json: members, signal }).catch((error) => error.status !== 422 && Promise.reject(error));
  if (reply) return reply;
  const file = await planFile(version, scenario, { end: members.end, accept: PARQUET, signal });
  return withPlan({ form: { spec: members, future: file.blob } }, file);
}

/** A forecast's reply. That of one series also has its `plan`. */
export const forecast = (version, scenario, members, signal) => underScenario(version, scenario, members, signal, async (request) => {
  // Only a call to the champion by that name is told when it has grown stale.
  const reply = isChampion(version) && await call(path`models/${version.model}/forecast`, request);
  return reply?.version === version.version ? reply : call(`${versionPath(version)}/forecast`, request);
});

export const forecastFile = (version, scenario, members) => underScenario(version, scenario, members, undefined, (request) => fetchFile(`${versionPath(version)}/forecast`, request));
