// The console's addresses. They follow the #, so the server needs to know none of them.
import { path, withQuery } from "./client.js";

/**
 * What a page is given. The signal aborts when the reader leaves it.
 * @typedef {{signal: AbortSignal, token: api.Token, parts: string[], query: URLSearchParams}} Visit
 */
/** @typedef {{title: string, content: import("./dom.js").Leaf[]}} Page */

export const to = {
  stacks: "#/stacks",
  jobs: "#/jobs",
  audit: "#/audit",
  search: (/** @type {string} */ q) => withQuery("#/search", { q }),
  job: (/** @type {string} */ id) => path`#/jobs/${id}`,
  /** @type {(id: string, tab?: string) => string} */
  stack: (id, tab) => (tab ? path`#/stacks/${id}/${tab}` : path`#/stacks/${id}`),
  /** @type {(id: string, key: number, tab?: string) => string} */
  resource: (id, key, tab = "resources") => path`#/stacks/${id}/${tab}?key=${key}`,
  /** @type {(id: string, number: number) => string} */
  update: (id, number) => path`#/stacks/${id}/history/${number}`,
  /** @type {(id: string, run: string) => string} */
  run: (id, run) => path`#/stacks/${id}/runs/${run}`,
};

/** Reads the present address. One that is malformed, or would climb out of an API path, leads nowhere. */
export function address() {
  const [, route = "", query = ""] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const parts = route.split("/").filter(Boolean);
  return { parts: parts.every((part) => /^[\w-]+$/.test(part)) ? parts : ["nowhere"], query: new URLSearchParams(query) };
}

/**
 * The present address with some of its query changed.
 * @param {import("./client.js").Query} changes
 */
export function here(changes) {
  const { parts, query } = address();
  return withQuery(`#/${parts.join("/")}`, { ...Object.fromEntries(query), ...changes });
}

let noting = 0;

/**
 * Notes a filter or a selection in the address, so that it can be shared, without leaving the page.
 * @param {import("./client.js").Query} changes
 */
export function remember(changes) {
  const from = location.hash;
  clearTimeout(noting);
  // Browsers limit how often history may change, and a held arrow key would pass that.
  noting = setTimeout(() => location.hash === from && history.replaceState(null, "", here(changes)), 150);
}

/** Loads the present page afresh. */
export const reload = () => window.dispatchEvent(new Event("hashchange"));
