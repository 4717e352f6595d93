// A run as it happens, or as it happened: progress, messages, timeline and planned changes.
import { div, fill, h, region, span } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { diffCard } from "./diff.js";
import { icon } from "./icons.js";
import { badge, changesOf, tally } from "./status.js";
import { timeline } from "./timeline.js";
import { longText } from "./values.js";
import { card, firstOf, muted, notice } from "./widgets.js";

/** @import { RunLog } from "./runlog.js" */

/** @param {api.RunEvent} event */
function levelOf({ severity, type }) {
  if (severity === "error" || severity === "warning") return severity;
  return severity || type === "message" ? "info" : "error";
}

/** @param {api.RunEvent} event */
const wordsOf = ({ step, text = "" }) => div("", step && h("strong", {}, step.name), longText(text.trimEnd()));

/** @param {api.RunEvent} event */
const problem = (event) =>
  h("li", { class: "message" }, levelOf(event) === "error" ? badge("bad", "cross", "Error") : badge("warn", "warning", "Warning"), wordsOf(event));

/** @type {(title: string, events: api.RunEvent[], render: (event: api.RunEvent) => HTMLElement) => HTMLElement | false} */
const eventsCard = (title, events, render) => events.length > 0 && card(title, muted(number(events.length)), firstOf(h("ul", { class: "rows" }), events, 8, render));

/**
 * Errors, and then warnings. They go on top of a page, and all other messages at its end.
 * @param {RunLog} log
 */
export const problemsCard = ({ messages }) =>
  eventsCard("Errors and warnings", ["error", "warning"].flatMap((level) => messages.filter((event) => levelOf(event) === level)), problem);

/** @param {RunLog} log */
export const messagesCard = ({ messages }) =>
  eventsCard("Messages", messages.filter((event) => levelOf(event) === "info"), (event) => h("li", {}, wordsOf(event)));

/** @param {{phase: string, planned?: api.Counts, done: number, running: number}} progress */
function progressCard({ phase, planned, done, running }) {
  const total = changesOf(planned).reduce((sum, [, n]) => sum + n, 0);
  const applying = phase === "applying";
  const words = applying ? `${count(done, "step")} ended, ${number(running)} under way` : "Working out what to change";
  return h("section", { class: "card progress" },
    div("progress-text", span("info", icon("spinner")), h("strong", {}, applying ? "Applying" : "Previewing"), muted(words), total > 0 && tally(planned, "planned")),
    h("progress", { "aria-label": "Progress", max: Math.max(total, done + running, 1), value: applying && total > 0 ? done : undefined }));
}

/**
 * Shows a log that has been fetched once, and follows it until its run ends.
 * @param {RunLog} log
 * @param {AbortSignal} signal
 * @param {{changed?: (run: api.Run) => void, changes?: HTMLElement}} options changes is an update's diff, which its run lacks
 */
export function runView(log, signal, { changed, changes } = {}) {
  const progress = region((now) => now && progressCard(now), /** @type {Parameters<typeof progressCard>[0] | false} */ (false));
  const [problems, messages] = [problemsCard, messagesCard].map((render) => region(() => render(log), log.messages.length));
  const steps = timeline(log);
  const silence = notice("warn", "warning", "This run stopped reporting, so its last steps may be missing here. The stack's state is the record.");
  const result = div("region");

  const show = () => {
    const { run, bars, phase } = log;
    if (!run) return;
    const running = bars.filter((bar) => bar.state === "started").length;
    progress.show(run.outcome === "running" && { phase, planned: run.planned, done: bars.length - running, running });
    problems.show(log.messages.length);
    messages.show(log.messages.length);
    const looksOnly = run.kind === "preview" || run.kind === "drift";
    steps.element.hidden = looksOnly && bars.length === 0;
    steps.show();
    silence.hidden = run.outcome !== "interrupted";
    if (log.whole && silence.hidden && looksOnly && (run.outcome === "succeeded" || log.planned.length > 0)) {
      fill(result, run.kind === "drift"
        ? diffCard("Changes made outside Corbel", log.planned, [], "No drift was found", "Gone")
        : diffCard("Planned changes", log.planned, [["Stack outputs", log.outputs]], "Nothing would change"));
    }
  };
  show();
  if (!log.whole) {
    poll(signal, 700, async () => {
      const run = await log.catchUp(signal);
      show();
      changed?.(run);
      // A run that has fallen silent may be heard from again.
      return log.whole && run.outcome !== "interrupted" ? "done" : undefined;
    });
  }
  return div("region", progress.element, silence, problems.element, result, steps.element, changes, messages.element);
}
