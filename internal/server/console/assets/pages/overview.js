// A stack at a glance.
import { get, path } from "../lib/client.js";
import { div, h, region } from "../lib/dom.js";
import { ago, capital, duration, elapsed, number, shortType } from "../lib/format.js";
import { to } from "../lib/routes.js";
import { doubtsCard } from "../parts/doubts.js";
import { isMarked } from "../parts/resource.js";
import { hasEnded, status, tally } from "../parts/status.js";
import { valueList } from "../parts/values.js";
import { card, code, facts, firstOf, link, linkButton, muted, notice } from "../parts/widgets.js";

/** @param {api.Stack} stack */
function latestCard({ id, latest }) {
  if (!latest) return card("Last update", null, h("p", { class: "muted pad" }, "There has been none. ", code("corbel up"), " makes the first."));
  return card("Last update", link(to.update(id, latest.number), `${capital(latest.kind)} #${latest.number}`), facts([
    ["Result", status(latest.result)],
    ["Message", latest.message],
    ["Changes", hasEnded(latest) && tally(latest.changes, "done")],
    ["Began", ago(latest.start)],
    ["Took", elapsed(latest.start, latest.end)],
    ["By", latest.user],
    ["Commit", latest.commit && code(latest.commit.slice(0, 12))],
  ]));
}

/** @param {api.Source | undefined} source */
function sourceCard(source) {
  if (!source) return card("Source", null, h("p", { class: "muted pad" }, "None is set. With ", code("corbel stack source set"), ", workers can preview and update this stack."));
  return card("Source", null, facts([
    ["Problem", source.problem],
    ["Repository", code(source.repository)],
    ["Branch or tag", code(source.ref ?? "HEAD")],
    ["Folder", source.dir && code(source.dir)],
    ["Worker pool", source.pool ?? "default"],
    ["May read", source.reads?.join(", ")],
    ["Drift checks", source.driftSeconds ? `Every ${duration(source.driftSeconds * 1000)}` : muted("On request")],
    ["After upstream changes", source.onUpstream && capital(source.onUpstream)],
  ]));
}

/**
 * The types of a stack's resources, the most common first.
 * @param {api.Resource[]} resources
 */
function typeCounts(resources) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const resource of resources) {
    const type = shortType(resource.type);
    if (!isMarked(resource, "root") && !isMarked(resource, "default")) counts.set(type, (counts.get(type) ?? 0) + 1);
  }
  return [...counts].toSorted(([, a], [, b]) => b - a);
}

/** @type {import("./stack.js").Tab} */
export async function overviewTab(visit) {
  const { signal, source, stack: { id } } = visit;
  let size = 0;
  const load = async () => {
    /** @type {[api.State, api.Job[]]} */
    const [{ resources, ...state }, plans] = await Promise.all([get(path`/stacks/${id}/state`, signal), get(path`/jobs?stack=${id}&status=awaiting-approval&limit=1`, signal)]);
    size = resources.length;
    // Only a stack that the server lists becomes a link.
    /** @type {api.Stack[]} */
    const stacks = state.references.length > 0 ? await get("/stacks", signal) : [];
    const references = state.references.map((name) => ({ name, id: stacks.find((stack) => `${stack.project}/${stack.name}` === name)?.id }));
    return { ...state, stack: visit.stack, types: typeCounts(resources), plan: plans.at(0), references };
  };
  const view = region(({ stack, outputs, pending, references, types, plan }) => [
    plan && notice("swap", "eye", [h("strong", {}, "A plan awaits approval. "), tally(plan.changes, "planned")], linkButton(to.job(plan.id), "Review it")),
    stack.status !== "running" && pending.length > 0 && doubtsCard(stack.name, pending),
    div("columns",
      div("column",
        card("Outputs", null, valueList(outputs, "This stack has no outputs.")),
        types.length > 0 && card("Resources by type", link(to.stack(id, "resources"), "All resources"), firstOf(h("ul", { class: "rows" }), types, 8, ([type, n]) =>
          h("li", { class: "share" }, h("a", { href: path`#/stacks/${id}/resources?q=${type}`, title: type }, type), h("progress", { "aria-hidden": "true", max: types[0][1], value: n }), number(n))))),
      div("column",
        latestCard(stack), sourceCard(source),
        references.length > 0 && card("Reads the outputs of", null, h("ul", { class: "rows" }, references.map((other) => h("li", {}, other.id ? link(to.stack(other.id), other.name) : other.name)))),
        Object.keys(stack.tags ?? {}).length > 0 && card("Tags", null, valueList(stack.tags ?? {}, "")))),
  ], await load());
  // A large state is not fetched over and over while it changes.
  visit.watchers.push(async () => (visit.stack.status === "running" && size > 1000 ? undefined : view.show(await load())));
  return [view.element];
}
