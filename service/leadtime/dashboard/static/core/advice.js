// The API's messages speak of members, query options and routes. These put them in the pages' own terms.

export const TERMS = {
  future: "the plan", history: "actuals", known_future: "“known in advance”", static: "“fixed per series”", series: "Series",
  time: "Time", target: "Target", horizon: "“Steps ahead”", frequency: "“One step is”", timezone: "“Time zone”", holidays: "“Holidays”",
  aggregate: "“Rows in one step”", missing_rows: "“A step with no row”", lead_times: "the lead times", lead_time: "the lead time", stock: "the file of lead times",
  target_span: "“Times that a target covers”", start: "“From”", end: "“Up to”",
};
const VALUES = { zero: "Means zero", gap: "Is unknown", sum: "Sum them", mean: "Take their mean" };
const SETTING = /`"(\w+)": ([^`]+)`/g;
const OPTION = /\b(date_order|decimal|sheet|header_row|missing|type|encoding|mode)=|\bset promote\b/;
const ROUTE = /\b(GET|POST|PUT|DELETE) (…|\/)/;
const QUOTED = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/g;
const TYPE_NAMES = { category: "labels", number: "numbers", time: "times" };

const unquote = (text) => text.slice(1, -1).replace(/\\(.)/g, "$1");
const quotedIn = (text) => (text.match(QUOTED) ?? []).map(unquote);
/** What is quoted is the user's own text, in which nothing is advice. */
const masked = (message) => message.replace(QUOTED, (text) => "x".repeat(text.length));

/** The message less its sentences about options and routes, for which the page has controls. */
export function plainly(message = "") {
  const sentences = [...masked(message).matchAll(/.+?(?:\.(?=\s+[A-Z`])|$)/gs)];
  const kept = sentences.filter(([text], place) => !place || !(OPTION.test(text) || ROUTE.test(text)));
  const text = kept.map(({ 0: { length }, index }) => message.slice(index, index + length)).join("");
  const inTerms = (whole, member, value, alone) => (member ? settingLabel(member, quotedIn(value).length ? quotedIn(value) : value) : alone ? TERMS[alone] ?? alone : `“${quotedIn(whole).join(" · ")}”`);
  const id = `(?:series (?=['"]))?${QUOTED.source}(?:/${QUOTED.source})*`;
  return text.replace(/^In `?(future|file|table)`?: /, "").replace(new RegExp(`${SETTING.source}|\`(\\w+)\`|${id}`, "g"), inTerms);
}

export const settingLabel = (member, value) => `“${(TERMS[member] ?? member).replace(/[“”]/g, "")}: ${[value].flat().map((each) => VALUES[each] ?? each).join(" and ")}”`;

/** The members of a spec that a refusal suggests, as [member, text or texts] pairs. */
export function suggestedSettings({ message }) {
  return [...message.matchAll(SETTING)].map(([, member, value]) => [member, value.startsWith("[") ? quotedIn(value) : quotedIn(value)[0]]);
}

/** The reading options that a refusal suggests, as [label, options] pairs. */
export function readingMends({ message }) {
  const suggests = (option) => new RegExp(`\\b${option}=`).test(masked(message));
  const cell = message.match(new RegExp(`holds (${QUOTED.source})`))?.[1];
  const [, typed, type] = message.match(/\btype=(.+?):(category|number|time)\b/) ?? [];
  const column = quotedIn(message).find((name) => name.startsWith(typed)) ?? typed; // the advice cuts a long name short
  const row = masked(message).match(/\bheader_row=(\d+)/)?.[1];
  return [
    suggests("date_order") && [["Read the day first", { date_order: "dmy" }], ["Read the month first", { date_order: "mdy" }]],
    suggests("decimal") && [["Read 1,5 as one and a half", { decimal: "comma" }], ["Read 1.5 as one and a half", { decimal: "point" }]],
    suggests("sheet") && quotedIn(message).map((sheet) => [`Use sheet “${sheet}”`, { sheet }]),
    suggests("missing") && cell && [[`Treat “${unquote(cell)}” as empty`, { missing: [unquote(cell)] }]],
    suggests("type") && type && [[`Read “${column}” as ${TYPE_NAMES[type]}`, { type: [`${column}:${type}`] }]],
    row && [[`Take row ${row} as the names`, { header_row: row }]],
  ].filter(Boolean).flat();
}

/** Reading options with more laid over them. A column has one type. */
export function withOptions(options, { missing = [], type = [], ...others }) {
  const columnOf = (declared) => declared.slice(0, declared.lastIndexOf(":"));
  const keptTypes = (options.type ?? []).filter((declared) => !type.some((other) => columnOf(other) === columnOf(declared)));
  return { ...options, ...others, missing: [...new Set([...(options.missing ?? []), ...missing])], type: [...keptTypes, ...type] };
}
