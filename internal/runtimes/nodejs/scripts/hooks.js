// Module hooks that let ES modules be written in TypeScript.
"use strict";
const { fileURLToPath } = require("node:url");
const { compiledFiles, inNodeModules, isModule } = require("./shared.js");

let compiled;

exports.initialize = (job) => {
  compiled = compiledFiles(job);
};

// TypeScript has imports name the JavaScript file that it would write.
exports.resolve = async (specifier, context, next) => {
  try {
    return await next(specifier, context);
  } catch (error) {
    if (error.code !== "ERR_MODULE_NOT_FOUND" || !/\.[cm]?js$/.test(specifier)) {
      throw error;
    }
    return next(specifier.replace(/js$/, "ts"), context).catch(() => Promise.reject(error));
  }
};

exports.load = (url, context, next) => {
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  if (!/\.([cm]?ts|tsx)$/.test(file) || inNodeModules(file)) {
    return next(url, context);
  }
  return isModule(file)
    ? { format: "module", source: compiled.compile(file), shortCircuit: true }
    : { format: "commonjs", shortCircuit: true };
};
