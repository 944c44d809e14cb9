// Adding the newest rows to a model's data.

import { call, send } from "../../core/api.js";
import { count, timeLabel } from "../../core/format.js";
import { changing, useAction } from "../../core/load.js";
import { html } from "../../core/view.js";
import { Button } from "../../ui/controls.js";
import { Banner, Refusal, Warnings } from "../../ui/layout.js";
import { FileDrop, UploadRefusal, useUpload } from "../../ui/upload.js";

export const takeBack = (base, revision) => changing(() => send(`${base}/actuals/revisions/${revision}`, { method: "DELETE" }));

export function AddActuals({ base }) {
  const upload = useUpload((file, query) => changing(() => call(`${base}/actuals`, { form: { file }, query }))());
  const action = useAction();
  const { result, error, busy } = upload;
  const isNew = result?.added + result?.changed > 0;
  // What was said of one file's rows must not carry over to the next file.
  const drop = { ...upload, start: (file) => upload.start(file, { ...upload.options, mode: undefined }) };
  return html`
    <${FileDrop} label="Add the newest actuals" hint="Drop this week's export here. Rows that the model already has are not counted twice." upload=${drop} />
    <${UploadRefusal} upload=${upload}>${error?.status === 409 && html`
      <button onClick=${() => upload.mend({ mode: "replace" })}>Replace the stored rows</button>
      <button onClick=${() => upload.mend({ mode: "append" })}>Add to them</button>`}<//>
    ${result && !busy && html`
      <${Banner} tone="good" title=${isNew ? `${count(result.added, "row")} added, ${result.changed.toLocaleString()} changed` : "Nothing new in this file"}>
        <p>The data end at ${timeLabel(result.data_end)}.${isNew && " Forecasts start from there now."}</p>
        <div class="row">${isNew && html`<${Button} action=${action} work=${() => takeBack(base, result.revision)().then(upload.clear)}>Take it back<//>`}</div>
      <//>
      <${Warnings} warnings=${result.warnings} />`}
    <${Refusal} error=${action.error} />`;
}
