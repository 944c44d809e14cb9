import { call, send } from "../api.js";
import { attempt, card, errorOutlet, field, heading, select, warningsBanner } from "../components.js";
import { fill, h, path } from "../dom.js";
import { specForm } from "./spec-form.js";

const PREVIEW_ROWS = 3;
const MEDIA_TYPES = {
  csv: "text/csv",
  tsv: "text/tab-separated-values",
  json: "application/json",
  parquet: "application/vnd.apache.parquet",
  arrow: "application/vnd.apache.arrow.stream",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
};

/** The file with the media type that its name implies: browsers call a CSV file many things. */
export function typed(file) {
  const extension = file.name.toLowerCase().replace(/\.gz$/, "").split(".").pop();
  return new File([file], file.name, { type: MEDIA_TYPES[extension] ?? "text/csv" });
}

export function fileInput(onchange) {
  return h("input", { type: "file", accept: [...Object.keys(MEDIA_TYPES), "txt", "gz"].map((extension) => `.${extension}`).join(), onchange });
}

export async function trainPage(signal, model) {
  await call("models", { query: { limit: 1 }, signal }); // asks for a key before a file is chosen
  const [errors, rest] = [errorOutlet(), h("div", { class: "stack" })];
  const file = fileInput(read);
  const options = {
    date_order: select([["", "As the column shows"], ["dmy", "Day first"], ["mdy", "Month first"]]),
    decimal: select([["", "As the column shows"], ["point", "Point: 1,234.5"], ["comma", "Comma: 1.234,5"]]),
    sheet: h("input"),
    header_row: h("input", { type: "number", min: 1 }),
    missing: h("input"),
    type: h("input"),
  };
  const details = h("details", { onchange: read }, h("summary", {}, "Reading options"), h("div", { class: "form" },
    field("Dates (date_order)", options.date_order),
    field("Decimal mark (decimal)", options.decimal),
    field("Sheet", options.sheet),
    field("Header row", options.header_row),
    field("Means empty (missing)", options.missing, "Such as -200. Put ; between several."),
    field("Column types (type)", options.type, "Such as zip:category. Put ; between several.")));

  let reading = new AbortController();
  function read() {
    if (!file.files.length) return;
    reading.abort();
    const current = AbortSignal.any([signal, (reading = new AbortController()).signal]);
    const body = typed(file.files[0]);
    const query = Object.fromEntries(Object.entries(options).map(([name, { value }]) => (
      [name, name === "missing" || name === "type" ? value.split(";").map((part) => part.trim()) : value])));
    fill(rest, card(`Reading ${body.name}`, null, h("progress", { "aria-label": "Reading" })));
    return attempt(errors, async () => {
      try {
        const dataset = await call("datasets", { method: "POST", body, query, signal: current });
        // An upload that is read again or walked away from is deleted, unless a job has it.
        const discard = () => send(path`datasets/${dataset.id}`, { method: "DELETE" }).catch(() => {});
        current.addEventListener("abort", discard);
        const keep = () => current.removeEventListener("abort", discard);
        const { table } = await call(path`datasets/${dataset.id}/rows`, { query: { limit: PREVIEW_ROWS }, signal: current });
        fill(rest, warningsBanner(dataset.warnings), specForm(dataset, table.data, model ?? nameFrom(body.name), keep));
      } catch (error) {
        if (!current.aborted) fill(rest);
        if (error.status === 422) details.open = true;
        throw error;
      }
    });
  }

  return [
    heading(model ? `Train a new version of ${model}` : "Train a model"),
    card("1. Choose a table", null, field("File", file, "CSV, TSV, Excel, Parquet or Arrow, with one row for each time (and each series, if there are several)."), details),
    errors,
    rest,
  ];
}

function nameFrom(filename) {
  return filename.split(".")[0].replace(/[^\w-]+/g, "-").replace(/^[_-]+/, "").slice(0, 64) || "model";
}
