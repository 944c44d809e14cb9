import { path } from "../core/address.js";
import { call } from "../core/api.js";
import { useLoad, usePages } from "../core/load.js";
import { html } from "../core/view.js";
import { Card, Empty, Heading, Loaded } from "../ui/layout.js";
import { VerdictBadge } from "../ui/scores.js";
import { Table } from "../ui/table.js";
import { purpose, servedNumber, VersionLink } from "../ui/versions.js";

const ADVICE = "Upload a table of sales, loads or anything else that you want to foresee. Leadtime trains on the earlier rows, checks itself on the later ones, and tells you how good the result is.";

export function ModelsPage() {
  const models = usePages("models");
  const train = html`<a class="button primary" href="#/train">Train a model</a>`;
  return html`
    <${Heading} title="Models">${models.data?.length > 0 && train}<//>
    <${Loaded} state=${models}>${(items) => (items.length
      ? html`<${ModelsTable} models=${items} more=${models.more} />`
      : html`<${Empty} title="No models yet" advice=${ADVICE}>${train}<//>`)}<//>`;
}

/** The list shows at once, and each model's served version fills in behind it. */
function ModelsTable({ models, more }) {
  const addresses = models.map((model) => path`models/${model.name}/versions/${servedNumber(model)}`);
  const { data: versions = [] } = useLoad((signal) => Promise.all(addresses.map((address) => call(address, { signal }).catch(() => null))), addresses);
  const served = (show) => ({ name }) => {
    const version = versions.find((each) => each?.model === name);
    return version ? show(version) : "–";
  };
  return html`<${Card}><${Table} rows=${models} more=${more} rowKey=${({ name }) => name} columns=${[
    { label: "Model", style: "name", cell: ({ name }) => html`<strong><a href=${path`#/models/${name}`}>${name}</a></strong>` },
    { label: "Predicts", style: "prose", cell: served(purpose) },
    { label: "Verdict", style: "prose", cell: served(({ verdict }) => html`<${VerdictBadge} verdict=${verdict} />`) },
    { label: "Champion", cell: ({ name, aliases }) => html`<${VersionLink} model=${name} number=${aliases.champion} />` },
    { label: "Latest", cell: ({ name, latest_version }) => html`<${VersionLink} model=${name} number=${latest_version} />` },
  ]} /><//>`;
}
