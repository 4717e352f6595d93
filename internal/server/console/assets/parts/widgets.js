// The pieces that every page is made of.
import { div, fill, h, span } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { here } from "../lib/routes.js";
import { icon } from "./icons.js";

/** @import { Attributes, Child, Leaf } from "../lib/dom.js" */
/** @import { Icon } from "./icons.js" */
/** @typedef {"good" | "bad" | "warn" | "info" | "swap" | "plain"} Tone */

/** @type {(href: string, ...children: Child[]) => HTMLElement} */
export const link = (href, ...children) => h("a", { href }, ...children);

/** @type {(href: string, ...children: Child[]) => HTMLElement} */
export const linkButton = (href, ...children) => h("a", { href, class: "button" }, ...children);

/** @type {(attributes: Attributes, ...children: Child[]) => HTMLButtonElement} */
export const button = (attributes, ...children) => h("button", { type: "button", ...attributes, class: `button ${attributes.class ?? ""}` }, ...children);

/** @type {(name: Icon, label: string, onclick: () => void) => HTMLButtonElement} */
export const iconButton = (name, label, onclick) => button({ class: "square", "aria-label": label, title: label, onclick }, icon(name));

/** @type {(...children: Child[]) => HTMLElement} */
export const code = (...children) => h("code", {}, ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const muted = (...children) => span("muted", ...children);

/** @type {(title: Child, about?: Child, ...actions: Child[]) => HTMLElement} */
export const heading = (title, about, ...actions) =>
  div("heading", div("heading-text", h("h1", {}, title), about && div("about", about)), div("actions", ...actions));

/** @type {(title: Child, aside: Child, ...children: Child[]) => HTMLElement} */
export const card = (title, aside, ...children) =>
  h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside && div("actions", aside)), ...children);

/** @type {(name: Icon, title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (name, title, ...advice) => div("empty", icon(name), h("strong", {}, title), advice.length > 0 && h("p", {}, ...advice));

/** @type {(what: string) => HTMLElement} */
export const loading = (what) => h("div", { class: "empty loading", role: "status" }, icon("spinner"), h("p", {}, what));

/** @type {(tone: Tone, name: Icon, body: Child, action?: Child) => HTMLElement} */
export const notice = (tone, name, body, action) => div(`notice ${tone}`, icon(name), div("notice-body", body), action);

/**
 * Names with their values. One without a value is left out.
 * @param {[string, Child][]} pairs
 * @param {"facts" | "facts across"} look
 */
export const facts = (pairs, look = "facts") =>
  h("dl", { class: look }, pairs.filter(([, value]) => value || value === 0).map(([name, value]) => div("", h("dt", {}, name), h("dd", {}, value))));

/**
 * @template Item
 * @param {string} label
 * @param {Item[]} items
 * @param {[title: string, cell: (item: Item) => Child, classes?: string][]} columns
 */
export function table(label, items, columns) {
  const head = h("tr", {}, columns.map(([title, , classes]) => h("th", { scope: "col", class: classes }, title)));
  const row = (/** @type {Item} */ item) => h("tr", {}, columns.map(([title, cell, classes]) => h("td", { class: classes, "data-label": title }, cell(item))));
  return h("table", { "aria-label": label }, h("thead", {}, head), h("tbody", {}, items.map(row)));
}

/** @type {(main: Child, below: Child) => HTMLElement} */
export const twoLines = (main, below) => div("two-lines", div("", main), below && div("muted small", below));

/** @type {(label: string, value: string, changed: (text: string) => void) => HTMLElement} */
export function filterField(label, value, changed) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: "false" });
  input.value = value;
  input.addEventListener("input", () => changed(input.value));
  return div("field", icon("search"), input);
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {[value: string, text: Child][]} options
 * @param {string} chosen
 * @param {(value: string) => void} changed
 */
export function choices(label, options, chosen, changed) {
  const buttons = options.map(([value, text], index) => {
    const onclick = () => {
      buttons.forEach((other, at) => other.setAttribute("aria-pressed", String(at === index)));
      changed(value);
    };
    return h("button", { type: "button", "aria-pressed": String(value === chosen), "data-control": `${label} ${value}`, onclick }, text);
  });
  return h("div", { class: "choices", role: "group", "aria-label": label }, buttons);
}

/**
 * Shows the first of many items, and more on request.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {number} first
 * @param {(item: Item) => HTMLElement} render
 */
export function firstOf(list, items, first, render) {
  const more = button({ class: "quiet", onclick: () => add(200) });
  const add = (/** @type {number} */ further) => {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, shown + further).map(render));
    const left = items.length - list.childElementCount;
    fill(more, `Show more (${number(left)} left)`).hidden = left === 0;
  };
  add(first);
  return div("first-of", list, more);
}

/** How many rows a list that goes back in time shows at once. */
export const pageSize = 50;

/**
 * Links to the other pages of such a list.
 * @param {URLSearchParams} query
 * @param {(string | number)[]} shown what names each row to the server
 * @returns {Leaf}
 */
export function pager(query, shown) {
  const links = [query.has("before") && linkButton(here({ before: null }), "Newest"), shown.length >= pageSize && linkButton(here({ before: shown.at(-1) }), "Older")];
  return links.some(Boolean) && h("nav", { class: "pager", "aria-label": "Pages" }, links);
}
