/* oxlint-disable no-new, no-unused-expressions -- the mistakes are for the compiler to find */
// Uses the hostile SDK against mocks that return what they are given.
import * as assert from "assert";
import * as pulumi from "@pulumi/pulumi";
import * as sdk from "./hostile";

const sent: Record<string, pulumi.runtime.MockResourceArgs> = {};
const read = <T>(output: pulumi.Output<T>) => new Promise<T>((resolve) => output.apply(resolve as any));

export function mistakes() {
  // @ts-expect-error
  new sdk.Kinds("a", { password: "x", flags: true });
  // @ts-expect-error
  new sdk.Kinds("a", { password: 1 });
  // @ts-expect-error
  new sdk.Kinds("a", {});
  // @ts-expect-error
  new sdk.Kinds("a", { password: "x", word: "other" });
  // @ts-expect-error
  new sdk.Tree("a", { root: { label: "a", children: [{ label: "b", nxt: {} }] } });
  // @ts-expect-error
  new sdk.Tree("a").rot;
  // @ts-expect-error
  sdk.getFoo2({ args: { text: pulumi.output(1) } });
}

async function main() {
  await pulumi.runtime.setMocks({
    newResource: (args) => ({ id: (sent[args.name] = args).id || "made", state: args.inputs }),
    call: ({ token, inputs }) => (token.endsWith(":count") ? { result: 3 } : inputs),
  });
  const root = { label: "a", byName: { some_Key: { label: "b" } }, children: [{ label: "c" }] };
  const tree = new sdk.Tree("tree", { root: { ...root, children: [pulumi.output({ label: "c" })] } });
  assert.deepStrictEqual(await read(new sdk.Tree("copy", { root: tree.root }).root), root);
  assert.ok(sdk.Tree.isInstance(tree) && !sdk.Kinds.isInstance(tree) && tree instanceof pulumi.CustomResource);

  const names: string[] = JSON.parse(process.argv[2]).filter((name: string) => !["id", "urn", "__proto__"].includes(name));
  const values = Object.fromEntries(names.map((name) => [name, `of ${name}`]));
  const odd = new sdk.Odd("odd", { ...values, nested: values } as any);
  assert.deepStrictEqual(await read(odd.nested), values);
  assert.deepStrictEqual(sent.odd.inputs, { ...values, nested: values });
  assert.deepStrictEqual(await read(pulumi.all([odd.constructor_, odd.toString_, odd["a b"], odd.get])), ["of constructor", "of toString", "of a b", "of get"]);

  const kinds = new sdk.Kinds("kinds", { password: "hunter2", word: "A B", level: 0.5 });
  await read(kinds.urn);
  assert.ok(pulumi.runtime.isRpcSecret(sent.kinds.inputs.password));

  let options: pulumi.CustomResourceOptions = {};
  const implying = new sdk.Implying("implying", { getProvider: "text" }, { replaceOnChanges: ["x"], transformations: [({ opts }) => void (options = opts)] });
  assert.deepStrictEqual([await read(implying.apiKind), await read(implying.getProvider_), implying.getProvider("a:b:c")], ["Fixed", "text", undefined]);
  assert.deepStrictEqual([options.aliases, options.replaceOnChanges, options.additionalSecretOutputs], [[{ type: "hostile:index:Former" }], ["x", "apiKind"], ["apiKind"]]);

  assert.strictEqual(await read(sdk.Tree.get("found", "there").id), "there");
  assert.throws(() => sdk.Tree.get("lost", ""), /needs an ID/);
  await read(new sdk.Empty("served", {}, { provider: new sdk.Provider("mine", { fooBar: "x" } as any) }).urn);
  assert.match(sent.served.provider ?? "", /pulumi:providers:hostile::mine/);
  assert.deepStrictEqual([await sdk.count(), await read(sdk.countOutput()), await sdk.delete_()], [3, 3, {}]);
  assert.strictEqual(await read(sdk.getFoo2Output({ args: pulumi.output({ text: "t" }) }).apply((found) => found.args?.text)), "t");
  assert.ok(Object.values(sdk).every((member) => typeof member === "function"));
  console.log("all checked");
}

main();
