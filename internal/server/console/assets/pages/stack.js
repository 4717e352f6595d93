// What all the pages of one stack share: its heading, its tabs and its latest state.
import { whyNotRun } from "../lib/access.js";
import { call, Failure, get, path, unlessMissing } from "../lib/client.js";
import { div, h, region, span } from "../lib/dom.js";
import { ago, capital, count } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { to } from "../lib/routes.js";
import { confirm } from "../parts/confirm.js";
import { icon } from "../parts/icons.js";
import { driftStatus, isCounted, stackStatus } from "../parts/status.js";
import { button, code, heading, linkButton, notice } from "../parts/widgets.js";
import { driftTab } from "./drift.js";
import { graphTab } from "./graph.js";
import { historyTab } from "./history.js";
import { jobsTab } from "./jobs.js";
import { overviewTab } from "./overview.js";
import { resourcesTab } from "./resources.js";
import { liveTab, runTab, updateTab } from "./update.js";

/** @import { Page, Visit } from "../lib/routes.js" */
/**
 * What a tab is given. Its stack is kept current, and each of its watchers is called after that has changed.
 * @typedef {Visit & {stack: api.Stack, source: api.Source | undefined, watchers: (() => unknown)[]}} StackVisit
 */
/** @typedef {(visit: StackVisit) => Promise<import("../lib/dom.js").Leaf[]>} Tab */

const tabs = ["", "resources", "graph", "history", "drift", "jobs"];

/**
 * What follows a stack's ID in an address, with the tab that it belongs to.
 * @type {Map<string, [string, Tab]>}
 */
const pages = new Map([
  ["", ["", overviewTab]],
  ["resources", ["resources", resourcesTab]],
  ["graph", ["graph", graphTab]],
  ["history", ["history", historyTab]],
  ["history/*", ["history", updateTab]],
  ["runs/*", ["history", runTab]],
  ["live", ["history", liveTab]],
  ["drift", ["drift", driftTab]],
  ["jobs", ["jobs", jobsTab]],
]);

/** @param {StackVisit} visit */
function jobButtons({ stack, source, token, signal }) {
  if (!source || whyNotRun(token, stack.project, "read")) return undefined;
  const why = source.problem;
  const drifted = Boolean(stack.drift?.drifted);
  const ask = (/** @type {string} */ kind, /** @type {string} */ what, /** @type {string} */ effect) => () => confirm(signal, {
    title: `Queue a ${what} of ${stack.project}/${stack.name}?`,
    body: h("p", {}, "A worker will run the code in ", code(source.repository), `. ${effect}`),
    verb: `Queue the ${what}`,
    act: async () => {
      /** @type {api.Job} */
      const job = await call("POST", path`/stacks/${stack.id}/jobs`, { body: { kind, refresh: (kind === "preview" && drifted) || undefined } });
      location.hash = to.job(job.id);
    },
  });
  const state = { disabled: Boolean(why), "aria-describedby": why && "why-no-jobs" };
  return [
    why && h("span", { id: "why-no-jobs", class: "muted small" }, why),
    button({ ...state, onclick: ask("drift", "drift check", "It compares the stack with the real objects, and changes nothing.") }, icon("drift"), "Check for drift"),
    button({ ...state, class: why ? "" : "primary", onclick: ask("preview", "preview", `${drifted ? "It reads every resource first, so as to mend the drift. " : ""}Nothing changes until somebody approves its plan, which takes the place of any that awaits approval now.`) }, icon("play"), "Preview"),
  ];
}

/** @param {api.Stack} stack */
function runningNotice({ id, status, latest }) {
  if (status !== "running") return false;
  const what = latest?.result === "running" ? [h("strong", {}, `${capital(latest.kind)} #${latest.number} is running.`), " It began ", ago(latest.start), "."] : h("strong", {}, "A run holds this stack.");
  return notice("info", "spinner", what, linkButton(to.stack(id, "live"), "Watch it live"));
}

/** @type {(visit: Visit) => Promise<Page>} */
export async function stackPage(outer) {
  const { signal, parts: [, id, name = "", ...rest] } = outer;
  const page = pages.get(name + "/*".repeat(rest.length));
  if (!page) throw new Failure(404, "A stack has no such page.");
  const [stack, source] = await Promise.all([get(path`/stacks/${id}`, signal), get(path`/stacks/${id}/source`, signal).catch(unlessMissing)]);
  /** @type {StackVisit} */
  const visit = { ...outer, stack, source, watchers: [] };
  const [tab, render] = page;
  const content = visit.stack.problem ? [] : await render(visit);

  const about = region((now) => [stackStatus(now), now.drift && !now.drift.stale && driftStatus(now.drift), isCounted(now) && span("", count(now.resources, "resource"))], visit.stack);
  const notices = region((now) => [now.problem && notice("bad", "warning", now.problem), rest.length === 0 && name !== "live" && runningNotice(now)], visit.stack);
  let told = JSON.stringify(stack);
  poll(signal, 2000, async () => {
    visit.stack = await get(path`/stacks/${id}`, signal);
    about.show(visit.stack);
    notices.show(visit.stack);
    const now = JSON.stringify(visit.stack);
    if (now !== told) await Promise.all(visit.watchers.map((watcher) => watcher()));
    told = now;
  });

  const title = (/** @type {string} */ each) => capital(each || "overview");
  return {
    title: `${title(tab)} · ${stack.project}/${stack.name}`,
    content: [
      div("stack-head",
        heading([span("project", stack.project, " / "), stack.name], about.element, jobButtons(visit)),
        h("nav", { class: "tabs", "aria-label": "Stack" }, tabs.map((each) => h("a", { href: to.stack(id, each), "aria-current": each === tab && "page" }, title(each))))),
      notices.element, ...content,
    ],
  };
}
