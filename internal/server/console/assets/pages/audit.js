// Who did what, for admins.
import { get, withQuery } from "../lib/client.js";
import { div, h } from "../lib/dom.js";
import { date } from "../lib/format.js";
import { here } from "../lib/routes.js";
import { badge } from "../parts/status.js";
import { code, empty, heading, link, linkButton, pager, pageSize, table, twoLines } from "../parts/widgets.js";

/** @type {(visit: import("../lib/routes.js").Visit) => Promise<import("../lib/routes.js").Page>} */
export async function auditPage({ signal, query }) {
  const project = query.get("project");
  /** @type {api.AuditEntry[]} */
  const entries = await get(withQuery("/audit", { project, before: query.get("before"), limit: pageSize }), signal);
  const list = table("Audit log", entries, [
    ["Time", (entry) => h("time", { datetime: entry.time }, date(entry.time)), "lead"],
    ["Who", (entry) => twoLines(entry.actor, entry.address)],
    ["Action", (entry) => div("inline", code(entry.action), entry.refused && badge("bad", "stop", "Refused"))],
    ["Where", (entry) => entry.project && [link(here({ project: entry.project, before: null }), entry.project), entry.stack && ` / ${entry.stack}`]],
    ["Detail", (entry) => entry.detail, "wide"],
  ]);
  return {
    title: "Audit log",
    content: [
      heading("Audit log", project ? `Project ${project}, newest first` : "What was done, or refused, newest first", project && linkButton(here({ project: null, before: null }), "All projects")),
      div("card", entries.length > 0 ? list : empty("clock", "No entries")),
      pager(query, entries.map((entry) => entry.id)),
    ],
  };
}
