// When each step of a run began and ended.
import { div, fill, h, span } from "../lib/dom.js";
import { duration, matcher, searchable, shortType } from "../lib/format.js";
import { VirtualList } from "../lib/virtual.js";
import { icon } from "./icons.js";
import { operation, opSymbol } from "./status.js";
import { card, choices, empty, filterField, muted } from "./widgets.js";

/** @import { Bar, RunLog } from "./runlog.js" */

/** @param {RunLog} log */
export function timeline(log) {
  let [search, order] = ["", "start"];
  let [from, until] = [0, 1];
  const live = () => log.run?.outcome === "running";
  const length = (/** @type {Bar} */ bar) => (bar.end ?? until) - bar.start;
  const percent = (/** @type {number} */ time) => `${(100 * time) / (until - from)}%`;

  const render = (/** @type {Bar} */ bar, /** @type {number} */ index) => {
    const { step, state } = bar;
    const [running, unended] = [state === "started" && live(), state === "started" && !live()];
    const troubled = state === "failed" || state === "in-doubt" || unended;
    const tone = state === "failed" ? "bad" : troubled ? "warn" : operation(step.op).tone;
    const drawn = span(`bar ${tone} ${running || troubled ? "striped" : ""}`);
    drawn.style.left = percent(bar.start - from);
    drawn.style.width = percent(length(bar));
    return h("div", { class: "timeline-row", role: "listitem", "aria-posinset": index + 1, "aria-setsize": list.items.length, title: step.urn },
      div("timeline-name", opSymbol(step.op), h("strong", {}, step.name), muted(shortType(step.type))),
      div(`timeline-state ${troubled ? tone : running ? "info" : "plain"}`,
        running && icon("spinner"), troubled && icon(state === "failed" ? "cross" : "warning"), span("", unended ? "no end reported" : step.status)),
      div("track", drawn),
      div("timeline-length", !unended && duration(length(bar))));
  };
  /** @type {VirtualList<Bar>} */
  const list = new VirtualList({ class: "timeline", role: "list", "aria-label": "Steps" }, 32, render);
  const axis = div("track axis");
  const head = h("div", { class: "timeline-row timeline-head", "aria-hidden": "true" }, div("", "Resource"), div("timeline-state", "Step"), axis, div("timeline-length", "Took"));
  const nothing = div("region");

  const show = () => {
    from = log.bars[0]?.start ?? 0;
    const last = live() ? Math.max(Date.now(), log.latest) : log.bars.reduce((latest, bar) => Math.max(latest, bar.end ?? log.latest), 0);
    until = Math.max(last, from + 1);
    const matches = matcher(search);
    let bars = search ? log.bars.filter((bar) => matches(`${searchable(bar.step)} ${bar.step.status}`)) : [...log.bars];
    if (order === "slowest") bars.sort((a, b) => length(b) - length(a));
    if (order === "open") bars = bars.filter((bar) => bar.state !== "done");
    const follow = live() && order === "start" && list.atEnd;
    list.show(bars);
    if (follow) list.reveal(bars.length - 1);
    head.hidden = bars.length === 0;
    fill(axis, [0, 0.5, 1].map((share) => span("", share === 0 ? "0" : duration(share * (until - from)))));
    const why = log.bars.length > 0 ? "No step matches" : live() ? "No step has begun yet" : "No step called a provider";
    fill(nothing, bars.length === 0 && empty("clock", why));
  };
  const refilter = (/** @type {string} */ text, /** @type {string} */ chosen) => {
    [search, order] = [text, chosen];
    list.element.scrollTop = 0;
    show();
  };
  const controls = [
    choices("Steps", [["start", "In order"], ["slowest", "Slowest"], ["open", "Not done"]], order, (chosen) => refilter(search, chosen)),
    filterField("Filter steps", "", (text) => refilter(text, order)),
  ];
  return { element: card("Timeline", controls, head, list.element, nothing), show };
}
