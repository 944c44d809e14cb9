import { fetchFile } from "../core/api.js";
import { useAction } from "../core/load.js";
import { save } from "../core/tables.js";
import { html } from "../core/view.js";
import { Button } from "./controls.js";
import { Refusal, Warnings } from "./layout.js";

/** Saves what `route` gives as CSV, or else what `make()` gives as {blob, warnings}. The warnings show beside it. */
export function DownloadButton({ route, make = () => fetchFile(route), filename, children, ...attributes }) {
  const action = useAction();
  async function work() {
    const { blob, warnings } = await make();
    save(blob, filename);
    return warnings;
  }
  return html`
    <${Button} action=${action} work=${work} ...${attributes}>${children}<//>
    <${Refusal} error=${action.error} />
    <${Warnings} title="About the downloaded file" warnings=${action.result} />`;
}
