// The jobs of every stack, or of one, with the plans that await approval on top.
import { get, withQuery } from "../lib/client.js";
import { h, region, span } from "../lib/dom.js";
import { ago, capital, elapsed } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { to } from "../lib/routes.js";
import { driftTally, status, tally } from "../parts/status.js";
import { card, code, empty, heading, linkButton, muted, pager, pageSize, table, twoLines } from "../parts/widgets.js";

/** @import { Page, Visit } from "../lib/routes.js" */

/** @param {api.Job} job */
export const jobTitle = ({ kind }) => (kind === "drift" ? "Drift check" : capital(kind));

/** @param {api.Job} job */
export function jobCause({ trigger, actor = "somebody" }) {
  return { schedule: "On schedule", upstream: `After a change of ${actor}`, approval: `Approved by ${actor}` }[trigger] ?? `Queued by ${actor}`;
}

/** @type {(job: api.Job, length?: "words" | "symbols") => HTMLElement | undefined} */
export function jobChanges({ kind, changes }, length) {
  if (!changes) return undefined;
  return kind === "drift" ? driftTally(changes) : tally(changes, kind === "preview" ? "planned" : "done", length);
}

/** @param {api.Job} job */
const jobCell = (job) => twoLines(
  h("a", { class: "name", href: to.job(job.id) }, jobTitle(job), span("project", ` of ${job.project} / `), job.stack),
  [jobCause(job), job.message && ` · ${job.message}`, job.problem && ` · ${job.problem.split("\n")[0]}`]);

/** @param {api.Job} job */
const commitCell = (job) => job.commit && code(job.commit.slice(0, 8));

/**
 * @param {Visit} visit
 * @param {string} [stack] its ID
 */
async function jobLists({ signal, query }, stack) {
  const before = query.get("before");
  /** @type {() => Promise<[api.Job[], api.Job[]]>} */
  const load = () => Promise.all([
    before ? [] : get(withQuery("/jobs", { stack, status: "awaiting-approval", limit: 100 }), signal),
    get(withQuery("/jobs", { stack, before, limit: pageSize }), signal),
  ]);
  const none = before ? empty("clock", "No older jobs") : empty("play", "No jobs yet", "Workers preview, update and check the stacks that have a git source. ", code("corbel stack source set"), " gives a stack one.");
  const view = region(([plans, jobs]) => [
    plans.length > 0 && card("Plans that await approval", muted(plans.length < 100 ? plans.length : "The newest 100"), table("Plans that await approval", plans, [
      ["Plan", jobCell, "lead wide"],
      ["Changes", (job) => jobChanges(job)],
      ["Commit", commitCell],
      ["Queued", (job) => ago(job.queued)],
      ["Action", (job) => linkButton(to.job(job.id), "Review"), "figure"],
    ])),
    card("All jobs", null, jobs.length === 0 ? none : table("All jobs", jobs, [
      ["Job", jobCell, "lead wide"],
      ["Status", (job) => status(job.status)],
      ["Changes", (job) => jobChanges(job, "symbols")],
      ["Commit", commitCell],
      ["Queued", (job) => ago(job.queued)],
      ["Took", (job) => elapsed(job.started, job.ended), "figure"],
    ])),
    pager(query, jobs.map((job) => job.id)),
  ], await load());
  poll(signal, 3000, async () => view.show(await load()));
  return view.element;
}

/** @type {(visit: Visit) => Promise<Page>} */
export const jobsPage = async (visit) => ({ title: "Jobs", content: [heading("Jobs"), await jobLists(visit)] });

/** @type {import("./stack.js").Tab} */
export const jobsTab = async (visit) => [await jobLists(visit, visit.stack.id)];
