// Places a dependency graph in layers, from left to right: each resource stands right of all that it needs.

export const nodeWidth = 184;
export const nodeHeight = 46;
const columnStep = nodeWidth + 64;
const rowGap = 14;
const laneHeight = 2;
const groupGap = 44;
/** A layer with more nodes is folded into several columns. */
const tallestLayer = 40;
/** A group whose long edges would need more waypoints has them drawn straight. */
const mostWaypoints = 1500;

/**
 * A resource's box, by its top left corner, or a waypoint that keeps a long edge clear of the boxes.
 * @typedef {{x: number, y: number, height: number, layer: number, before: Slot[], after: Slot[]}} Slot
 */
/** @typedef {Slot & {resource: api.Resource, needs: Box[], neededBy: Box[]}} Box */
/** @typedef {{from: Box, to: Box, through: Slot[]}} Edge */
/** @typedef {{boxes: Box[], edges: Edge[], width: number, height: number}} Drawing */

/**
 * @param {api.Resource[]} resources each after those that it needs
 * @returns {Drawing}
 */
export function layOut(resources) {
  /** @type {Map<number, Box>} */
  const byKey = new Map();
  for (const resource of resources) {
    const needs = [...new Set(resource.needs)].flatMap((key) => byKey.get(key) ?? []);
    const layer = needs.reduce((deepest, need) => Math.max(deepest, need.layer + 1), 0);
    /** @type {Box} */
    const box = { resource, needs, neededBy: [], x: 0, y: 0, height: nodeHeight, layer, before: [], after: [] };
    for (const need of needs) need.neededBy.push(box);
    byKey.set(resource.key, box);
  }
  const boxes = [...byKey.values()];
  // What needs nothing moves up to its first user, which shortens its edges.
  for (const box of boxes) {
    if (box.needs.length === 0 && box.neededBy.length > 0) box.layer = box.neededBy.reduce((first, user) => Math.min(first, user.layer), Infinity) - 1;
  }
  const groups = connectedGroups(boxes).map(placeGroup);
  return { boxes, edges: groups.flatMap((group) => group.edges), ...pack(groups) };
}

/**
 * Everything that can be reached from a box, itself included.
 * @param {Box} start
 * @param {(box: Box) => Box[]} next
 */
export function reach(start, next) {
  const seen = new Set([start]);
  for (const box of seen) for (const other of next(box)) seen.add(other);
  return seen;
}

/** @param {Box[]} boxes */
function connectedGroups(boxes) {
  const taken = new Set();
  const groups = [];
  for (const box of boxes) {
    if (taken.has(box)) continue;
    const group = [...reach(box, (member) => member.needs.concat(member.neededBy))];
    for (const member of group) taken.add(member);
    groups.push(group);
  }
  return groups.toSorted((a, b) => b.length - a.length);
}

/**
 * Places one connected group, with its corner at the origin.
 * @param {Box[]} boxes
 */
function placeGroup(boxes) {
  /** @type {Slot[][]} */
  const layers = [];
  for (const box of boxes) (layers[box.layer] ??= []).push(box);
  const folded = layers.some((layer) => layer.length > tallestLayer);
  /** @type {Edge[]} */
  const edges = boxes.flatMap((to) => to.needs.map((from) => ({ from, to, through: [] })));
  const routed = !folded && edges.reduce((sum, { from, to }) => sum + to.layer - from.layer - 1, 0) <= mostWaypoints;
  for (const { from, to, through } of edges) {
    if (routed) {
      for (let layer = from.layer + 1; layer < to.layer; layer++) through.push({ x: 0, y: 0, height: laneHeight, layer, before: [], after: [] });
    }
    let previous = /** @type {Slot} */ (from);
    for (const slot of [...through, to]) {
      if (slot !== to) layers[slot.layer].push(slot);
      previous.after.push(slot);
      slot.before.push(previous);
      previous = slot;
    }
  }
  untangle(layers);

  const rows = folded ? Math.max(tallestLayer / 2, Math.ceil(Math.sqrt(boxes.length * 2.5))) : Infinity;
  let column = 0;
  for (const layer of layers) {
    const offset = (Math.min(layer.length, rows) * (nodeHeight + rowGap)) / 2;
    layer.forEach((slot, index) => {
      slot.x = (column + Math.floor(index / rows)) * columnStep;
      if (folded) slot.y = (index % rows) * (nodeHeight + rowGap) - offset;
    });
    column += folded && layer.length > rows ? Math.ceil(layer.length / rows) + 1 : 1;
  }
  const slots = layers.flat();
  const top = slots.reduce((least, slot) => Math.min(least, slot.y), Infinity);
  let [width, height] = [0, 0];
  for (const slot of slots) {
    slot.y -= top;
    [width, height] = [Math.max(width, slot.x + nodeWidth), Math.max(height, slot.y + slot.height)];
  }
  return { slots, edges, width, height };
}

