// How states and operations look. Each has a shape and a word as well as a colour.
import { h, span } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { icon } from "./icons.js";
import { muted } from "./widgets.js";

/** @import { Icon } from "./icons.js" */
/** @import { Tone } from "./widgets.js" */

/** @type {(tone: Tone, name: Icon, text: string) => HTMLElement} */
export const badge = (tone, name, text) => span(`badge ${tone}`, icon(name), text);

/** @type {Map<string, [Tone, Icon, string?]>} */
const states = new Map([
  ["succeeded", ["good", "check"]],
  ["approved", ["good", "check"]],
  ["running", ["info", "spinner"]],
  ["queued", ["plain", "clock"]],
  ["awaiting-approval", ["swap", "eye", "Awaits approval"]],
  ["failed", ["bad", "cross"]],
  ["needs-recovery", ["bad", "warning", "Needs recovery"]],
  ["interrupted", ["warn", "warning"]],
  ["cancelled", ["plain", "stop"]],
  ["superseded", ["plain", "stop"]],
  ["empty", ["plain", "ring", "No updates"]],
]);

/**
 * The state of a stack, an update, a run or a job.
 * @param {string} state
 */
export function status(state) {
  const [tone, name, text] = states.get(state) ?? ["plain", "ring"];
  return badge(tone, name, text ?? capital(state));
}

/** @param {api.Stack} stack */
export const stackStatus = (stack) => (stack.problem ? badge("bad", "warning", "Unreadable") : status(stack.status));

/**
 * Whether a stack's number of resources is known.
 * @param {api.Stack} stack
 */
export const isCounted = ({ latest, problem }) => !problem && latest?.result !== "running";

/** @param {api.Drift | undefined} drift */
export function driftStatus(drift) {
  if (!drift) return muted("Not checked");
  if (drift.stale) return muted("Updated since the check");
  if (drift.drifted > 0) return badge("warn", "drift", `${number(drift.drifted)} drifted`);
  return drift.complete ? badge("good", "check", "No drift") : badge("warn", "warning", "Incomplete");
}

/**
 * The operations, in the order in which they are counted.
 * @type {Map<string, [symbol: string, tone: Tone, planned: string, done: string]>}
 */
const operations = new Map([
  ["create", ["+", "good", "to create", "created"]],
  ["update", ["~", "warn", "to update", "updated"]],
  ["replace", ["±", "swap", "to replace", "replaced"]],
  ["create-replacement", ["±", "swap", "replacements to create", "replacements created"]],
  ["delete", ["−", "bad", "to delete", "deleted"]],
  ["delete-replaced", ["−", "bad", "old to delete", "old deleted"]],
  ["import", ["=", "info", "to import", "imported"]],
  ["restore", ["=", "info", "to restore", "restored"]],
  ["read", [">", "info", "to read", "read"]],
  ["discard", ["<", "info", "to discard", "discarded"]],
  ["skip", ["!", "warn", "to skip", "skipped"]],
  ["undecided", ["?", "warn", "decided at apply", "decided at apply"]],
]);

/** @param {string} op */
export function operation(op) {
  const [symbol, tone, planned, done] = operations.get(op) ?? ["·", "plain", op, op];
  return { symbol, tone, planned, done };
}

/** @param {string} op */
export function opSymbol(op) {
  const { symbol, tone } = operation(op);
  return h("span", { class: `op ${tone}`, "aria-hidden": "true" }, symbol);
}

/**
 * Whether an operation ends an object that exists, or may.
 * @param {string} op
 */
export const destroys = (op) => ["delete", "delete-replaced", "replace", "create-replacement", "undecided"].includes(op);

/**
 * The counts that are changes.
 * @param {api.Counts} counts
 */
export function changesOf(counts = {}) {
  const order = [...operations.keys()];
  return Object.entries(counts).filter(([op, n]) => op !== "same" && n > 0).toSorted(([a], [b]) => order.indexOf(a) - order.indexOf(b));
}

/**
 * An update counts its changes when it ends, so of one that has not, they are unknown and not none.
 * @param {api.Update} update
 */
export const hasEnded = ({ result }) => result !== "running" && result !== "interrupted";

/**
 * @param {api.Counts | undefined} counts
 * @param {"planned" | "done"} tense
 * @param {"words" | "symbols"} length
 */
export function tally(counts, tense, length = "words") {
  const parts = changesOf(counts).map(([op, n]) => {
    const look = operation(op);
    const words = ` ${look[tense]}`;
    const symbol = h("span", { class: "symbol", "aria-hidden": "true" }, look.symbol);
    return h("span", { class: look.tone, title: number(n) + words }, symbol, number(n), span(length === "words" ? "" : "unseen", words));
  });
  return parts.length > 0 ? span("tally", parts) : muted("No changes");
}

/**
 * A drift check counts by operation too, though nothing is to be done.
 * @param {api.Counts | undefined} counts
 */
export function driftTally(counts) {
  const drifted = changesOf(counts).reduce((sum, [op, n]) => sum + (op === "update" || op === "delete" ? n : 0), 0);
  return drifted > 0 ? badge("warn", "drift", `${number(drifted)} drifted`) : muted("None found");
}
