// Numbers, times and names as people read them.

const METRICS = {
  rmse: ["RMSE", number, "Root mean squared error, in the target's unit"],
  mae: ["MAE", number, "Mean absolute error, in the target's unit"],
  r2: ["R²", number, "The share of the variation explained"],
  mase: ["MASE", number, "Error over that of repeating the last season in the history"],
  wape: ["WAPE", percent, "Total error over the total of the actual values"],
  bias: ["Bias", number, "How far the predictions lie above the actual values, on average"],
  coverage_80: ["80% holds", percent, "The share of actual values inside the 80% interval"],
  cost: ["Cost", number, "The mean cost of predicting too little or too much, in your prices"],
  sharpe: ["Sharpe", number, "Mean return over its standard deviation"],
  hit_rate: ["Hit rate", percent, "The share of times with a gain"],
  turnover: ["Turnover", number, "Mean change of the positions"],
};

/** The metrics that any of these sets has, in a fixed order. */
export function metricsIn(sets) {
  return Object.entries(METRICS)
    .filter(([key]) => sets.some((set) => set[key] != null))
    .map(([key, [label, format, meaning]]) => ({ key, label, format, meaning }));
}

export function number(value) {
  if (value == null) return "–";
  return value.toLocaleString(undefined, Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

export function percent(value) {
  return value == null ? "–" : value.toLocaleString(undefined, { style: "percent", maximumFractionDigits: 1 });
}

export function moment(iso) {
  return iso ? new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }) : "–";
}

export function duration(job) {
  if (!job.started_at) return "–";
  const seconds = Math.max(0, (job.finished_at ? new Date(job.finished_at) : new Date()) - new Date(job.started_at)) / 1000;
  return seconds < 90 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

export function words(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function count(amount, noun) {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

export function list(oneOrMany) {
  return [oneOrMany ?? []].flat();
}
