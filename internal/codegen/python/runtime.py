"""Makes the classes and functions that __init__.pyi declares, each when it is first used.

A shape says how a value differs between Python and the wire: "[" and "{" stand for a list and a map of
what follows, "#" for an integer, a name for that object type, and "" for a value that needs no change.
"""

import copy
import inspect
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Callable, Optional, TypedDict, cast

import pulumi

# Each field is [Python name, wire name, shape].
Fields = Sequence[Sequence[str]]
Member = dict[str, Any]

_PATH_STEP = re.compile(r'\["(?:\\.|[^"\\])*"\]|\[[^\]]*\]|\.?[^.\[]+|.', re.DOTALL)


class Package:
    """The members of a package, each of which has a line in _members.txt: its name, and JSON."""

    def __init__(self, scope: dict[str, Any], name: str, declaration: str) -> None:
        self._scope = scope
        self._name = name
        self._declaration = declaration
        with open(os.path.join(os.path.dirname(__file__), "_members.txt"), encoding="utf-8") as table:
            self._members = dict(line.split(" ", 1) for line in table if not line.startswith("#"))
        self._decoded: dict[str, Member] = {}

    def names(self) -> list[str]:
        return list(self._members)

    def get(self, name: str) -> Any:
        if name not in self._members:
            raise AttributeError(f"module {self._scope['__name__']!r} has no attribute {name!r}")
        if name not in self._scope:
            member = self._member(name)
            made: Any
            if member["kind"] == "args":
                made = cast(Any, TypedDict)(name, {field[0]: Any for field in self._fields(member["of"])}, total=False)
            elif member["kind"] == "object":
                made = type(name, (dict,), {_attribute(key): _getter(key) for key, _, _ in self._fields(name)})
            elif member["kind"] in ("function", "outputFunction"):
                made = self._function(name, member)
            else:
                made = self._resource(name, member)
            made.__name__ = made.__qualname__ = name
            made.__module__ = self._scope["__name__"]
            self._scope.setdefault(name, made)
        return self._scope[name]

    def _member(self, name: str) -> Member:
        if name not in self._decoded:
            self._decoded[name] = json.loads(self._members[name])
        return self._decoded[name]

    def _fields(self, name: str) -> Fields:
        return cast(Fields, self._member(name).get("fields", ()))

    def _check_declared(self) -> None:
        # Undeclared, the package's name would mean another provider. Corbel lists what the project declares.
        declared = os.environ.get("CORBEL_DECLARED_PACKAGES")
        if self._declaration and declared and self._name not in json.loads(declared):
            raise pulumi.RunError(
                f"the project does not declare the package {self._name}, which this SDK was generated for. "
                f"Add `{self._name}: {self._declaration}` under `packages:` in the project file."
            )

    def _to_wire(self, value: Any, shape: str) -> Any:
        if shape.lstrip("[{") in ("", "#"):
            return value
        if isinstance(value, pulumi.Output) or inspect.isawaitable(value):
            return pulumi.Output.from_input(value).apply(lambda known: self._to_wire(known, shape))
        if shape[0] == "[":
            is_list = isinstance(value, Sequence) and not isinstance(value, (str, bytes))
            return [self._to_wire(item, shape[1:]) for item in value] if is_list else value
        if not isinstance(value, Mapping):
            return value  # for the engine to refuse
        if shape[0] == "{":
            return {key: self._to_wire(value[key], shape[1:]) for key in value}
        return self._object_to_wire(value, shape)

    def _object_to_wire(self, value: Mapping[str, Any], name: str) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key in value:
            wire, shape = _find(self._fields(name), key)
            if wire in result:
                raise TypeError(f"{name} was given {wire!r} in two spellings")
            result[wire] = self._to_wire(value[key], shape)
        return result

    def _from_wire(self, value: Any, shape: str) -> Any:
        if shape == "#" and isinstance(value, float) and value.is_integer():
            return int(value)
        if shape[:1] == "[" and isinstance(value, list):
            return [self._from_wire(item, shape[1:]) for item in value]
        if shape[:1] == "{" and isinstance(value, dict):
            return {key: self._from_wire(value[key], shape[1:]) for key in value}
        if shape[:1].isalpha() and isinstance(value, dict):
            return self.get(shape)(
                {key: self._from_wire(value[wire], inner) for key, wire, inner in self._fields(shape) if wire in value}
            )
        return value

    def _output(self, output: "pulumi.Output[Any]", shape: str) -> "pulumi.Output[Any]":
        return output.apply(lambda value: self._from_wire(value, shape)) if shape else output

    def _arguments(self, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
        self._check_declared()
        known = {field[0] for field in self._fields(name)}
        for key in given:
            if key not in known:
                raise TypeError(f"{name}() got an unexpected keyword argument {key!r}")
        return self._object_to_wire(given, name)

    def _path(self, path: str, fields: Optional[Fields]) -> str:
        """Spells a property path of the resource options as the wire does."""
        result, shape = "", ""
        for step in _PATH_STEP.findall(path):
            if fields is None:
                shape = shape[1:]
            else:
                key = json.loads(step[1:-1]) if step.startswith('["') else step.lstrip(".")
                wire, shape = _find(fields, key)
                if wire != key:
                    is_plain = re.fullmatch(r"\w+", wire, re.ASCII)
                    step = ("." if result else "") + wire if is_plain else f"[{json.dumps(wire, ensure_ascii=False)}]"
            result += step
            fields = self._fields(shape) if shape[:1].isalpha() else None
        return result

    def _options(self, member: Member, given: Optional[pulumi.ResourceOptions]) -> pulumi.ResourceOptions:
        if given is not None and not isinstance(given, pulumi.ResourceOptions):
            raise TypeError("opts must be a pulumi.ResourceOptions; pass properties as keyword arguments")
        opts = copy.copy(given or pulumi.ResourceOptions())
        fields = [*member.get("fields", ()), *member.get("outputs", ())]
        opts.ignore_changes = [self._path(path, fields) for path in opts.ignore_changes or ()] or None
        replacing = [self._path(path, fields) for path in opts.replace_on_changes or ()]
        opts.replace_on_changes = replacing + member.get("replaceOnChanges", []) or None
        secret = [_find(fields, name)[0] for name in opts.additional_secret_outputs or ()]
        opts.additional_secret_outputs = sorted({*secret, *member.get("secretOutputs", ())}) or None
        if "formerTypes" in member and opts.id is None:
            opts.aliases = [*(opts.aliases or ()), *(pulumi.Alias(type_=former) for former in member["formerTypes"])]
        return opts

    def _resource(self, name: str, member: Member) -> type:
        kind, outputs = member["kind"], member.get("outputs", ())
        base: Any = {"provider": pulumi.ProviderResource, "component": pulumi.ComponentResource}.get(
            kind, pulumi.CustomResource
        )

        def __init__(
            resource: Any, /, resource_name: str, opts: Optional[pulumi.ResourceOptions] = None, **args: Any
        ) -> None:
            props = {
                **{wire: None for _, wire, _ in outputs},
                **self._arguments(name, args),
                **dict(member.get("constants", ())),
            }
            for wire in member.get("secretInputs", ()):
                if props.get(wire) is not None:
                    props[wire] = pulumi.Output.secret(props[wire])
            for wire in member.get("unsupported", ()):
                if props.pop(wire, None) is not None:
                    raise TypeError(f"the pulumi package cannot send a property named {wire!r}")
            remote = {"remote": True} if kind == "component" else {}
            base.__init__(
                resource,
                self._name if kind == "provider" else member["token"],
                resource_name,
                props,
                self._options(member, opts),
                **remote,
            )
            # The base class has made an attribute of each wire name, which may hide one of its methods.
            attributes, own = vars(resource), ("urn",) if remote else ("urn", "id")
            made = {
                wire: attributes.pop(wire)
                for wire in props
                if wire not in own and isinstance(attributes.get(wire), pulumi.Output)
            }
            attributes.update({key: self._output(made[wire], shape) for key, wire, shape in outputs if wire in made})

        def get(
            resource_name: str, id: "pulumi.Input[str]", opts: Optional[pulumi.ResourceOptions] = None, **state: Any
        ) -> Any:
            if id is None:  # or the base class would create one
                raise TypeError(f"{name}.get() needs an ID")
            return self.get(name)(
                resource_name, pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(id=id)), **state
            )

        return type(name, (base,), {"__init__": __init__, **({"get": staticmethod(get)} if kind == "resource" else {})})

    def _function(self, name: str, member: Member) -> Callable[..., Any]:
        def result(value: Any) -> Any:
            value = value or {}
            return self._from_wire(
                next(iter(value.values()), None) if member.get("wrapped") else value, member.get("result", "")
            )

        def call(*, opts: Any = None, **args: Any) -> Any:
            props = self._arguments(name, args)
            if member["kind"] == "outputFunction":
                return pulumi.runtime.invoke_output(member["token"], props, opts).apply(result)
            answer = pulumi.runtime.invoke(member["token"], props, opts)
            if not answer.is_known:
                raise pulumi.RunError(f"the result of {name}() is not known yet: use its output form")
            return result(answer.value)

        return call


def _find(fields: Fields, key: str) -> tuple[str, str]:
    """Returns the wire name and the shape for either spelling of a name."""
    for spelling in (0, 1):
        for field in fields:
            if field[spelling] == key:
                return field[1], field[2]
    return key, ""


def _attribute(key: str) -> str:
    # Whatever reads a dict needs these methods.
    return key + "_" if key in ("get", "items", "keys") else key


def _getter(key: str) -> property:
    return property(lambda entries: entries.get(key))
