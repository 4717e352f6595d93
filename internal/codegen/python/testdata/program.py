"""Uses the hostile SDK against mocks that return what they are given."""

import asyncio
import json
import sys
from typing import Any

import hostile as sdk
import pulumi

sent: dict[str, pulumi.runtime.MockResourceArgs] = {}


class Echo(pulumi.runtime.Mocks):
    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> Any:
        sent[args.name] = args
        return args.resource_id or "made", args.inputs

    def call(self, args: pulumi.runtime.MockCallArgs) -> Any:
        return {"result": 3} if args.token.endswith(":count") else args.args


def mistakes() -> None:
    """A strict mypy fails on each of these comments that is not needed."""
    sdk.Kinds("a", password="x", flags=True)  # type: ignore[call-arg]
    sdk.Kinds("a", password=1)  # type: ignore[arg-type]
    sdk.Kinds("a")  # type: ignore[call-arg]
    sdk.Kinds("a", password="x", word="other")  # type: ignore[arg-type]
    sdk.Tree("a", root={"label": "a", "children": [{"label": "b", "nxt": 1}]})  # type: ignore
    _ = sdk.Tree("a").rot  # type: ignore[attr-defined]
    _ = sdk.get_foo2().args.txt  # type: ignore[union-attr]


def same(got: object, want: object) -> None:
    assert got == want, f"{got!r} is not {want!r}"


async def main() -> None:
    pulumi.runtime.set_mocks(Echo())
    same(sdk.get_foo_result.__name__, "get_foo_result")
    assert "Tree" not in vars(sdk)

    later: pulumi.Output[Any] = pulumi.Output.from_input({"label": "c", "by_name": {"byName": {"label": "d"}}})
    tree = sdk.Tree("tree", root={"label": "a", "by_name": {"by_name": {"label": "b"}}, "children": [later]})
    root = await tree.root.future()
    wire = {
        "label": "a",
        "byName": {"by_name": {"label": "b"}},
        "children": [{"label": "c", "byName": {"byName": {"label": "d"}}}],
    }
    same(sent["tree"].inputs, {"root": wire})
    assert root and root.by_name and root.children and root.children[0].by_name
    same([root.by_name["by_name"].label, root.children[0].by_name["byName"].label, root.next], ["b", "d", None])
    back: Any = tree.root
    await sdk.Tree("copy", root=back).urn.future()
    same(sent["copy"].inputs, {"root": wire})

    values: Any = {name: f"of {name}" for name in sdk.OddArgs.__annotations__ if name != "nested"}
    inner: Any = {name: f"of {name}" for name in json.loads(sys.argv[1]) if name != "__proto__"}
    odd = sdk.Odd("odd", nested=inner, **values)
    nested: Any = await odd.nested.future()
    same(sent["odd"].inputs["nested"], inner)
    same(sorted(nested.values()), sorted(inner.values()))
    same(
        [nested.class_, nested.get_, nested.foo_bar, nested.foo_bar2],
        ["of class", "of get", "of foo_bar", "of fooBar2"],
    )
    same(sorted(sent["odd"].inputs), sorted([*json.loads(sys.argv[1]), "nested"]))
    same(
        [sent["odd"].inputs[wire] for wire in ("class", "opts", "resource_name")],
        ["of class_", "of opts_", "of resource_name_"],
    )
    for name, value in values.items():
        if (
            sent["odd"].inputs["id"] != value
            and sent["odd"].inputs["urn"] != value
            and sent["odd"].inputs["__proto__"] != value
        ):
            same(await getattr(odd, name).future(), value)
    same(await odd.id.future(), "made")

    kinds = sdk.Kinds("kinds", password="hunter2", integer=2, word="A B", deep={"a_b": [{"cD": {"e_f": 1}}]})
    same([repr(await kinds.integer.future()), await kinds.deep.future()], ["2", {"a_b": [{"cD": {"e_f": 1}}]}])
    assert await kinds.password.is_secret()

    seen: list[pulumi.ResourceOptions] = []
    watch: Any = [lambda args: seen.append(args.opts)]
    implying = sdk.Implying(
        "implying", get_provider_="a", get_provider_2="b", opts=pulumi.ResourceOptions(transformations=watch)
    )
    same(
        [await implying.api_kind.future(), await implying.get_provider_2.future(), implying.get_provider("a:b:c")],
        ["Fixed", "b", None],
    )
    aliases: Any = seen[0].aliases
    same(
        [aliases[0].type_, seen[0].replace_on_changes, seen[0].additional_secret_outputs],
        ["hostile:index:Former", ["apiKind"], ["apiKind"]],
    )
    paths = ["root.by_name.by_name.by_name", 'root.children[*]["by_name"]["a.b"]', "root.byName", "*"]
    sdk.Tree("paths", pulumi.ResourceOptions(transformations=watch, ignore_changes=paths))
    same(seen[1].ignore_changes, ["root.byName.by_name.byName", 'root.children[*].byName["a.b"]', "root.byName", "*"])

    same(await sdk.Tree.get("found", "there").id.future(), "there")
    await sdk.Empty("served", pulumi.ResourceOptions(provider=sdk.Provider("mine", **values))).urn.future()
    assert "pulumi:providers:hostile::mine" in (sent["served"].provider or "")
    same(
        [await sdk.count_output().future(), await sdk.get_foo2_output(args={"text": "t"}).args.text.future()], [3, "t"]
    )
    assert all(callable(getattr(sdk, name)) for name in dir(sdk))


asyncio.set_event_loop(loop := asyncio.new_event_loop())
loop.run_until_complete(main())
pulumi.runtime.set_mocks(Echo())
same(sdk.count(), 3)
