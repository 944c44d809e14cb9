// The heading and tabs that a model's pages share.

import { path, withQuery } from "../core/address.js";
import { call } from "../core/api.js";
import { useLoad } from "../core/load.js";
import { html } from "../core/view.js";
import { Badge, Empty, Heading, Loaded } from "../ui/layout.js";
import { isChampion, isSeries, purpose, servedNumber, VersionLink } from "../ui/versions.js";
import { ForecastTab } from "./forecast/tab.js";
import { AccuracyTab } from "./model/accuracy.js";
import { DataTab } from "./model/data.js";
import { OrdersTab } from "./model/orders.js";
import { OverviewTab } from "./model/overview.js";
import { PredictTab } from "./model/predict.js";
import { VersionsTab } from "./model/versions.js";

// A tab that is `ofVersion` may be asked of any version, and shares its plan with the others like it.
const TABS = [
  { tab: "", label: "Overview", view: OverviewTab },
  { tab: "forecast", label: "Forecast", view: ForecastTab, ofVersion: true, fits: isSeries },
  { tab: "orders", label: "Orders", view: OrdersTab, ofVersion: true, fits: isSeries },
  { tab: "predict", label: "Predict", view: PredictTab, ofVersion: true, fits: (version) => !isSeries(version) },
  { tab: "accuracy", label: "Accuracy", view: AccuracyTab },
  { tab: "data", label: "Data", view: DataTab },
  { tab: "versions", label: "Versions", view: VersionsTab },
];

export function ModelPage({ name, number, tab = "", query }) {
  const base = path`models/${name}`;
  const state = useLoad(async (signal) => {
    const model = await call(base, { signal });
    return { model, version: await call(`${base}/versions/${number ?? servedNumber(model)}`, { signal }) };
  }, [name, number]);
  return html`<${Loaded} state=${state}>${({ model, version }) => {
    const tabs = TABS.filter(({ fits }) => fits?.(version) ?? true);
    const view = tabs.find((each) => each.tab === tab)?.view;
    const href = (each) => (each.ofVersion
      ? withQuery(`#/${base}${number ? `/versions/${number}` : ""}/${each.tab}`, { plan: query.plan, changes: query.changes })
      : `#/${base}${each.tab && `/${each.tab}`}`);
    const facts = html`Predicts ${purpose(version)} · <${VersionLink} model=${name} number=${version.version} />`;
    return html`
      <${Heading} title=${name} trail=${[["Models", "#/"]]} below=${facts} badges=${!isChampion(version) && html`<${Badge} tone="warn">Not the champion<//>`}>
        <a class="button" href=${path`#/train/${name}`}>Train a new version</a>
      <//>
      <nav class="tabs" aria-label="Model">${tabs.map((each) => html`<a href=${href(each)} aria-current=${each.tab === tab ? "page" : undefined}>${each.label}</a>`)}</nav>
      ${view ? html`<${view} base=${base} model=${model} version=${version} query=${query} />` : html`<${Empty} title="This version has no such page" advice="Choose one of the tabs above." />`}`;
  }}<//>`;
}
