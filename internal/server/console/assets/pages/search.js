// Finds resources in every stack that the token may read.
import { get, messageOf, withQuery } from "../lib/client.js";
import { div, fill, h } from "../lib/dom.js";
import { count, shortType } from "../lib/format.js";
import { remember, to } from "../lib/routes.js";
import { marks } from "../parts/resource.js";
import { code, empty, filterField, heading, link, notice, table } from "../parts/widgets.js";

const limit = 200;

/** @param {api.Found} found */
const results = ({ matches, unread }) => [
  unread?.length ? notice("warn", "warning", `These stacks could not be searched: ${unread.join(", ")}`) : undefined,
  div("card", matches.length === 0 ? empty("search", "No resource matches", "A match has every word in its name, type or ID.") : table("Matches", matches, [
    ["Resource", ({ stackId, resource }) => div("inline", h("a", { class: "name", href: to.resource(stackId, resource.key) }, resource.name), marks(resource)), "lead"],
    ["Type", ({ resource }) => shortType(resource.type)],
    ["Stack", (match) => link(to.stack(match.stackId), `${match.project} / ${match.stack}`)],
    ["ID", ({ resource }) => resource.id && code(resource.id.length > 120 ? `${resource.id.slice(0, 120)}…` : resource.id), "wide"],
  ])),
];

/** @type {(visit: import("../lib/routes.js").Visit) => Promise<import("../lib/routes.js").Page>} */
export async function searchPage({ signal, query }) {
  const [list, counted] = [div("region"), h("span", { role: "status" })];
  let latest = query.get("q") ?? "";
  let timer = 0;
  const search = async (/** @type {string} */ q) => {
    /** @type {api.Found | undefined} */
    const found = q.trim() ? await get(withQuery("/search", { q, limit }), signal) : undefined;
    if (q !== latest) return;
    fill(counted, !found ? "Across every stack that you may read" : found.more ? `The first ${count(found.matches.length, "resource")}; add a word to narrow them` : count(found.matches.length, "resource"));
    fill(list, found ? results(found) : div("card", empty("search", "Search every stack", "Type part of a resource's name, type or ID.")));
  };
  const trySearch = (/** @type {string} */ q) => search(q).catch((error) => q === latest && fill(list, notice("bad", "cross", messageOf(error))));
  const field = filterField("Name, type or ID", latest, (q) => {
    latest = q;
    remember({ q });
    clearTimeout(timer);
    timer = setTimeout(() => trySearch(q), 250);
  });
  field.classList.add("large");
  field.querySelector("input")?.setAttribute("data-first", "");
  await trySearch(latest);
  return { title: "Search", content: [heading("Search", counted), field, list] };
}
