// A stack's resources as a tree, beside the one that is selected.
import { div, fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { remember, to } from "../lib/routes.js";
import { isMarked, Relations, resourcePane } from "../parts/resource.js";
import { loadResources } from "../parts/state.js";
import { Tree } from "../parts/tree.js";
import { empty, filterField, linkButton } from "../parts/widgets.js";

/** @type {import("./stack.js").Tab} */
export async function resourcesTab(visit) {
  const { signal, query, stack: { id } } = visit;
  const { resources, outdated } = await loadResources(visit);
  if (resources.length === 0) return [outdated, div("card", empty("cube", "This stack has no resources"))];

  let [search, key] = [query.get("q") ?? "", Number(query.get("key"))];
  const relations = new Relations(resources);
  const pane = resourcePane({
    stack: id, relations, signal, select: (other) => tree.select(other),
    elsewhere: (resource) => !isMarked(resource, "root") && !isMarked(resource, "default") && linkButton(to.resource(id, resource.key, "graph"), "In the graph"),
  });
  const tree = new Tree(resources, (resource) => {
    key = resource.key;
    remember({ q: search, key });
    pane.show(resource);
  });
  const counted = h("span", { class: "muted small", role: "status" });
  const nothing = empty("search", "No resource matches", "The filter looks at names, types, IDs and marks such as “protected”.");
  const filter = () => {
    const found = tree.filter(search);
    fill(counted, search ? `${number(found.length)} of ${number(resources.length)}` : count(resources.length, "resource"));
    nothing.hidden = found.length > 0;
    tree.element.hidden = found.length === 0;
    return found;
  };
  let found = filter();
  const field = filterField("Filter resources", search, (text) => {
    search = text;
    remember({ q: search, key });
    found = filter();
  });
  field.addEventListener("keydown", (event) => {
    if (!["ArrowDown", "Enter"].includes(event.key) || found.length === 0) return;
    event.preventDefault();
    tree.select(found[0].key);
    tree.element.focus();
  });
  // Once it is on the page, where it can scroll.
  requestAnimationFrame(() => signal.aborted || tree.select(relations.byKey.has(key) ? key : (found[0] ?? resources[0]).key));
  return [outdated, div("split", h("section", { class: "card browser" }, h("header", {}, field, counted), tree.element, nothing), pane.element)];
}
