// Numbers, times and names in words.
import { h } from "./dom.js";

const numbers = new Intl.NumberFormat("en");
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} n */
export const number = (n) => numbers.format(n);

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  if (seconds < 60) return `${Math.floor(seconds)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${Math.floor(seconds % 60)}s`.replace(" 0s", "");
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`.replace(" 0m", "");
}

/** @type {(start?: string, end?: string) => string | undefined} */
export const elapsed = (start, end) => start && end && duration(Date.parse(end) - Date.parse(start));

/** @param {string} time */
export const date = (time) => dates.format(new Date(time));

/** @param {string} time */
function relative(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return `${minutes < 1440 ? count(Math.floor(minutes / 60), "hour") : count(Math.floor(minutes / 1440), "day")} ago`;
}

/** @param {string} time */
export const ago = (time) => h("time", { class: "ago", datetime: time, title: date(time) }, relative(time));

/** Brings up to date what ago has made. */
export function refreshTimes() {
  for (const time of document.querySelectorAll("time.ago")) time.textContent = relative(time.getAttribute("datetime") ?? "");
}

/** A stack has few types, and each key of a search asks for that of every resource. */
const shortTypes = new Map([["pulumi:pulumi:Stack", "stack"]]);

/**
 * A type as programs write it: aws:s3/bucket:Bucket is aws:s3:Bucket.
 * @param {string} token
 */
export function shortType(token) {
  let short = shortTypes.get(token);
  if (short === undefined) shortTypes.set(token, (short = token.replace(/^([^:]+):([^:/]+)\/[^:]+:/, "$1:$2:").replace(/^([^:]+):index:/, "$1:")));
  return short;
}

/**
 * Makes a test of whether a text has every word of a search, in any case.
 * @param {string} search
 */
export function matcher(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {string} */ text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

/**
 * What a search for a resource or a step looks at.
 * @param {{name: string, type: string, id?: string}} resource
 */
export const searchable = (resource) => `${resource.name} ${resource.type} ${shortType(resource.type)} ${resource.id ?? ""}`;
