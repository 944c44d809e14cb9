import { path } from "../../core/address.js";
import { call, find } from "../../core/api.js";
import { useAction, useLoad } from "../../core/load.js";
import { html } from "../../core/view.js";
import { Button } from "../../ui/controls.js";
import { Banner, Refusal } from "../../ui/layout.js";
import { startJob } from "../../ui/notices.js";
import { isSeries } from "../../ui/versions.js";
import { ColumnsCard } from "./columns.js";
import { PreviewCard, SpecMends } from "./preview.js";
import { NAME_PATTERN, SettingsCard } from "./settings.js";
import { absentColumns, formOf, specOf, thoseSet } from "./spec.js";

const TYPING_MILLISECONDS = 300;
const BLANK = { horizon: "", groups: [], frequency: "", timezone: "", aggregate: "", missing_rows: "", holidays: "", target_span: "", folds: "", start: "", step: "", window: "" };

export function TrainForm({ proposal, earlier, upload, isStale, name, chosen, onChange }) {
  const { dataset, columns } = proposal;
  // A frequency is proposed only for summing to. Otherwise it follows the rows, whichever column is the time.
  const proposed = { ...proposal.spec, frequency: proposal.spec.aggregate ? proposal.spec.frequency : null };
  const start = earlier ? { time: proposed.time, ...earlier.spec } : proposed;
  const given = { ...BLANK, name, ...formOf(proposed, columns), ...formOf(start, columns) };
  const roles = Object.fromEntries(columns.map((column) => [column.name, chosen.roles?.[column.name] ?? given.roles[column.name]]));
  const values = { ...given, ...chosen, roles };

  const isName = NAME_PATTERN.test(values.name);
  const champion = useLoad((signal) => isName && find(path`models/${values.name}/versions/champion`, { signal }), [values.name], { delay: TYPING_MILLISECONDS });
  const clashes = (version) => Boolean(version) && isSeries(version) !== (values.mode === "forecast");
  const form = { promote: champion.data ? (clashes(champion.data) ? "never" : "if_better") : "first", ...values };

  const spec = () => specOf(form, columns, start);
  const { promote, folds, start: from, step, window, name: _, ...shaping } = form;
  const folding = { start: from.trim() || null, ...Object.fromEntries(Object.entries({ folds, step, window }).map(([member, text]) => [member, text ? Number(text) : null])) };
  const preview = useLoad(async (signal) => call(path`datasets/${dataset.id}/preview`, { json: spec(), signal }), [dataset.id, shaping], { delay: TYPING_MILLISECONDS });

  const action = useAction();
  const submit = (title, route, members) => async () => {
    if (!isName) throw new Error("A model's name is up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or a digit.");
    if (isStale) throw new Error("The file is still being read. Try again in a moment.");
    const isRetraining = route === "train" && earlier?.hasActuals && !upload.file && form.name === name;
    // Retraining starts from the champion's spec, in which null removes a member.
    const source = isRetraining ? Object.fromEntries(Object.keys(start).map((member) => [member, null])) : { table: { dataset: dataset.id } };
    await startJob(`${title} ${form.name}`, path`models/${form.name}/${isRetraining ? "retrain" : route}`, { ...source, ...spec(), ...members });
  };
  const change = (changes) => {
    action.clear();
    onChange(changes);
  };
  const mends = (error) => html`<${SpecMends} error=${error} form=${form} upload=${upload} onChange=${change} />`;
  const absent = earlier ? absentColumns(earlier.spec, columns) : [];
  return html`
    ${absent.length > 0 && html`<${Banner} tone="warn" title="Some columns are missing"><p>This file lacks ${absent.join(", ")}, which ${earlier.label} used.</p><//>`}
    <${ColumnsCard} proposal=${proposal} form=${form} upload=${upload} isProposed=${!earlier} onChange=${(column, role) => change({ roles: { ...chosen.roles, [column]: role } })} />
    <${SettingsCard} form=${form} reasons=${earlier ? {} : proposal.reasons} resolved=${preview.data?.spec} onChange=${change} />
    <${PreviewCard} state=${preview} mends=${mends} />
    ${clashes(champion.data) && html`<${Banner} tone="warn" title="This is another sort of model than the champion">
      <p>The champion of ${form.name} ${isSeries(champion.data) ? "forecasts series" : "predicts rows"}. If this version took its place, the calls that rely on it would fail. Another name is safer.</p>
    <//>`}
    <${Refusal} error=${action.error}>${action.error && mends(action.error)}<//>
    <div class="row">
      <${Button} class="primary" action=${action} work=${submit("Training", "train", { promote })}>Train<//>
      <${Button} action=${action} work=${submit("The backtest of", "backtest", thoseSet(folding))}>Backtest<//>
      <span class="hint">A backtest replays the past to show how these settings would have done. It makes no version.</span>
    </div>`;
}
