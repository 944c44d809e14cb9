// The pieces that pages are made of.

import { call } from "./api.js";
import { fill, h, reload } from "./dom.js";
import { metricsIn, words } from "./format.js";

export function heading(title, { above, below, actions } = {}) {
  return h("div", { class: "heading" },
    h("div", {}, above && h("div", { class: "muted" }, above), h("h1", { class: "row" }, title), below && h("p", { class: "muted" }, below)),
    h("div", { class: "row" }, actions));
}

export function card(title, hint, ...content) {
  return h("section", { class: "card" }, h("div", {}, h("h2", {}, title), hint && h("p", { class: "hint" }, hint)), content);
}

export function empty(title, advice, action) {
  return h("section", { class: "card empty" }, h("h2", {}, title), h("p", {}, advice), action);
}

export function banner(tone, title, ...content) {
  return h("div", { class: `banner ${tone}`, role: tone === "bad" ? "alert" : "status" }, h("strong", {}, title), content);
}

export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

export function link(text, href, style) {
  return h("a", { href, class: style }, text);
}

let fields = 0;
export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, hint && h("span", { class: "hint", id: `${control.id}-hint` }, hint));
}

/** `choices` are values, or [value, label] pairs. */
export function select(choices, chosen, attributes = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h("select", attributes, pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

/** Runs `work`, and shows in `outlet` why it failed, if it does. */
export async function attempt(outlet, work) {
  try {
    outlet.hidden = true;
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    if (error.status === 401) return reload();
    fill(outlet, banner("bad", "That did not work", h("p", {}, error.message))).hidden = false;
    outlet.scrollIntoView({ block: "nearest" });
  }
}

export function errorOutlet() {
  return h("div", { hidden: true });
}

/** A button that ignores clicks while its work runs. It is not disabled, which would lose the focus. */
export function action(label, outlet, work, attributes = {}) {
  const button = h("button", { type: "button", ...attributes, onclick: async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    await attempt(outlet, work);
    button.ariaDisabled = null;
  } }, label);
  return button;
}

/** A column is {label, cell(item), style, title}. */
export function table(columns, items) {
  const head = columns.map(({ label, style, title }) => h(label ? "th" : "td", { scope: label && "col", class: style, title }, label));
  return h("div", { class: "scroll", tabindex: 0 }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows(columns, items))));
}

function rows(columns, items) {
  return items.map((item) => h("tr", {}, columns.map(({ cell, style }) => h("td", { class: style }, cell(item)))));
}

/** A list's first page as a table, with a button that adds the next. */
export function pagedTable(columns, page, path, query = {}) {
  const [grid, errors] = [table(columns, page.items), errorOutlet()];
  const more = action("Show more", errors, async () => {
    page = await call(path, { query: { ...query, cursor: page.next } });
    grid.querySelector("tbody").append(...rows(columns, page.items));
    more.hidden = !page.next;
    grid.dataset.extended = "";
  }, { hidden: !page.next });
  return [grid, errors, page.next && h("div", {}, more)];
}

/** `sets` are [label, metrics] pairs. */
export function metricsTable(label, sets) {
  const columns = metricsIn(sets.map(([, set]) => set)).map(({ key, label, format, meaning }) => (
    { label, title: meaning, style: "number", cell: ([, set]) => format(set[key]) }));
  return table([{ label, cell: ([name]) => name }, ...columns], sets);
}

export function baselinesCard(metrics, baselines, hint) {
  const sets = [[h("strong", {}, "This model"), metrics], ...Object.entries(baselines).map(([name, set]) => [words(name), set])];
  return card("Errors beside the baselines", hint, metricsTable("Method", sets));
}

export function verdictBanner({ beats_baselines, summary }) {
  return banner(beats_baselines ? "good" : "warn", "Verdict", h("p", {}, summary));
}

export function verdictBadge({ beats_baselines, ratio }) {
  if (!beats_baselines) return badge("No better than a baseline", "warn");
  return badge(ratio > 0 && ratio < 1 ? `${Math.floor(100 * (1 - ratio))}% better than baselines` : "Beats the baselines", "good");
}

export function warningsBanner(warnings) {
  return warnings.length > 0 && banner("warn", "Worth checking", h("ul", {}, warnings.map(({ message }) => h("li", {}, message))));
}

export function aliasBadges(aliases) {
  return aliases.map((alias) => badge(alias, alias === "champion" ? "busy" : ""));
}
