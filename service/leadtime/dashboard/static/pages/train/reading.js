import { html, useState } from "../../core/view.js";
import { Field } from "../../ui/controls.js";

const AS_SHOWN = ["", "As the file shows"];

/** The service takes a query wherever it takes a file. */
export function SourceQuery({ upload }) {
  const [asked, setAsked] = useState({ source: "", query: "" });
  const bound = (name) => ({ value: asked[name], onChange: (value) => setAsked({ ...asked, [name]: value }) });
  return html`<details>
    <summary>Or query a database</summary>
    <div class="form halves">
      <${Field} label="Source" hint="A name that the operator has defined." ...${bound("source")} />
      <${Field} label="Query" multiline spellcheck=${false} ...${bound("query")} />
    </div>
    <div class="row"><button type="button" onClick=${() => upload.start(new File([JSON.stringify(asked)], asked.source || "The query"))}>Run the query</button></div>
  </details>`;
}

export function ReadingOptions({ upload: { options, setOptions, error } }) {
  const set = (name) => (value) => setOptions({ ...options, [name]: value || undefined });
  const choice = (name) => ({ value: options[name] ?? "", onChange: set(name) });
  const text = (name) => ({ value: options[name] ?? "", onCommit: (value) => set(name)(value.trim()) });
  const setMissing = (value) => set("missing")(value.split(";").map((cell) => cell.trim()).filter(Boolean));
  const isUsed = Object.values(options).some((value) => [value ?? []].flat().length);
  return html`<details open=${isUsed || error?.status === 422 || undefined}>
    <summary>Reading options</summary>
    <div class="form">
      <${Field} label="Dates" choices=${[AS_SHOWN, ["dmy", "Day first"], ["mdy", "Month first"]]} ...${choice("date_order")} />
      <${Field} label="Decimal mark" choices=${[AS_SHOWN, ["point", "Point: 1,234.5"], ["comma", "Comma: 1.234,5"]]} ...${choice("decimal")} />
      <${Field} label="Means empty" hint="Such as -200. Put ; between several." value=${options.missing?.join("; ")} onCommit=${setMissing} />
      <${Field} label="Sheet" ...${text("sheet")} />
      <${Field} label="Row of the names" type="number" min="1" ...${text("header_row")} />
      <${Field} label="Text encoding" hint="Such as cp1250 or shift_jis." ...${text("encoding")} />
    </div>
    ${options.type?.length > 0 && html`<div class="row chips">${options.type.map((declared) => html`
      <button type="button" aria-label="Stop reading ${declared}" onClick=${() => set("type")(options.type.filter((other) => other !== declared))}>
        ${declared.replace(/:(\w+)$/, " as $1")} ×
      </button>`)}</div>`}
  </details>`;
}
