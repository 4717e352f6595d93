// Checks and compiles a program as ts-node would, without running it: compile.js JOB
// It writes the JavaScript, the errors and all that it learned from the disk to job.output.
"use strict";
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { compilerPath, digest, inNodeModules, startTSNode } = require("./shared.js");

const job = JSON.parse(process.argv[2]);
Module.enableCompileCache?.(job.codeCache);
const ts = require(compilerPath(job));
const seen = { contents: {}, files: {}, folders: {}, listings: {}, links: {} };
const result = { files: {}, errors: "", tsNode: false, seen };

// The first answer is kept, so a file that changes meanwhile makes the result stale.
function read(file) {
  let content;
  try {
    content = fs.readFileSync(file);
  } catch {
    content = undefined;
  }
  seen.contents[path.resolve(file)] ??= content ? digest(content) : "";
  return content;
}

function watch(method, answers, describe = (answer) => answer) {
  const original = ts.sys[method];
  ts.sys[method] = (name) => {
    const answer = original(name);
    answers[path.resolve(name)] ??= describe(answer);
    return answer;
  };
}

function watchDisk() {
  const { readFile } = ts.sys;
  ts.sys.readFile = (file, encoding) => {
    const content = read(file);
    if (content && file.endsWith(".json") && path.basename(file) !== "package.json") {
      result.tsNode ||= /"ts-node"\s*:\s*\{|^\s*"allowJs"\s*:\s*true/m.test(content.toString());
    }
    return readFile(file, encoding);
  };
  watch("fileExists", seen.files);
  watch("directoryExists", seen.folders);
  watch("getDirectories", seen.listings, (names) => [...names]);
  watch("realpath", seen.links, (target) => path.resolve(target));
  read(job.tsconfig);
  read(path.join(job.sdk, "package.json"));
  for (const dir of Module.createRequire(path.join(job.sdk, "index.js")).resolve.paths("typescript")) {
    read(path.join(dir, "typescript", "package.json"));
    read(path.join(dir, "ts-node", "package.json"));
  }
}

// imports lists what JavaScript loads by a literal name, and whether it is sure to.
function imports(code) {
  const found = [];
  const visit = (node, sure) => {
    const loads = ts.isCallExpression(node) &&
      (node.expression.kind === ts.SyntaxKind.ImportKeyword || node.expression.text === "require");
    const name = loads ? node.arguments[0] : node.moduleSpecifier;
    if (name && ts.isStringLiteralLike(name)) {
      found.push({ name: name.text, sure });
    }
    const branches = ts.isFunctionLike(node) || ts.isBlock(node) || ts.isIfStatement(node) ||
      ts.isSwitchStatement(node) || ts.isConditionalExpression(node) ||
      (ts.isBinaryExpression(node) && node.operatorToken.kind !== ts.SyntaxKind.EqualsToken);
    ts.forEachChild(node, (child) => visit(child, sure && !branches));
  };
  visit(ts.createSourceFile("compiled.js", code, ts.ScriptTarget.Latest), true);
  return found;
}

function resolve(name, from) {
  for (const candidate of [name, name.replace(/(\.[cm]?)js$/, "$1ts")]) {
    try {
      return Module.createRequire(from).resolve(candidate);
    } catch {
      // The program reports what is missing, if it comes to load it.
    }
  }
  return "";
}

// An error in a file that may never be loaded is left for the program to meet.
function compileAll() {
  const service = startTSNode(job);
  const visited = new Set();
  const unsure = [];
  const visit = (file, sure) => {
    if (visited.has(file) || inNodeModules(file) || !/\.([cm]?[jt]s|tsx)$/.test(file)) {
      return;
    }
    visited.add(file);
    const source = read(file);
    let code = source.toString();
    try {
      if (!file.endsWith("js")) {
        code = service.compile(code, file);
        result.files[file] = { source: digest(source), code };
      }
    } catch (error) {
      result.errors += sure ? describe(error) : "";
      return;
    }
    for (const found of imports(code)) {
      const target = resolve(found.name, file);
      if (sure && !found.sure) {
        unsure.push(target);
      } else {
        visit(target, sure);
      }
    }
  };
  visit(job.entry, true);
  unsure.forEach((file) => visit(file, false));
}

const describe = (error) => `${error.diagnosticText ?? error.message}\n`;

watchDisk();
try {
  compileAll();
} catch (error) {
  result.errors += describe(error);
}
fs.writeFileSync(job.output, JSON.stringify(result), { mode: 0o600 });
