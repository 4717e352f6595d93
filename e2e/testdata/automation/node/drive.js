// Drives a stack through Pulumi's Automation API for Node, and fails at the first wrong answer.
const assert = require("node:assert/strict");
const auto = require("@pulumi/pulumi/automation");
const site = require("./site.js");

const kind = process.argv[2];
const stackName = auto.fullyQualifiedStackName("organization", "site", "dev");

// If set, this is awaited while the inline program runs.
let during;

async function program() {
  await during?.();
  return site();
}

const upsert = () =>
  auto.LocalWorkspace.createOrSelectStack(kind === "inline" ? { stackName, projectName: "site", program } : { stackName, workDir: __dirname });

async function main() {
  let stack = await upsert();
  await assert.rejects(auto.Stack.select("absent", stack.workspace), auto.StackNotFoundError);
  await assert.rejects(auto.Stack.create(stackName, stack.workspace), auto.StackAlreadyExistsError);

  // This drops the stack's id and salt from the file.
  await stack.workspace.saveStackSettings(stackName, { config: { "site:greeting": "hello" } });
  await stack.setConfig("token", { value: "hush-hush", secret: true });
  await stack.setAllConfigJson(JSON.stringify({ "site:ports": { objectValue: [80] } }));
  const settings = {
    "site:greeting": { value: "hello", secret: false },
    "site:ports": { value: "[80]", objectValue: [80], secret: false },
    "site:token": { value: "hush-hush", secret: true },
  };
  assert.deepEqual(await stack.getAllConfig(), settings);
  assert.deepEqual((await stack.preview({ diff: true, color: "never", debug: true, logVerbosity: 3 })).changeSummary, { create: 2 });

  const events = [];
  const up = await stack.up({ message: "first", parallel: 4, suppressProgress: true, onEvent: (e) => events.push(e) });
  assert.deepEqual(events.filter((e) => e.summaryEvent).map((e) => e.summaryEvent.resourceChanges), [{ create: 2 }]);
  assert.equal(events.filter((e) => e.resOutputsEvent?.metadata.urn.endsWith("::pet")).length, 1);
  assert.ok(events.at(-1).cancelEvent);
  assert.doesNotMatch(JSON.stringify(events) + up.stdout + up.stderr, /hush-hush/);
  assert.deepEqual(up.outputs, { greeting: { value: "hello", secret: false }, token: { value: "hush-hush", secret: true } });
  assert.deepEqual([up.summary.result, up.summary.environment["exec.kind"]], ["succeeded", "auto." + kind]);

  if (kind === "inline") {
    // A new temporary folder finds the same stack.
    stack = await upsert();
    assert.deepEqual(await stack.refreshConfig(), settings);
    const other = await upsert();
    during = () => assert.rejects(other.destroy(), auto.ConcurrentUpdateError);
    assert.deepEqual((await stack.up()).summary.resourceChanges, { same: 2 });
    during = undefined;
  }
  await stack.setConfig("broken", { value: "true" });
  await assert.rejects(stack.up(), { name: "CommandError", message: /broken on purpose/ });
  await stack.removeConfig("broken");

  assert.deepEqual((await stack.previewRefresh()).changeSummary, { same: 1 });
  assert.equal((await stack.refresh({ runProgram: true, clearPendingCreates: true })).summary.kind, "refresh");
  const history = await stack.history();
  assert.equal((await stack.history(1, history.length))[0].message, "first");
  await stack.importStack(await stack.exportStack());
  assert.deepEqual(await stack.outputs(), up.outputs);
  assert.equal((await stack.workspace.whoAmI()).user, "ada");
  assert.equal(await stack.orgGetDefault(), "organization");
  assert.equal((await stack.workspace.stack()).resourceCount, 3);
  assert.deepEqual((await stack.destroy({ remove: true })).summary.resourceChanges, { delete: 2 });
  assert.deepEqual(await stack.workspace.listStacks(), []);
  console.log("done");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
