// What the latest drift check of a stack found.
import { div, fill, h, region } from "../lib/dom.js";
import { ago, number } from "../lib/format.js";
import { runView } from "../parts/run.js";
import { RunLog } from "../parts/runlog.js";
import { driftStatus } from "../parts/status.js";
import { card, code, empty, facts, notice } from "../parts/widgets.js";

/** @param {api.Drift | undefined} drift */
function summary(drift) {
  if (!drift) return div("card", empty("drift", "This stack has not been checked", code("corbel drift"), " finds the changes that were made outside Corbel."));
  return [
    drift.stale && notice("info", "info", "The stack has been updated since this check, so what it found may no longer hold."),
    !drift.complete && notice("warn", "warning", "The check failed or left resources out, so there may be more drift than it found."),
    card("Latest check", driftStatus({ ...drift, stale: false }),
      facts([["Checked", ago(drift.checked)], ["Drifted", number(drift.drifted)], ["Not checked", number(drift.unchecked)]], "facts across"),
      drift.drifted > 0 && h("p", { class: "muted pad" }, code("corbel up --refresh"), " puts back what the program says. ", code("corbel refresh"), " records what is there now.")),
  ];
}

/** @type {import("./stack.js").Tab} */
export async function driftTab(visit) {
  const { signal, stack } = visit;
  const [head, details] = [region(summary, stack.drift), div("region")];
  /** @type {string | undefined} */
  let shown;
  const show = async () => {
    const { drift } = visit.stack;
    head.show(drift);
    if (!drift || drift.checked === shown) return;
    const log = await RunLog.ifKept(stack.id, drift.run, signal);
    shown = drift.checked;
    fill(details, log ? runView(log, signal) : drift.names && card("The first resources that drifted", null, h("ul", { class: "rows" }, drift.names.map((name) => h("li", {}, name)))));
  };
  await show();
  visit.watchers.push(show);
  return [head.element, details];
}
