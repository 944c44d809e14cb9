// Charts, on uPlot. Each follows its box's width and the colour scheme.

import { h } from "./dom.js";
import { number } from "./format.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const FONT = "12px system-ui, sans-serif";

/** A function, so that uPlot reads the colour anew at each draw. */
function colour(name, alpha = "") {
  return () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + alpha;
}

function axis(options) {
  return { stroke: colour("muted"), font: FONT, labelFont: FONT, labelSize: 20, ticks: { show: false }, grid: { stroke: colour("line"), width: 1 }, ...options };
}

const valueAxis = (options) => axis({
  values: (_, ticks) => ticks.map((tick) => tick?.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 4 })),
  ...options,
});

const line = (label, stroke, options) => ({ label, stroke, width: 2, points: { show: false }, value: (_, value) => number(value), ...options });

function chart(description, options, data, height = 270) {
  const box = h("div", { class: "chart", role: "img", "aria-label": description });
  const plot = new uPlot({ width: 300, height, ...options }, data, box);
  const redraw = () => plot.redraw(false, true);
  let wasShown = false;
  const observer = new ResizeObserver(() => {
    wasShown ||= box.isConnected;
    if (box.clientWidth) requestAnimationFrame(() => plot.setSize({ width: box.clientWidth, height }));
    if (box.isConnected || !wasShown) return;
    observer.disconnect();
    DARK.removeEventListener("change", redraw);
    plot.destroy();
  });
  observer.observe(box);
  DARK.addEventListener("change", redraw);
  return Object.assign(box, { plot });
}

/** A plugin that draws a labelled vertical line. */
function marker(x, label) {
  const draw = ({ ctx, bbox, valToPos }) => {
    const [left, ratio] = [valToPos(x, "x", true), devicePixelRatio];
    if (left < bbox.left || left > bbox.left + bbox.width) return;
    const isLate = left > bbox.left + bbox.width * 0.8;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour("muted")();
    Object.assign(ctx, { lineWidth: ratio, font: `${12 * ratio}px system-ui, sans-serif`, textAlign: isLate ? "right" : "left", textBaseline: "top" });
    ctx.setLineDash([4 * ratio, 4 * ratio]);
    ctx.stroke(new Path2D(`M${left} ${bbox.top}v${bbox.height}`));
    ctx.fillText(label, left + (isLate ? -6 : 6) * ratio, bbox.top + 2 * ratio);
    ctx.restore();
  };
  return x == null ? [] : [{ hooks: { draw } }];
}

const lossColumns = (epochs) => ["epoch", "train_loss", "validation_loss"].map((key) => epochs.map((epoch) => epoch[key]));

export function lossChart(epochs, bestEpoch) {
  const points = { show: (plot) => plot.data[0].length < 4 };
  const box = chart("Training and validation loss by epoch", {
    scales: { x: { time: false } },
    series: [{ label: "Epoch" }, line("Training", colour("second"), { points }), line("Validation", colour("accent"), { points })],
    axes: [axis({ size: 30, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000, 20000] }), valueAxis()],
    plugins: marker(bestEpoch, `Best epoch: ${bestEpoch}`),
  }, lossColumns(epochs));
  return Object.assign(box, { update: (latest) => box.plot.setData(lossColumns(latest)) });
}

export function scatterChart(sample) {
  const sorted = sample.toSorted((a, b) => a.actual - b.actual);
  const [actual, predicted] = ["actual", "predicted"].map((key) => sorted.map((row) => row[key]));
  const range = uPlot.rangeNum(Math.min(...actual, ...predicted), Math.max(...actual, ...predicted), 0.05, true);
  return chart("Predicted against actual values", {
    scales: { x: { time: false, range }, y: { range } },
    cursor: { drag: { x: false } },
    series: [
      { label: "Actual", value: (_, value) => number(value) },
      line("Predicted", colour("accent"), { paths: () => null, points: { show: true, size: 6, width: 0, fill: colour("accent", "80") } }),
      line("Perfect", colour("muted"), { width: 1, dash: [4, 4] }),
    ],
    axes: [valueAxis({ size: 30, label: "Actual" }), valueAxis({ label: "Predicted" })],
  }, [actual, predicted, actual], 250);
}

/** Times are drawn as the data's own wall clock, whatever zone the browser is in. */
function positions(times) {
  if (typeof times[0] === "number") return times;
  const instant = (time) => Date.parse(/T.*\d:\d\d(\.\d+)?$/.test(time) && !/[+-]\d\d:\d\d$/.test(time) ? `${time}Z` : time);
  const offset = Date.parse(`${times.at(-1).slice(0, 19)}Z`) - instant(times.at(-1)) || 0;
  return times.map((time) => (instant(time) + offset) / 1000);
}

/** `past` is {times, values}; `ahead` is {times, mean, outer: [low, high], inner: [low, high]}. */
export function fanChart(description, past, ahead) {
  const times = [...past.times, ...ahead.times];
  const xs = positions(times);
  // Each forecast line starts at the last value seen, so that the fan opens from the history.
  const afterPast = (values) => [...past.values.map((value, i) => (i === past.values.length - 1 ? value : null)), ...values];
  const edge = (label, alpha) => line(label, colour("accent", alpha), { width: 0 });
  const isDate = typeof times[0] !== "number";
  return chart(description, {
    scales: { x: { time: isDate } },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    series: [
      { label: "Time", value: (_plot, _x, _series, index) => (index == null ? "–" : String(times[index]).replace("T", " ")) },
      line("History", colour("ink"), { width: 1.5 }),
      line("Mean", colour("accent")),
      edge("10%", "30"), edge("25%", "60"), edge("75%", "60"), edge("90%", "30"),
    ],
    bands: [{ series: [6, 3], fill: colour("accent", "2a") }, { series: [5, 4], fill: colour("accent", "38") }],
    axes: [axis(isDate ? { space: 70 } : { values: (_, ticks) => ticks.map(String) }), valueAxis()],
    plugins: marker(xs[past.times.length - 1], "Last row"),
  }, [xs, [...past.values, ...ahead.times.map(() => null)], ...[ahead.mean, ahead.outer[0], ...ahead.inner, ahead.outer[1]].map(afterPast)], 360);
}

/** `items` are [label, value] pairs. */
export function bars(items, format = number) {
  const largest = Math.max(...items.map(([, value]) => value), Number.MIN_VALUE);
  return h("div", { class: "bars" }, items.map(([label, value]) => {
    const bar = h("div", { class: "bar" });
    bar.style.width = `${(100 * Math.max(value, 0)) / largest}%`;
    return [h("span", {}, label), h("div", {}, bar), h("span", { class: "muted number" }, format(value))];
  }));
}
