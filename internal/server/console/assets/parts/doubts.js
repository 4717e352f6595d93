// Operations in doubt, with the commands that settle them.
import { div, h, visible } from "../lib/dom.js";
import { ago, count, shortType } from "../lib/format.js";
import { icon } from "./icons.js";
import { code, facts, firstOf, muted } from "./widgets.js";

/**
 * Quotes a word for a POSIX shell, since readers paste these commands.
 * @param {string} word
 */
export const quoted = (word) => (/^[\w@%+:,./][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * @param {string} stack its name
 * @param {api.Doubt[]} doubts
 */
export function doubtsCard(stack, doubts) {
  const recover = `corbel recover --stack ${quoted(stack)}`;
  const row = (/** @type {api.Doubt} */ doubt) => {
    const name = doubts.some((other) => other !== doubt && other.name === doubt.name) ? doubt.urn : doubt.name;
    /** @type {[string, string][]} */
    let answers = [["If nothing happened", `${recover} --drop ${quoted(name)}`]];
    if (doubt.action === "creating") answers = [["If it exists", `${recover} --adopt ${quoted(`${name}=ID`)}`], ["If it does not", answers[0][1]]];
    // What is shown of such a name is not what a shell would need.
    if (visible(name) !== name) answers = [["To be asked", recover]];
    return h("li", {},
      div("", h("strong", {}, doubt.name), " ", muted(`${shortType(doubt.type)} · began ${doubt.action} `, ago(doubt.since))),
      facts(answers.map(([when, command]) => [when, h("code", { class: "command" }, command)])));
  };
  return h("section", { class: "card alarm warn" },
    h("header", {}, h("h2", {}, icon("warning"), `${count(doubts.length, "operation")} in doubt`)),
    h("p", { class: "pad" }, "A run stopped before it could record how these ended. Look at the real objects, then answer in the project's folder. ",
      code(recover), " asks about each in turn."),
    firstOf(h("ul", { class: "rows" }), doubts, 10, row));
}
