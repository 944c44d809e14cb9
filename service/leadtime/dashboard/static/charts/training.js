// Charts of how a version learnt.

import { extent, formatFor, number } from "../core/format.js";
import { html } from "../core/view.js";
import { axis, levelAxis, valueAxis, WHOLE_STEPS } from "./axes.js";
import { Chart, colour, marker } from "./chart.js";

export function LossChart({ epochs, bestEpoch }) {
  function build() {
    const data = ["epoch", "train_loss", "validation_loss"].map((key) => epochs.map((epoch) => epoch[key]));
    const legend = [{ label: "Training", colour: "second" }, { label: "Validation", colour: "accent" }];
    return {
      data,
      legend,
      tip: (index) => [`Epoch ${data[0][index]}`, ...legend.map((entry, place) => [entry, number(data[place + 1][index])])],
      options: {
        scales: { x: { time: false } },
        series: [{}, ...legend.map((entry) => ({ stroke: colour(entry.colour), width: 2, points: { show: epochs.length < 4 } }))],
        axes: [axis({ incrs: WHOLE_STEPS }), valueAxis()],
        plugins: marker(bestEpoch, `Best epoch: ${bestEpoch}`),
      },
    };
  }
  return html`<${Chart} label="Training and validation loss by epoch" build=${build} inputs=${[epochs.length, epochs.at(-1), bestEpoch]} />`;
}

/** `sample` is {actual, predicted} objects. */
export function ScatterChart({ sample }) {
  function build() {
    const sorted = sample.toSorted((one, other) => one.actual - other.actual);
    const [actual, predicted] = ["actual", "predicted"].map((key) => sorted.map((row) => row[key]));
    const [range, format] = [uPlot.rangeNum(...extent([...actual, ...predicted]), 0.05, true), formatFor(actual)];
    const legend = [{ label: "Predicted", colour: "accent", shape: "dot" }, { label: "Perfect", colour: "muted", shape: "dashed" }];
    return {
      data: [actual, predicted, actual],
      legend,
      tip: (index) => [`Actual ${format(actual[index])}`, [legend[0], format(predicted[index])]],
      options: {
        scales: { x: { time: false, range }, y: { range } },
        cursor: { drag: { x: false } },
        series: [
          {},
          { stroke: colour("accent"), paths: () => null, points: { show: true, size: 6, width: 0, fill: colour("accent", "a0") } },
          { stroke: colour("muted"), width: 1, dash: [4, 4], points: { show: false } },
        ],
        axes: [levelAxis({ label: "Actual" }), valueAxis({ label: "Predicted" })],
      },
    };
  }
  return html`<${Chart} label="Predicted against actual values" build=${build} inputs=${sample} />`;
}
