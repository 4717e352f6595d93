// Loads a stack's resources for the tree and the graph.
import { get, path } from "../lib/client.js";
import { region } from "../lib/dom.js";
import { reload } from "../lib/routes.js";
import { button, notice } from "./widgets.js";

/**
 * Rebuilding either view would lose the reader's place, so a change of the stack only brings a notice.
 * @param {import("../pages/stack.js").StackVisit} visit
 */
export async function loadResources(visit) {
  const version = () => `${visit.stack.latest?.number} ${visit.stack.latest?.result}`;
  const loaded = version();
  /** @type {api.State} */
  const { resources } = await get(path`/stacks/${visit.stack.id}/state`, visit.signal);
  const outdated = region((is) => is && notice("info", "info", "The stack has changed since this was loaded.", button({ onclick: reload }, "Load it again")), false);
  visit.watchers.push(() => outdated.show(version() !== loaded && visit.stack.status !== "running"));
  return { resources, outdated: outdated.element };
}
