// Draws the part of a graph that is in view.
import { visible } from "../lib/dom.js";
import { shortType } from "../lib/format.js";
import { isMarked } from "../parts/resource.js";
import { nodeHeight, nodeWidth } from "./layout.js";

/** @import { Box, Drawing, Edge } from "./layout.js" */
/** @typedef {{x: number, y: number, scale: number, width: number, height: number}} Camera x and y are the drawing's point at the top left. */
/** @typedef {{box: Box, needs: Set<Box>, neededBy: Set<Box>}} Selection Both sets hold the box itself. */

/** Below this scale, names are too small to read and are left out. */
export const readableScale = 0.4;
/** More edges than this only blacken the view, and make it slow. */
const mostEdges = 1200;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Drawing} drawing
 * @param {Camera} camera
 * @param {Selection | undefined} selection
 * @returns {boolean} whether every edge in view was drawn
 */
export function paint(canvas, drawing, camera, selection) {
  const pen = canvas.getContext("2d");
  if (!pen) return true;
  const style = getComputedStyle(canvas);
  const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
  const { x, y, scale } = camera;
  const [right, bottom, pixels] = [x + camera.width / scale, y + camera.height / scale, devicePixelRatio * scale];
  pen.resetTransform();
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.setTransform(pixels, 0, 0, pixels, -x * pixels, -y * pixels);

  /** @type {(from: Box, to: Box) => string} */
  const role = (from, to) => {
    if (selection?.needs.has(to) && selection.needs.has(from)) return "info";
    return selection?.neededBy.has(from) && selection.neededBy.has(to) ? "swap" : "edge";
  };
  const edges = drawing.edges.filter(({ from, to, through }) =>
    from.x < right && to.x > x && (through.length > 0 || (Math.min(from.y, to.y) < bottom && Math.max(from.y, to.y) + nodeHeight > y)));
  let complete = true;
  for (const name of ["edge", "info", "swap"]) {
    const some = edges.filter(({ from, to }) => role(from, to) === name);
    if (some.length > mostEdges) {
      complete = false;
      continue;
    }
    pen.globalAlpha = selection && name === "edge" ? 0.4 : 1;
    pen.strokeStyle = pen.fillStyle = colour(name);
    pen.lineWidth = Math.max(name === "edge" ? 1.2 : 1.8, 0.6 / scale);
    for (const edge of some) drawEdge(pen, edge, name === "swap" && scale >= readableScale && some.length < 200);
  }

  pen.globalAlpha = 1;
  const tones = Object.fromEntries(["edge", "info", "swap", "accent", "surface", "text", "muted", "warn", "info-soft", "swap-soft", "on-accent"].map((name) => [name, colour(name)]));
  for (const box of drawing.boxes) {
    if (box.x > right || box.x + nodeWidth < x || box.y > bottom || box.y + nodeHeight < y) continue;
    const tone = box === selection?.box ? "accent" : role(box, box);
    if (scale >= readableScale) drawBox(pen, box, tone, tones, style.fontFamily, Boolean(selection));
    else {
      pen.fillStyle = tones[tone];
      pen.fillRect(box.x, box.y, Math.max(nodeWidth, 1 / scale), Math.max(nodeHeight, 1 / scale));
    }
  }
  return complete;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Edge} edge
 * @param {boolean} dashed
 */
function drawEdge(pen, { from, to, through }, dashed) {
  let [x, y] = [from.x + nodeWidth, from.y + nodeHeight / 2];
  pen.setLineDash(dashed ? [6, 4] : []);
  pen.beginPath();
  pen.moveTo(x, y);
  for (const slot of [...through, to]) {
    const [nextX, nextY] = [slot.x - (slot === to ? 7 : 0), slot.y + slot.height / 2];
    pen.bezierCurveTo((x + nextX) / 2, y, (x + nextX) / 2, nextY, nextX, nextY);
    [x, y] = [slot === to ? nextX : nextX + nodeWidth, nextY];
    pen.lineTo(x, y);
  }
  pen.stroke();
  pen.setLineDash([]);
  pen.beginPath();
  pen.moveTo(x, y - 4);
  pen.lineTo(x + 7, y);
  pen.lineTo(x, y + 4);
  pen.fill();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Box} box
 * @param {string} tone
 * @param {Record<string, string>} colours
 * @param {string} font
 * @param {boolean} fade whether a box that is unrelated to the selection steps back
 */
function drawBox(pen, { x, y, resource }, tone, colours, font, fade) {
  const chosen = tone === "accent";
  pen.beginPath();
  pen.roundRect(x, y, nodeWidth, nodeHeight, 8);
  pen.fillStyle = chosen ? colours.accent : (colours[`${tone}-soft`] ?? colours.surface);
  pen.fill();
  pen.globalAlpha = fade && tone === "edge" ? 0.45 : 1;
  pen.strokeStyle = colours[tone];
  pen.lineWidth = tone === "edge" ? 1 : 1.6;
  pen.stroke();
  pen.globalAlpha = 1;
  const warning = ["in-doubt", "tainted", "old"].find((mark) => isMarked(resource, mark));
  pen.font = `600 13px ${font}`;
  pen.fillStyle = chosen ? colours["on-accent"] : fade && tone === "edge" ? colours.muted : colours.text;
  pen.fillText(fitted(pen, visible(resource.name)), x + 12, y + 20);
  pen.font = `11px ${font}`;
  pen.fillStyle = chosen ? colours["on-accent"] : warning ? colours.warn : colours.muted;
  pen.fillText(fitted(pen, (warning ? `${warning} · ` : "") + visible(shortType(resource.type))), x + 12, y + 36);
}

/**
 * Shortens text in its middle, since generated names differ at their ends.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 */
function fitted(pen, text) {
  const room = nodeWidth - 24;
  if (text.length < 60 && pen.measureText(text).width <= room) return text;
  const characters = [...text];
  for (let kept = Math.min(15, characters.length >> 1); ; kept--) {
    const shorter = `${characters.slice(0, kept).join("")}…${characters.slice(-kept).join("")}`;
    if (kept <= 1 || pen.measureText(shorter).width <= room) return shorter;
  }
}
