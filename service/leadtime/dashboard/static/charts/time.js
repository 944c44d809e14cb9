// Values over time: lines, bands and stacked bars.

import { formatFor, list, timeLabel } from "../core/format.js";
import { cellsOf } from "../core/tables.js";
import { html } from "../core/view.js";
import { timeline, valueAxis } from "./axes.js";
import { Chart, colour, marker } from "./chart.js";

const BAR_LABEL_PIXELS = 90;

/** [time, value, ...] for each record. */
export function points(rows, timeColumns, ...names) {
  return rows.map((row) => [cellsOf(row, list(timeColumns)), ...cellsOf(row, names)]);
}

/** Lays the layers' points on one timeline. A time that comes twice, as when the clocks go back, stays twice. */
function align(layers) {
  const distinct = new Map();
  const keyed = layers.map((layer) => {
    const byTime = new Map();
    for (const [time, ...values] of layer.points) {
      const key = byTime.has(String(time)) ? `${time} again` : String(time);
      if (!distinct.has(key)) distinct.set(key, time);
      byTime.set(distinct.get(key), values);
    }
    return { layer, byTime };
  });
  const line = timeline([...distinct.values()]);
  const column = (byTime, place) => line.times.map((time) => byTime.get(time)?.[place] ?? null);
  return { ...line, layers: keyed.map(({ layer, byTime }) => ({ ...layer, columns: (layer.shape === "band" ? [0, 1] : [0]).map((place) => column(byTime, place)) })) };
}

/** A value with a gap on both sides has no line, so it gets a dot. */
function loneValues(plot, place) {
  const values = plot.data[place];
  return [...values.keys()].filter((index) => values[index] != null && values[index - 1] == null && values[index + 1] == null);
}

/** Each bar as its outer end, with the outermost first so that the others are drawn over it. */
function stack(layers) {
  return [1, -1].flatMap((sign) => {
    let ends = layers[0]?.columns[0].map(() => 0);
    return layers.map((layer) => {
      ends = ends.map((end, index) => end + sign * Math.max(sign * layer.columns[0][index], 0));
      return [{ fill: colour(layer.colour), width: 0, paths: uPlot.paths.bars({ size: [0.7, 48] }) }, ends];
    }).reverse();
  });
}

function build(given, now) {
  const { times, xs, isDated, axis, layers } = align(given);
  const ofShape = (...shapes) => layers.filter(({ shape }) => shapes.includes(shape));
  const [bands, bars] = [ofShape("band"), ofShape("bar")];
  const lines = ofShape(undefined, "dashed").map(({ colour: name, shape, width = 2, opacity, columns }) => [
    { stroke: colour(name), width, alpha: opacity, dash: shape && [6, 4], points: { show: false, filter: loneValues, size: 6, fill: colour(name) } }, columns[0]]);
  const drawn = [...bands.flatMap(({ columns }) => columns.map((values) => [{ width: 0 }, values])), ...stack(bars), ...lines];
  const format = formatFor(layers.flatMap(({ columns }) => columns.flat()));
  const margin = bars.length || xs.length < 2 ? (xs[1] - xs[0] || (isDated ? 86_400 : 1)) / 2 : 0;
  const reading = (layer, index) => [layer, layer.columns.map((values) => format(values[index])).join(" to ")];
  return {
    data: [xs, ...drawn.map(([, values]) => values)],
    legend: layers.filter((layer, place) => layers.findIndex((other) => (other.legend ?? other.label) === (layer.legend ?? layer.label)) === place).map((layer) => ({ ...layer, label: layer.legend ?? layer.label })),
    tip: (index) => [timeLabel(times[index]), ...layers.filter(({ columns }) => columns[0][index] != null).map((layer) => reading(layer, index))],
    options: {
      scales: { x: { time: isDated, range: margin ? [xs[0] - margin, xs.at(-1) + margin] : undefined }, y: { range: valueRange } },
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      series: [{}, ...drawn.map(([series]) => ({ points: { show: false }, ...series }))],
      bands: bands.map(({ colour: name, opacity }, place) => ({ series: [2 * place + 2, 2 * place + 1], fill: colour(name, Math.round(opacity * 255).toString(16)) })),
      axes: [bars.length ? barAxis(axis, 2 * margin) : axis, valueAxis()],
      cursor: { points: { show: false }, drag: { x: !margin } },
      plugins: marker(xs[times.findLastIndex((time) => String(time) === String(now))], "Last actual"),
    },
  };
}

/** Ticks under the bars themselves, as many as there is room for. */
function barAxis(axis, step) {
  const splits = ({ data: [xs], width }) => xs.filter((_, place) => place % Math.ceil((xs.length * BAR_LABEL_PIXELS) / width) === 0);
  return { ...axis, splits, values: (plot, ticks, index, space) => axis.values(plot, ticks, index, space, step) };
}

function valueRange(_, low, high) {
  if (low == null) return [0, 1];
  const margin = (high - low || Math.abs(high) || 1) * 0.08;
  return [low >= 0 ? Math.max(low - margin, 0) : low - margin, high + margin];
}

/**
 * A layer is {label, points, colour, shape, opacity}. Its shape is a line by default, or "dashed", "bar" or "band",
 * whose points have two values. Layers with the same `legend` share one entry there. `now` is marked.
 */
export function TimeChart({ label, layers, now, height = 320 }) {
  const given = layers.filter((layer) => layer?.points?.length);
  return given.length > 0 && html`<${Chart} label=${label} height=${height} build=${() => build(given, now)} inputs=${[given, now]} />`;
}
