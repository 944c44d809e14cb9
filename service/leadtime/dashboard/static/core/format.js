// Numbers, times and names as people read them.

const formats = new Map();

/** Making a format costs far more than using one. */
export function formatted(value, options) {
  if (value == null) return "–";
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(undefined, { signDisplay: "negative", ...options }));
  return formats.get(key).format(value);
}

export const number = (value) => formatted(value, Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
export const percent = (value) => formatted(value, { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });

export function extent(values) {
  return values.reduce(([low, high], value) => (value == null ? [low, high] : [Math.min(low, value), Math.max(high, value)]), [Infinity, -Infinity]);
}

/** One format for all these values, with the decimals that tell them apart, be they near 0.001 or near 1,000,100. */
export function formatFor(values, { digits = 3, ...options } = {}) {
  const [low, high] = extent(values);
  const size = Math.max(Math.abs(low), Math.abs(high));
  const spread = high - low > size * 1e-9 ? Math.min(10 * (high - low), size) : size;
  const decimals = Number.isFinite(spread) && spread > 0 ? Math.min(Math.max(digits - 1 - Math.floor(Math.log10(spread)), 0), 12) : 0;
  return (value) => formatted(value, { minimumFractionDigits: decimals, maximumFractionDigits: decimals, ...options });
}

export function moment(iso) {
  return iso ? new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }) : "–";
}

/** A time as the table spells it: one cell, or a date and an hour. */
export function timeLabel(time) {
  const [first, second] = [time ?? "–"].flat();
  const start = String(first).replace(/T(\d\d:\d\d)(:00(?!\.))?/, " $1");
  if (second == null) return start;
  return `${start} ${typeof second === "number" ? `hour ${second}` : second.replace(/^(\d\d:\d\d):00$/, "$1")}`;
}

export function duration(job) {
  if (!job.started_at) return "–";
  const seconds = Math.max(0, (job.finished_at ? new Date(job.finished_at) : new Date()) - new Date(job.started_at)) / 1000;
  return seconds < 90 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const count = (amount, noun, plural = `${noun}s`) => `${formatted(amount)} ${amount === 1 ? noun : plural}`;
const STEP_NAMES = { h: "hour", D: "day", B: "working day", W: "week", MS: "month", ME: "month", QS: "quarter", QE: "quarter", YS: "year", YE: "year" };
/** What a spec's one step is called. */
export const stepName = ({ frequency }) => STEP_NAMES[frequency?.split("-")[0]] ?? "step";
export const levelLabel = (by) => (by.length ? `Each ${by.join(" and ")}` : "All series");
export const list = (oneOrMany) => [oneOrMany ?? []].flat();
export const idLabel = (id) => id.join(" · ");
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
