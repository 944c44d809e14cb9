import { call, send } from "../api.js";
import { bars, lossChart, scatterChart } from "../charts.js";
import { action, aliasBadges, baselinesCard, card, errorOutlet, field, heading, link, metricsTable, select, table, verdictBanner, warningsBanner } from "../components.js";
import { fill, h, path, save } from "../dom.js";
import { count, moment, number, percent, words } from "../format.js";
import { promoteButton } from "./model.js";

const SHOWN_FEATURES = 15;

export function versionFacts({ spec, targets, created_at }) {
  const ahead = spec.horizon ? `, ${count(spec.horizon, "step")} ahead` : "";
  return `Predicts ${targets.join(", ")}${ahead} · ${spec.estimator.kind} · trained ${moment(created_at)}`;
}

/** The heading and tabs that a version's pages share. */
export function versionHeading(version, tab) {
  const [errors, base] = [errorOutlet(), path`models/${version.model}/versions/${version.version}`];
  const download = action("Download checkpoint", errors, async () => {
    save(await (await send(`${base}/checkpoint`)).blob(), `${version.model}-${version.version}.safetensors`);
  });
  const tabLink = (label, href) => h("a", { href, "aria-current": label === tab && "page" }, label);
  return [
    heading([`${version.model}, version ${version.version}`, aliasBadges(version.aliases)], {
      above: [link("Models", "#/"), " / ", link(version.model, path`#/models/${version.model}`)],
      below: versionFacts(version),
      actions: [download, promoteButton(version, errors, { class: "primary" })],
    }),
    errors,
    version.spec.horizon != null && h("nav", { class: "tabs", "aria-label": "Version" }, tabLink("Report", `#/${base}`), tabLink("Forecast", `#/${base}/forecast`)),
  ];
}

/** A version with the lists that its report shows. */
export async function loadReport(signal, name, ref) {
  const version = await call(path`models/${name}/versions/${ref}`, { signal });
  const base = path`models/${name}/versions/${version.version}`;
  const [epochs, importance, sample] = await Promise.all(["epochs", "importance", "validation"].map(async (part) => (await call(`${base}/${part}`, { signal })).items));
  return { ...version, epochs, importance, sample };
}

export async function versionPage(signal, name, ref) {
  const report = await loadReport(signal, name, ref);
  const { validation } = report.metrics;
  const targets = Object.entries(validation.by_target ?? {});
  return [
    versionHeading(report, "Report"),
    verdictBanner(report.verdict),
    warningsBanner(report.warnings),
    h("div", { class: "pair" }, curvesCard(report), sampleCard(report)),
    baselinesCard(validation, report.baselines, "On the latest rows, which these weights never trained on."),
    targets.length > 1 && card("Errors by target", null, metricsTable("Target", targets)),
    h("div", { class: "pair" }, importanceCard(report), partsCard(report)),
    h("details", { class: "card" }, h("summary", {}, "The spec, with every default"), h("pre", {}, JSON.stringify(report.spec, null, 2))),
  ];
}

export function curvesCard({ epochs, best_epoch }) {
  return epochs.length > 1 && card("Loss by epoch", "Training stops once the validation loss no longer falls.", lossChart(epochs, best_epoch));
}

export function sampleCard({ sample, targets }) {
  const box = h("div");
  const draw = (target) => {
    const points = sample.filter((row) => row.target === target && row.actual != null && row.predicted != null);
    fill(box, points.length ? scatterChart(points) : h("p", { class: "muted" }, "No validation row has this target."));
  };
  draw(targets[0]);
  const choice = targets.length > 1 && field("Target", select(targets, targets[0], { onchange: ({ target }) => draw(target.value) }));
  return card("Predicted against actual", "A sample of validation rows. The nearer the dashed line, the better.", choice, box);
}

export function importanceCard({ importance }) {
  const rest = importance.length - SHOWN_FEATURES;
  return importance.length > 0 && card("What it relies on", "How much the error grows when a column is shuffled.",
    bars(importance.slice(0, SHOWN_FEATURES).map(({ feature, importance }) => [feature, importance])),
    rest > 0 && h("p", { class: "hint" }, `And ${count(rest, "smaller one")}.`));
}

function partsCard({ parts }) {
  return parts?.length > 0 && card("What it is made of", "A part with no weight is left out.", table([
    { label: "Part", cell: (part) => words(part.name) },
    { label: "Weight", style: "number", cell: (part) => percent(part.weight) },
    { label: "Validation error", style: "number", cell: (part) => number(part.validation_error) },
  ], parts));
}
