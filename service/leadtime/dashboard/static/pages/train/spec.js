// Between a spec and the form's values.

import { list } from "../../core/format.js";

const NAMING_ROLES = ["target", "time", "series", "known_future", "static", "weight", "benchmark"];
const SERIES_SETTINGS = ["frequency", "timezone", "aggregate", "missing_rows", "holidays"];
// `through` is about one export, and the others are a backtest's or a search's.
const NOT_CARRIED = ["features", "horizon", "target_span", "groups", "promote", "through", "folds", "step", "start", "window", "kinds", "trials", "max_seconds"];
const nameKey = (name) => name.trim().toLowerCase();
const placeIn = (names, name) => list(names).map(nameKey).indexOf(nameKey(name));
const isSet = (value) => value != null && value !== "" && !(typeof value === "object" && !Object.keys(value).length);
export const thoseSet = (members) => Object.fromEntries(Object.entries(members).filter(([, value]) => isSet(value)));

export function formOf(spec, columns) {
  const roleOf = (name) => NAMING_ROLES.find((role) => placeIn(spec[role], name) >= 0) ?? (!spec.features || placeIn(spec.features, name) >= 0 ? "input" : "ignore");
  const { kind = "ensemble", ...estimator } = spec.estimator ?? {};
  const others = Object.entries({ ...spec, estimator }).filter(([member]) => ![...NAMING_ROLES, ...SERIES_SETTINGS, ...NOT_CARRIED].includes(member));
  const more = thoseSet(Object.fromEntries(others));
  const text = (value) => (typeof value === "object" && value ? JSON.stringify(value) : value ?? "");
  return {
    mode: spec.horizon ? "forecast" : "predict",
    ...(spec.horizon && { horizon: String(spec.horizon), groups: spec.groups ?? [], ...Object.fromEntries(SERIES_SETTINGS.map((member) => [member, text(spec[member])])) }),
    ...(spec.target_span && { target_span: String(spec.target_span) }),
    kind,
    roles: Object.fromEntries(columns.map(({ name }) => [name, roleOf(name)])),
    more: isSet(more) ? JSON.stringify(more) : "",
  };
}

/** The columns that a spec names and a table lacks. */
export function absentColumns(spec, columns) {
  const named = new Set([...NAMING_ROLES, "features"].flatMap((role) => list(spec[role])));
  return [...named].filter((name) => placeIn(columns.map((column) => column.name), name) < 0);
}

/** Each level that the series may be summed to. The grand total has no columns. */
export function possibleGroups({ roles }) {
  const [ids, fixed] = ["series", "static"].map((role) => Object.keys(roles).filter((name) => roles[name] === role));
  const names = [...fixed, ...ids];
  const pairs = names.length > 4 ? [] : names.flatMap((one, place) => names.slice(place + 1).map((other) => [one, other]));
  return ids.length ? [[], ...names.map((name) => [name]), ...pairs].filter((group) => !ids.every((id) => group.includes(id))) : [];
}

function parsed(text) {
  try {
    return { ...JSON.parse(text || "{}") };
  } catch {
    throw new Error("“More of the spec” is not JSON. Mend it, or empty it.");
  }
}

/** Names keep the order that they have in `start`, since callers may give ids and features by position. */
export function specOf(form, columns, start) {
  const isForecast = form.mode === "forecast";
  function having(member, roles = [member]) {
    const rank = ({ name, type }) => placeIn(start[member], name) + 1 || (member === "time" && type === "time" ? 1e6 : 2e6);
    return columns.filter(({ name }) => roles.includes(form.roles[name])).toSorted((one, other) => rank(one) - rank(other)).map(({ name }) => name);
  }
  const named = Object.fromEntries(NAMING_ROLES.map((role) => [role, having(role)]));
  if (!named.target.length) throw new Error("Give one column the role Target: it is what the model predicts.");
  if (named.weight.length > 1) throw new Error("Only one column can hold the row weights.");
  if (named.time.length > 2) throw new Error("Only one column can be the Time, or two: a date and an hour.");
  if (isForecast && !named.time.length) throw new Error("Give one column the role Time: a forecast needs to know when each row happened.");
  if (isForecast && !/^[1-9]\d*$/.test(form.horizon)) throw new Error("Fill in Steps ahead: how far the forecast should reach.");
  const more = parsed(form.more);
  const wasFeature = (name) => placeIn(start.features, name) >= 0;
  const isFeature = (name) => !["time", "series"].includes(form.roles[name]) || wasFeature(name) || (form.roles[name] === "series" && !isForecast && !(start.features && !start.horizon));
  const features = having("features", ["input", "known_future", "static", "series", "time"]).filter(isFeature);
  const oneOrMany = (names) => (names.length === 1 ? names[0] : names);
  const canGroup = (group) => named.series.length && group.every((name) => [...named.series, ...named.static].includes(name));
  const ofMode = !isForecast ? { target_span: Number(form.target_span) || null } : {
    horizon: Number(form.horizon), known_future: named.known_future, static: named.static, groups: form.groups.filter(canGroup),
    ...Object.fromEntries(SERIES_SETTINGS.map((member) => [member, form[member].startsWith("{") ? parsed(form[member]) : form[member].trim()])),
  };
  const keptOptions = form.kind === (start.estimator?.kind ?? "ensemble") || form.more !== formOf(start, columns).more ? more.estimator : {};
  return {
    ...thoseSet({ ...more, ...ofMode, ...Object.fromEntries(["target", "time", "series", "weight", "benchmark"].map((role) => [role, oneOrMany(named[role])])) }),
    features,
    estimator: { ...keptOptions, kind: form.kind },
  };
}
