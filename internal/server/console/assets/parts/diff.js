// The steps of a plan, an update or a drift check, each with its diff.
import { div, h, span, visible } from "../lib/dom.js";
import { matcher, number, searchable, shortType } from "../lib/format.js";
import { VirtualList } from "../lib/virtual.js";
import { destroys, opSymbol } from "./status.js";
import { card, choices, empty, filterField, muted } from "./widgets.js";

/** @typedef {{step: api.Step} | {title: string} | {text: string, tone: string, continued: boolean}} Row */

const tones = new Map([["+", "good"], ["-", "bad"], ["~", "warn"], ["#", "plain"]]);

/**
 * Cuts lines to the list's width, so that all rows are as high and nothing hides past the edge.
 * @param {Row[]} rows to add to
 * @param {string[]} lines
 * @param {number} columns
 */
function addLines(rows, lines, columns) {
  for (const line of lines) {
    const text = visible(line);
    const tone = tones.get(text.trimStart()[0]) ?? "";
    let at = 0;
    do {
      let end = at + (at === 0 ? columns : columns - 4);
      if (/[\udc00-\udfff]/.test(text[end] ?? "")) end--;
      rows.push({ text: text.slice(at, end), tone, continued: at > 0 });
      at = end;
    } while (at < text.length);
  }
}

/** @param {Row} row */
function render(row) {
  if ("title" in row) return div("diff-head", h("strong", {}, row.title));
  if ("text" in row) return div(`diff-line ${row.tone} ${row.continued ? "continued" : ""}`, row.text);
  const { op, name, type, status, urn } = row.step;
  return h("div", { class: "diff-head", title: urn }, opSymbol(op), h("strong", {}, name), muted(shortType(type)), span("diff-status", status));
}

/**
 * @param {string} title
 * @param {api.Step[]} steps
 * @param {[title: string, lines: string[] | undefined][]} others changes that belong to no resource
 * @param {string} none what to say if nothing changes
 * @param {string} losses what to call the steps that end an object
 */
export function diffCard(title, steps, others, none, losses = "Deletes and replacements") {
  const sections = others.filter(([, lines]) => lines?.length);
  if (steps.length + sections.length === 0) return card(title, null, empty("check", none));
  const ruler = h("div", { class: "diff-line ruler", "aria-hidden": "true" }, span("", "0".repeat(20)));
  const nothing = empty("search", "No change matches");
  let [search, only, columns] = ["", "all", 100];

  const show = () => {
    const matches = matcher(search);
    /** @type {Row[]} */
    const rows = [];
    for (const step of steps) {
      if ((only !== "all" && !destroys(step.op)) || (search && !matches(`${searchable(step)} ${step.lines?.join(" ") ?? ""}`))) continue;
      rows.push({ step });
      addLines(rows, step.lines ?? [], columns);
    }
    for (const [name, lines = []] of sections) {
      if (only !== "all" || !matches(`${name} ${lines.join(" ")}`)) continue;
      rows.push({ title: name });
      addLines(rows, lines, columns);
    }
    nothing.hidden = rows.length > 0;
    list.show(rows);
  };
  const rewrap = () => {
    const character = (ruler.firstElementChild?.getBoundingClientRect().width ?? 0) / 20;
    const fitting = Math.max(16, Math.floor((list.element.clientWidth - 60) / character));
    if (character === 0 || fitting === columns) return;
    columns = fitting;
    show();
  };
  const list = new VirtualList({ class: "diff", role: "region", "aria-label": title }, 28, render, rewrap);
  const refilter = (/** @type {string} */ text, /** @type {string} */ kind) => {
    [search, only] = [text, kind];
    list.element.scrollTop = 0;
    show();
  };
  show();

  const destructive = steps.filter((step) => destroys(step.op)).length;
  return card(title, [
    destructive > 0 && destructive < steps.length && choices("Show", [
      ["all", `All (${number(steps.length)})`], ["destructive", `${losses} (${number(destructive)})`],
    ], only, (kind) => refilter(search, kind)),
    filterField("Filter changes", "", (text) => refilter(text, only)),
  ], ruler, list.element, nothing);
}
