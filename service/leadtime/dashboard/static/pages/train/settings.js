import { levelLabel, same } from "../../core/format.js";
import { html } from "../../core/view.js";
import { Check, Field, Segments } from "../../ui/controls.js";
import { Card } from "../../ui/layout.js";
import { possibleGroups } from "./spec.js";

export const NAME_PATTERN = /^[A-Za-z0-9][\w.-]{0,63}$/;
const MODES = [["forecast", "Forecast the steps ahead"], ["predict", "Predict each row"]];
const KINDS = [["ensemble", "Ensemble (recommended)"], ["mlp", "One network (mlp)"], ["linear", "Linear"], ["boosting", "Boosted trees"], ["forest", "Random forest"]];
const SERIES_KINDS = [["lstm", "Recurrent network (lstm)"], ["cnn", "Convolutional network (cnn)"]];
const PROMOTIONS = [["first", "If there is no champion yet"], ["if_better", "If it beats the champion"], ["always", "Always"], ["never", "Never"]];
const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
// Rows are summed to weeks that end on the day.
const frequencies = (isSummed) => [
  ["15min", "15 minutes"], ["30min", "Half an hour"], ["h", "An hour"], ["D", "A day"], ["B", "A working day"],
  ...WEEKDAYS.map((day) => [`W-${day.slice(0, 3).toUpperCase()}`, isSummed ? `A week up to ${day}` : `A week (${day})`]),
  ["MS", "A month"], ["ME", "A month (last day)"], ["QS", "A quarter"], ["YS", "A year"],
];
const AGGREGATES = [["", "There is only one"], ["sum", "Sum them"], ["mean", "Take their mean"]];
const MISSING_ROWS = [["zero", "Means zero"], ["gap", "Is unknown"]];

/** Choices led by one that leaves it to the rows, and says what they show. */
function orAsFound(choices, found) {
  const label = choices.find(([value]) => value === found)?.[1] ?? found;
  return [["", label ? `Auto: ${label[0].toLowerCase()}${label.slice(1)}` : "Auto"], ...choices];
}

function countryName(code) {
  const [country, region] = code.toUpperCase().split("-");
  return /^[A-Z]{2}$/.test(country) && [new Intl.DisplayNames(undefined, { type: "region" }).of(country), region].filter(Boolean).join(", ");
}

export function SettingsCard({ form, reasons, resolved, onChange }) {
  const bound = (member) => ({ name: member, value: form[member], onChange: (value) => onChange({ [member]: value }) });
  const isForecast = form.mode === "forecast";
  const found = (member) => !form[member] && resolved?.[member];
  return html`<${Card} title="3. Say what to train">
    <${Segments} label="Sort of model" choices=${MODES} ...${bound("mode")} />
    <div class="form">
      <${Field} label="Model name" hint="An existing name gets a new version." maxlength="64" ...${bound("name")} />
      ${!isForecast && html`<${Field} label="Times that a target covers" type="number" min="1" hint=${reasons.target_span ?? "Such as 12, for the next year's return in monthly rows."} ...${bound("target_span")} />`}
      ${isForecast && html`
        <${Field} label="Steps ahead" type="number" min="1" ...${bound("horizon")} />
        <${Field} label="One step is" choices=${orAsFound(frequencies(form.aggregate), found("frequency"))} ...${bound("frequency")} />
        <${Field} label="Rows in one step" hint=${reasons.aggregate} choices=${AGGREGATES} ...${bound("aggregate")} />
        <${Field} label="A step with no row" choices=${orAsFound(MISSING_ROWS, found("missing_rows"))} ...${bound("missing_rows")} />
        <${Field} label="Holidays" hint=${[countryName(form.holidays) || "A code, such as US or DE-BY", form.holidays && reasons.holidays].filter(Boolean).join(". ")} ...${bound("holidays")} />`}
    </div>
    ${isForecast && html`<${Groups} form=${form} onChange=${onChange} />`}
    <details open=${Boolean(form.more || form.timezone) || undefined}>
      <summary>More settings</summary>
      <div class="form">
        <${Field} label="Kind" choices=${isForecast ? [...KINDS, ...SERIES_KINDS] : KINDS} ...${bound("kind")} />
        <${Field} label="Make it the champion" choices=${PROMOTIONS} ...${bound("promote")} />
        ${isForecast && html`<${Field} label="Time zone" hint=${(form.timezone && reasons.timezone) || "For local times, such as Europe/Berlin."} ...${bound("timezone")} />`}
      </div>
      <${Field} label="More of the spec" multiline spellcheck=${false} hint='Any other members, as JSON, such as {"training": {"max_seconds": 60}}.' ...${bound("more")} />
    </details>
    <details>
      <summary>Settings of a backtest</summary>
      <div class="form">
        <${Field} label="Score from" hint="A date, such as 2015-01." ...${bound("start")} />
        <${Field} label="Retrain every" hint="This many times or steps." type="number" min="1" ...${bound("step")} />
        <${Field} label="Folds" hint="3, unless those two say." type="number" min="1" ...${bound("folds")} />
        <${Field} label="Train on the last" hint="This many times. Empty is all." type="number" min="1" ...${bound("window")} />
      </div>
    </details>
  <//>`;
}

function Groups({ form, onChange }) {
  const alike = (one) => (other) => same(one.toSorted(), other.toSorted());
  const possible = possibleGroups(form);
  const usable = form.groups.filter((group) => group.every((name) => ["series", "static"].includes(form.roles[name])));
  const toggle = (group) => (isOn) => onChange({ groups: isOn ? [...form.groups, group] : form.groups.filter((other) => !alike(group)(other)) });
  return possible.length > 0 && html`<fieldset>
    <legend>Also forecast the sums of</legend>
    <div class="row spaced">${[...possible, ...usable.filter((group) => !possible.some(alike(group)))].map((group) => html`
      <${Check} checked=${form.groups.some(alike(group))} onChange=${toggle(group)}>${levelLabel(group)}<//>`)}
    </div>
  </fieldset>`;
}
