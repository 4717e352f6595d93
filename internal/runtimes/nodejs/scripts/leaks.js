// The SDK tells the engine that the program is done as soon as the event loop drains, and only
// then fails it for promises that never resolved. Those may hold back resources, which the
// engine would have deleted by then: so a program that is about to fail does not say it is done.
"use strict";
const path = require("node:path");

process.once("beforeExit", () => {
  for (const [file, { exports: settings }] of Object.entries(require.cache)) {
    const signal = file.endsWith(path.join("runtime", "settings.js")) && settings.signalAndWaitForShutdown;
    if (signal) {
      const state = require(path.join(file, "..", "state.js"));
      settings.signalAndWaitForShutdown = async () => (state.getStore().leakCandidates?.size > 0 ? undefined : signal());
    }
  }
});
