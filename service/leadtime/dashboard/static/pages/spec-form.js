import { call } from "../api.js";
import { attempt, badge, card, errorOutlet, field, select, table } from "../components.js";
import { fill, go, h, path } from "../dom.js";
import { count } from "../format.js";

const KINDS = [["ensemble", "Ensemble (recommended)"], ["mlp", "One network (mlp)"], ["linear", "Linear"], ["boosting", "Boosted trees"], ["forest", "Random forest"]];
const SERIES_KINDS = [["lstm", "Recurrent network (lstm)"], ["cnn", "Convolutional network (cnn)"]];
const PROMOTIONS = [["first", "If there is no champion yet"], ["if_better", "If it beats the champion"], ["always", "Always"], ["never", "Never"]];
const TABLE_ROLES = [["target", "Target"], ["time", "Time"], ["series", "Series"], ["input", "Input"], ["weight", "Row weight"], ["ignore", "Not used"]];
const SERIES_ROLES = [
  ["target", "Target"], ["time", "Time"], ["series", "Series"], ["input", "Input, past only"],
  ["known_future", "Input, known in advance"], ["static", "Input, fixed per series"], ["weight", "Row weight"], ["ignore", "Not used"],
];

/** The columns as they were read, a role for each, and the button that trains. */
export function specForm(dataset, firstRows, modelName, onsubmitted) {
  const firstTime = dataset.columns.find(({ type }) => type === "time");
  const columns = dataset.columns.map((column, index) => ({
    ...column,
    cells: firstRows.map((row) => String(row[index] ?? "–")).join(", "),
    role: select(TABLE_ROLES, column === firstTime ? "time" : "input", { "aria-label": `Role of ${column.name}` }),
  }));
  const name = h("input", { value: modelName, required: true, pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}" });
  const horizon = h("input", { type: "number", min: 1, step: 1, oninput: offerChoices });
  const [kind, promote, errors] = [select(KINDS), select(PROMOTIONS), errorOutlet()];
  const submit = h("button", { class: "primary" }, "Train");

  function offerChoices() {
    const offer = (control, choices, otherwise) => {
      const chosen = choices.some(([value]) => value === control.value) ? control.value : otherwise;
      fill(control, ...select(choices, chosen).children).value = chosen;
    };
    for (const { role } of columns) offer(role, horizon.value ? SERIES_ROLES : TABLE_ROLES, "input");
    offer(kind, horizon.value ? [...KINDS, ...SERIES_KINDS] : KINDS, "ensemble");
  }

  function spec() {
    const having = (...roles) => columns.filter(({ role }) => roles.includes(role.value)).map((column) => column.name);
    if (!having("target").length) throw new Error("Give one column the role Target: it is what the model predicts.");
    if (having("weight").length > 1) throw new Error("Only one column can hold the row weights.");
    const lists = ["target", "time", "series", "known_future", "static"].map((role) => [role, having(role)]);
    return {
      table: { dataset: dataset.id },
      ...Object.fromEntries(lists.filter(([, names]) => names.length)),
      features: having("input", "known_future", "static", ...(horizon.value ? [] : ["series"])),
      weight: having("weight")[0],
      horizon: horizon.valueAsNumber || undefined,
      estimator: { kind: kind.value },
      promote: promote.value,
    };
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    await attempt(errors, async () => {
      const job = await call(path`models/${name.value}/train`, { method: "POST", json: spec() });
      onsubmitted();
      go(path`#/jobs/${job.id}`);
    });
    submit.disabled = false;
  }

  const roles = card("3. Give each column its role", `${count(dataset.rows, "row")}, read as below. Mark the column to predict as Target, and one that tells stores, products or meters apart as Series.`, table([
    { label: "Column", cell: (column) => h("strong", {}, column.name) },
    { label: "Role", cell: (column) => column.role },
    { label: "Read as", cell: (column) => badge(column.type) },
    { label: "Empty", style: "number", cell: (column) => column.missing.toLocaleString() },
    { label: "First cells", style: "prose muted", cell: (column) => column.cells },
  ], columns));
  return h("form", { class: "stack", onsubmit },
    card("2. Say what to train", null, h("div", { class: "form" },
      field("Model name", name, "An existing name gets a new version."),
      field("Horizon", horizon, "Steps ahead to forecast. Leave it empty to predict each row from its other columns."),
      field("Kind", kind),
      field("Make it the champion", promote))),
    roles, errors, h("div", {}, submit));
}
