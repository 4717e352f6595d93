// The SDK does not wait for an apply whose result nothing uses, so the resources that its callback
// has yet to declare would be deleted. This keeps count of the applies that have not finished.
"use strict";
const Module = require("node:module");
const path = require("node:path");
const { place } = require("./shared.js");

// How long a component waits for an apply before it says so, in milliseconds.
const patience = 10000;

// afterLoading shows patch each module that finishes loading, so it reaches every copy of the SDK.
function afterLoading(patch) {
  const { load } = Module.prototype;
  Module.prototype.load = function (file) {
    const result = load.call(this, file);
    patch(file, this.exports);
    return result;
  };
}

// trackApplies keeps each unfinished apply in the map that unfinished returns when the apply is
// made: an error that holds its place, and a promise of its end.
function trackApplies(unfinished) {
  afterLoading((file, exported) => {
    if (!file.endsWith(`${path.sep}output.js`) || !exported?.isSecretOutput || !exported.Output?.prototype?.apply) {
      return;
    }
    const { apply } = exported.Output.prototype;
    exported.Output.prototype.apply = function (callback, runWithUnknowns) {
      const result = apply.call(this, callback, runWithUnknowns);
      // Only the SDK's own conversions run with unknowns, and they declare nothing.
      if (!runWithUnknowns) {
        const applies = unfinished();
        const origin = new Error();
        const forget = () => applies.delete(origin);
        // An exception still reaches the SDK, through the result's other promises.
        applies.set(origin, result.isKnown.then(forget, forget));
      }
      return result;
    };
  });
}

// awaitApplies makes a plugin finish the applies of a component or a method before it answers.
function awaitApplies() {
  const requests = new WeakMap();
  const unfinished = () => {
    // SDKs that keep no store for each request serve one at a time.
    const request = globalThis.asyncLocalStorage?.getStore() ?? globalThis;
    return requests.get(request) ?? requests.set(request, new Map()).get(request);
  };
  trackApplies(unfinished);
  afterLoading((file, settings) => {
    if (!file.endsWith(path.join("runtime", "settings.js")) || !settings?.rpcKeepAlive || !settings.waitForRPCs) {
      return;
    }
    const { waitForRPCs } = settings;
    settings.waitForRPCs = async (...args) => {
      const applies = unfinished();
      const notice = setTimeout(() => {
        for (const origin of [...applies.keys()].slice(0, 1)) {
          console.error(`${place(origin)}the component is still waiting for this apply`);
        }
      }, patience).unref();
      do {
        await Promise.all(applies.values());
        // Node reports an unhandled rejection, which fails the request, before the next turn.
        await new Promise(setImmediate);
        await waitForRPCs(...args);
      } while (applies.size > 0);
      clearTimeout(notice);
    };
  });
}

module.exports = { awaitApplies, trackApplies };
