"""Checks DAP messages against the protocol's schema.

Reads one message a line. At each empty line, writes the faults found since the last one, and then
an empty line.
"""

import functools
import json
import sys

import fastjsonschema

# Draft 4 applies formats to strings only, and the schema uses these for numbers.
NUMBER_FORMATS = dict.fromkeys(["int32", "uint32", "int64", "uint64", "double"], "")

with open(sys.argv[1], encoding="utf-8") as file:
    SCHEMA = json.load(file)


def definition_of(message):
    kind = message["type"].capitalize()
    if kind == "Response" and not message["success"]:
        return "ErrorResponse"
    name = message["event" if kind == "Event" else "command"]
    return kind if name.startswith("moonstep/") else name[:1].upper() + name[1:] + kind


@functools.cache
def validator(name):
    if name not in SCHEMA["definitions"]:
        raise ValueError(f"the protocol has no {name}")
    schema = {
        "$schema": SCHEMA["$schema"],
        "definitions": SCHEMA["definitions"],
        "allOf": [{"$ref": f"#/definitions/{name}"}],
    }
    return fastjsonschema.compile(schema, formats=NUMBER_FORMATS, use_default=False)


for line in sys.stdin.buffer:
    if line == b"\n":
        print(flush=True)
        continue
    try:
        parsed = json.loads(line.decode("utf-8"))
        validator(definition_of(parsed))(parsed)
    except (ValueError, KeyError) as fault:
        print(f"{fault}: {line[:500]!r}")
