// One job: where it stands, and its plan or its run.
import { whyNotRun } from "../lib/access.js";
import { call, get, path } from "../lib/client.js";
import { div, fill, h, pre, region, span } from "../lib/dom.js";
import { ago, elapsed } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { reload, to } from "../lib/routes.js";
import { confirm } from "../parts/confirm.js";
import { doubtsCard } from "../parts/doubts.js";
import { review } from "../parts/review.js";
import { runView } from "../parts/run.js";
import { RunLog } from "../parts/runlog.js";
import { status } from "../parts/status.js";
import { button, code, empty, facts, heading, link, linkButton, notice } from "../parts/widgets.js";
import { jobCause, jobChanges, jobTitle } from "./jobs.js";

/** @import { Page, Visit } from "../lib/routes.js" */

/** @param {api.Job} job */
const isActive = (job) => job.status === "queued" || job.status === "running";

/**
 * @param {api.Job} job
 * @param {Visit} visit
 */
function cancelButton(job, { token, signal }) {
  const looksOnly = job.kind === "preview" || job.kind === "drift";
  const why = whyNotRun(token, job.project, looksOnly ? "read" : "write");
  const onclick = () => confirm(signal, {
    title: "Cancel this job?",
    body: h("p", {}, looksOnly ? "It changes nothing, so nothing is left half done." : "Steps that have begun will end, and no others begin. What has changed stays changed."),
    verb: "Cancel the job",
    danger: true,
    act: () => call("POST", path`/jobs/${job.id}/cancellation`).then(() => void reload()),
  });
  return why ? span("muted small", why) : button({ onclick }, "Cancel");
}

/**
 * @param {api.Job} job
 * @param {Visit} visit
 */
function summary(job, visit) {
  const failed = job.status === "failed" || job.status === "needs-recovery";
  return [
    heading([jobTitle(job), span("project", " of "), link(to.stack(job.stackId), `${job.project} / ${job.stack}`)],
      [h("span", { role: "status" }, status(job.status)), span("", jobCause(job), " ", ago(job.queued), job.message && ` · ${job.message}`)],
      isActive(job) && cancelButton(job, visit)),
    job.problem && notice(failed ? "bad" : "info", failed ? "cross" : "info", pre(job.problem)),
    job.appliedBy && notice("good", "check", "This plan was approved.", linkButton(to.job(job.appliedBy), "See it applied")),
    job.status === "superseded" && !job.problem && notice("plain", "info", "This plan can no longer be approved: a newer one has come, or the stack was updated."),
    job.doubts?.length ? doubtsCard(job.stack, job.doubts) : undefined,
    div("card", facts([
      ["Job", code(job.id)],
      ["Changes", !job.plan || job.kind !== "preview" ? jobChanges(job) : undefined],
      ["Commit", job.status !== "awaiting-approval" && job.commit && code(job.commit.slice(0, 12))],
      ["Plan", job.applies && link(to.job(job.applies), "As reviewed")],
      ["Worker", job.worker],
      ["Attempt", job.attempt > 1 && job.attempt],
      ["Took", elapsed(job.started, job.ended)],
    ], "facts across")),
  ];
}

/** @type {(visit: Visit) => Promise<Page>} */
export async function jobPage(visit) {
  const { signal, parts: [, id] } = visit;
  /** @type {api.Job} */
  let job = await get(path`/jobs/${id}`, signal);
  const [head, body] = [region((now) => summary(now, visit), job), div("region")];
  /** @type {Awaited<ReturnType<typeof review>> | undefined} */
  let reviewed;
  let shown = "";
  let following = new AbortController();

  const show = async () => {
    head.show(job);
    // A review is made once, so that no later answer changes what its reader approves.
    if (reviewed) return reviewed.compare(job);
    const run = job.runs?.at(-1);
    const wanted = job.kind === "preview" && job.plan && !isActive(job) ? "review" : (run ?? job.status);
    if (wanted === shown) return;
    following.abort();
    following = new AbortController();
    if (wanted === "review") {
      reviewed = await review(job, visit);
      fill(body, reviewed.content);
    } else {
      const log = await RunLog.ifKept(job.stackId, run, signal);
      const waiting = job.status === "queued" ? "Waiting for a worker" : "The worker is fetching the source";
      fill(body, log ? runView(log, AbortSignal.any([signal, following.signal])) : isActive(job) && div("card", empty("clock", waiting)));
    }
    shown = wanted;
  };
  await show();
  const settled = () => !isActive(job) && job.status !== "awaiting-approval";
  if (!settled()) {
    poll(signal, 1500, async () => {
      job = await get(path`/jobs/${id}`, signal);
      await show();
      return settled() ? "done" : undefined;
    });
  }
  return { title: `${jobTitle(job)} of ${job.project}/${job.stack}`, content: [head.element, body] };
}
