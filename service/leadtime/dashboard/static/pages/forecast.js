import { call, send } from "../api.js";
import { fanChart } from "../charts.js";
import { action, attempt, card, empty, errorOutlet, field, select, table, warningsBanner } from "../components.js";
import { fill, h, path, save } from "../dom.js";
import { list, number } from "../format.js";
import { fileInput, typed } from "./train.js";
import { versionHeading } from "./version.js";

const QUANTILES = [0.1, 0.25, 0.75, 0.9];
const LISTED_SERIES = 50;
const HORIZONS_OF_HISTORY = 8;
const SEARCH_DELAY_MILLISECONDS = 150;

export async function forecastPage(signal, name, ref) {
  const version = await call(path`models/${name}/versions/${ref}`, { signal });
  const { spec, targets } = version;
  if (spec.horizon == null) return [versionHeading(version), empty("This version does not forecast", "It predicts rows from their other columns. Train with a horizon to get forecasts.")];

  const base = path`models/${name}/versions/${version.version}`;
  const [errors, view] = [errorOutlet(), h("div", { class: "stack" })];
  const [needed, idCount] = [list(spec.known_future), list(spec.series).length];
  const [future, target] = [fileInput(draw), select(targets, targets[0], { onchange: draw })];
  const picker = idCount > 0 && await seriesPicker(base, signal, errors, draw);
  const chosenSeries = () => (picker ? [idCount > 1 ? picker.chosen : picker.chosen[0]] : undefined);

  function forecast(options, request) {
    const body = new FormData();
    body.append("spec", JSON.stringify(options));
    if (future.files.length) body.append("future", typed(future.files[0]));
    return send(`${base}/forecast`, { method: "POST", body, ...request });
  }

  const download = (label, series) => action(label, errors, async () => {
    const reply = await forecast({ series }, { headers: { Accept: "text/csv" } });
    save(await reply.blob(), `${name}-${version.version}-forecast.csv`);
  });

  let drawing = new AbortController();
  function draw() {
    drawing.abort();
    const current = AbortSignal.any([signal, (drawing = new AbortController()).signal]);
    if (needed.length && !future.files.length) {
      return fill(view, empty("Add the plan for the steps ahead", `This version uses ${needed.join(", ")}, which it needs in advance for each of the next ${spec.horizon} steps.`));
    }
    return attempt(errors, async () => {
      const [history, reply] = await Promise.all([
        call(`${base}/history`, { query: { series: picker ? picker.chosen : [] }, signal: current }),
        forecast({ series: chosenSeries(), quantiles: QUANTILES }, { signal: current }).then((response) => response.json()),
      ]).catch((error) => {
        if (!current.aborted) fill(view);
        throw error;
      });
      const title = picker ? `${target.value}: ${picker.chosen.join(" · ")}` : target.value;
      const downloads = h("div", { class: "row" }, download("Download CSV", chosenSeries()), picker && download("Download CSV for all series"));
      fill(view, warningsBanner(reply.warnings), forecastCards(title, history.table, reply.forecast, target.value, idCount, spec.horizon, downloads));
    });
  }

  await draw();
  const controls = [
    targets.length > 1 && field("Target", target),
    needed.length > 0 && field("Plan for the steps ahead", future, `A table of ${[...list(spec.series), ...list(spec.time), ...needed].join(", ")}.`),
  ].filter(Boolean);
  return [
    versionHeading(version, "Forecast"),
    controls.length > 0 && h("section", { class: "card" }, h("div", { class: "pair" }, controls)),
    errors,
    picker ? h("div", { class: "sidebar" }, h("div", {}, picker.element), view) : view,
  ];
}

/** In both tables the series' ids come first, and then the time. */
function forecastCards(title, history, forecast, target, idCount, horizon, downloads) {
  const column = ({ columns, data }, name) => data.map((row) => row[columns.indexOf(name)]);
  const times = ({ data }) => data.map((row) => row[idCount]);
  const recent = { ...history, data: history.data.slice(-Math.max(100, HORIZONS_OF_HISTORY * horizon)) };
  const [low, lowish, highish, high] = QUANTILES.map((level) => column(forecast, `${target}_q${level}`));
  const ahead = { times: times(forecast), mean: column(forecast, target), outer: [low, high], inner: [lowish, highish] };
  const values = (label, numbers) => ({ label, style: "number", cell: (step) => number(numbers[step]) });
  return [
    card(title, "The bands should hold 50% and 80% of the actual values.", fanChart(`History and forecast of ${title}`, { times: times(recent), values: column(recent, target) }, ahead), downloads),
    h("section", { class: "card tall" }, table([
      { label: forecast.columns[idCount], cell: (step) => ahead.times[step] }, values("Mean", ahead.mean), values("Low (10%)", low), values("High (90%)", high),
    ], [...ahead.times.keys()])),
  ];
}

/** The service does the searching, so the list stays short however many series there are. */
async function seriesPicker(base, signal, errors, onchoose) {
  const [choices, note] = [h("div", { class: "choices", role: "group", "aria-label": "Series" }), h("p", { class: "hint", role: "status" })];
  const picker = {};
  let timer;
  const search = h("input", { type: "search", oninput: () => {
    clearTimeout(timer);
    timer = setTimeout(() => attempt(errors, load), SEARCH_DELAY_MILLISECONDS);
  } });

  const choice = ({ id }) => h("button", { "aria-pressed": String(JSON.stringify(id) === JSON.stringify(picker.chosen)), onclick: ({ target }) => {
    picker.chosen = id;
    for (const button of choices.children) button.ariaPressed = String(button === target);
    onchoose();
  } }, id.join(" · "));

  async function load() {
    const asked = search.value;
    const page = await call(`${base}/series`, { query: { search: asked, limit: LISTED_SERIES }, signal });
    if (asked !== search.value) return;
    picker.chosen ??= page.items[0].id;
    fill(choices, page.items.map(choice));
    fill(note, page.next ? `The first ${LISTED_SERIES}. Type to find others.` : !page.items.length && "No series matches.");
  }

  await load();
  picker.element = h("section", { class: "card" }, field("Find a series", search), choices, note);
  return picker;
}
