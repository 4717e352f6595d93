// One resource: its marks, and the pane with its values.
import { get, messageOf, path } from "../lib/client.js";
import { div, fill, h } from "../lib/dom.js";
import { ago, number, shortType } from "../lib/format.js";
import { icon } from "./icons.js";
import { badge } from "./status.js";
import { valueList } from "./values.js";
import { code, facts, firstOf, loading, muted, notice } from "./widgets.js";

/** @type {(resource: api.Resource, mark: string) => boolean} */
export const isMarked = (resource, mark) => resource.marks?.includes(mark) ?? false;

/** @param {api.Resource} resource */
export function resourceIcon(resource) {
  if (isMarked(resource, "root")) return icon("layers");
  if (isMarked(resource, "provider")) return icon("plug");
  return icon(isMarked(resource, "component") ? "folder" : "cube");
}

/** @type {[mark: string, tone: import("./widgets.js").Tone, icon: import("./icons.js").Icon, text: string][]} */
const notable = [
  ["in-doubt", "warn", "warning", "in doubt"],
  ["tainted", "warn", "warning", "tainted"],
  ["old", "bad", "clock", "old object"],
  ["protected", "info", "lock", "protected"],
  ["external", "plain", "eye", "external"],
];

/** @param {api.Resource} resource */
export const marks = (resource) => notable.filter(([mark]) => isMarked(resource, mark)).map(([, tone, name, text]) => badge(tone, name, text));

/** The resources of a stack, with what needs each. */
export class Relations {
  /** @type {Map<number, api.Resource[]>} */
  #dependents = new Map();

  /** @param {api.Resource[]} resources */
  constructor(resources) {
    this.byKey = new Map(resources.map((resource) => [resource.key, resource]));
    for (const resource of resources) this.#dependents.set(resource.key, []);
    for (const resource of resources) for (const key of resource.needs ?? []) this.#dependents.get(key)?.push(resource);
  }

  /** @param {api.Resource} resource */
  needs(resource) {
    return (resource.needs ?? []).flatMap((key) => this.byKey.get(key) ?? []);
  }

  /** @param {api.Resource} resource */
  neededBy(resource) {
    return this.#dependents.get(resource.key) ?? [];
  }
}

/**
 * The pane beside the tree and the graph.
 * @param {{stack: string, relations: Relations, signal: AbortSignal, select: (key: number) => void, elsewhere: (resource: api.Resource) => HTMLElement | false}} options
 */
export function resourcePane({ stack, relations, signal, select, elsewhere }) {
  const element = h("aside", { class: "card pane", "aria-label": "Selected resource", tabindex: 0 });
  let timer = 0;

  const related = (/** @type {string} */ title, /** @type {api.Resource[]} */ resources) => resources.length > 0 && [
    h("h3", {}, title, " ", muted(number(resources.length))),
    firstOf(h("ul", { class: "related" }), resources, 8, (other) => {
      const onclick = () => {
        select(other.key);
        element.focus({ preventScroll: true });
      };
      return h("li", {}, h("button", { type: "button", onclick }, resourceIcon(other), h("strong", {}, other.name), muted(shortType(other.type))));
    }),
  ];

  /** @type {(resource: api.Resource, into: HTMLElement) => Promise<void>} */
  const loadValues = async (resource, into) => {
    try {
      /** @type {api.ResourceDetail} */
      const { inputs, outputs, provider, created, modified } = await get(path`/stacks/${stack}/resources/${resource.key}`, signal);
      fill(into,
        h("h3", {}, "Inputs"), valueList(inputs, "None"), h("h3", {}, "Outputs"), valueList(outputs, "None"), h("h3", {}, "Record"),
        facts([["URN", code(resource.urn)], ["Provider", provider && code(provider)], ["Created", created && ago(created)], ["Modified", modified && ago(modified)]]));
    } catch (error) {
      fill(into, div("pad", notice("bad", "cross", messageOf(error))));
    }
  };

  const show = (/** @type {api.Resource} */ resource) => {
    const values = div("", loading("Loading its values…"));
    fill(element,
      h("header", {}, div("two-lines", h("h2", {}, resourceIcon(resource), resource.name), muted(shortType(resource.type))), div("actions", marks(resource), elsewhere(resource))),
      resource.id && facts([["ID", code(resource.id)]]),
      related("Needs", relations.needs(resource)), related("Needed by", relations.neededBy(resource)), values);
    element.scrollTop = 0;
    // A held arrow key passes many resources, and only the last is fetched.
    clearTimeout(timer);
    timer = setTimeout(() => loadValues(resource, values), 100);
  };
  return { element, show };
}