/**
 * Sweeps to and fro, moving each slot towards the middle of its neighbours. That undoes most crossings, and straightens edges.
 * @param {Slot[][]} layers
 */
function untangle(layers) {
  for (const layer of layers) settle(layer, () => []);
  if (layers.length < 2) return;
  for (let sweep = 0; sweep < 3; sweep++) {
    for (const layer of layers) settle(layer, (slot) => slot.before);
    for (const layer of layers.toReversed()) settle(layer, (slot) => slot.after);
  }
  for (const layer of layers) settle(layer, (slot) => slot.before.concat(slot.after));
}

/**
 * Orders a layer by where its slots want to be, and puts each as near to that as the others allow.
 * @param {Slot[]} layer
 * @param {(slot: Slot) => Slot[]} neighbours
 */
function settle(layer, neighbours) {
  const middle = (/** @type {Slot} */ slot) => slot.y + slot.height / 2;
  const wishes = layer.map((slot) => {
    const others = neighbours(slot);
    return { slot, wish: others.length > 0 ? others.reduce((sum, other) => sum + middle(other), 0) / others.length : middle(slot), offset: 0 };
  }).toSorted((a, b) => a.wish - b.wish);
  // Slots that would overlap join into a block, which sits at the mean of their wishes.
  /** @type {{sum: number, size: number}[]} */
  const blocks = [];
  let offset = 0;
  for (const entry of wishes) {
    entry.offset = offset;
    const block = { sum: entry.wish - entry.slot.height / 2 - offset, size: 1 };
    offset += entry.slot.height + rowGap;
    for (let last = blocks.at(-1); last && last.sum / last.size > block.sum / block.size; last = blocks.at(-1)) {
      block.sum += last.sum;
      block.size += last.size;
      blocks.pop();
    }
    blocks.push(block);
  }
  let index = 0;
  for (const { sum, size } of blocks) {
    for (const end = index + size; index < end; index++) {
      layer[index] = wishes[index].slot;
      layer[index].y = sum / size + wishes[index].offset;
    }
  }
}

/**
 * Sets the groups side by side on shelves, to about the shape of a screen.
 * @param {{slots: Slot[], width: number, height: number}[]} groups
 */
function pack(groups) {
  const area = groups.reduce((sum, group) => sum + (group.width + 64) * (group.height + groupGap), 0);
  const shelfWidth = groups.reduce((widest, group) => Math.max(widest, group.width), Math.sqrt(area * 1.6));
  let [x, y, width, height] = [0, 0, 0, 0];
  for (const group of groups) {
    if (x + group.width > shelfWidth && x > 0) [x, y] = [0, height + groupGap];
    for (const slot of group.slots) [slot.x, slot.y] = [slot.x + x, slot.y + y];
    [width, height] = [Math.max(width, x + group.width), Math.max(height, y + group.height)];
    x += group.width + columnStep - nodeWidth;
  }
  return { width, height };
}
