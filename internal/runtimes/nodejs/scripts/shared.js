// What the launcher, its module hooks and the compiler share.
"use strict";
const crypto = require("node:crypto");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const digest = (content) => crypto.createHash("sha256").update(content).digest("hex");

const inNodeModules = (file) => file.split(path.sep).includes("node_modules");

// place names the innermost line of the project in an error's stack, as a prefix for a message.
function place(error) {
  for (const frame of String(error.stack).split("\n")) {
    const [, name, line] = /^\s+at (?:.*? \(|async )?(.+):(\d+):\d+\)?$/.exec(frame) ?? [];
    const file = name?.startsWith("file:") ? fileURLToPath(name) : name;
    if (file && path.isAbsolute(file) && !inNodeModules(file) && path.dirname(file) !== __dirname) {
      return `${path.relative(".", file)}:${line}: `;
    }
  }
  return "";
}

// isModule tells whether Node would take the file's JavaScript for an ES module.
function isModule(file) {
  if (/\.[cm][jt]s$/.test(file)) {
    return /\.m.s$/.test(file);
  }
  for (let dir = path.dirname(file); ; dir = path.dirname(dir)) {
    const manifest = path.join(dir, "package.json");
    if (fs.existsSync(manifest)) {
      return JSON.parse(fs.readFileSync(manifest, "utf8").trim()).type === "module";
    }
    if (dir === path.dirname(dir)) {
      return false;
    }
  }
}

// locate prefers the project's copy of a tool to the one inside the SDK.
function locate(job, name, vendored) {
  try {
    return createRequire(path.join(job.sdk, "index.js")).resolve(name);
  } catch {
    return path.join(job.sdk, "vendor", vendored);
  }
}

const compilerPath = (job) => locate(job, "typescript", "typescript@3.8.3/typescript.js");

// startTSNode registers ts-node with the settings that the SDK gives it.
function startTSNode(job) {
  const compiler = compilerPath(job);
  const ts = require(compiler);
  const skipProject = !fs.existsSync(job.tsconfig);
  const own = skipProject ? {} : ts.readConfigFile(job.tsconfig, ts.sys.readFile).config?.compilerOptions;
  const [major, minor] = ts.version.split(".").map(Number);
  const nodeNext = major > 4 || (major === 4 && minor >= 7);
  return require(locate(job, "ts-node", "ts-node@7.0.1")).register({
    compiler,
    cache: false,
    pretty: false,
    transpileOnly: job.transpileOnly || undefined, // false would override a ts-node setting
    project: job.tsconfig,
    skipProject,
    compilerOptions: {
      target: job.module ? "ES2022" : "ES2020",
      module: nodeNext ? "nodenext" : "commonjs",
      moduleResolution: nodeNext ? "nodenext" : "node",
      sourceMap: true,
      ...own,
    },
  });
}

// compiledFiles gives each file's JavaScript. What was not compiled ahead, such as a file with a
// computed name, goes through ts-node.
function compiledFiles(job) {
  const files = job.output ? JSON.parse(fs.readFileSync(job.output, "utf8")).files : {};
  let service;
  return {
    files,
    compile(file) {
      const source = fs.readFileSync(file);
      if (files[file]?.source !== digest(source)) {
        service ??= startTSNode(job);
        files[file] = { source: digest(source), code: service.compile(source.toString(), file) };
      }
      return files[file].code;
    },
  };
}

module.exports = { compiledFiles, compilerPath, digest, inNodeModules, isModule, place, startTSNode };
