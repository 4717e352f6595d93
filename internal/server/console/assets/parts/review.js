// A saved plan, to approve or reject. All of it, the approval too, comes from one answer about the job.
import { whyNotRun } from "../lib/access.js";
import { call, path } from "../lib/client.js";
import { div, fill, h } from "../lib/dom.js";
import { count, number, shortType } from "../lib/format.js";
import { reload, to } from "../lib/routes.js";
import { confirm } from "./confirm.js";
import { diffCard } from "./diff.js";
import { icon } from "./icons.js";
import { messagesCard, problemsCard } from "./run.js";
import { RunLog } from "./runlog.js";
import { destroys, opSymbol, tally } from "./status.js";
import { button, card, code, facts, firstOf, muted, notice } from "./widgets.js";

/**
 * Fetches the whole of a job's last preview.
 * @param {api.Job} job
 * @param {AbortSignal} signal
 * @returns {Promise<RunLog | undefined>}
 */
async function lastPreview(job, signal, runs = job.runs ?? []) {
  const log = await RunLog.ifKept(job.stackId, runs.at(-1), signal);
  return !log || log.run?.kind === "preview" ? log : lastPreview(job, signal, runs.slice(0, -1));
}

/**
 * Whether a log shows every change that the job counts.
 * @param {RunLog} log
 * @param {api.Job} job
 */
function showsAll(log, job) {
  const counted = (/** @type {string} */ op) => log.planned.filter((step) => step.op === op).length;
  return log.whole && log.run?.outcome === "succeeded" && ["create", "update", "replace", "delete", "import"].every((op) => counted(op) >= (job.changes?.[op] ?? 0));
}

/** @param {api.Step[]} steps */
const destructiveCard = (steps) => h("section", { class: "card alarm bad" },
  h("header", {}, h("h2", {}, icon("warning"), `This plan deletes or replaces ${count(steps.length, "resource")}`)),
  firstOf(h("ul", { class: "rows" }), steps, 10, (step) => h("li", { class: "step" }, opSymbol(step.op), h("strong", {}, step.name), muted(shortType(step.type)), div("diff-status", step.status))));

/**
 * @param {api.Job} job
 * @param {import("../lib/routes.js").Visit} visit
 */
export async function review(job, { token, signal }) {
  const log = await lastPreview(job, signal);
  /** @type {api.Approval} */
  const approval = Object.freeze({ plan: job.plan ?? "", commit: job.commit ?? "" });
  const whole = log !== undefined && showsAll(log, job);
  const destructive = log?.planned.filter((step) => destroys(step.op)) ?? [];
  const identity = () => facts([["Changes", tally(job.changes, "planned")], ["Commit", code(approval.commit)], ["Plan (SHA-256)", code(approval.plan)]]);
  const stack = `${job.project}/${job.stack}`;

  const approve = button({ class: "primary", onclick: () => confirm(signal, {
    title: `Apply this plan to ${stack}?`,
    body: [
      destructive.length > 0 && notice("bad", "warning", [h("strong", {}, `It deletes or replaces ${count(destructive.length, "resource")}: `),
        destructive.slice(0, 5).map((step) => step.name).join(", "), destructive.length > 5 && ` and ${number(destructive.length - 5)} more`]),
      identity(),
    ],
    verb: "Approve and apply",
    danger: destructive.length > 0,
    act: async () => {
      /** @type {api.Job} */
      const applying = await call("POST", path`/jobs/${job.id}/approval`, { body: approval });
      location.hash = to.job(applying.id);
    },
  }) }, icon("check"), "Approve");
  const reject = button({ onclick: () => confirm(signal, {
    title: `Reject this plan for ${stack}?`,
    body: h("p", {}, "Nobody can approve it afterwards. Nothing in the stack changes."),
    verb: "Reject the plan",
    danger: true,
    act: () => call("POST", path`/jobs/${job.id}/cancellation`).then(() => void reload()),
  }) }, "Reject");
  const reason = h("span", { class: "muted small", role: "status" });
  const forbidden = whyNotRun(token, job.project, "write");
  const decision = div("actions", reason, !forbidden && [reject, approve]);

  /** @param {api.Job} now the job as the server has it by now */
  const compare = (now) => {
    const changed = now.plan !== approval.plan || now.commit !== approval.commit;
    const why = forbidden ?? (changed ? "The plan has changed. Reload to review it." : whole ? undefined : "Not all of the plan can be shown.");
    decision.hidden = now.status !== "awaiting-approval";
    approve.disabled = Boolean(why);
    if (reason.textContent !== (why ?? "")) fill(reason, why);
  };
  compare(job);
  const content = [
    card("Plan", decision, identity()),
    !whole && notice("warn", "warning", "The server does not have all of this plan's changes, so it cannot be approved here. Queue another preview."),
    destructive.length > 0 && destructiveCard(destructive),
    log && problemsCard(log),
    log && diffCard("Planned changes", log.planned, [["Stack outputs", log.outputs]], "Nothing would change"),
    log && messagesCard(log),
  ];
  return { content, compare };
}
