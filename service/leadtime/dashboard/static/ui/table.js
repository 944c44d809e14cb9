import { count, formatted } from "../core/format.js";
import { html } from "../core/view.js";

/**
 * A column is {label, cell(row), style, title, sort}. On a phone each row becomes a block, unless it is `dense`.
 * `sort` is the `sort` of a column, with "-" before it for descending order.
 */
export function Table({ columns, rows, rowKey, dense, more, sort, onSort, label }) {
  const shown = columns.filter(Boolean);
  function header(column) {
    const order = { [column.sort]: "ascending", [`-${column.sort}`]: "descending" }[sort];
    const content = column.sort ? html`<button onClick=${() => onSort(order === "descending" ? column.sort : `-${column.sort}`)}>${column.label}</button>` : column.label;
    return html`<${column.label ? "th" : "td"} scope=${column.label && "col"} class=${column.style} title=${column.title} aria-sort=${column.sort && order}>${content}<//>`;
  }
  return html`
    <div class="scroll ${dense ? "dense" : "stacks"}" tabindex=${dense ? 0 : undefined}><table aria-label=${label}>
      <thead><tr>${shown.map(header)}</tr></thead>
      <tbody>${rows.map((row, place) => html`<tr key=${rowKey ? rowKey(row) : place}>
        ${shown.map((column) => html`<td class=${column.style} data-label=${column.label}>${column.cell(row, place)}</td>`)}
      </tr>`)}</tbody>
    </table></div>
    ${more && html`<div><button onClick=${more}>Show more</button></div>`}`;
}

export function Pager({ offset, size, total, onChange }) {
  return total > size && html`<div class="row">
    <button disabled=${offset <= 0} onClick=${() => onChange(Math.max(offset - size, 0))}>Previous</button>
    <button disabled=${offset + size >= total} onClick=${() => onChange(offset + size)}>Next</button>
    <span class="hint">${formatted(offset + 1)} to ${formatted(Math.min(offset + size, total))} of ${count(total, "row")}</span>
  </div>`;
}
