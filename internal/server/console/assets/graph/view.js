// The graph on screen: panning, zooming and selecting, by pointer and by keyboard.
import { div, h } from "../lib/dom.js";
import { theme } from "../lib/theme.js";
import { iconButton } from "../parts/widgets.js";
import { nodeHeight, nodeWidth, reach } from "./layout.js";
import { paint, readableScale } from "./paint.js";

/** @import { Box, Drawing } from "./layout.js" */

const margin = 32;
const keyHelp = "Dependency graph. Left goes to what the selected resource needs, right to what needs it, up and down to its neighbours. " +
  "Shift with an arrow pans, plus and minus zoom, 0 shows everything, and Escape clears the selection.";

export class GraphView {
  canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": keyHelp });
  #hint = div("graph-hint");
  /** @type {Drawing} */
  #drawing = { boxes: [], edges: [], width: 0, height: 0 };
  /** @type {import("./paint.js").Selection | undefined} */
  #selection;
  #camera = { x: 0, y: 0, scale: 1, width: 0, height: 0 };
  #frame = 0;
  /** Whether everything is in view. It then stays so when the size changes. */
  #fitted = true;

  /**
   * @param {(key: number | undefined) => void} chosen is told when the reader selects a resource, or none
   * @param {AbortSignal} signal
   */
  constructor(chosen, signal) {
    this.chosen = chosen;
    const zoom = div("graph-zoom",
      iconButton("plus", "Zoom in", () => this.#zoom(1.4)), iconButton("minus", "Zoom out", () => this.#zoom(1 / 1.4)), iconButton("frame", "Show everything", () => this.#fit()));
    this.element = div("graph", this.canvas, this.#hint, zoom);
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) * (event.ctrlKey ? 0.01 : 0.003)), event.offsetX, event.offsetY);
    }, { passive: false });
    this.#followPointer();
    theme.addEventListener("change", () => this.#repaint(), { signal });
    new ResizeObserver(() => this.#resize()).observe(this.element);
  }

  /**
   * @param {Drawing} drawing
   * @param {number | undefined} key of the resource to select
   */
  show(drawing, key) {
    const box = drawing.boxes.find((each) => each.resource.key === key);
    this.#selection = box && { box, needs: reach(box, (each) => each.needs), neededBy: reach(box, (each) => each.neededBy) };
    if (drawing !== this.#drawing) {
      this.#drawing = drawing;
      this.#fit();
    }
    this.#revealSelection();
  }

  #resize() {
    const camera = this.#camera;
    [camera.width, camera.height] = [this.element.clientWidth, this.element.clientHeight];
    [this.canvas.width, this.canvas.height] = [camera.width * devicePixelRatio, camera.height * devicePixelRatio];
    if (this.#fitted) this.#fit();
    this.#revealSelection();
  }

  get #fittingScale() {
    const { width, height } = this.#camera;
    return Math.max(1e-5, Math.min(1.1, (width - 2 * margin) / this.#drawing.width, (height - 2 * margin) / this.#drawing.height));
  }

  #fit() {
    this.#centre(this.#drawing.width / 2, this.#drawing.height / 2, this.#fittingScale);
    this.#fitted = true;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} scale
   */
  #centre(x, y, scale) {
    const camera = this.#camera;
    this.#fitted = false;
    Object.assign(camera, { scale, x: x - camera.width / scale / 2, y: y - camera.height / scale / 2 });
    this.#repaint();
  }

  #revealSelection() {
    const { x, y, scale, width, height } = this.#camera;
    const box = this.#selection?.box;
    const inView = !box || (box.x >= x && box.y >= y && box.x + nodeWidth <= x + width / scale && box.y + nodeHeight <= y + height / scale);
    if (box && width > 0 && (!inView || scale < readableScale)) this.#centre(box.x + nodeWidth / 2, box.y + nodeHeight / 2, scale < readableScale ? 0.8 : scale);
    else this.#repaint();
  }

  /** @param {number} factor */
  #zoom(factor, atX = this.#camera.width / 2, atY = this.#camera.height / 2) {
    const camera = this.#camera;
    const scale = Math.max(this.#fittingScale / 2, Math.min(2.5, camera.scale * factor));
    this.#fitted = false;
    Object.assign(camera, { scale, x: camera.x + atX / camera.scale - atX / scale, y: camera.y + atY / camera.scale - atY / scale });
    this.#repaint();
  }

  /**
   * @param {number} right in pixels
   * @param {number} down
   */
  #pan(right, down) {
    this.#fitted = false;
    this.#camera.x += right / this.#camera.scale;
    this.#camera.y += down / this.#camera.scale;
    this.#repaint();
  }

  #repaint() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#camera.width === 0) return;
      const complete = paint(this.canvas, this.#drawing, this.#camera, this.#selection);
      const hints = [this.#camera.scale < readableScale && "Zoom in, or find a resource, to read names.", !complete && "Too many arrows to draw here."];
      this.#hint.textContent = hints.filter(Boolean).join(" ");
    });
  }

  /** @param {PointerEvent} event */
  #boxAt(event) {
    const { x, y, scale } = this.#camera;
    const [atX, atY] = [x + event.offsetX / scale, y + event.offsetY / scale];
    return this.#drawing.boxes.find((box) => atX >= box.x && atX <= box.x + nodeWidth && atY >= box.y && atY <= box.y + nodeHeight);
  }

  #followPointer() {
    /** @type {{x: number, y: number, travelled: number} | undefined} */
    let drag;
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => {
      if (!event.isPrimary || event.button !== 0) return;
      drag = { x: event.clientX, y: event.clientY, travelled: 0 };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!drag) canvas.classList.toggle("on-box", Boolean(this.#boxAt(event)));
      if (!drag || !event.isPrimary) return;
      const [right, down] = [drag.x - event.clientX, drag.y - event.clientY];
      drag = { x: event.clientX, y: event.clientY, travelled: drag.travelled + Math.hypot(right, down) };
      this.#pan(right, down);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (drag && drag.travelled < 5) this.chosen(this.#boxAt(event)?.resource.key);
      drag = undefined;
    });
    canvas.addEventListener("pointercancel", () => (drag = undefined));
  }

  /**
   * Moves the selection: sideways along an edge where there is one, and otherwise to the nearest box that way.
   * @param {number} right
   * @param {number} down
   */
  #step(right, down) {
    const { boxes } = this.#drawing;
    const from = this.#selection?.box;
    if (!from) return this.chosen(boxes[0]?.resource.key);
    const linked = right < 0 ? from.needs : right > 0 ? from.neededBy : [];
    const candidates = linked.length > 0 ? linked : boxes.filter((box) => (box.x - from.x) * right + (box.y - from.y) * down > 0);
    const distance = (/** @type {Box} */ box) => Math.abs(box.x - from.x) * (down ? 50 : 1) + Math.abs(box.y - from.y);
    if (candidates.length > 0) this.chosen(candidates.reduce((best, box) => (distance(box) < distance(best) ? box : best)).resource.key);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    /** @type {(right: number, down: number) => () => void} */
    const arrow = (right, down) => () => (event.shiftKey ? this.#pan(right * 120, down * 120) : this.#step(right, down));
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: arrow(-1, 0), ArrowRight: arrow(1, 0), ArrowUp: arrow(0, -1), ArrowDown: arrow(0, 1),
      "+": () => this.#zoom(1.4), "=": () => this.#zoom(1.4), "-": () => this.#zoom(1 / 1.4), 0: () => this.#fit(),
      Escape: () => this.chosen(undefined),
    };
    if (!(event.key in keys) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  }
}
