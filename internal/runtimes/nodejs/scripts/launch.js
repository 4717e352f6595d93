// Runs one of the SDK's launchers, and serves it TypeScript that is compiled already: launch.js JOB RUN [ARG]...
"use strict";
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { inspect } = require("node:util");
const { compiledFiles, inNodeModules } = require("./shared.js");

const job = JSON.parse(process.argv.splice(1, 2)[1]);
Module.enableCompileCache?.(job.codeCache);
const fromSDK = Module.createRequire(path.join(job.sdk, "index.js"));

// The SDK loads large packages at once that only serializing a function, or tracing, needs.
// Here they load on first use.
function deferLargePackages() {
  const large = {
    [path.join(job.sdk, "runtime", "closure")]: /^@npmcli\/arborist$|\/typescript-shim$/,
    [path.join(job.sdk, "cmd", "run", "tracing.js")]: /^@opentelemetry\/(?!api$)/,
  };
  const load = Module.prototype.require;
  Module.prototype.require = function (name) {
    if (!(large[this.path] ?? large[this.filename])?.test(name)) {
      return load.call(this, name);
    }
    let loaded;
    return new Proxy({}, {
      get: (_, key) => {
        if (key === "__esModule") {
          return true; // or the SDK's import would copy the package
        }
        loaded ??= load.call(this, name);
        return key === "default" && !loaded.__esModule ? loaded : loaded[key];
      },
    });
  };
}

// The SDK has Node colour an exception, which in some releases of Node never ends for the paths
// in the SDK's own source maps.
function printErrorsPlainly() {
  const file = path.join(job.sdk, "cmd", "run", "error.js");
  if (fs.existsSync(file)) {
    const errors = require(file);
    const original = errors.defaultErrorMessage;
    errors.defaultErrorMessage = (error) => {
      try {
        return error?.stack ? inspect(error) : original(error);
      } catch {
        return String(error.stack);
      }
    };
  }
}

function loadTypeScript() {
  const { files, compile } = compiledFiles(job);
  const loadJavaScript = require.extensions[".js"];
  const load = (module, file) =>
    inNodeModules(file) ? loadJavaScript(module, file) : module._compile(compile(file), file);
  require.extensions[".ts"] = require.extensions[".tsx"] = load;
  // Node tries the enumerable extensions on a bare name, and TypeScript does not try this one.
  Object.defineProperty(require.extensions, ".cts", { value: load, writable: true, configurable: true });
  if (job.module) {
    Module.register("./hooks.js", pathToFileURL(__filename), { data: job });
  }
  fromSDK("source-map-support").install({
    handleUncaughtExceptions: false,
    retrieveFile: (file) => files[file.startsWith("file:") ? fileURLToPath(file) : file]?.code,
  });
}

deferLargePackages();
printErrorsPlainly();
if (job.tsconfig) {
  loadTypeScript();
}
if (path.basename(process.argv[1]) === "run") {
  require("./ending.js").guardEnding();
} else {
  require("./applies.js").awaitApplies();
}
require(process.argv[1]);
