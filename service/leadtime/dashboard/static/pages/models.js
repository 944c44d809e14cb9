import { call } from "../api.js";
import { empty, heading, link, pagedTable, verdictBadge } from "../components.js";
import { fill, h, path } from "../dom.js";
import { list } from "../format.js";

export async function modelsPage(signal) {
  const query = { limit: 25 };
  const page = await call("models", { query, signal });
  const train = link("Train a model", "#/train", "button primary");
  if (!page.items.length) {
    return [heading("Models"), empty("No models yet", "Upload a table and pick the column to predict. Leadtime trains on the earlier rows, checks itself on the later ones, and tells you how good the result is.", train)];
  }

  // The list shows at once; each row's served version fills in behind it.
  const versions = new Map();
  const later = (show) => ({ name, aliases, latest_version }) => {
    const [cell, number] = [h("span"), aliases.champion ?? latest_version];
    if (number == null) return "–";
    if (!versions.has(name)) versions.set(name, call(path`models/${name}/versions/${number}`, { signal }));
    versions.get(name).then((version) => fill(cell, show(version)), () => fill(cell, "–"));
    return cell;
  };
  const versionLink = (name, number) => (number == null ? "–" : link(`Version ${number}`, path`#/models/${name}/versions/${number}`));
  const columns = [
    { label: "Model", cell: ({ name }) => h("strong", {}, link(name, path`#/models/${name}`)) },
    { label: "Predicts", style: "prose", cell: later(({ targets, spec }) => list(targets).join(", ") + (spec.horizon ? `, ${spec.horizon} steps ahead` : "")) },
    { label: "Verdict", cell: later(({ verdict }) => verdictBadge(verdict)) },
    { label: "Champion", cell: ({ name, aliases }) => versionLink(name, aliases.champion) },
    { label: "Latest", cell: ({ name, latest_version }) => versionLink(name, latest_version) },
  ];
  return [heading("Models", { actions: train }), h("section", { class: "card" }, pagedTable(columns, page, "models", query))];
}
