// A scenario is the plan that a page forecasts with: an uploaded one or the model's own, and changed cells over it.

import { listIn, path } from "../../core/address.js";
import { call, fetchFile } from "../../core/api.js";
import { list, same } from "../../core/format.js";
import { cellsOf, records } from "../../core/tables.js";
import { isChampion, versionPath } from "../../ui/versions.js";

const PARQUET = "application/vnd.apache.parquet";

export const scenarioIn = (query) => ({ plan: query.plan, changes: listIn(query.changes) ?? [] });
export const needsPlan = ({ spec }) => list(spec.known_future).length > 0;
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

function templateRequest(version, { plan, changes = [] }, series) {
  return [`${versionPath(version)}/plan-template`, { series, future: plan && { dataset: plan }, changes: changes.length ? { data: changes } : undefined }];
}

/** Every row that a forecast of all series needs, as a file. */
export function planFile(version, scenario, options) {
  const [route, json] = templateRequest(version, scenario);
  return fetchFile(route, { json, ...options });
}

/** The request for a forecast under the scenario. Charts and downloads both go through it, so they agree. */
async function forecastRequest(version, scenario, members, signal) {
  if (!needsPlan(version)) return { request: { json: members, signal }, warnings: [] };
  if (members.series && !members.by) {
    const [route, json] = templateRequest(version, scenario, members.series);
    const { table, warnings } = await call(route, { json, signal });
    return { request: { json: { ...members, future: table }, signal }, warnings, plan: table };
  }
  const { blob, warnings } = await planFile(version, scenario, { accept: PARQUET, signal });
  return { request: { form: { spec: members, future: blob }, signal }, warnings };
}

/** A forecast's reply. Where `members` names series, it also has their `plan`. */
export async function forecast(version, scenario, members, signal) {
  const { request, warnings, plan } = await forecastRequest(version, scenario, members, signal);
  // Only a call to the champion by that name is told when it has grown stale.
  let reply = isChampion(version) && await call(path`models/${version.model}/forecast`, request);
  if (reply?.version !== version.version) reply = await call(`${versionPath(version)}/forecast`, request);
  return { ...reply, plan, warnings: [...warnings, ...reply.warnings] };
}

export async function forecastFile(version, scenario, members) {
  const { request, warnings } = await forecastRequest(version, scenario, members);
  const file = await fetchFile(`${versionPath(version)}/forecast`, request);
  return { ...file, warnings: [...warnings, ...file.warnings] };
}
