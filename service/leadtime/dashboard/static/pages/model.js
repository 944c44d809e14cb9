import { call, send } from "../api.js";
import { action, aliasBadges, card, empty, errorOutlet, heading, link, pagedTable, verdictBadge } from "../components.js";
import { go, h, path, reload } from "../dom.js";
import { metricsIn, moment } from "../format.js";

export function promoteButton({ model, version, aliases }, errors, attributes) {
  return !aliases.includes("champion") && action("Promote", errors, async () => {
    await send(path`models/${model}/aliases/champion`, { method: "PUT", json: { version } });
    reload();
  }, { "aria-label": `Promote version ${version} to champion`, ...attributes });
}

export async function modelPage(signal, name) {
  const [base, query, errors] = [path`models/${name}`, { limit: 25 }, errorOutlet()];
  const [versions, moves] = await Promise.all(["versions", "alias-history"].map((part) => call(`${base}/${part}`, { query, signal })));
  const train = link("Train a new version", path`#/train/${name}`, "button primary");
  const previous = moves.items.find(({ alias }) => alias === "champion")?.previous;
  const rollBack = previous != null && action(`Roll back to version ${previous}`, errors, async () => {
    await send(`${base}/aliases/champion/rollback`, { method: "POST" });
    reload();
  });
  const top = heading(name, { above: link("Models", "#/"), actions: [rollBack, train] });
  if (!versions.items.length) return [top, empty("No versions yet", "A version appears when a training job succeeds.", link("See the jobs", "#/jobs", "button"))];
  return [top, errors, versionsCard(name, versions, query, errors), moves.items.length > 0 && historyCard(base, moves, query)];
}

function versionsCard(name, page, query, errors) {
  const ticked = new Set();
  const compare = h("button", { disabled: true, onclick: () => {
    const [older, newer] = [...ticked].sort((a, b) => a - b);
    go(path`#/models/${name}/compare/${older}/${newer}`);
  } }, "Compare the two ticked");
  const tick = ({ version }) => h("input", { type: "checkbox", "aria-label": `Compare version ${version}`, onchange: ({ target }) => {
    ticked[target.checked ? "add" : "delete"](version);
    compare.disabled = ticked.size !== 2;
  } });
  const metrics = metricsIn(page.items.map((version) => version.metrics.validation)).slice(0, 2);
  const columns = [
    { label: "Version", cell: (v) => h("div", { class: "row" }, tick(v), link(`Version ${v.version}`, path`#/models/${name}/versions/${v.version}`), aliasBadges(v.aliases)) },
    { label: "Kind", cell: (v) => v.spec.estimator.kind },
    { label: "Verdict", cell: (v) => verdictBadge(v.verdict) },
    ...metrics.map(({ key, label, format, meaning }) => ({ label, title: meaning, style: "number", cell: (v) => format(v.metrics.validation[key]) })),
    { label: "Warnings", style: "number", cell: (v) => v.warnings.length || "–" },
    { label: "Trained", cell: (v) => moment(v.created_at) },
    { label: "Action", style: "number", cell: (v) => promoteButton(v, errors, { class: "quiet" }) },
  ];
  return card("Versions", "The champion answers every call that names no version.", pagedTable(columns, page, path`models/${name}/versions`, query), page.items.length > 1 && h("div", {}, compare));
}

function historyCard(base, page, query) {
  const named = (number) => (number == null ? "–" : `Version ${number}`);
  return card("Alias history", null, pagedTable([
    { label: "When", cell: (move) => moment(move.moved_at) },
    { label: "Alias", cell: (move) => move.alias },
    { label: "From", cell: (move) => named(move.previous) },
    { label: "To", cell: (move) => named(move.version) },
    { label: "By", cell: (move) => move.moved_by ?? "–" },
  ], page, `${base}/alias-history`, query));
}
