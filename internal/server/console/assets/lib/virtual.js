// A scrolling list that has elements only for the rows in view.
import { div, fill, h } from "./dom.js";

const spareRows = 8;

/** @template Item */
export class VirtualList {
  /** @type {Item[]} */
  items = [];
  #rows = div("virtual-rows");
  #extent = div("virtual-extent", this.#rows);
  #painted = "";

  /**
   * @param {import("./dom.js").Attributes} attributes of the element that scrolls
   * @param {number} rowHeight in pixels
   * @param {(item: Item, index: number) => HTMLElement} render
   * @param {() => void} [resized]
   */
  constructor(attributes, rowHeight, render, resized) {
    this.rowHeight = rowHeight;
    this.render = render;
    this.element = h("div", { tabindex: 0, ...attributes, onscroll: () => this.#paint() }, this.#extent);
    this.element.classList.add("virtual");
    this.element.style.setProperty("--row", `${rowHeight}px`);
    // In the next frame, since an observer may not itself change the size that it watches.
    const measure = () => {
      resized?.();
      this.#paint();
    };
    new ResizeObserver(() => requestAnimationFrame(measure)).observe(this.element);
  }

  /**
   * Shows other items, or the same ones anew.
   * @param {Item[]} items
   */
  show(items = this.items) {
    this.items = items;
    this.#extent.style.height = `${items.length * this.rowHeight}px`;
    this.#painted = "";
    this.#paint();
  }

  /** How many rows fit. */
  get page() {
    return Math.max(1, Math.floor(this.element.clientHeight / this.rowHeight));
  }

  /** Whether the last row is in view. */
  get atEnd() {
    return this.element.scrollTop + this.element.clientHeight >= (this.items.length - 1) * this.rowHeight;
  }

  /**
   * Scrolls no further than it takes to show a row.
   * @param {number} index
   */
  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    const top = index * this.rowHeight;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + this.rowHeight - clientHeight));
    this.#paint();
  }

  #paint() {
    const top = Math.floor(this.element.scrollTop / this.rowHeight);
    const first = Math.max(0, top - spareRows);
    const end = Math.min(this.items.length, top + this.page + spareRows);
    if (this.#painted === `${first}-${end}`) return;
    this.#painted = `${first}-${end}`;
    this.#rows.style.top = `${first * this.rowHeight}px`;
    fill(this.#rows, this.items.slice(first, end).map((item, offset) => this.render(item, first + offset)));
  }
}
