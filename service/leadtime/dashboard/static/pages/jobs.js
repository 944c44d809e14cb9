import { call, send } from "../api.js";
import { action, attempt, badge, empty, errorOutlet, heading, link, pagedTable, select } from "../components.js";
import { fill, h, path, pause } from "../dom.js";
import { duration, moment, words } from "../format.js";

const TONES = { queued: "", running: "busy", succeeded: "good", failed: "bad", cancelled: "warn" };
const REFRESH_MILLISECONDS = 2000;

export const isLive = (job) => job.status === "queued" || job.status === "running";
export const statusBadge = (job) => badge(words(job.status), TONES[job.status]);

export function stage({ progress }) {
  if (!progress) return "";
  return words(progress.stage) + (progress.total && progress.done != null ? `: ${progress.done} of at most ${progress.total}` : "");
}

export function cancelButton(job, errors, then, attributes) {
  return action("Cancel", errors, async () => {
    await send(path`jobs/${job.id}/cancel`, { method: "POST" });
    await then();
  }, attributes);
}

export async function jobsPage(signal) {
  const [box, errors, query] = [h("div"), errorOutlet(), { limit: 25 }];
  const outcome = (job) => {
    if (job.version != null) return link(`Version ${job.version}`, path`#/models/${job.model}/versions/${job.version}`);
    return job.error?.message ?? (job.status === "running" ? stage(job) : "");
  };
  const columns = [
    { label: "Job", cell: (job) => link(`${words(job.kind)} ${job.model}`, path`#/jobs/${job.id}`) },
    { label: "Status", cell: statusBadge },
    { label: "Outcome", style: "prose", cell: outcome },
    { label: "Submitted", cell: (job) => moment(job.created_at) },
    { label: "Took", style: "number", cell: duration },
    { label: "Action", style: "number", cell: (job) => isLive(job) && cancelButton(job, errors, refresh, { class: "quiet" }) },
  ];

  let shown;
  async function refresh() {
    const page = await call("jobs", { query, signal });
    if (shown === (shown = JSON.stringify([query, page]))) return;
    fill(box, page.items.length
      ? h("section", { class: "card" }, pagedTable(columns, page, "jobs", query))
      : empty(query.status ? `No ${query.status} jobs` : "No jobs yet", "Training, backtests and searches run here, in the background.", link("Train a model", "#/train", "button")));
  }

  // A redraw would take the focus, and the pages added by "Show more", from under the reader.
  async function keepFresh() {
    while (await pause(REFRESH_MILLISECONDS), !signal.aborted) {
      if (!box.contains(document.activeElement) && !box.querySelector("[data-extended]")) await refresh().catch(() => {});
    }
  }

  await refresh();
  keepFresh();
  const statuses = [["", "Any status"], ...Object.keys(TONES).map((status) => [status, words(status)])];
  const filter = select(statuses, "", { "aria-label": "Status", onchange: ({ target }) => {
    query.status = target.value;
    attempt(errors, refresh);
  } });
  return [heading("Jobs", { actions: filter }), errors, box];
}
