// Keeps a page current.
import { connection, Failure, messageOf } from "./client.js";

/**
 * Waits for a time, and then until the tab can be seen.
 * @param {number} milliseconds
 */
async function rest(milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

/**
 * What stops each poll that is failing.
 * @type {Map<symbol, string>}
 */
const troubles = new Map();

/**
 * @param {symbol} poller
 * @param {string} [trouble]
 */
function report(poller, trouble) {
  if (trouble) troubles.set(poller, trouble);
  else if (!troubles.delete(poller)) return;
  const [first] = troubles.values();
  connection.dispatchEvent(new CustomEvent("trouble", { detail: first }));
}

/**
 * Repeats a task, after a pause each time, until it returns "done" or the signal aborts.
 * While it fails, the page says that it is out of date.
 * @param {AbortSignal} signal
 * @param {number} pause in milliseconds
 * @param {() => Promise<"done" | void>} task
 */
export function poll(signal, pause, task) {
  const poller = Symbol("poll");
  signal.addEventListener("abort", () => report(poller), { once: true });
  const repeat = async (/** @type {number} */ wait) => {
    await rest(wait);
    if (signal.aborted) return;
    try {
      const result = await task();
      report(poller);
      if (result !== "done") void repeat(pause);
    } catch (error) {
      if (signal.aborted) return;
      const passing = error instanceof Failure && error.passing;
      report(poller, `${messageOf(error).replace(/\.?$/, ".")} ${passing ? "Trying again…" : "Reload the page."}`);
      if (passing) void repeat(Math.max(pause, 3000));
    }
  };
  void repeat(pause);
}
