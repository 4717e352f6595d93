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
function message({ severity, type, step, text = "" }) {
  const level = severity ?? (type === "message" ? "info" : "error");
  const label = level === "error" ? badge("bad", "cross", "Error") : level === "warning" ? badge("warn", "warning", "Warning") : badge("plain", "info", "Info");
  return h("li", { class: "message" }, label, div("", step && h("strong", {}, step.name), longText(text.trimEnd())));
}

/**
 * Errors come first, so that none hides behind a provider's chatter.
 * @param {api.RunEvent[]} messages
 */
export function messagesCard(messages) {
  const rank = (/** @type {api.RunEvent} */ event) => (event.severity === "info" ? 2 : event.severity === "warning" ? 1 : 0);
  const sorted = messages.toSorted((a, b) => rank(a) - rank(b));
  return messages.length > 0 && card("Messages", muted(number(messages.length)), firstOf(h("ul", { class: "rows" }), sorted, 8, message));
}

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
 * @param {(run: api.Run) => void} [changed]
 */
export function runView(log, signal, changed) {
  const progress = region((now) => now && progressCard(now), /** @type {Parameters<typeof progressCard>[0] | false} */ (false));
  const messages = region(() => messagesCard(log.messages), log.messages.length);
  const steps = timeline(log);
  const result = div("region");

  const show = () => {
    const { run, bars, phase } = log;
    if (!run) return;
    const running = bars.filter((bar) => bar.state === "started").length;
    progress.show(run.outcome === "running" && { phase, planned: run.planned, done: bars.length - running, running });
    messages.show(log.messages.length);
    const looksOnly = run.kind === "preview" || run.kind === "drift";
    steps.element.hidden = looksOnly && bars.length === 0;
    steps.show();
    if (run.outcome === "interrupted") fill(result, notice("warn", "warning", "This run stopped reporting, so its last steps may be missing here. The stack's state is the record."));
    else if (log.whole && looksOnly && (run.outcome === "succeeded" || log.planned.length > 0)) {
      fill(result, run.kind === "drift"
        ? diffCard("Changes made outside Corbel", log.planned, [], "No drift was found")
        : diffCard("Planned changes", log.planned, [["Stack outputs", log.outputs]], "Nothing would change"));
    }
  };
  show();
  if (!log.whole) {
    poll(signal, 700, async () => {
      const run = await log.catchUp(signal);
      show();
      changed?.(run);
      return log.whole ? "done" : undefined;
    });
  }
  return div("region", progress.element, messages.element, result, steps.element);
}
