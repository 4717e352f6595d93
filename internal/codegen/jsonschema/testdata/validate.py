"""Reads a JSON list of YAML programs, and prints what the schema in argv[1] says about each."""

import json
import sys
from pathlib import Path

import jsonschema
import referencing
import yaml
from referencing.jsonschema import DRAFT7

folder = Path(sys.argv[1]).parent
registry = referencing.Registry()
for path in folder.rglob("schema.json"):
    schema = json.loads(path.read_bytes())
    jsonschema.Draft7Validator.check_schema(schema)
    registry = registry.with_resource(path.relative_to(folder).as_posix(), DRAFT7.create_resource(schema))
validator = jsonschema.Draft7Validator({"$ref": Path(sys.argv[1]).name}, registry=registry)


def complaints(program: str) -> str:
    return "\n".join(error.message for error in validator.iter_errors(yaml.safe_load(program)))


print(json.dumps([complaints(program) for program in json.load(sys.stdin.buffer)]))
