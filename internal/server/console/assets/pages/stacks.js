// Every stack that the token may read.
import { get } from "../lib/client.js";
import { div, h, region, span } from "../lib/dom.js";
import { ago, capital, count, matcher, number } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { remember, to } from "../lib/routes.js";
import { quoted } from "../parts/doubts.js";
import { driftStatus, hasEnded, isCounted, stackStatus, tally } from "../parts/status.js";
import { code, empty, filterField, heading, link, muted, table, twoLines } from "../parts/widgets.js";

const mostRows = 300;

/** @type {[name: string, title: string, tone: string, test: (stack: api.Stack) => boolean][]} */
const groups = [
  ["", "Stacks", "plain", () => true],
  ["running", "Running", "info", (stack) => stack.status === "running"],
  ["failing", "Need attention", "bad", (stack) => Boolean(stack.problem) || ["failed", "interrupted", "needs-recovery"].includes(stack.status)],
  ["drifted", "Drifted", "warn", ({ drift }) => Boolean(drift?.drifted && !drift.stale)],
];

/** @param {api.Stack} stack */
function lastUpdate({ id, latest, problem, status }) {
  if (problem) return muted(problem);
  if (status === "running") return twoLines(link(to.stack(id, "live"), "Watch it live"), latest?.result === "running" && [`#${latest.number} began `, ago(latest.start), latest.user && ` · ${latest.user}`]);
  if (!latest) return muted("None yet");
  return twoLines(link(to.update(id, latest.number), `#${latest.number} `, latest.message || capital(latest.kind)), [ago(latest.end ?? latest.start), latest.user && ` · ${latest.user}`]);
}

/** @param {api.Stack[]} stacks */
const stackTable = (stacks) => table("Stacks", stacks, [
  ["Stack", (stack) => h("a", { class: "name", href: to.stack(stack.id) }, span("project", stack.project, " / "), stack.name), "lead"],
  ["Status", stackStatus],
  ["Drift", (stack) => (stack.drift?.drifted && !stack.drift.stale ? link(to.stack(stack.id, "drift"), driftStatus(stack.drift)) : driftStatus(stack.drift))],
  ["Resources", (stack) => isCounted(stack) && number(stack.resources), "figure"],
  ["Last update", lastUpdate, "wide"],
  ["Changes", ({ latest }) => latest && hasEnded(latest) && tally(latest.changes, "done", "symbols")],
]);

/** @type {(visit: import("../lib/routes.js").Visit) => Promise<import("../lib/routes.js").Page>} */
export async function stacksPage({ signal, query }) {
  /** @type {api.Stack[]} */
  let stacks = await get("/stacks", signal);
  let [search, group] = [query.get("q") ?? "", query.get("only") ?? ""];

  const current = () => {
    const [matches, inGroup] = [matcher(search), (groups.find(([name]) => name === group) ?? groups[0])[3]];
    const text = (/** @type {api.Stack} */ stack) => `${stack.project}/${stack.name} ${stack.status} ${Object.entries(stack.tags ?? {}).map((tag) => tag.join("=")).join(" ")}`;
    return { any: stacks.length > 0, found: stacks.filter((stack) => inGroup(stack) && matches(text(stack))) };
  };
  const list = region(({ any, found }) => {
    const login = `corbel login ${quoted(location.origin + location.pathname.replace(/\/[^/]*$/, ""))}`;
    if (!any) return div("card", empty("layers", "No stacks yet", "Run ", code(login), " and then ", code("corbel up"), " in a project. Only the projects that your token may read appear here."));
    if (found.length === 0) return div("card", empty("search", "No stack matches", "The filter looks at projects, names, states and tags."));
    return div("card", stackTable(found.slice(0, mostRows)), found.length > mostRows && h("p", { class: "muted pad" }, `These are the first ${mostRows} of ${count(found.length, "stack")}. Filter to see the others.`));
  }, current());

  const totals = () => ({ chosen: group, sizes: groups.map(([, , , test]) => stacks.filter(test).length) });
  const tiles = region(({ chosen, sizes }) => h("div", { class: "tiles", role: "group", "aria-label": "Show" }, groups.map(([name, title, tone], index) =>
    h("button", { type: "button", class: "tile", "aria-pressed": String(name === chosen), "data-control": title, onclick: () => refilter(search, name) },
      muted(title), h("strong", { class: name && sizes[index] > 0 && tone }, number(sizes[index]))))), totals());

  const show = () => {
    tiles.show(totals());
    list.show(current());
  };
  const refilter = (/** @type {string} */ q, /** @type {string} */ only) => {
    [search, group] = [q, only];
    remember({ q, only });
    show();
  };
  poll(signal, 3000, async () => {
    stacks = await get("/stacks", signal);
    show();
  });
  return { title: "Stacks", content: [heading("Stacks", null, filterField("Filter stacks", search, (text) => refilter(text, group))), tiles.element, list.element] };
}
