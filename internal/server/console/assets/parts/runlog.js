// Gathers the events of a run into what the pages show.
import { get, path, unlessMissing } from "../lib/client.js";

/**
 * One call to a provider. Its state is the type of its latest event.
 * @typedef {{step: api.Step, start: number, end?: number, state: string}} Bar
 */

export class RunLog {
  /** @type {Bar[]} */
  bars = [];
  /** @type {api.Step[]} */
  planned = [];
  /** @type {api.RunEvent[]} */
  messages = [];
  /** @type {string[]} */
  outputs = [];
  /** The latest of previewing and applying. */
  phase = "";
  /** The time of the latest event. */
  latest = 0;
  events = 0;
  /** Whether the run has ended, and every event that it reported is here. */
  whole = false;
  /** @type {api.Run | undefined} */
  run;
  /** @type {Map<string, Bar[]>} */
  #open = new Map();

  /**
   * @param {string} stack its ID
   * @param {string} id
   */
  constructor(stack, id) {
    this.route = path`/stacks/${stack}/runs/${id}`;
  }

  /**
   * Fetches a run, unless it was never reported or the server no longer has it.
   * @param {string} stack its ID
   * @param {string | undefined} id
   * @param {AbortSignal} signal
   */
  static async ifKept(stack, id, signal) {
    const log = id ? new RunLog(stack, id) : undefined;
    return (await log?.catchUp(signal).catch(unlessMissing)) && log;
  }

  /**
   * Fetches all the events that there are so far.
   * @param {AbortSignal} signal
   * @returns {Promise<api.Run>}
   */
  async catchUp(signal) {
    /** @type {api.RunReport} */
    const report = await get(`${this.route}?first=${this.events}`, signal);
    for (const event of report.events) this.#add(event);
    this.events += report.events.length;
    this.run = report.run;
    this.whole = !report.more && report.run.outcome !== "running";
    return report.more && report.events.length > 0 ? this.catchUp(signal) : report.run;
  }

  /** @param {api.RunEvent} event */
  #add(event) {
    const { type, step, text } = event;
    const time = Date.parse(event.time);
    this.latest = Math.max(this.latest, time);
    if (type === "previewing" || type === "applying") this.phase = type;
    else if (type === "outputs") this.outputs = text?.split("\n").filter(Boolean) ?? [];
    else if (type === "planned" && step) this.planned.push(step);
    else if (type === "started" && step) this.#start(step, time);
    else if (["done", "failed", "in-doubt"].includes(type) && step) Object.assign(this.#close(step, time), { step, end: time, state: type });
    if (text && type !== "outputs") this.messages.push(event);
  }

  /**
   * @param {api.Step} step
   * @param {number} start
   */
  #start(step, start) {
    const bar = { step, start, state: "started" };
    this.bars.push(bar);
    this.#open.set(step.urn, [...(this.#open.get(step.urn) ?? []), bar]);
  }

  /**
   * Finds the start of a step that has ended. A refresh learns its operation only then, and some steps have no start.
   * @param {api.Step} step
   * @param {number} time
   */
  #close(step, time) {
    if (!this.#open.get(step.urn)?.length) this.#start(step, time);
    const open = this.#open.get(step.urn) ?? [];
    return open.splice(Math.max(0, open.findIndex((bar) => bar.step.op === step.op)), 1)[0];
  }
}
