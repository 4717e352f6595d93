// Light or dark: the system's choice, until the reader makes another.

const key = "corbel-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

/** @type {string | null} */
let chosen = null;

/** Tells of each "change". */
export const theme = new EventTarget();

export const isDark = () => document.documentElement.dataset.theme === "dark";

function apply() {
  document.documentElement.dataset.theme = chosen ?? systemTheme();
  theme.dispatchEvent(new Event("change"));
}

export function startTheme() {
  try {
    chosen = localStorage.getItem(key);
  } catch {
    // Storage is turned off.
  }
  system.addEventListener("change", apply);
  apply();
}

/** Switches to the other theme. If that is the system's, the console follows the system again. */
export function switchTheme() {
  const next = isDark() ? "light" : "dark";
  chosen = next === systemTheme() ? null : next;
  apply();
  try {
    if (chosen) localStorage.setItem(key, chosen);
    else localStorage.removeItem(key);
  } catch {
    // The choice lasts as long as the page.
  }
}
