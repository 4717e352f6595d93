// What surrounds every page: navigation, search, the theme and who is signed in.
import { grantsText, isAdmin } from "../lib/access.js";
import { call, connection, get, messageOf } from "../lib/client.js";
import { div, fill, h, span } from "../lib/dom.js";
import { date } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { to } from "../lib/routes.js";
import { isDark, switchTheme, theme } from "../lib/theme.js";
import { icon } from "./icons.js";
import { button, iconButton, link, notice } from "./widgets.js";

export const logo = () => h("img", { src: "assets/logo.svg", alt: "", width: 26, height: 26 });

/** @param {AbortSignal} signal */
function themeSwitch(signal) {
  const control = button({ class: "square", "aria-label": "Dark theme", title: "Switch the theme", onclick: switchTheme });
  const show = () => fill(control, icon(isDark() ? "sun" : "moon")).setAttribute("aria-pressed", String(isDark()));
  theme.addEventListener("change", show, { signal });
  show();
  return control;
}

/** @param {AbortSignal} signal */
function searchForm(signal) {
  const input = h("input", { type: "search", placeholder: "Search resources", "aria-label": "Search every stack", "aria-keyshortcuts": "/", autocomplete: "off", spellcheck: "false" });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || document.activeElement?.matches("input, dialog *")) return;
    event.preventDefault();
    input.focus();
  }, { signal });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = to.search(input.value.trim());
    input.value = "";
  };
  return h("form", { class: "field", role: "search", onsubmit }, icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/"));
}

/**
 * Counts the plans that await approval.
 * @param {AbortSignal} signal
 */
function awaitingCount(signal) {
  const element = h("span", { class: "pill", hidden: true });
  const refresh = async () => {
    // The page reports a server that is down; a count is not worth a second warning.
    const { length } = await get("/jobs?status=awaiting-approval&limit=100", signal).catch(() => []);
    fill(element, length < 100 ? length : "99+", span("unseen", " awaiting approval")).hidden = length === 0;
  };
  void refresh();
  poll(signal, 10_000, refresh);
  addEventListener("hashchange", refresh, { signal });
  return element;
}

/**
 * @param {api.Token} token
 * @param {AbortSignal} signal aborts when the session ends
 * @param {() => void} signedOut
 */
export function frame(token, signal, signedOut) {
  const main = h("main", { tabindex: -1 });
  const trouble = h("div", { class: "trouble", role: "alert" });
  const warn = (/** @type {string | undefined} */ text) => trouble.textContent === (text ?? "") || fill(trouble, text && notice("warn", "warning", text));
  connection.addEventListener("trouble", (event) => warn(event instanceof CustomEvent && event.detail ? `This page may be out of date. ${event.detail}` : undefined), { signal });
  const signOut = () => call("DELETE", "/session").then(signedOut, (error) => warn(`You are still signed in. ${messageOf(error)}`));

  const sections = [link(to.stacks, "Stacks"), link(to.jobs, "Jobs", awaitingCount(signal)), ...(isAdmin(token) ? [link(to.audit, "Audit log")] : [])];
  const showSection = (/** @type {string} */ name) => {
    for (const section of sections) section.ariaCurrent = section.getAttribute("href") === `#/${name}` ? "page" : null;
  };
  const skip = (/** @type {Event} */ event) => {
    event.preventDefault();
    main.focus();
  };
  const bar = h("header", { class: "top" }, div("top-inner",
    h("a", { class: "skip button", href: "#/", onclick: skip }, "Skip to the content"),
    h("a", { class: "brand", href: to.stacks }, logo(), "Corbel"),
    h("nav", { "aria-label": "Main" }, sections),
    searchForm(signal),
    div("account", h("span", { class: "who", title: `${grantsText(token)}, until ${date(token.expires)}` }, span("unseen", "Signed in as "), token.name),
      themeSwitch(signal), iconButton("leave", "Sign out", signOut))));
  return { elements: [bar, trouble, main], main, showSection };
}
