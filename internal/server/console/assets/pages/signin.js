// Trades a token for a session. The token is not kept.
import { call, messageOf } from "../lib/client.js";
import { div, fill, h } from "../lib/dom.js";
import { logo } from "../parts/frame.js";
import { button, code, notice } from "../parts/widgets.js";

/**
 * @param {(token: api.Token) => void} signedIn
 * @param {string} [why] the reader must sign in again
 */
export function signInPage(signedIn, why) {
  const said = h("div", { class: "region", role: "alert" }, why && notice("info", "info", why));
  const input = h("input", { id: "token", type: "password", required: true, autocomplete: "current-password", spellcheck: "false" });
  const submit = button({ type: "submit", class: "primary" }, "Sign in");
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await call("POST", "/session", { body: { token: input.value.trim() } });
      signedIn(await call("GET", "/whoami").catch(() => {
        throw new Error("The token is good, but the browser did not keep the session's cookie. Allow cookies for this site.");
      }));
    } catch (error) {
      fill(said, notice("bad", "cross", messageOf(error)));
      submit.disabled = false;
      input.select();
    }
  };
  return h("main", { class: "sign-in" },
    div("brand", logo(), "Corbel"),
    h("form", { class: "card", onsubmit }, h("h1", {}, "Sign in"), said, div("", h("label", { for: "token" }, "Access token"), input), submit),
    h("p", { class: "muted small" }, "The server prints an admin token when it first starts. An admin makes others with ", code("corbel token create"), "."));
}
