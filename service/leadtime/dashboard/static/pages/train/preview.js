// The series as training would see them, or why it would refuse them.

import { points, TimeChart } from "../../charts/time.js";
import { readingMends } from "../../core/advice.js";
import { count, idLabel, list, timeLabel } from "../../core/format.js";
import { cellsOf, records } from "../../core/tables.js";
import { html } from "../../core/view.js";
import { Card, Refusal, Warnings } from "../../ui/layout.js";

const FIELD_LABELS = { horizon: "Steps ahead", frequency: "One step is", holidays: "Holidays", timezone: "Time zone", aggregate: "Rows in one step" };

export function PreviewCard({ state: { data, error, loading }, mends }) {
  if (error) return html`<${Refusal} quiet error=${error} title="Not ready to train">${mends(error)}<//>`;
  if (!data?.table) return null;
  const { spec, series, start, end, table } = data;
  const [target, ids] = [list(spec.target)[0], list(spec.series)];
  const drawn = [...Map.groupBy(records(table), (row) => idLabel(cellsOf(row, ids)))];
  const hint = `${count(series, "series", "series")}, from ${timeLabel(start)} to ${timeLabel(end)}.${series > drawn.length ? ` These are the ${drawn.length} largest.` : ""}`;
  return html`<div class="stack" aria-busy=${loading}>
    <${Card} title="4. Look at the series" hint=${hint}><div class="pair">${drawn.map(([id, rows]) => html`<div class="preview" key=${id}>
      <h3>${id || target}</h3>
      <${TimeChart} label="Preview of ${id || target}" height=${170} layers=${[{ label: target, colour: "accent", width: 1.5, points: points(rows, spec.time, target) }]} />
    </div>`)}</div><//>
    <${Warnings} warnings=${data.warnings} />
  </div>`;
}

function focusField(member) {
  const field = document.getElementsByName(member)[0];
  field?.closest("details")?.setAttribute("open", "");
  field?.focus();
}

/** A button for each mend that a refused spec's message or place points to. */
export function SpecMends({ error, form, upload, onChange }) {
  const mentions = (member) => error.location?.includes(member) || new RegExp(`\`${member}\`|"${member}"`).test(error.message);
  const pair = error.message.match(/"time": (\[.*?"\])/)?.[1];
  const asTime = (names) => Object.fromEntries(names.map((name) => [name, "time"]));
  const mends = [
    pair && [`Use ${JSON.parse(pair).join(" and ")} as the time`, () => onChange({ roles: { ...form.roles, ...asTime(JSON.parse(pair)) } })],
    ...(mentions("aggregate") && !form.aggregate ? [["Sum the rows in one step", () => onChange({ aggregate: "sum" })], ["Take their mean", () => onChange({ aggregate: "mean" })]] : []),
    ...(upload.file ? readingMends(error).map(([label, options]) => [label, () => upload.mend(options)]) : []),
    ...Object.entries(FIELD_LABELS).filter(([member]) => member !== "aggregate" && form.mode === "forecast" && mentions(member)).map(([member, label]) => [`Change “${label}”`, () => focusField(member)]),
  ];
  return mends.filter(Boolean).map(([label, onClick]) => html`<button type="button" onClick=${onClick}>${label}</button>`);
}
