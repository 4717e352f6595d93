// Starts the console, and shows the page that the address names.
import { call, connection, Failure, messageOf } from "./lib/client.js";
import { div, fill, h, keepingFocus, visible } from "./lib/dom.js";
import { refreshTimes } from "./lib/format.js";
import { address, reload, to } from "./lib/routes.js";
import { startTheme } from "./lib/theme.js";
import { auditPage } from "./pages/audit.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { searchPage } from "./pages/search.js";
import { signInPage } from "./pages/signin.js";
import { stackPage } from "./pages/stack.js";
import { stacksPage } from "./pages/stacks.js";
import { frame } from "./parts/frame.js";
import { icon } from "./parts/icons.js";
import { button, linkButton, loading } from "./parts/widgets.js";

/** @import { Page, Visit } from "./lib/routes.js" */

/**
 * Who is signed in, and the frame around their pages.
 * @type {{token: api.Token, ended: AbortController, frame: ReturnType<typeof frame>} | undefined}
 */
let session;
let visit = new AbortController();

/** @type {(visit: Visit) => Promise<Page>} */
function open(current) {
  const [section = "stacks", ...rest] = current.parts;
  if (section === "stacks") return rest.length > 0 ? stackPage(current) : stacksPage(current);
  if (section === "jobs" && rest.length < 2) return rest.length > 0 ? jobPage(current) : jobsPage(current);
  if (section === "search" && rest.length === 0) return searchPage(current);
  if (section === "audit" && rest.length === 0) return auditPage(current);
  return Promise.reject(new Failure(404, "The console has no such page."));
}

/**
 * @param {unknown} error
 * @returns {Page}
 */
function errorPage(error) {
  // Anything but a failed request is a fault of the console's own.
  if (!(error instanceof Failure)) reportError(error);
  const status = error instanceof Failure ? error.status : 500;
  const title = { 0: "The server cannot be reached", 403: "Your token may not see this", 404: "Not found" }[status] ?? "This page could not be loaded";
  const way = status === 403 || status === 404 ? linkButton(to.stacks, "All stacks") : button({ onclick: reload }, "Try again");
  return { title, content: [div("card", div("empty", icon(status === 404 ? "search" : "warning"), h("h1", {}, title), h("p", {}, messageOf(error)), way))] };
}

async function navigate() {
  if (!session) return start();
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { token, frame: { main, showSection } } = session;
  const { parts, query } = address();
  showSection(parts[0] ?? "stacks");
  // The page that is leaving stays for a moment, which spares a quick one its flicker.
  const waiting = setTimeout(() => signal.aborted || fill(main, loading("Loading…")), 300);
  const page = await open({ signal, token, parts, query }).catch((error) => (signal.aborted ? undefined : errorPage(error)));
  clearTimeout(waiting);
  if (!page || signal.aborted) return;
  document.title = `${visible(page.title)} · Corbel`;
  const onTab = document.activeElement?.closest(".tabs");
  const kept = keepingFocus(main, () => fill(main, page.content));
  if (onTab && kept) return;
  const first = main.querySelector("[data-first]");
  (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {api.Token} token */
function begin(token) {
  session?.ended.abort();
  const ended = new AbortController();
  session = { token, ended, frame: frame(token, ended.signal, () => end()) };
  fill(document.body, session.frame.elements);
  void navigate();
}

/**
 * Drops all that was shown. The address stays, so signing in leads back to it.
 * @param {string} [why]
 */
function end(why) {
  visit.abort();
  session?.ended.abort();
  session = undefined;
  document.title = "Sign in · Corbel";
  fill(document.body, signInPage(begin, why));
  document.querySelector("input")?.focus();
}

async function start() {
  try {
    begin(await call("GET", "/whoami"));
  } catch (error) {
    if (error instanceof Failure && error.status === 401) end();
    else fill(document.body, h("main", {}, errorPage(error).content));
  }
}

startTheme();
setInterval(refreshTimes, 15_000);
connection.addEventListener("signedout", () => session && end("Your session has ended. Sign in again to go on where you were."));
addEventListener("hashchange", navigate);
void start();
