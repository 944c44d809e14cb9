// Axes whose labels are true: no two alike, and no time that the data lacks.

import { formatted, timeLabel } from "../core/format.js";
import { colour } from "./chart.js";

const FONT = "12px system-ui, sans-serif";
const CHARACTER_PIXELS = 7.5;
const [HOUR, DAY] = [3600, 86_400];
export const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));

export function axis(options) {
  return { stroke: colour("muted"), font: FONT, labelFont: FONT, labelSize: 20, size: 30, ticks: { show: false }, grid: { stroke: colour("line"), width: 1 }, ...options };
}

/** "1.2M" only where that is the whole of every tick's value. */
function valueLabels(_, ticks) {
  const isRound = ticks.every((tick) => Number(tick.toPrecision(3)) === tick) && ticks.some((tick) => Math.abs(tick) >= 100_000);
  return ticks.map((tick) => formatted(tick, isRound ? { notation: "compact", maximumSignificantDigits: 3 } : { maximumSignificantDigits: 14 }));
}

const widthOf = (labels) => CHARACTER_PIXELS * Math.max(2, ...(labels ?? []).map((label) => label.length));

export const valueAxis = (options) => axis({ values: valueLabels, space: 24, size: (_, labels) => 12 + widthOf(labels), ...options });
export const levelAxis = (options) => axis({ values: valueLabels, space: 90, ...options });

/** Seconds on the data's own wall clock, whatever zone the browser is in. */
function secondsOf(times) {
  const instant = (text) => Date.parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text) / 1000;
  const last = times.at(-1)[0];
  const offset = last.includes("T") ? instant(last.replace(/(Z|[+-]\d\d:\d\d)$/, "")) - instant(last) : 0;
  const withinDay = (clock = 0) => (typeof clock === "number" ? clock * HOUR : instant(`1970-01-01T${clock}`));
  return times.map(([day, clock]) => instant(day) + offset + withinDay(clock));
}

function dateLabels(_plot, ticks, _axis, _space, step) {
  const spell = (tick, options) => new Date(tick * 1000).toLocaleString(undefined, { timeZone: "UTC", hourCycle: "h23", ...options });
  const [year, month, day] = [{ year: "numeric" }, { month: "short" }, { month: "short", day: "numeric" }];
  const clock = { hour: "2-digit", minute: "2-digit", second: step < 60 ? "2-digit" : undefined };
  const [fine, coarse] = step >= 365 * DAY ? [year] : step >= 28 * DAY ? [month, year] : step >= DAY ? [day, year] : [clock, { ...day, ...year }];
  const differs = (place) => place < ticks.length && spell(ticks[place], coarse) !== spell(ticks[place - 1], coarse);
  const startsAnew = (place) => coarse && (place ? differs(place) : !differs(1)); // two side by side would overlap
  return ticks.map((tick, place) => spell(tick, fine) + (startsAnew(place) ? `\n${spell(tick, coarse)}` : ""));
}

/**
 * Sorts distinct times, each a list of one or two cells, and gives them positions and an axis. Whole numbers
 * may be ISO weeks, months or plain steps, so they stand one step apart under their own labels.
 */
export function timeline(distinct) {
  if (typeof distinct[0]?.[0] === "string") {
    const seconds = secondsOf(distinct);
    const order = [...seconds.keys()].sort((one, other) => seconds[one] - seconds[other]);
    const xs = order.map((place) => seconds[place]);
    const step = xs.slice(1).reduce((least, x, place) => (x > xs[place] ? Math.min(least, x - xs[place]) : least), Infinity);
    const space = (_plot, _axis, low, high, pixels) => Math.max(70, Math.min(0.95 * step / (high - low), 0.9) * pixels);
    return { times: order.map((place) => distinct[place]), xs, isDated: true, axis: axis({ size: 46, space, values: dateLabels }) };
  }
  const times = distinct.toSorted(([one], [other]) => one - other);
  const values = (_, ticks) => ticks.map((tick) => (times[tick] ? timeLabel(times[tick]) : ""));
  return { times, xs: [...times.keys()], isDated: false, axis: axis({ incrs: WHOLE_STEPS, space: 24 + widthOf(times.slice(-1).map(timeLabel)), values }) };
}
