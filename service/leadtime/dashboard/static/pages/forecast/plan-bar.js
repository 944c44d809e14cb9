// Which plan is in use, and the ways to change it.

import { setQuery } from "../../core/address.js";
import { call, send } from "../../core/api.js";
import { count, list } from "../../core/format.js";
import { changing, useAction } from "../../core/load.js";
import { html, useEffect } from "../../core/view.js";
import { Button } from "../../ui/controls.js";
import { DownloadButton } from "../../ui/download.js";
import { Card, Refusal, Warnings } from "../../ui/layout.js";
import { FileDrop, UploadRefusal, useUpload } from "../../ui/upload.js";
import { versionPath } from "../../ui/versions.js";
import { planFile } from "./scenario.js";

/** An upload that is read as the version's training file was, and kept for a week. */
export function useVersionUpload(version, onUploaded) {
  const upload = useUpload((file, query) => call(`${versionPath(version)}/datasets`, { form: { file }, query }));
  useEffect(() => void (upload.result && onUploaded?.(upload.result)), [upload.result]);
  return upload;
}

export function PlanBar({ base, version, scenario }) {
  const [upload, action] = [useVersionUpload(version, ({ id }) => setQuery({ plan: id, changes: null })), useAction()];
  const { plan, changes } = scenario;
  const isTrial = Boolean(plan) || changes.length > 0;
  function discard() {
    upload.clear();
    setQuery({ plan: null, changes: null });
  }
  async function adopt() {
    const file = changes.length && (await planFile(version, scenario, { accept: "application/vnd.apache.parquet" })).blob;
    await send(`${base}/plan`, { method: "PUT", ...(file ? { form: { file } } : { json: { dataset: plan } }) });
    discard();
  }
  const trial = [plan && ((upload.result?.id === plan && upload.file?.name) || "an uploaded plan"), changes.length > 0 && `changes to ${count(changes.length, "step")}`];
  const title = `Plan for ${list(version.spec.known_future).join(", ")}`;
  const hint = isTrial ? `Trying ${trial.filter(Boolean).join(" with ")}. The model's own plan is unchanged.` : "Try another plan to see what would follow. The model's own stays as it is.";
  return html`
    <${Card} title=${title} hint=${hint} actions=${html`
      <${FileDrop} compact label="Try a plan" upload=${upload} />
      ${isTrial && html`<${Button} action=${action} work=${changing(adopt)}>Make it the model's plan<//><button onClick=${discard}>Discard</button>`}
      <${DownloadButton} filename="${version.model}-plan.csv" make=${() => planFile(version, scenario)}>Download template<//>`} />
    <${UploadRefusal} upload=${upload} />
    <${Warnings} warnings=${upload.result?.warnings} />
    <${Refusal} error=${action.error} />`;
}
