// Asks before anything is changed.
import { messageOf } from "../lib/client.js";
import { div, fill, h } from "../lib/dom.js";
import { button, notice } from "./widgets.js";

/**
 * Opens a dialog, which stays open to show a refusal. The focus starts on the way back, so a stray Enter does nothing.
 * @param {AbortSignal} signal closes it
 * @param {{title: string, body: import("../lib/dom.js").Child, verb: string, danger?: boolean, act: () => Promise<void>}} question
 */
export function confirm(signal, { title, body, verb, danger, act }) {
  const refusal = h("div", { role: "alert", class: "region" });
  const onclick = async () => {
    yes.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      fill(refusal, notice("bad", "cross", messageOf(error)));
      yes.disabled = false;
    }
  };
  const yes = button({ class: danger ? "danger" : "primary", onclick }, verb);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-labelledby": "question", onclose: () => dialog.remove() },
    h("h2", { id: "question" }, title), body, refusal,
    div("actions", button({ autofocus: true, onclick: () => dialog.close() }, "Go back"), yes));
  signal.addEventListener("abort", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}
