// A stack's updates, and the previews and checks between them.
import { get, path, withQuery } from "../lib/client.js";
import { h, region } from "../lib/dom.js";
import { ago, capital, elapsed } from "../lib/format.js";
import { to } from "../lib/routes.js";
import { driftTally, hasEnded, status, tally } from "../parts/status.js";
import { card, code, empty, pager, pageSize, table, twoLines } from "../parts/widgets.js";

/** @param {api.Run} run */
export const runTitle = ({ kind }) => (kind === "drift" ? "Drift check" : capital(kind));

/** @type {import("./stack.js").Tab} */
export async function historyTab(visit) {
  const { signal, query, stack: { id } } = visit;
  const before = query.get("before");
  /** @type {() => Promise<[api.Update[], api.Run[]]>} */
  const load = () => Promise.all([get(withQuery(path`/stacks/${id}/updates`, { before, limit: pageSize }), signal), before ? [] : get(path`/stacks/${id}/runs?limit=20`, signal)]);
  const view = region(([updates, runs]) => {
    const others = runs.filter((run) => !run.update);
    return [
      card("Updates", null, updates.length === 0 ? empty("clock", before ? "No older updates" : "No updates yet") : table("Updates", updates, [
        ["Update", (update) => twoLines(
          h("a", { class: "name", href: to.update(id, update.number) }, `#${update.number} `, update.message || capital(update.kind)),
          [update.kind, update.user && ` by ${update.user}`]), "lead wide"],
        ["Result", (update) => status(update.result)],
        ["Changes", (update) => hasEnded(update) && tally(update.changes, "done", "symbols")],
        ["Commit", (update) => update.commit && code(update.commit.slice(0, 8))],
        ["Began", (update) => ago(update.start)],
        ["Took", (update) => elapsed(update.start, update.end), "figure"],
      ])),
      pager(query, updates.map((update) => update.number)),
      others.length > 0 && card("Recent previews and checks", null, table("Recent previews and checks", others, [
        ["Run", (run) => twoLines(h("a", { class: "name", href: to.run(id, run.id) }, runTitle(run)), run.actor && `by ${run.actor}`), "lead wide"],
        ["Result", (run) => status(run.outcome)],
        ["Found", (run) => run.outcome === "succeeded" && (run.kind === "drift" ? driftTally(run.planned) : tally(run.planned, "planned", "symbols"))],
        ["Began", (run) => ago(run.started)],
        ["Took", (run) => elapsed(run.started, run.ended), "figure"],
      ])),
    ];
  }, await load());
  visit.watchers.push(async () => view.show(await load()));
  return [view.element];
}
