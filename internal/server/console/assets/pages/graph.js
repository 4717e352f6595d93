// A stack's dependencies, drawn.
import { layOut, reach } from "../graph/layout.js";
import { GraphView } from "../graph/view.js";
import { div, fill, h, span } from "../lib/dom.js";
import { count, matcher, number, searchable } from "../lib/format.js";
import { remember, to } from "../lib/routes.js";
import { isMarked, Relations, resourcePane } from "../parts/resource.js";
import { loadResources } from "../parts/state.js";
import { choices, empty, filterField, linkButton } from "../parts/widgets.js";

/** With more resources than this, selecting one at first hides all that is unrelated to it. */
const crowded = 150;

/** @type {import("./stack.js").Tab} */
export async function graphTab(visit) {
  const { signal, query, stack: { id } } = visit;
  const { resources: records, outdated } = await loadResources(visit);
  const resources = records.filter((resource) => !isMarked(resource, "root") && !isMarked(resource, "default"));
  if (resources.length === 0) return [outdated, div("card", empty("cube", "This stack has no resources"))];

  const whole = layOut(resources);
  const boxes = new Map(whole.boxes.map((box) => [box.resource.key, box]));
  const legend = h("div", { class: "legend", role: "status" });
  let scope = resources.length > crowded ? "related" : "all";
  /** @type {number | undefined} */
  let selected;

  const select = (/** @type {number | undefined} */ key) => {
    const box = key === undefined ? undefined : boxes.get(key);
    selected = box?.resource.key;
    remember({ key: selected });
    pane.element.hidden = !box;
    if (!box) {
      view.show(whole, undefined);
      fill(legend, span("", `${count(resources.length, "resource")} and ${number(whole.edges.length)} dependenc${whole.edges.length === 1 ? "y" : "ies"}, without default providers and the stack itself. Each arrow leads from a resource to one that needs it.`));
      return;
    }
    const [needs, neededBy] = [reach(box, (each) => each.needs), reach(box, (each) => each.neededBy)];
    view.show(scope === "all" ? whole : layOut(whole.boxes.filter((each) => needs.has(each) || neededBy.has(each)).map((each) => each.resource)), selected);
    fill(legend, h("strong", {}, box.resource.name), span("key info", `needs ${number(needs.size - 1)}`), span("key swap", `is needed by ${number(neededBy.size - 1)}`), span("", "directly or through others"));
    pane.show(box.resource);
  };
  const view = new GraphView(select, signal);
  const pane = resourcePane({ stack: id, relations: new Relations(resources), signal, select, elsewhere: ({ key }) => linkButton(to.resource(id, key), "In the tree") });

  /** @type {api.Resource[]} */
  let found = [];
  const counted = h("span", { class: "muted small", role: "status" });
  let typing = 0;
  const goTo = (/** @type {number} */ index) => {
    clearTimeout(typing);
    fill(counted, `${number(index + 1)} of ${number(found.length)}`);
    if (found[index].key !== selected) select(found[index].key);
  };
  const field = filterField("Find a resource", "", (text) => {
    const matches = matcher(text);
    found = text.trim() ? resources.filter((resource) => matches(searchable(resource))).toSorted((a, b) => Number(b.name === text) - Number(a.name === text)) : [];
    fill(counted, text.trim() && (found.length > 0 ? `1 of ${number(found.length)}` : "No match"));
    // Each selection may need a layout of its own, so that waits for a pause.
    clearTimeout(typing);
    if (found.length > 0) typing = setTimeout(() => signal.aborted || goTo(0), 200);
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && found.length > 0) goTo((found.findIndex(({ key }) => key === selected) + 1) % found.length);
  });
  const scopes = choices("Draw", [["all", "Everything"], ["related", "Only related"]], scope, (chosen) => {
    scope = chosen;
    select(selected);
  });
  select(query.has("key") ? Number(query.get("key")) : undefined);
  return [outdated, div("split drawn", h("section", { class: "card browser" }, h("header", {}, field, counted, div("actions", scopes)), view.element, legend), pane.element)];
}
