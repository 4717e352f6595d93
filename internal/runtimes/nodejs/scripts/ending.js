// Keeps a program that falls short of its end from passing for a complete one.
"use strict";
const path = require("node:path");
const { trackApplies } = require("./applies.js");
const { place } = require("./shared.js");

// The exit code that tells the engine so.
const fellShort = 97;

// loaded lists the exports of one of the SDK's files, in each copy of the SDK.
const loaded = (name, member) =>
  Object.entries(require.cache)
    .filter(([file, module]) => file.endsWith(path.normalize(name)) && module.exports?.[member])
    .map(([, module]) => module.exports);

const leaks = () => loaded("runtime/state.js", "getStore").some((state) => state.getStore().leakCandidates?.size > 0);
const loggedError = () => loaded("log/index.js", "hasErrors").some((log) => log.hasErrors());

function guardEnding() {
  const applies = new Map();
  trackApplies(() => applies);
  let drained = false;
  let signalled = false;

  // The SDK tells the engine that the program is done as soon as the event loop drains, and only
  // then fails it for promises that never resolved. Those may hold back resources, which the
  // engine would have deleted by then: so a program that is about to fail does not say it is done.
  process.once("beforeExit", () => {
    drained = true;
    for (const settings of loaded("runtime/settings.js", "signalAndWaitForShutdown")) {
      const signal = settings.signalAndWaitForShutdown;
      settings.signalAndWaitForShutdown = async () => {
        signalled = applies.size === 0 && !leaks();
        return signalled ? signal() : undefined;
      };
    }
  });

  process.on("exit", (code) => {
    if (code !== 0 || signalled || loggedError()) {
      return;
    }
    if (!drained) {
      console.error(`${place(new Error())}process.exit was called while the program was still running`);
      process.exitCode = fellShort;
    } else if (applies.size > 0 && !leaks()) {
      for (const at of new Set([...applies.keys()].slice(0, 10).map(place))) {
        console.error(`${at}an apply never finished: its input or its callback waits for a promise that never settles`);
      }
      process.exitCode = fellShort;
    }
  });
}

module.exports = { guardEnding };
