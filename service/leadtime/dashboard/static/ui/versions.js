// What several pages say about a version, and do with it.

import { path } from "../core/address.js";
import { send } from "../core/api.js";
import { count, moment, stepName } from "../core/format.js";
import { changing } from "../core/load.js";
import { html } from "../core/view.js";
import { Button } from "./controls.js";

export const versionPath = ({ model, version }) => path`models/${model}/versions/${version}`;
export const servedNumber = ({ aliases, latest_version }) => aliases.champion ?? latest_version;
export const isSeries = ({ spec }) => spec.horizon != null;
export const isChampion = ({ aliases }) => aliases.includes("champion");
export const modelTrail = (name) => [["Models", "#/"], [name, path`#/models/${name}`]];

export function purpose({ spec, targets }) {
  return targets.join(", ") + (spec.horizon ? `, ${count(spec.horizon, stepName(spec))} ahead` : "");
}

export const versionFacts = (version) => `Predicts ${purpose(version)} · ${version.spec.estimator.kind} · trained ${moment(version.created_at)}`;

export function VersionLink({ model, number }) {
  return number == null ? "–" : html`<a class="whole" href=${path`#/models/${model}/versions/${number}`}>Version ${number}</a>`;
}

export function PromoteButton({ version, action, ...attributes }) {
  const work = changing(() => send(path`models/${version.model}/aliases/champion`, { method: "PUT", json: { version: version.version } }));
  return !isChampion(version) && html`<${Button} action=${action} work=${work} aria-label="Promote version ${version.version} to champion" ...${attributes}>Promote<//>`;
}
