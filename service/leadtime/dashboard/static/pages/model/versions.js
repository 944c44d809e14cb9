import { go, path } from "../../core/address.js";
import { ApiError, find, send } from "../../core/api.js";
import { moment, timeLabel } from "../../core/format.js";
import { changing, useAction, useLoad, usePages } from "../../core/load.js";
import { html, useState } from "../../core/view.js";
import { Button, Check } from "../../ui/controls.js";
import { Card, Loaded, Refusal } from "../../ui/layout.js";
import { AliasBadges, decidingMetric, metricColumns, VerdictBadge } from "../../ui/scores.js";
import { Table } from "../../ui/table.js";
import { PromoteButton, VersionLink } from "../../ui/versions.js";

export function VersionsTab({ base, model }) {
  const [versions, action, [ticked, setTicked]] = [usePages(`${base}/versions`), useAction(), useState([])];
  const tick = ({ version }) => html`<${Check} aria-label="Compare version ${version}" checked=${ticked.includes(version)}
    onChange=${(isOn) => setTicked(isOn ? [...ticked, version] : ticked.filter((other) => other !== version))} />`;
  const [older, newer] = ticked.toSorted((one, other) => one - other);
  const actions = html`
    <${RollBackButton} base=${base} action=${action} />
    ${versions.data?.length > 1 && html`<button disabled=${ticked.length !== 2} onClick=${() => go(path`#/models/${model.name}/compare/${older}/${newer}`)}>Compare the two ticked</button>`}`;
  return html`
    <${Refusal} error=${action.error} />
    <${Card} title="Versions" hint="The champion answers every call that names no version." actions=${actions}>
      <${Loaded} state=${versions}>${(items) => html`<${Table} rows=${items} more=${versions.more} rowKey=${({ version }) => version} columns=${[
        { label: "Version", cell: (each) => html`<div class="row">${tick(each)}<${VersionLink} model=${model.name} number=${each.version} /><${AliasBadges} aliases=${each.aliases} /></div>` },
        { label: "Kind", cell: ({ spec }) => spec.estimator.kind },
        { label: "Verdict", style: "double", cell: ({ verdict }) => html`<${VerdictBadge} verdict=${verdict} />` },
        ...metricColumns(items, ({ metrics }) => metrics.validation, [decidingMetric(items[0].verdict, items[0].metrics.validation)]).slice(0, 1),
        { label: "Data end", style: "whole", cell: ({ data_end }) => timeLabel(data_end) },
        { label: "Trained", style: "whole double", cell: ({ created_at }) => moment(created_at) },
        { style: "number", cell: (each) => html`<${PromoteButton} class="quiet" version=${each} action=${action} />` },
      ]} />`}<//>
    <//>
    <${AliasHistory} base=${base} />`;
}

function RollBackButton({ base, action }) {
  const alias = `${base}/aliases/champion`;
  const { data: champion } = useLoad((signal) => find(alias, { signal }), [alias]);
  const work = changing(() => send(`${alias}/rollback`, { json: { from: champion.version } }).catch((error) => {
    const detail = `Somebody changed the champion meanwhile: it is no longer version ${champion.version}. Nothing was rolled back. The list now shows how things stand.`;
    throw error.status === 409 ? new ApiError(409, { detail }) : error;
  }));
  return champion?.rollback_to != null && html`<${Button} action=${action} work=${work}>Roll back to version ${champion.rollback_to}<//>`;
}

function AliasHistory({ base }) {
  const moves = usePages(`${base}/alias-history`);
  const named = (number) => (number == null ? "–" : `Version ${number}`);
  return moves.data?.length > 0 && html`<${Card} title="Alias history"><${Table} rows=${moves.data} more=${moves.more} columns=${[
    { label: "When", style: "whole", cell: (move) => moment(move.moved_at) },
    { label: "Alias", style: "name", cell: (move) => move.alias },
    { label: "From", cell: (move) => named(move.previous) },
    { label: "To", cell: (move) => named(move.version) + (move.rollback ? " (rolled back)" : "") },
    { label: "By", style: "name", cell: (move) => move.moved_by ?? "–" },
  ]} /><//>`;
}
