// From a file to a job. The form shows the user's own choices, over an earlier version's, over those proposed.

import { path } from "../core/address.js";
import { call, find } from "../core/api.js";
import { count, list } from "../core/format.js";
import { useLoad } from "../core/load.js";
import { html, useState } from "../core/view.js";
import { Card, Heading, Loaded, Warnings } from "../ui/layout.js";
import { FileDrop, UploadRefusal, useUpload } from "../ui/upload.js";
import { modelTrail, servedNumber } from "../ui/versions.js";
import { TrainForm } from "./train/form.js";
import { ReadingOptions, SourceQuery } from "./train/reading.js";

/** The settings to start from: those of the given job, or those that the model's champion was asked for with. */
async function loadEarlier(name, jobId, signal) {
  if (!name) return call("models", { query: { limit: 1 }, signal }).then(() => null); // asks for a key before a file is chosen
  const model = jobId ? null : await find(path`models/${name}`, { signal });
  const version = model && await call(path`models/${name}/versions/${servedNumber(model)}`, { signal });
  const id = jobId ?? version?.job;
  const job = id && await find(path`jobs/${id}`, { signal });
  const source = job?.spec && (jobId || job.kind !== "search") ? job : version;
  const datasetId = (version ?? job)?.dataset;
  const dataset = datasetId && await find(path`datasets/${datasetId}`, { signal });
  const found = version ? { time: version.spec.time, series: version.spec.series } : {}; // a spec may leave these to be found
  return source ? { spec: { ...found, ...source.spec }, dataset, label: jobId ? "that job" : `version ${version.version}`, hasActuals: model?.revision > 0 } : null;
}

export function TrainPage({ name, query }) {
  const state = useLoad((signal) => loadEarlier(name, query.job, signal), [name, query.job]);
  return html`
    <${Heading} title=${name ? "Train a new version" : "Train a model"} trail=${name && modelTrail(name)} />
    <${Loaded} state=${state}>${(earlier) => html`<${Steps} key=${query.job} name=${name} earlier=${earlier} />`}<//>`;
}

function Steps({ name, earlier }) {
  const upload = useUpload((file, options) => call("datasets", { form: { file }, query: { ...options, temporary: true } }), earlier?.dataset?.options);
  const [chosen, setChosen] = useState({});
  const dataset = upload.file ? upload.result : earlier?.dataset;
  const names = { target: list(earlier?.spec.target)[0], time: list(earlier?.spec.time)[0] };
  const proposal = useLoad(async (signal) => dataset && { dataset, ...await call(path`datasets/${dataset.id}/proposal`, { query: names, signal }) }, [dataset?.id]);
  const hint = earlier?.dataset
    ? `Until you choose one, this uses the ${count(earlier.dataset.rows, "row")} of ${earlier.label}.${earlier.hasActuals ? " Training also uses the actuals added since." : ""}`
    : "CSV, Excel, Parquet or Arrow, as your system exports it.";
  return html`
    <${Card} title="1. Choose a table" hint=${earlier && `The settings and reading options of ${earlier.label} are filled in.`}>
      <${FileDrop} label="Drop a file here, or click to choose one" hint=${hint} upload=${upload} />
      <${SourceQuery} upload=${upload} />
      <${ReadingOptions} upload=${upload} />
    <//>
    <${UploadRefusal} upload=${upload} />
    ${dataset && html`
      <${Warnings} warnings=${dataset.warnings} />
      <${Loaded} state=${proposal}>${(proposed) => proposed && html`<${TrainForm} proposal=${proposed} earlier=${earlier} upload=${upload} isStale=${upload.busy || proposal.loading}
        name=${name ?? nameFrom(upload.file.name)} chosen=${chosen} onChange=${(changes) => setChosen((old) => ({ ...old, ...changes }))} />`}<//>`}`;
}

function nameFrom(filename) {
  return filename.split(".")[0].replace(/[^\w-]+/g, "-").replace(/^[_-]+/, "").slice(0, 64) || "model";
}
