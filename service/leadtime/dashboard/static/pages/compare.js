import { aliasBadges, banner, card, errorOutlet, heading, link, metricsTable, table, verdictBanner, warningsBanner } from "../components.js";
import { h, path } from "../dom.js";
import { promoteButton } from "./model.js";
import { curvesCard, importanceCard, loadReport, sampleCard, versionFacts } from "./version.js";

export async function comparePage(signal, name, ...refs) {
  const reports = await Promise.all(refs.map((ref) => loadReport(signal, name, ref)));
  const [errors, [first, second]] = [errorOutlet(), reports];
  const sideBySide = (part) => h("div", { class: "pair" }, reports.map((report) => part(report) || h("div")));
  const titled = (part) => (report) => {
    const section = part(report);
    if (section) section.querySelector("h2").append(`, version ${report.version}`);
    return section;
  };
  return [
    heading(`Versions ${first.version} and ${second.version}`, { above: [link("Models", "#/"), " / ", link(name, path`#/models/${name}`)] }),
    errors,
    sideBySide((report) => h("section", { class: "card" },
      h("div", { class: "heading" },
        h("h2", { class: "row" }, link(`Version ${report.version}`, path`#/models/${name}/versions/${report.version}`), aliasBadges(report.aliases)),
        promoteButton(report, errors, { class: "quiet" })),
      h("p", { class: "muted" }, versionFacts(report)),
      verdictBanner(report.verdict),
      warningsBanner(report.warnings))),
    !onSameRows(first, second) && banner("warn", "These may be scored on different rows", h("p", {}, "Their datasets, targets or splits differ, so judge each by its lead over its own baselines.")),
    card("Validation errors", null, metricsTable("Version", reports.map((report) => [`Version ${report.version}`, report.metrics.validation]))),
    differencesCard(reports),
    [curvesCard, sampleCard, importanceCard].map((part) => sideBySide(titled(part))),
  ];
}

/** One file uploaded twice is two datasets, but a baseline that ignores the features errs alike on both. */
function onSameRows(first, second) {
  const agree = (part) => JSON.stringify(part(first)) === JSON.stringify(part(second));
  const baselineScores = ({ baselines }) => [baselines.mean?.rows, baselines.mean?.rmse, baselines.mean?.mae, baselines.mean?.sharpe];
  if (!agree(({ spec }) => [spec.target, spec.horizon])) return false;
  if (first.dataset != null && agree(({ dataset, spec }) => [dataset, spec.validation])) return true;
  return first.baselines.mean != null && agree(baselineScores);
}

function flatten(value, prefix = "") {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return [[prefix, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, member]) => flatten(member, prefix ? `${prefix}.${key}` : key));
}

function differencesCard(reports) {
  const [first, second] = reports.map(({ spec }) => new Map(flatten(spec)));
  const changed = [...new Set([...first.keys(), ...second.keys()])].filter((key) => first.get(key) !== second.get(key));
  const column = (settings, { version }) => ({ label: `Version ${version}`, style: "prose", cell: (key) => settings.get(key) ?? "–" });
  return card("Settings that differ", changed.length ? null : "None.", changed.length > 0 && table([
    { label: "Setting", cell: (key) => h("code", {}, key) }, column(first, reports[0]), column(second, reports[1]),
  ], changed));
}
