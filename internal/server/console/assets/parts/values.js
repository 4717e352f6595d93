// Shows inputs and outputs.
import { div, h, pre } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { badge } from "./status.js";
import { button, firstOf } from "./widgets.js";

const shownAtFirst = 1500;

/**
 * Text of any length, of which a long one shows only its start until asked.
 * @param {string} text
 */
export function longText(text) {
  if (text.length <= shownAtFirst) return pre(text);
  const all = button({ class: "quiet", onclick: () => start.replaceWith(pre(text)) }, `Show all ${number(text.length)} characters`);
  const start = div("", pre(`${text.slice(0, shownAtFirst)}…`), all);
  return start;
}

/** @param {unknown} value */
function shown(value) {
  if (value === "[secret]") return badge("plain", "lock", "secret");
  if (typeof value === "string" && value !== "") return longText(value);
  const compact = JSON.stringify(value);
  const text = longText(compact.length <= 60 ? compact : JSON.stringify(value, null, 2));
  text.classList.add("literal");
  return text;
}

/**
 * @param {api.Values} values
 * @param {string} none what to say if there are none
 */
export function valueList(values, none) {
  const entries = Object.entries(values ?? {});
  if (entries.length === 0) return h("p", { class: "muted pad" }, none);
  return firstOf(h("dl", { class: "facts values" }), entries, 50, ([name, value]) => div("", h("dt", {}, name), h("dd", {}, shown(value))));
}
