// Builds elements. Every string becomes a text node, so no data is ever read as markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const unseen = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/**
 * Spells out control, bidirectional and invisible characters, which could make one name look like another.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(unseen, (character) => {
    const code = character.codePointAt(0) ?? 0;
    const hex = code.toString(16);
    if (code < 0x80) return { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character] ?? `\\x${hex.padStart(2, "0")}`;
    return code <= 0xffff ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
  });
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat()) {
    if (child instanceof Node) content.append(child);
    else if (child || child === 0) content.append(visible(String(child)));
  }
  element.replaceChildren(content);
  return element;
}

/**
 * Makes an element. An attribute that is a function is a listener, such as onclick.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : visible(String(value)));
  }
  return fill(element, ...children);
}

/** @type {(classes: string, ...children: Child[]) => HTMLDivElement} */
export const div = (classes, ...children) => h("div", { class: classes || undefined }, ...children);

/** @type {(classes: string, ...children: Child[]) => HTMLSpanElement} */
export const span = (classes, ...children) => h("span", { class: classes || undefined }, ...children);

/**
 * Shows text of several lines.
 * @param {string} text
 */
export function pre(text) {
  const element = h("pre");
  element.textContent = text.split("\n").map((line) => line.split("\t").map(visible).join("\t")).join("\n");
  return element;
}

/**
 * Runs a change that rebuilds part of the page, and gives the focus to the like of the control that had it.
 * @param {Element} within
 * @param {() => void} change
 * @returns {boolean} whether the focus was kept
 */
export function keepingFocus(within, change) {
  const identity = (/** @type {Element} */ control) => control.getAttribute("data-control") ?? control.getAttribute("href") ?? control.textContent;
  const focused = document.activeElement;
  const wanted = focused && within.contains(focused) && focused.matches("a, button, select") ? identity(focused) : undefined;
  change();
  if (wanted === undefined) return false;
  const successor = focused?.isConnected ? focused : [...within.querySelectorAll("a, button, select")].find((control) => identity(control) === wanted);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  return successor !== undefined;
}

/**
 * A part of the page that is drawn again only when its data differs, so that polling disturbs nobody.
 * @template Data
 * @param {(data: Data) => Child} render
 * @param {Data} first
 */
export function region(render, first) {
  const element = div("region");
  /** @type {string | undefined} */
  let shown;
  const show = (/** @type {Data} */ data) => {
    const next = JSON.stringify([data]);
    if (next !== shown) keepingFocus(element, () => fill(element, render(data)));
    shown = next;
  };
  show(first);
  return { element, show };
}
