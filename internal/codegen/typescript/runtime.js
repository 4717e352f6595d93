// Makes the classes and functions that index.d.ts declares, each when it is first used.
// @ts-check
"use strict";
const pulumi = require("@pulumi/pulumi");

/**
 * @typedef {object} Package
 * @property {string} name
 * @property {string} [declaration] what the project has to declare, if anything
 *
 * @typedef {object} Member
 * @property {"resource" | "component" | "provider" | "function" | "outputFunction"} kind
 * @property {string} token
 * @property {string[]} [outputs]
 * @property {[string, string][]} [renamed] the outputs that are named like a member of the base class
 * @property {string[]} [secretInputs]
 * @property {string[]} [secretOutputs]
 * @property {[string, unknown][]} [constants]
 * @property {string[]} [formerTypes]
 * @property {string[]} [replaceOnChanges]
 * @property {boolean} [wrapped]
 */

/**
 * Undeclared, the package's name would mean another provider. Corbel lists what the project declares.
 * @param {Package} pkg
 */
function checkDeclared({ name, declaration }) {
  const declared = process.env.CORBEL_DECLARED_PACKAGES;
  if (declaration && declared && !JSON.parse(declared).includes(name)) {
    throw new pulumi.RunError(
      `the project does not declare the package ${name}, which this SDK was generated for. ` +
        `Add \`${name}: ${declaration}\` under \`packages:\` in the project file.`,
    );
  }
}

/**
 * The base class turns each input that is no Output into text, which a property named toString prevents.
 * @param {unknown} value
 * @returns {unknown}
 */
function printable(value) {
  const hides = (/** @type {any} */ part) => typeof part === "object" && part !== null && typeof part.toString !== "function";
  return [value].flat(Infinity).some(hides) ? pulumi.output(value) : value;
}

/**
 * The base class makes an Output of each key.
 * @param {Member} member
 * @param {pulumi.Inputs | undefined} args
 * @returns {pulumi.Inputs}
 */
function properties(member, args) {
  const all = new Map((member.outputs || []).map((name) => [name, /** @type {unknown} */ (undefined)]));
  for (const [name, value] of Object.entries(args || {})) {
    const isSecret = value !== undefined && value !== null && (member.secretInputs || []).includes(name);
    all.set(name, isSecret ? pulumi.secret(value) : printable(value));
  }
  return Object.fromEntries([...all, ...(member.constants || [])]);
}

/**
 * @param {Member} member
 * @param {pulumi.CustomResourceOptions | undefined} opts
 * @returns {pulumi.CustomResourceOptions}
 */
function options({ formerTypes, secretOutputs, replaceOnChanges }, opts) {
  const all = { ...opts };
  if (formerTypes && !all.id) {
    all.aliases = [...(all.aliases || []), ...formerTypes.map((type) => ({ type }))];
  }
  if (secretOutputs) {
    all.additionalSecretOutputs = [...new Set([...(all.additionalSecretOutputs || []), ...secretOutputs])];
  }
  if (replaceOnChanges) {
    all.replaceOnChanges = [...(all.replaceOnChanges || []), ...replaceOnChanges];
  }
  return all;
}

/**
 * Moves aside the properties that hide a method of the base class.
 * @param {Member} member
 * @param {Record<string, any>} resource
 * @param {object} base
 */
function uncover(member, resource, base) {
  for (const [name, instead] of member.renamed || []) {
    resource[instead] = resource[name];
  }
  for (const name of Object.keys(resource).filter((key) => key in base)) {
    delete resource[name];
  }
}

/**
 * @param {Package} pkg
 * @param {Member} member
 * @returns {Function}
 */
function resourceClass(pkg, member) {
  const { kind, token } = member;
  /** @type {any} */
  const Base = kind === "provider" ? pulumi.ProviderResource : kind === "component" ? pulumi.ComponentResource : pulumi.CustomResource;
  class Generated extends Base {
    /**
     * @param {string} name
     * @param {pulumi.Inputs} [args]
     * @param {pulumi.CustomResourceOptions} [opts]
     */
    constructor(name, args, opts) {
      checkDeclared(pkg);
      const remote = kind === "component" ? [true] : [];
      super(kind === "provider" ? pkg.name : token, name, properties(member, args), options(member, opts), ...remote);
      uncover(member, this, Base.prototype);
    }

    /** @param {any} value */
    static isInstance(value) {
      return value !== undefined && value !== null && value.__pulumiType === token;
    }
  }
  /** @type {(name: string, id: pulumi.Input<string>, state?: pulumi.Inputs, opts?: pulumi.CustomResourceOptions) => Generated} */
  const get = (name, id, state, opts) => {
    if (!id) { // or the base class would create one
      throw new pulumi.RunError(`reading ${name}, of type ${token}, needs an ID`);
    }
    return new Generated(name, state, { ...opts, id });
  };
  return kind === "resource" ? Object.assign(Generated, { get }) : Generated;
}

/**
 * @param {Package} pkg
 * @param {Member} member
 * @returns {(args?: pulumi.Inputs, opts?: pulumi.InvokeOutputOptions) => unknown}
 */
function invoker(pkg, { kind, token, wrapped }) {
  /** @param {any} result */
  const unwrap = (result) => (wrapped ? Object.values(result || {})[0] : result || {});
  return (args = {}, opts = {}) => {
    checkDeclared(pkg);
    return kind === "function"
      ? pulumi.runtime.invoke(token, args, opts).then(unwrap)
      : pulumi.runtime.invokeOutput(token, args, opts).apply(unwrap);
  };
}

/**
 * @param {object} target
 * @param {Package} pkg
 * @returns {(name: string, describe: () => Member) => void}
 */
exports.definer = (target, pkg) => (name, describe) => {
  /** @type {Function | undefined} */
  let made;
  const make = () => {
    const member = describe();
    const isFunction = member.kind === "function" || member.kind === "outputFunction";
    return Object.defineProperty(isFunction ? invoker(pkg, member) : resourceClass(pkg, member), "name", { value: name });
  };
  Object.defineProperty(target, name, { enumerable: true, get: () => made || (made = make()) });
};
