import { listIn, setQuery } from "../../core/address.js";
import { call } from "../../core/api.js";
import { idLabel, list } from "../../core/format.js";
import { useLoad } from "../../core/load.js";
import { records } from "../../core/tables.js";
import { html } from "../../core/view.js";
import { Select } from "../../ui/controls.js";
import { DownloadButton } from "../../ui/download.js";
import { Loaded, Refusal, Warnings } from "../../ui/layout.js";
import { versionPath } from "../../ui/versions.js";
import { ForecastCard, PartsCard, QUANTILES, StepsCard } from "./cards.js";
import { DeliveryCard, deliveryIn, membersOf } from "./delivery.js";
import { groupLabel, Picker } from "./picker.js";
import { PlanBar } from "./plan-bar.js";
import { forecast, forecastFile, hasPlan, loadHistory, needsPlan, scenarioIn } from "./scenario.js";

// A total needs a forecast of every series. With more than this, the page opens on one series.
const MOST_SUMMED_UNASKED = 500;

/** The group that the address names, or else the grand total if the version has one. */
function groupIn(query, { spec }) {
  const [by, values] = [listIn(query.by), listIn(query.group)];
  if (by && values) return { by, values, isAsked: true };
  return spec.groups?.some((level) => !level.length) ? { by: [], values: [] } : undefined;
}

/** The scenario to draw beside this one: the same less its changes, or the model's own plan. */
async function otherScenario(version, { plan, changes }, signal) {
  if (changes.length) return { label: "Before the changes", plan };
  return plan && await hasPlan(version, signal) ? { label: "With the model's plan" } : null;
}

/** All that the cards show, so that they never mix one series' numbers with another's name. */
async function loadView(version, group, asked, scenario, delivery, signal) {
  const route = versionPath(version);
  const first = asked || group?.isAsked ? null : await call(`${route}/series`, { query: { limit: group ? MOST_SUMMED_UNASKED : 1 }, signal });
  const isGroup = group && !asked && !first?.next;
  const id = isGroup ? group.values : asked ?? first.items[0].id;
  const subject = { ...delivery.steps, by: isGroup ? group.by : undefined, series: id.length ? [id] : undefined };
  const [history, reply, other] = await Promise.all([
    loadHistory(version, id, subject.by, signal),
    forecast(version, scenario, { ...subject, quantiles: [...new Set([...QUANTILES, ...delivery.quantiles])] }, signal),
    otherScenario(version, scenario, signal).then(async (found) => found && { ...found, rows: records((await forecast(version, found, subject, signal)).forecast) }),
  ]);
  const name = isGroup ? groupLabel(group) : idLabel(id);
  return { id: isGroup ? undefined : id, name, subject, scenario, quantiles: delivery.quantiles, other, history, rows: records(reply.forecast), plan: reply.plan && records(reply.plan), warnings: reply.warnings };
}

export function ForecastTab({ base, version, query }) {
  const [scenario, group, asked] = [scenarioIn(query), groupIn(query, version), listIn(query.series)];
  const delivery = deliveryIn(query);
  const state = useLoad((signal) => loadView(version, group, asked, scenario, delivery, signal), [version.version, asked ?? group, scenario, delivery]);
  const target = version.targets.includes(query.target) ? query.target : version.targets[0];
  const hasIds = list(version.spec.series).length > 0;
  const download = (view, members, label) => html`<${DownloadButton} key=${JSON.stringify([members, view.scenario, delivery])} filename="${version.model}-${version.version}-forecast.csv"
    make=${() => forecastFile(version, view.scenario, { ...membersOf(delivery), ...members })}>${label}<//>`;

  const cards = state.error && !state.error.isOutage ? html`<${Unforecast} error=${state.error} query=${query} />` : html`<${Loaded} state=${state}>${(view) => html`
    <${Warnings} warnings=${view.warnings} />
    <${ForecastCard} view=${view} version=${version} target=${target}
      actions=${version.targets.length > 1 && html`<${Select} aria-label="Target" choices=${version.targets} value=${target} onChange=${(value) => setQuery({ target: value })} />`}>
      ${download(view, view.subject, "Download CSV")}
      ${view.subject.by?.length > 0 && download(view, { by: view.subject.by }, `Download CSV for each ${view.subject.by.join(" and ")}`)}
      ${hasIds && download(view, {}, "Download CSV for each series")}
    <//>
    <${PartsCard} view=${view} version=${version} target=${target} />
    <${StepsCard} view=${view} version=${version} target=${target} changes=${scenario.changes} />`}<//>`;
  return html`
    ${needsPlan(version) && html`<${PlanBar} base=${base} version=${version} scenario=${scenario} />`}
    <${DeliveryCard} base=${base} version=${version} scenario=${scenario} query=${query} />
    ${hasIds ? html`<div class="sidebar"><${Picker} version=${version} group=${group} id=${asked ?? state.data?.id} split=${query.split} />${cards}</div>` : cards}`;
}

/** Whatever in the address may be the cause can be taken out of it. */
export function Unforecast({ error, query }) {
  const drop = (label, ...names) => names.some((name) => query[name]) && html`
    <button onClick=${() => setQuery(Object.fromEntries(names.map((name) => [name, null])))}>${label}</button>`;
  const expired = error.status === 404 && /dataset/.test(error.message) && { message: "The uploaded file has expired: it is kept for a week. Upload it again." };
  return html`<div><${Refusal} quiet error=${expired || error} title="No forecast could be made">
    ${drop("Undo the changes", "changes")}${drop("Use the model's plan", "plan")}${drop("Leave out the lead times", "lead_times")}
    ${drop("Show every step", "start", "end", "quantile")}${drop("Start from the top", "series", "by", "group")}
  <//></div>`;
}
