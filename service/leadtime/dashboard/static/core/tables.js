// Tables as the API gives them, {columns, data}, and files.

/** One object a row. */
export function records({ columns, data }) {
  return data.map((row) => Object.fromEntries(columns.map((name, place) => [name, row[place]])));
}

export const cellsOf = (record, names) => names.map((name) => record[name]);

export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
