import { count, formatted } from "../core/format.js";
import { html, useLayoutEffect, useRef } from "../core/view.js";

/** Only the browser knows whether the columns fit, so this tries them, and marks the box where they do not. */
function useStacking() {
  const box = useRef();
  useLayoutEffect(() => {
    const element = box.current;
    let width;
    function fit() {
      if (width === element.offsetWidth) return;
      element.toggleAttribute("data-stacked", false);
      element.toggleAttribute("data-stacked", element.scrollWidth > element.clientWidth);
      width = element.offsetWidth;
    }
    fit();
    addEventListener("resize", fit);
    return () => removeEventListener("resize", fit);
  });
  return box;
}

/**
 * A column is {label, cell(row), style, title, sort}. Where they do not fit, each row becomes a block.
 * `sort` is the `sort` of a column, with "-" before it for descending order.
 */
export function Table({ columns, rows, rowKey, more, sort, onSort, label }) {
  const [shown, box] = [columns.filter(Boolean), useStacking()];
  function header(column) {
    const order = { [column.sort]: "ascending", [`-${column.sort}`]: "descending" }[sort];
    const content = column.sort ? html`<button onClick=${() => onSort(order === "descending" ? column.sort : `-${column.sort}`)}>${column.label}</button>` : column.label;
    return html`<${column.label ? "th" : "td"} scope=${column.label && "col"} class=${column.style} title=${column.title} aria-sort=${column.sort && order}>${content}<//>`;
  }
  return html`
    <div class="table" ref=${box}><table aria-label=${label}>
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
