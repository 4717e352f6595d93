// Calls the service.

import { sessionKey } from "./session.js";

/** An answer that is no success. Status 0 stands for no answer at all. */
export class Failure extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work later. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Tells of "signedout", and of "trouble" in keeping a page current, whose detail is empty once it has passed. */
export const connection = new EventTarget();

/**
 * Joins a path, of which each interpolated value is one segment.
 * @param {TemplateStringsArray} texts
 * @param {(string | number)[]} segments
 */
export function path(texts, ...segments) {
  return texts.reduce((joined, text, index) => joined + encodeURIComponent(segments[index - 1]) + text);
}

/** @typedef {Record<string, string | number | null | undefined>} Query */

/**
 * Adds those of a query's values that are set.
 * @param {string} base
 * @param {Query} query
 */
export function withQuery(base, query) {
  const set = Object.entries(query).filter(([, value]) => value || value === 0);
  return set.length > 0 ? `${base}?${new URLSearchParams(set.map(([name, value]) => [name, String(value)]))}` : base;
}

/**
 * Reads JSON, and keeps every digit of a number that a double would round.
 * @param {string} text
 */
function parse(text) {
  const raw = Reflect.get(JSON, "rawJSON");
  if (!raw || !/[:,[]\s*-?[\d.]{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const revive = (_, value, context) => (typeof value === "number" && context && String(value) !== context.source ? raw(context.source) : value);
  return JSON.parse(text, revive);
}

/**
 * @param {string} method
 * @param {string} route
 * @param {{body?: unknown, signal?: AbortSignal}} options
 * @returns {Promise<any>}
 */
export async function call(method, route, { body, signal } = {}) {
  /** @type {RequestInit} */
  const request = { method, signal, cache: "no-store", headers: { "Corbel-Console": sessionKey(), "Content-Type": "application/json" } };
  if (body !== undefined) request.body = JSON.stringify(body);
  let response, text;
  try {
    response = await fetch(`api/v1${route}`, request);
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Failure(0, "The server does not answer.");
  }
  signal?.throwIfAborted();
  let answer;
  try {
    answer = text === "" ? undefined : parse(text);
  } catch {
    // Such as a proxy's page.
    throw new Failure(response.ok ? 502 : response.status, `The answer, with status ${response.status}, is not Corbel's.`);
  }
  if (response.ok) return answer;
  if (response.status === 401) connection.dispatchEvent(new Event("signedout"));
  throw new Failure(response.status, answer?.message ?? `The server answered with status ${response.status}.`);
}

/** @type {(route: string, signal: AbortSignal) => Promise<any>} */
export const get = (route, signal) => call("GET", route, { signal });

/**
 * Throws a failure again, unless it only says that something is not there.
 * @param {unknown} error
 * @returns {undefined}
 */
export function unlessMissing(error) {
  if (!(error instanceof Failure && error.status === 404)) throw error;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
