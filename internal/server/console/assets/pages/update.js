// One update with its diff and timeline, and one run that made no update.
import { get, path } from "../lib/client.js";
import { div, fill, h, region } from "../lib/dom.js";
import { ago, capital, elapsed, number } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { to } from "../lib/routes.js";
import { diffCard } from "../parts/diff.js";
import { runView } from "../parts/run.js";
import { RunLog } from "../parts/runlog.js";
import { hasEnded, status, tally } from "../parts/status.js";
import { card, code, empty, facts, link, linkButton, notice } from "../parts/widgets.js";
import { runTitle } from "./history.js";

/** @import { Tab } from "./stack.js" */

/** @param {api.Update} update */
const updateCard = (update) => card([`${capital(update.kind)} #${update.number}`, update.message && ` · ${update.message}`], h("span", { role: "status" }, status(update.result)), facts([
  ["Changes", hasEnded(update) && tally(update.changes, "done")],
  ["Began", ago(update.start)],
  ["Took", elapsed(update.start, update.end)],
  ["By", update.user],
  ["Commit", update.commit && code(update.commit.slice(0, 12))],
  ["Resources after", hasEnded(update) && number(update.resources)],
], "facts across"));

/** @param {api.Difference} difference */
function differenceCard({ steps, outputs, config, problem }) {
  if (problem) return card("Changes", null, empty("info", "There is no diff", problem));
  return diffCard("Changes", steps, [["Stack outputs", outputs], ["Config", config]], "Nothing changed, unless it was a secret");
}

/** @type {Tab} */
export async function updateTab(visit) {
  const { signal, stack: { id }, parts: [, , , wanted] } = visit;
  const [changes, run] = [div("region"), div("region")];
  /** @type {RunLog | undefined} */
  let log;

  const follow = async (/** @type {api.Update} */ update) => {
    if (log) return;
    log = await RunLog.ifKept(id, update.run, signal);
    const none = update.result === "running" ? "No step has been reported yet" : "No timeline was kept for this update";
    fill(run, log ? runView(log, signal, { changes }) : [changes, card("Timeline", null, empty("clock", none))]);
  };
  // While it runs, the stack's own record of it is enough; the diff is worked out once, at the end.
  const load = async () => {
    let update = visit.stack.latest;
    if (update?.result !== "running" || String(update.number) !== wanted) {
      /** @type {api.Difference} */
      const difference = await get(path`/stacks/${id}/updates/${wanted}`, signal);
      update = difference.update;
      if (update.result !== "running") fill(changes, differenceCard(difference));
    }
    await follow(update);
    return update;
  };
  const first = await load();
  const summary = region(updateCard, first);
  if (first.result === "running") {
    poll(signal, 1000, async () => {
      const update = await load();
      summary.show(update);
      return update.result === "running" ? undefined : "done";
    });
  }
  return [summary.element, run];
}

/** @type {Tab} */
export async function runTab({ signal, stack: { id }, parts: [, , , wanted] }) {
  const log = new RunLog(id, wanted);
  const summary = region((run) => [
    card(runTitle(run), h("span", { role: "status" }, status(run.outcome)), facts([
      ["Began", ago(run.started)],
      ["Took", elapsed(run.started, run.ended)],
      ["By", run.actor],
      ["Job", run.job && link(to.job(run.job), run.job)],
    ], "facts across")),
    Boolean(run.update) && notice("info", "info", `This run is update #${run.update}.`, linkButton(to.update(id, run.update ?? 0), "Open it")),
  ], await log.catchUp(signal));
  return [summary.element, runView(log, signal, { changed: summary.show })];
}

/**
 * Leads to whatever is running now, or else to the update that has just ended.
 * @type {Tab}
 */
export async function liveTab({ signal, stack: { id, latest } }) {
  /** @type {api.Run[]} */
  const runs = latest?.result === "running" ? [] : await get(path`/stacks/${id}/runs?limit=10`, signal);
  const run = runs.find(({ outcome, kind }) => outcome === "running" && kind !== "preview");
  location.replace(run ? to.run(id, run.id) : latest ? to.update(id, latest.number) : to.stack(id, "history"));
  return [];
}
