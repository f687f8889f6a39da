"""Generate the chart's values.schema.json, README.md and workloads.yaml from values.yaml and volwarden's own tables.

In values.yaml, a key with a comment above it is a value, and one without is a group of values.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lab import ROOT, Json
from lab.chart import CHART
from lab.process import run
from lab.webhook import BINARY

_TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
_WORKLOADS = "src/engine/policy/workloads.tsv"
_HEADING = """\
# The volwarden chart

The project's README says how to install it, and docs/operations.md how to run it.
This page is generated from `values.yaml` by `make generate`.

| Value | Default | Meaning |
|---|---|---|
"""


@dataclass(frozen=True)
class Value:
    path: tuple[str, ...]
    default: object
    description: str
    schema: Json


def _comment_above(lines: list[str], number: int) -> list[str]:
    start = number
    while lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return [line.strip().removeprefix("# ") for line in lines[start:number]]


def _values(node: Any, defaults: Json, lines: list[str], parent: tuple[str, ...] = ()) -> Iterator[Value]:
    for key, child in node.value:
        path, default = (*parent, key.value), defaults[key.value]
        comment = _comment_above(lines, key.start_mark.line)
        if comment:
            extra = yaml.safe_load(comment.pop())["schema"] if comment[-1].startswith("schema:") else {}
            yield Value(path, default, " ".join(comment), {"type": _TYPES[type(default)], **extra})
        elif isinstance(default, dict) and default:
            yield from _values(child, default, lines, path)
        else:
            raise SystemExit(f"values.yaml: {'.'.join(path)} has no comment")


def _inline(schema: Any, definitions: Json) -> Any:
    """Resolve references, which would otherwise point at the root of the chart's schema."""
    if isinstance(schema, list):
        return [_inline(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        schema = {**definitions[schema["$ref"].removeprefix("#/$defs/")], **schema}
    return {key: _inline(item, definitions) for key, item in schema.items() if not key.startswith("$")}


def _group() -> Json:
    return {"type": "object", "additionalProperties": False, "required": [], "properties": {}}


def _schema(values: list[Value], policy: Json) -> Json:
    root = {"$schema": "http://json-schema.org/draft-07/schema#", **_group()}
    for value in values:
        group = root
        for name in value.path[:-1]:
            group = group["properties"].setdefault(name, _group())
        group["properties"][value.path[-1]] = {"description": value.description, **value.schema}
        # Helm removes a key that is set to null, and `--reuse-values` lacks those that are new since the last release.
        # The templates read a missing list, map or string as empty.
        if value.default != "" and not isinstance(value.default, list | dict):
            group["required"].append(value.path[-1])
    policy = root["properties"]["policy"] = _inline(policy, policy.get("$defs", {}))
    # A section whose entries are all commented out is null, which volwarden reads as absent.
    for section in policy["properties"].values():
        if section.get("type") in ("object", "array"):
            section["type"] = [section["type"], "null"]
    # A parent chart passes these to its dependencies.
    root["properties"] |= {"global": {"type": "object"}, "enabled": {"type": "boolean"}}
    return root


def _row(value: Value) -> str:
    choices = f" One of {', '.join(f'`{name}`' for name in value.schema['enum'])}." if "enum" in value.schema else ""
    return f"| `{'.'.join(value.path)}` | `{json.dumps(value.default)}` | {value.description}{choices} |\n"


def _workloads() -> str:
    """Helm reads no file outside the chart."""
    rows = [line.split("\t") for line in (ROOT / _WORKLOADS).read_text().splitlines() if not line.startswith("#")]
    entries = dict.fromkeys(f"- {{group: {row[0]}, kind: {row[1]}, resource: {row[2]}}}\n" for row in rows)
    return f"# Generated from {_WORKLOADS} by `make generate`.\n" + "".join(entries)


def generate() -> dict[Path, str]:
    """Each generated file, with what it should hold."""
    text = (CHART / "values.yaml").read_text()
    values = list(_values(yaml.compose(text), yaml.safe_load(text), text.splitlines()))
    schema = _schema(values, json.loads(run(BINARY, "schema").stdout))
    return {
        CHART / "values.schema.json": json.dumps(schema, indent=2) + "\n",
        CHART / "workloads.yaml": _workloads(),
        CHART / "README.md": _HEADING + "".join(map(_row, values)),
    }


if __name__ == "__main__":
    for file, content in generate().items():
        file.write_text(content)
