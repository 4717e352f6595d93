// Shows inputs and outputs.
import { div, fill, h, pre } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { badge } from "./status.js";
import { button, firstOf } from "./widgets.js";

const [firstCharacters, firstLines] = [1500, 30];

/**
 * Text of any length, of which a long one shows only its start until asked.
 * @param {string} text
 * @param {number} lines how many to show at first
 */
export function longText(text, lines = firstLines) {
  const start = text.slice(0, firstCharacters).split("\n", lines).join("\n");
  if (start.length >= text.trimEnd().length) return pre(text);
  // The focus would be lost with the button.
  const showAll = () => fill(whole, pre(text)).focus({ preventScroll: true });
  /** @type {HTMLElement} */
  const whole = h("div", { tabindex: -1 }, pre(`${start}…`), button({ class: "quiet", onclick: showAll }, `Show all ${number(text.length)} characters`));
  return whole;
}

/** @param {unknown} value */
function shown(value) {
  if (value === "[secret]") return badge("plain", "lock", "secret");
  if (typeof value === "string" && value !== "") return longText(value, 3);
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
  return firstOf(h("dl", { class: "facts values" }), entries, 50, ([name, value]) => div(JSON.stringify(value).length > 60 ? "long" : "", h("dt", {}, name), h("dd", {}, shown(value))));
}
