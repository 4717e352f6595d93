"""Reads a JSON list of YAML programs, and prints what the schema in argv[1] says about each."""

import json
import sys
from pathlib import Path

import jsonschema
import yaml

schema = json.loads(Path(sys.argv[1]).read_bytes())
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)


def complaints(program: str) -> str:
    return "\n".join(error.message for error in validator.iter_errors(yaml.safe_load(program)))


print(json.dumps([complaints(program) for program in json.load(sys.stdin.buffer)]))
