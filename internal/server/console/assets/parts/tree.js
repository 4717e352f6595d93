// Resources under their parents, as an ARIA tree of which only the rows in view exist.
import { h, span } from "../lib/dom.js";
import { matcher, number, searchable, shortType } from "../lib/format.js";
import { VirtualList } from "../lib/virtual.js";
import { icon } from "./icons.js";
import { isMarked, marks, resourceIcon } from "./resource.js";
import { muted } from "./widgets.js";

/**
 * @typedef {object} Branch
 * @property {api.Resource} resource
 * @property {string} words what the filter looks at
 * @property {Branch | undefined} parent
 * @property {Branch[]} children
 * @property {boolean} open
 * @property {boolean} kept by the filter, for itself or for a descendant
 */
/** @typedef {{branch: Branch, level: number, position: number, siblings: number, children: number}} Row */

const collator = new Intl.Collator("en", { numeric: true });

/** @type {(a: Branch, b: Branch) => number} */
const inOrder = ({ resource: a }, { resource: b }) => Number(isMarked(a, "provider")) - Number(isMarked(b, "provider")) || collator.compare(a.name, b.name);

export class Tree {
  /** @type {Map<number, Branch>} */
  #branches = new Map();
  /** @type {Branch[]} */
  #roots = [];
  /** @type {Branch | undefined} */
  #selected;
  #list;

  /**
   * @param {api.Resource[]} resources each after its parent
   * @param {(resource: api.Resource) => void} selected
   */
  constructor(resources, selected) {
    this.selected = selected;
    for (const resource of resources) {
      const parent = resource.parent ? this.#branches.get(resource.parent) : undefined;
      const words = `${searchable(resource)} ${resource.marks?.join(" ") ?? ""}`.toLowerCase();
      const branch = { resource, words, parent, children: [], open: true, kept: true };
      (parent?.children ?? this.#roots).push(branch);
      this.#branches.set(resource.key, branch);
    }
    this.#roots.sort(inOrder);
    for (const branch of this.#branches.values()) branch.children.sort(inOrder);
    const onkeydown = (/** @type {KeyboardEvent} */ event) => this.#press(event);
    this.#list = new VirtualList({ class: "tree", role: "tree", "aria-label": "Resources", onkeydown }, 32, (/** @type {Row} */ row) => this.#render(row));
    this.element = this.#list.element;
    this.#flatten();
  }

  /**
   * Keeps the resources that match, and their ancestors.
   * @param {string} search
   * @returns {api.Resource[]} those that match, from the top down
   */
  filter(search) {
    const matches = matcher(search);
    const found = new Set();
    for (const branch of this.#branches.values()) {
      branch.kept = !search || matches(branch.words);
      if (!branch.kept) continue;
      found.add(branch);
      for (let above = branch.parent; above && !(above.kept && above.open); above = above.parent) above.kept = above.open = true;
    }
    this.element.scrollTop = 0;
    this.#flatten();
    return this.#list.items.filter(({ branch }) => found.has(branch)).map(({ branch }) => branch.resource);
  }

  /**
   * Selects a resource and brings it into view.
   * @param {number} key
   */
  select(key) {
    const branch = this.#branches.get(key);
    if (!branch) return;
    if (!this.#list.items.some((row) => row.branch === branch)) {
      branch.kept = true;
      for (let above = branch.parent; above; above = above.parent) above.kept = above.open = true;
      this.#flatten();
    }
    const changed = branch !== this.#selected;
    this.#selected = branch;
    this.#list.reveal(this.#index());
    this.#list.show();
    this.element.setAttribute("aria-activedescendant", `resource-${key}`);
    if (changed) this.selected(branch.resource);
  }

  #index() {
    return this.#list.items.findIndex((row) => row.branch === this.#selected);
  }

  #flatten() {
    /** @type {[Row[], Row[]]} */
    const [rows, waiting] = [[], []];
    const queue = (/** @type {Branch[]} */ kept, /** @type {number} */ level) => {
      for (let at = kept.length - 1; at >= 0; at--) waiting.push({ branch: kept[at], level, position: at + 1, siblings: kept.length, children: 0 });
    };
    queue(this.#roots.filter((root) => root.kept), 1);
    for (let row = waiting.pop(); row; row = waiting.pop()) {
      const kept = row.branch.children.filter((child) => child.kept);
      row.children = kept.length;
      rows.push(row);
      if (row.branch.open) queue(kept, row.level + 1);
    }
    this.#list.show(rows);
  }

  /** @param {Branch} branch */
  #toggle(branch) {
    branch.open = !branch.open;
    this.#flatten();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [rows, at] = [this.#list.items, this.#index()];
    if (rows.length === 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    const { branch, children } = rows[Math.max(0, at)];
    const go = (/** @type {number} */ index) => this.select(rows[Math.min(rows.length - 1, Math.max(0, index))].branch.resource.key);
    /** @type {Record<string, () => unknown>} */
    const keys = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      PageDown: () => go(at + this.#list.page),
      PageUp: () => go(at - this.#list.page),
      Home: () => go(0),
      End: () => go(rows.length),
      ArrowRight: () => children > 0 && (branch.open ? go(at + 1) : this.#toggle(branch)),
      ArrowLeft: () => (children > 0 && branch.open ? this.#toggle(branch) : branch.parent && this.select(branch.parent.resource.key)),
      Enter: () => children > 0 && this.#toggle(branch),
    };
    if (!(event.key in keys)) return;
    event.preventDefault();
    keys[event.key]();
  }

  /** @param {Row} row */
  #render({ branch, level, position, siblings, children }) {
    const { resource } = branch;
    const element = h("div", {
      id: `resource-${resource.key}`, class: "tree-row", role: "treeitem", onclick: () => this.select(resource.key),
      "aria-level": level, "aria-posinset": position, "aria-setsize": siblings,
      "aria-selected": String(branch === this.#selected), "aria-expanded": children > 0 && String(branch.open),
    },
    h("span", { class: "twist", onclick: () => children > 0 && this.#toggle(branch) }, children > 0 && icon("chevron")),
    resourceIcon(resource), span("tree-name", resource.name), muted(shortType(resource.type)), marks(resource),
    children > 0 && span("tree-count", number(children)));
    element.style.setProperty("--level", String(Math.min(level - 1, 12)));
    return element;
  }
}
