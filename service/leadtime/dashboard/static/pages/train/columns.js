import { count, formatted, timeLabel } from "../../core/format.js";
import { html } from "../../core/view.js";
import { Select } from "../../ui/controls.js";
import { Card } from "../../ui/layout.js";
import { Table } from "../../ui/table.js";

const FIRST_ROLES = [["target", "Target"], ["time", "Time"], ["series", "Series"]];
const LAST_ROLES = [["weight", "Row weight"], ["benchmark", "Forecast to beat"], ["ignore", "Not used"]];
const ROLES = {
  forecast: [...FIRST_ROLES, ["known_future", "Input, known in advance"], ["input", "Input, past only"], ["static", "Input, fixed per series"], ...LAST_ROLES],
  predict: [...FIRST_ROLES, ["input", "Input"], ...LAST_ROLES],
};
const TYPES = [["number", "Numbers"], ["category", "Labels"], ["time", "Times"]];

export function ColumnsCard({ proposal: { dataset, columns }, form, upload, isProposed, onChange }) {
  const choices = ROLES[form.mode];
  const shownRole = ({ name }) => (choices.some(([role]) => role === form.roles[name]) ? form.roles[name] : "input");
  const isRetypable = ({ name }) => upload.file && dataset.columns.some((column) => column.name === name);
  const hint = `${count(dataset.rows, "row")}. ${isProposed ? "The roles are proposed from the file. " : ""}The Target is what to predict, and Series tells stores, products or meters apart.`;
  return html`<${Card} title="2. Check each column" hint=${hint}><${Table} rows=${columns} rowKey=${({ name }) => name} columns=${[
    { label: "Column", style: "name", cell: ({ name }) => html`<strong>${name}</strong>` },
    { label: "Read as", cell: (column) => html`<${Select} aria-label="Type of ${column.name}" disabled=${!isRetypable(column)} value=${column.type}
        choices=${column.type === "boolean" ? [["boolean", "Yes or no"], ...TYPES] : TYPES} onChange=${(type) => upload.mend({ type: [`${column.name}:${type}`] })} />` },
    { label: "Role", style: "wide", cell: (column) => html`<${Select} aria-label="Role of ${column.name}" class=${form.roles[column.name] === "ignore" ? "muted" : ""} choices=${choices}
        value=${shownRole(column)} onChange=${(role) => onChange(column.name, role)} />` },
    { label: "Empty", style: "number", cell: ({ missing }) => formatted(missing) },
    { label: "First cells", style: "name double muted", cell: ({ cells, type }) => cells.map((cell) => (type === "time" ? timeLabel(cell) : String(cell ?? "–").slice(0, 60))).join(", ") },
  ]} /><//>`;
}
