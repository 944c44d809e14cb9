// Finding a series, or drilling down to one through the groups. The service searches, so the list stays short.

import { changedAddress, setQuery } from "../../core/address.js";
import { idLabel, list, same } from "../../core/format.js";
import { usePages } from "../../core/load.js";
import { html, useState } from "../../core/view.js";
import { Field } from "../../ui/controls.js";
import { Card, Loaded } from "../../ui/layout.js";
import { versionPath } from "../../ui/versions.js";

const LISTED = 50;
const TYPING_MILLISECONDS = 120;
const SERIES = "series";

const isWithin = (coarse, fine) => coarse.every((name) => fine.includes(name));
const groupAddress = (by, values) => changedAddress({ by: JSON.stringify(by), group: JSON.stringify(values), series: null, split: null });

export const groupLabel = ({ values }) => (values.length ? idLabel(values) : "All series");

export function Picker({ version, group, id, split }) {
  const [search, setSearch] = useState("");
  const levels = (version.spec.groups ?? []).toSorted((one, other) => one.length - other.length);
  const { by = [], values = [] } = group ?? {};
  const finer = levels.filter((level) => level.length > by.length && isWithin(by, level));
  const level = search || split === SERIES ? undefined : finer.find((each) => JSON.stringify(each) === split) ?? finer[0];
  const within = by.map((name, place) => `${name}:${values[place]}`);
  const found = usePages(`${versionPath(version)}/series`, { search, by: level, within: search ? [] : within, limit: LISTED }, { delay: search && TYPING_MILLISECONDS });

  const above = levels.filter((each) => group && isWithin(each, by)).map((each) => ({ by: each, values: each.map((name) => values[by.indexOf(name)]) }));
  const splits = [...finer.map((each) => [JSON.stringify(each), each.filter((name) => !by.includes(name)).join(" and ")]), [SERIES, list(version.spec.series).join(" and ")]];
  const choice = (item) => (level
    ? html`<a href=${groupAddress(level, item.id)} class="opens">${idLabel(item.id.filter((_, place) => !by.includes(level[place])))}</a>`
    : html`<a href=${changedAddress({ series: JSON.stringify(item.id) })} aria-current=${same(item.id, id)}>${idLabel(item.id)}</a>`);
  return html`<${Card}>
    <${Field} label="Find a series" type="search" value=${search} onChange=${setSearch} />
    ${!search && above.length > 0 && html`<nav class="choices path" aria-label="Groups above">
      ${!above.some((each) => !each.by.length) && html`<a href=${changedAddress({ by: null, group: null, series: null, split: null })}>All groups</a>`}
      ${above.map((each) => html`<a href=${groupAddress(each.by, each.values)} aria-current=${!id && each.by.length === by.length}>${groupLabel(each)}</a>`)}
    </nav>`}
    ${!search && finer.length > 0 && html`<${Field} label="Split by" choices=${splits} value=${level ? JSON.stringify(level) : SERIES} onChange=${(value) => setQuery({ split: value })} />`}
    <${Loaded} state=${found}>${(items) => html`
      <nav class="choices" aria-label="Series" inert=${found.loading}>${items.map(choice)}${found.more && html`<button class="quiet" onClick=${found.more}>Show more</button>`}</nav>
      ${!items.length && html`<p class="hint" role="status">No series matches.</p>`}`}<//>
  <//>`;
}
