// The series as training would see them, or why it would refuse them.

import { points, TimeChart } from "../../charts/time.js";
import { readingMends, settingLabel, suggestedSettings, TERMS } from "../../core/advice.js";
import { count, idLabel, list, timeLabel } from "../../core/format.js";
import { cellsOf, records } from "../../core/tables.js";
import { html } from "../../core/view.js";
import { Card, Refusal, Warnings } from "../../ui/layout.js";

const CHOICES = { aggregate: ["sum", "mean"], missing_rows: ["zero", "gap"] };
const TYPED_MEMBERS = ["horizon", "frequency", "holidays", "timezone"];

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
  const mentions = (member) => form.mode === "forecast" && (error.location?.includes(member) || error.message.includes(`\`${member}\``));
  const settings = new Map([
    ...suggestedSettings(error),
    ...Object.entries(CHOICES).flatMap(([member, values]) => (mentions(member) ? values.map((value) => [member, value]) : [])),
  ].map((setting) => [settingLabel(...setting), setting]));
  const apply = (member, value) => onChange(["time", "series"].includes(member)
    ? { roles: { ...form.roles, ...Object.fromEntries(list(value).map((name) => [name, member])) } }
    : { [member]: value });
  return [
    ...[...settings].filter(([, [member]]) => member in form || ["time", "series"].includes(member)).map(([label, setting]) => [`Set ${label}`, () => apply(...setting)]),
    ...(upload.file ? readingMends(error).map(([label, options]) => [label, () => upload.mend(options)]) : []),
    ...TYPED_MEMBERS.filter(mentions).map((member) => [`Change ${TERMS[member]}`, () => focusField(member)]),
  ].map(([label, onClick]) => html`<button type="button" onClick=${onClick}>${label}</button>`);
}
