// The steps and the quantile that a forecast is wanted for, as for tomorrow's bid, and issuing it so.

import { setQuery } from "../../core/address.js";
import { timeLabel } from "../../core/format.js";
import { useAction } from "../../core/load.js";
import { html } from "../../core/view.js";
import { Button, Field } from "../../ui/controls.js";
import { Refusal } from "../../ui/layout.js";
import { startJob } from "../../ui/notices.js";

const USUAL_QUANTILES = [0.1, 0.5, 0.9];

export function deliveryIn({ start, end, quantile }) {
  return { steps: { start, end }, quantiles: quantile ? [Number((quantile / 100).toPrecision(12))] : [] };
}

export const membersOf = ({ steps, quantiles }) => ({ ...steps, quantiles: [...new Set([...USUAL_QUANTILES, ...quantiles])].sort() });

export function DeliveryCard({ base, version, scenario: { plan, changes }, query }) {
  const action = useAction();
  const bound = (name) => ({ value: query[name], onCommit: (value) => setQuery({ [name]: value.trim() || null }) });
  function issue() {
    if (changes.length) throw new Error("Make the changes the model's plan first, or discard them.");
    return startJob(`The forecast of ${version.model}`, `${base}/forecasts`, { ...membersOf(deliveryIn(query)), version: version.version, future: plan && { dataset: plan } });
  }
  return html`<details class="card" open=${Boolean(query.start || query.end || query.quantile) || undefined}>
    <summary>Choose the steps and a quantile</summary>
    <div class="form">
      <${Field} label="From" hint="A date or time, such as ${timeLabel(version.data_end)}." ...${bound("start")} />
      <${Field} label="Up to" hint="A date lasts all day." ...${bound("end")} />
      <${Field} label="Quantile (%)" hint="The chance that the actual is lower." type="number" min="0.1" max="99.9" step="any" ...${bound("quantile")} />
    </div>
    <div class="row"><${Button} action=${action} work=${issue}>Issue this forecast<//><${Refusal} error=${action.error} /></div>
  </details>`;
}
